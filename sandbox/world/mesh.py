"""Geometry, as arrays."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats, Pixels, shaped, with_alpha

Topology = Literal["triangles", "lines", "line_strip", "points"]
_CORNERS: dict[Topology, int] = {"triangles": 3, "lines": 2, "line_strip": 1, "points": 1}


class Part(NamedTuple):
    """A run of rows of `indices` that share a texture of their own."""

    first: int
    rows: int
    image: Pixels | None = None


class Mesh:
    """Triangles, anticlockwise seen from outside, or what `mode` says. It is uploaded once, when
    first drawn.

    With no `indices`, the positions are taken in order. With no `normals`, they are the mean of
    the faces at each vertex. A `closed` mesh never shows its inside, so that is not drawn.
    """

    def __init__(
        self,
        positions: ArrayLike,
        normals: ArrayLike | None = None,
        uvs: ArrayLike = 0.0,
        indices: ArrayLike | None = None,
        colors: ArrayLike = 1.0,
        *,
        mode: Topology = "triangles",
        parts: Sequence[Part] = (),
        closed: bool = False,
    ) -> None:
        count = len(np.atleast_2d(positions))
        self.positions = shaped(positions, (count, 3), "positions")
        corners = np.arange(count) if indices is None else np.asarray(indices)
        if mode not in _CORNERS:
            raise ValueError(f"a mesh's mode is one of {', '.join(_CORNERS)}, not {mode!r}")
        self.mode = mode
        if corners.size % _CORNERS[mode] or not corners.size:
            raise ValueError(f"a mesh needs whole {mode}, not {corners.size} corners")
        if corners.min() < 0 or corners.max() >= count:
            raise ValueError(f"a mesh's indices must be from 0 to {count - 1}")
        self.indices = corners.astype("u4").reshape(-1, _CORNERS[mode])
        if normals is None:
            normals = self._mean_normals() if mode == "triangles" else (0, 1, 0)
        self.normals = shaped(normals, (count, 3), "normals", "f4")
        self.uvs = shaped(uvs, (count, 2), "uvs", "f4")
        self.colors = shaped(with_alpha(colors), (count, 4), "colors", "f4")
        self.parts = tuple(parts) or (Part(0, len(self.indices)),)
        self.closed = closed
        self.translucent = bool(self.colors[:, 3].min() < 1)

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest corner."""
        return np.array([self.positions.min(axis=0), self.positions.max(axis=0)])

    def face_normals(self) -> Floats:
        """One for each triangle, as long as twice its area."""
        a, b, c = self.positions[self.indices].transpose(1, 0, 2)
        return np.cross(b - a, c - a)

    def _mean_normals(self) -> Floats:
        faces = np.repeat(self.face_normals(), 3, axis=0)
        corners, count = self.indices.ravel(), len(self.positions)
        sums = np.column_stack([np.bincount(corners, axis, count) for axis in faces.T])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        unit: Floats = sums / np.where(lengths > 0, lengths, 1)
        return unit
