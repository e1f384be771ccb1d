"""The arrays of a mesh at one moment. They never change, so meshes that are alike share them."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from sandbox.world.arrays import Floats, Pixels

Topology = Literal["triangles", "lines", "line_strip", "points"]
Arrays = Mapping[str, NDArray[Any]]  # positions, normals, uvs, colors and indices

_MOST_SHARED_VERTICES = 20_000  # Telling larger meshes apart takes too long.


class Part(NamedTuple):
    """A run of rows of `indices` that share a texture of their own."""

    first: int
    rows: int
    image: Pixels | None = None


class Extent(NamedTuple):
    centre: Floats
    radius: float
    is_flat: bool


class Geometry:
    def __init__(self, arrays: Arrays, mode: Topology, parts: Sequence[Part], closed: bool) -> None:
        for array in arrays.values():
            array.flags.writeable = False
        self.arrays = arrays
        self.mode = mode
        self.parts = tuple(parts)
        self.closed = closed

    @cached_property
    def translucent(self) -> tuple[bool, ...]:
        """For each part, whether any of its vertices is."""
        alphas = self.arrays["colors"][:, 3]
        if alphas.min() >= 1:
            return (False,) * len(self.parts)
        return tuple(bool(alphas[self.indices_of(part)].min() < 1) for part in self.parts)

    @cached_property
    def extents(self) -> list[Extent]:
        """For each part."""
        extents = []
        for part in self.parts:
            corners = self.arrays["positions"][self.indices_of(part).ravel()]
            low, high = corners.min(axis=0), corners.max(axis=0)
            radius = float(np.linalg.norm(high - low)) / 2
            extents.append(Extent((low + high) / 2, radius, bool((low == high).any())))
        return extents

    @cached_property
    def face_centres(self) -> Floats:
        return np.asarray(self.arrays["positions"][self.arrays["indices"]].mean(axis=1))

    def indices_of(self, part: Part) -> NDArray[np.uint32]:
        return self.arrays["indices"][part.first : part.first + part.rows]

    def face_normals(self) -> Floats:
        return face_normals(self.arrays["positions"], self.arrays["indices"])


_known: WeakValueDictionary[object, Geometry] = WeakValueDictionary()


def first_like(geometry: Geometry) -> Geometry:
    """An equal one that is still in use, or else this."""
    if len(geometry.arrays["positions"]) > _MOST_SHARED_VERTICES:
        return geometry
    digests = (hashlib.blake2b(array.tobytes()).digest() for array in geometry.arrays.values())
    parts = ((part.first, part.rows, id(part.image)) for part in geometry.parts)
    return _known.setdefault((*digests, *parts, geometry.mode, geometry.closed), geometry)


def face_normals(positions: Floats, triangles: NDArray[Any]) -> Floats:
    """One for each triangle, as long as twice its area."""
    a, b, c = positions[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)


def mean_normals(positions: Floats, triangles: NDArray[Any]) -> Floats:
    faces, count = face_normals(positions, triangles), len(positions)
    sums = np.column_stack(
        [sum(np.bincount(corner, axis, count) for corner in triangles.T) for axis in faces.T]
    )
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    return np.asarray(sums / np.where(lengths > 0, lengths, 1), "f4")
