"""The order of what is translucent: from far to near, whichever node or batch it belongs to."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.tree import Indices

_MOST_RUNS = 256  # Each is a draw call.
_SHELLS = 1e-3  # Of two things with one centre, the larger is around the other, and so is nearer.


class Placement(NamedTuple):
    """Copies of a mesh in the world: scaled, spun, turned by a basis and moved."""

    scales: Floats
    axes: Floats
    angles: Floats
    bases: Floats
    offsets: Floats

    @classmethod
    def of_rows(cls, rows: Floats) -> Self:
        spin = rows[:, columns.AXIS], rows[:, columns.ANGLE]
        return cls(rows[:, columns.SCALE], *spin, columns.bases(rows), rows[:, columns.POSITION])

    def linear(self) -> Floats:
        own = columns.spun_and_scaled(self.scales, self.axes, self.angles)
        return np.asarray(own @ self.bases)


def distances(copies: Placement, middles: Floats, radii: Floats, view: Floats) -> Floats:
    """How far along the view each copy is, given the middle and the radius of each one's part.

    `view` is the matrix into the camera's space.
    """
    middles = middles * (abs(middles).max(axis=1) > _SHELLS * radii)[:, None]
    centres = copies.offsets
    if middles.any():
        centres = centres + (middles[:, None] @ copies.linear())[:, 0]
    stretches = np.einsum("ni,nij,nij->n", copies.scales**2, copies.bases, copies.bases) ** 0.5
    return np.asarray(-(centres @ view[:3, 2]) - view[3, 2] - _SHELLS * radii * stretches)


def far_to_near(lists: Sequence[Floats]) -> Iterator[tuple[int, Indices]]:
    """Merge lists of distances into runs, each the number of a list and some places in it.

    Lists that are mixed too finely take turns in slices of depth.
    """
    lengths = np.array([len(each) for each in lists])
    owners = np.arange(len(lists)).repeat(lengths)
    places = np.arange(len(owners)) - (lengths.cumsum() - lengths).repeat(lengths)
    order = np.argsort(-np.concatenate(lists), kind="stable")
    if np.count_nonzero(np.diff(owners[order])) > max(_MOST_RUNS, 2 * len(lists)):
        slices = np.arange(len(order)) * max(8, _MOST_RUNS // len(lists)) // len(order)
        # Within a slice, the lists go by their farthest member.
        _, firsts, members = np.unique(
            slices * len(lists) + owners[order], return_index=True, return_inverse=True
        )
        order = order[np.argsort(firsts[members], kind="stable")]
    owners = owners[order]
    places = places[order]
    starts = np.flatnonzero(np.diff(owners, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(order)]):
        yield owners.item(start), places[start:end]
