"""The pieces in which nodes are drawn, and the order of the translucent ones."""

from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.draw_order import Placement, distances, far_to_near
from sandbox.world.instances import Instances
from sandbox.world.matrices import as_array, matrix_of
from sandbox.world.meshes.geometry import Geometry, middles_and_radii
from sandbox.world.meshes.posed import Posed, as_posed
from sandbox.world.tree import Indices

_MIRRORED, _TINTED = 1, 2  # bits
_MOST_SORTED_FACES = 50_000  # a frame
_LEAST_SORTING = 100  # Sorting fewer faces costs as much as sorting so many.


class Piece(NamedTuple):
    """One part of a mesh, for some of the nodes of a group or some of a batch's instances."""

    item: Any
    part: int
    which: Indices | None  # rows of the table, or instances; None for all of a batch, in order
    mirrored: bool | None  # None if only some are
    tinted: bool | None = False  # whether the copies have an alpha below 1; None if only some have
    towards: Floats | None = None  # the viewer from each copy, if its faces are to be sorted

    @property
    def adds(self) -> bool:
        return bool(self.item.material.blend == "add")

    @property
    def shape(self) -> Geometry | Posed:
        return as_posed(self.item.mesh.drawn_geometry, self.item.clip, self.item.clip_time)

    def with_copies(self, which: Indices | None, towards: Floats | None = None) -> "Piece":
        return Piece(self.item, self.part, which, self.mirrored, self.tinted, towards)


def split(
    item: Any, members: Indices, mirrored: np.ndarray | None, tinted: np.ndarray | None
) -> list[Piece]:
    """The pieces of the item's first part. Each mask has a value for each member."""
    if mirrored is None and tinted is None:
        return [Piece(item, 0, members, False)]
    kinds = np.zeros(len(members), int)
    if mirrored is not None:
        kinds |= _MIRRORED * mirrored
    if tinted is not None:
        kinds |= _TINTED * tinted
    return [
        Piece(item, 0, members[kinds == kind], bool(kind & _MIRRORED), bool(kind & _TINTED))
        for kind in np.unique(kinds).tolist()
    ]


def farthest_first(pieces: list[Piece], rows: Floats, view: Floats) -> Iterator[Piece]:
    """Yield the pieces from far to near, cut up where they lie among each other.

    `rows` are the table's, in the world's space.
    """
    sorts_faces = _sorts_faces(pieces)
    along: dict[int, Floats] = {}
    towards: dict[int, Floats] = {}  # the direction of the viewer, in each copy's own space
    for counts, copies in _placements(pieces, rows):
        ends = pairwise(accumulate(counts.values(), initial=0))
        spans = dict(zip(counts, starmap(slice, ends), strict=True))
        extents = middles_and_radii([pieces[n].shape.extent(pieces[n].part) for n in counts])
        middles, radii = (each.repeat(list(counts.values()), axis=0) for each in extents)
        for number, span in spans.items():
            piece = pieces[number]
            if piece.item.has_own_meshes:
                middles[span], radii[span] = piece.item.extents_of(piece.which)
        measured = distances(copies, middles, radii, view)
        along |= {number: measured[span] for number, span in spans.items()}
        if sorting := [number for number in counts if sorts_faces[number]]:
            directions = copies.linear() @ view[:3, 2]
            towards |= {number: directions[spans[number]] for number in sorting}
    for number, places in far_to_near([along[number] for number in range(len(pieces))]):
        piece = pieces[number]
        if piece.which is None:
            yield piece
        elif number not in towards:
            yield piece.with_copies(piece.which[places])
        else:  # Copies of one mesh take turns with its indices.
            for run in [places] if piece.item.has_own_meshes else places[:, None]:
                yield piece.with_copies(piece.which[run], towards[number][run])


def _placements(pieces: list[Piece], rows: Floats) -> Iterator[tuple[dict[int, int], Placement]]:
    """Yield the copies of some pieces, with how many each of those has, by its number.

    All that are rows of the table come together, so that one array operation serves them.
    """
    members = {}
    for number, piece in enumerate(pieces):
        if piece.which is None:
            members[number] = np.array([piece.item.row])
        elif type(piece.item) is not Instances:
            members[number] = piece.which
        else:
            yield {number: len(piece.which)}, _of_instances(piece.item, piece.which, rows)
    if members:
        counts = {number: len(which) for number, which in members.items()}
        yield counts, Placement.of_rows(rows[np.concatenate(list(members.values()))])


def _of_instances(batch: Instances, which: Indices, rows: Floats) -> Placement:
    frame = as_array(matrix_of(rows[batch.row].tolist()))
    offsets = batch.positions[which] @ frame[:3, :3] + frame[3, :3]
    bases = np.broadcast_to(frame[:3, :3], (len(which), 3, 3))
    return Placement(batch.scales[which], batch.axes[which], batch.angles[which], bases, offsets)


def _sorts_faces(pieces: list[Piece]) -> list[bool]:
    left = _MOST_SORTED_FACES
    sorts = []
    for piece in pieces:
        work = _sorting_work(piece)
        sorts.append(0 < work <= left)
        if sorts[-1]:
            left -= work
    return sorts


def _sorting_work(piece: Piece) -> int:
    """The cost of sorting its faces, counted in faces. It is 0 if none can lie behind another."""
    geometry = piece.item.mesh.drawn_geometry
    part = geometry.parts[piece.part]
    is_surface = (part.mode or geometry.mode) == "triangles" and part.rows > 1
    if piece.which is None or piece.adds or geometry.closed or not is_surface:
        return 0
    if piece.shape.extent(piece.part).is_flat:
        return 0
    if piece.item.has_own_meshes:
        return int(part.rows)
    return len(piece.which) * max(_LEAST_SORTING, int(part.rows))
