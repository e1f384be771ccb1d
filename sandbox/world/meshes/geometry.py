"""The arrays of a mesh at one moment. They never change, so meshes that are alike share them."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from sandbox.world.arrays import Floats
from sandbox.world.model.rig import Rig
from sandbox.world.model.surface import Map, PbrSurface

Topology = Literal["triangles", "lines", "line_strip", "points"]
# positions, normals, uvs, colors and indices, and maybe second_uvs and tangents
Arrays = Mapping[str, NDArray[Any]]

CORNERS: dict[Topology, int] = {"triangles": 3, "lines": 2, "line_strip": 1, "points": 1}

_MOST_SHARED_VERTICES = 20_000  # Telling larger meshes apart takes too long.
_FACES_AT_ONCE = 250_000  # to bound the memory


class Part(NamedTuple):
    """A run of rows of `indices` that are drawn alike."""

    first: int
    rows: int
    image: Map | None = None
    surface: PbrSurface | None = None  # None for the default look
    mode: Topology | None = None  # for lines or points among triangles: rows repeat their last
    faceted: bool = False  # The built-in shaders light each face as flat, and a line not at all.
    has_tangents: bool = False  # Otherwise its normal map gets them from its UVs.


class Extent(NamedTuple):
    centre: Floats
    radius: float
    is_flat: bool


class Geometry:
    """A mesh's arrays and parts.

    The arrays are made read-only, so what is derived from them is cached.
    """

    def __init__(
        self,
        arrays: Arrays,
        mode: Topology,
        parts: Sequence[Part],
        closed: bool = False,
        rig: Rig | None = None,
    ) -> None:
        for array in arrays.values():
            array.flags.writeable = False
        self.arrays = arrays
        self.mode = mode
        self.parts = tuple(parts)
        self.closed = closed
        self.rig = rig

    @cached_property
    def translucent(self) -> tuple[bool, ...]:
        """Whether each part has an alpha below 1, in its colours or its image."""
        alphas = self.arrays["colors"][:, 3]
        is_tinted = alphas.min() < 1

        def judge(part: Part) -> bool:
            if part.surface and part.surface.cutoff is not None:
                return False
            has_holes = part.image and part.image.pixels[..., 3:].min(initial=255) < 255
            return bool(has_holes or (is_tinted and alphas[self.indices_of(part)].min() < 1))

        return tuple(map(judge, self.parts))

    @cached_property
    def kind(self) -> object:
        """A value that is equal for geometries which can be `merged`, or None if this cannot."""
        part, *others = self.parts
        if others or self.rig or part.mode or self.mode == "line_strip":
            return None
        return part._replace(rows=0), self.mode, self.closed, self.translucent, *self.arrays

    def extent(self, part: int) -> Extent:
        return self._extents[part]

    def face_centres(self, part: int) -> Floats:
        first, rows = self.parts[part][:2]
        return self._face_centres[first : first + rows]

    def is_turned_inside_out(self, part: int) -> bool:
        """A part at rest never is. `Posed` answers this for a clip."""
        return False

    @cached_property
    def _extents(self) -> list[Extent]:
        positions = self.arrays["positions"]
        return [extent_of(positions[self.indices_of(part).ravel()]) for part in self.parts]

    @cached_property
    def _face_centres(self) -> Floats:
        return np.asarray(self.arrays["positions"][self.arrays["indices"]].mean(axis=1))

    def indices_of(self, part: Part) -> NDArray[np.uint32]:
        return self.arrays["indices"][part.first : part.first + part.rows]


_known: WeakValueDictionary[object, Geometry] = WeakValueDictionary()


def first_like(geometry: Geometry) -> Geometry:
    """Return an equal geometry that is still in use, or else this one."""
    if len(geometry.arrays["positions"]) > _MOST_SHARED_VERTICES:
        return geometry
    digests = (hashlib.blake2b(array.tobytes()).digest() for array in geometry.arrays.values())
    return _known.setdefault((*digests, *geometry.parts, geometry.mode, geometry.closed), geometry)


def merged(geometries: Sequence[Geometry]) -> Geometry:
    """Join geometries of one `kind` into one, with their vertices and faces in the same order."""
    first = geometries[0]
    lists = {name: [each.arrays[name] for each in geometries] for name in first.arrays}
    arrays = {name: np.concatenate(each) for name, each in lists.items()}
    vertices = np.array(list(map(len, lists["positions"])), "u4")
    starts = vertices.cumsum(dtype="u4") - vertices
    arrays["indices"] += starts.repeat(list(map(len, lists["indices"])))[:, None]
    part = first.parts[0]._replace(rows=len(arrays["indices"]))
    return Geometry(arrays, first.mode, [part], first.closed)


def extent_of(points: Floats) -> Extent:
    low = points.min(axis=0)
    high = points.max(axis=0)
    radius = float(np.linalg.norm(high - low)) / 2
    return Extent((low + high) / 2, radius, bool((low == high).any()))


def middles_and_radii(extents: Sequence[Extent]) -> tuple[Floats, Floats]:
    return np.array([each.centre for each in extents]), np.array([each.radius for each in extents])


def face_normals(positions: Floats, triangles: NDArray[Any]) -> Floats:
    """A normal for each triangle, as long as twice its area."""
    a, b, c = positions[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)


def mean_normals(positions: Floats, triangles: NDArray[Any]) -> Floats:
    sums = np.zeros((3, len(positions)))
    for first in range(0, len(triangles), _FACES_AT_ONCE):
        some = triangles[first : first + _FACES_AT_ONCE]
        for total, axis in zip(sums, face_normals(positions, some).T, strict=True):
            np.add.at(total, some.ravel(), axis.repeat(3))
    return unit(sums.T)


def unit(vectors: Floats) -> Floats:
    """Normalise each row. One of no length stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), "f4")
