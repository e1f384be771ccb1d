"""The pieces in which nodes are drawn, and the order of the translucent ones."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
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
    placed = _placed(pieces, rows, view)
    sorts_faces = _sorts_faces(pieces)
    for number, places in far_to_near([each.distances for each in placed]):
        piece = pieces[number]
        copies, first, _ = placed[number]
        if piece.which is None:
            yield piece
        elif not sorts_faces[number]:
            yield piece.with_copies(piece.which[places])
        else:  # Copies of one mesh take turns with its indices.
            for run in [places] if piece.item.has_own_meshes else places[:, None]:
                yield piece.with_copies(piece.which[run], copies.towards_viewer[first + run])


class _Copies:
    """The copies of several pieces, together so that one array operation serves them all."""

    def __init__(self, placement: Placement, view: Floats) -> None:
        self.placement = placement
        self._view = view

    @cached_property
    def towards_viewer(self) -> Floats:
        """The direction of the viewer, in each copy's own space."""
        return self.placement.linear() @ self._view[:3, 2]


class _Placed(NamedTuple):
    copies: _Copies
    first: int  # the piece's, among those
    distances: Floats


def _placed(pieces: list[Piece], rows: Floats, view: Floats) -> list[_Placed]:
    placed: dict[int, _Placed] = {}
    members = {}  # of the pieces that are rows of the table
    for number, piece in enumerate(pieces):
        if piece.which is None:
            members[number] = np.array([piece.item.row])
        elif type(piece.item) is not Instances:
            members[number] = piece.which
        else:
            copies = _Copies(_of_instances(piece.item, piece.which, rows), view)
            (placed[number],) = _measured([piece], [len(piece.which)], copies, view)
    if members:
        copies = _Copies(Placement.of_rows(rows[np.concatenate(list(members.values()))]), view)
        counts = list(map(len, members.values()))
        measured = _measured([pieces[number] for number in members], counts, copies, view)
        placed.update(zip(members, measured, strict=True))
    return [placed[number] for number in range(len(pieces))]


def _measured(
    pieces: list[Piece], counts: list[int], copies: _Copies, view: Floats
) -> list[_Placed]:
    ends = list(accumulate(counts))
    extents = middles_and_radii([piece.shape.extent(piece.part) for piece in pieces])
    middles, radii = (each.repeat(counts, axis=0) for each in extents)
    for piece, end, count in zip(pieces, ends, counts, strict=True):
        if piece.item.has_own_meshes:
            own = slice(end - count, end)
            middles[own], radii[own] = piece.item.extents_of(piece.which)
    along = distances(copies.placement, middles, radii, view)
    return [
        _Placed(copies, end - count, along[end - count : end])
        for end, count in zip(ends, counts, strict=True)
    ]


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
