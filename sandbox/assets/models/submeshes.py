"""The submeshes that a reader makes, and their joining into one geometry."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from mapbox_earcut import triangulate_float64
from numpy.typing import NDArray

from sandbox.assets.models.model_file import EmptyModelError
from sandbox.world.arrays import Floats
from sandbox.world.meshes.geometry import CORNERS, Geometry, Part, mean_normals
from sandbox.world.model.rig import Rig
from sandbox.world.tree import Indices

Vertices = dict[str, NDArray[Any]]  # positions, and maybe more, each with a row for each vertex

# Giving each face vertices of its own, for a flat normal, takes six times the memory.
MOST_SPLIT_FACES = 1_000_000

_DEFAULTS = {"normals": (0, 1, 0), "uvs": (0, 0), "colors": (1, 1, 1, 1)}
_OPTIONAL = {"second_uvs": (0, 0), "tangents": (0, 0, 0, 0)}


class Submesh(NamedTuple):
    vertices: Vertices
    indices: NDArray[Any]  # a row for each triangle, line or point
    parts: list[Part]  # each with its mode


def with_normals(vertices: Vertices, indices: NDArray[Any], part: Part) -> Submesh:
    """Make a submesh. Triangles that have no normals are given flat ones."""
    if part.mode == "triangles" and "normals" not in vertices:
        if len(indices) <= MOST_SPLIT_FACES:
            vertices = {name: array[indices.ravel()] for name, array in vertices.items()}
            indices = np.arange(indices.size).reshape(-1, 3)
        vertices = vertices | {"normals": mean_normals(vertices["positions"], indices)}
        part = part._replace(faceted=True)
    return Submesh(vertices, indices, [part._replace(rows=len(indices))])


def joined(submeshes: Sequence[Submesh], rig: Rig | None = None) -> Geometry:
    if not submeshes:
        raise EmptyModelError
    counts = [len(submesh.vertices["positions"]) for submesh in submeshes]
    arrays = {
        "positions": _end_to_end([submesh.vertices["positions"] for submesh in submeshes], "f8")
    }
    if not np.isfinite(arrays["positions"]).all():
        raise ValueError("some positions are not numbers")
    for name, default in (_DEFAULTS | _OPTIONAL).items():
        if name in _DEFAULTS or any(name in submesh.vertices for submesh in submeshes):
            filled = [
                np.broadcast_to(submesh.vertices.get(name, default), (count, len(default)))
                for submesh, count in zip(submeshes, counts, strict=True)
            ]
            arrays[name] = _end_to_end(filled, "f4")
    mode = max(
        (submesh.parts[0].mode or "triangles" for submesh in submeshes), key=CORNERS.__getitem__
    )
    runs = []
    parts: list[Part] = []
    first = 0
    for submesh, start in zip(submeshes, accumulate(counts, initial=0), strict=False):
        corners = np.arange(CORNERS[mode]).clip(max=submesh.indices.shape[1] - 1)
        runs.append(submesh.indices.astype("u4", copy=False)[:, corners])
        runs[-1] += start
        for part in submesh.parts:
            # What is blended is put in order, and what is mirrored is drawn the other way round.
            stays_apart = (part.surface and part.surface.blends) or (rig and rig.may_mirror)
            if parts and parts[-1][2:] == part[2:] and not stays_apart:
                parts[-1] = parts[-1]._replace(rows=parts[-1].rows + part.rows)
            else:
                parts.append(part._replace(first=first))
            first += part.rows
    return Geometry(arrays | {"indices": _end_to_end(runs, "u4")}, mode, parts, rig=rig)


def _end_to_end(arrays: list[NDArray[Any]], dtype: str) -> NDArray[Any]:
    if len(arrays) == 1:
        return np.ascontiguousarray(arrays[0], dtype)
    return np.ascontiguousarray(np.concatenate(arrays, dtype=dtype, casting="unsafe"))


def triangulated(positions: Floats, corners: NDArray[Any], sizes: Indices) -> NDArray[np.int32]:
    """Split polygons that lie end to end in `corners`.

    Each triangle is three places in `corners`.
    """
    if (sizes == 3).all():
        return np.arange(len(corners), dtype="i4").reshape(-1, 3)
    starts = sizes.cumsum() - sizes  # each polygon's first corner
    firsts = (sizes - 2).cumsum() - (sizes - 2)  # and its first triangle
    triangles = np.empty(((sizes - 2).sum(), 3), "i4")
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        steps = np.arange(size - 2)
        fan = np.column_stack([0 * steps, steps + 1, steps + 2])
        for some in np.array_split(alike, 1 + len(alike) * size // 500_000):
            triangles[firsts[some, None] + steps] = starts[some, None, None] + fan
            points = positions[corners[starts[some, None] + np.arange(size)]]
            points = points - points[:, :1]
            blades = np.cross(points[:, 1:-1], points[:, 2:])
            normals = blades.sum(axis=1)
            # A fan is right unless one of its blades faces backwards.
            for n in np.flatnonzero((np.einsum("pbi,pi->pb", blades, normals) < 0).any(axis=1)):
                ears = _ears(points[n], normals[n])
                triangles[firsts[some[n]] + steps] = starts[some[n]] + ears
    return triangles


def _ears(points: Floats, normal: Floats) -> Indices:
    """Split a concave polygon into two fewer triangles than it has corners. Some may be empty."""
    flat = np.delete(points, abs(normal).argmax(), axis=1).astype("f8", order="C")
    found = triangulate_float64(flat, np.array([len(points)], "u4")).reshape(-1, 3)
    a, b, c = points[found].transpose(1, 0, 2)
    ears = np.zeros((len(points) - 2, 3), int)
    faces_backwards = np.cross(b - a, c - a) @ normal < 0
    ears[: len(found)] = np.where(faces_backwards[:, None], found[:, ::-1], found)
    return ears


def split_vertices(vertices: Vertices, corners: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """Copy each vertex whose corners differ in `values`, in place. Returns each vertex's value."""
    count = len(vertices["positions"])
    own = np.zeros(count, "i4")
    own[corners] = values
    odd = own[corners] != values
    if not odd.any():
        return own
    keys = corners[odd].astype("i8") << 32 | values[odd].astype("u4")
    pairs, places = np.unique(keys, return_inverse=True)
    corners[odd] = count + places
    for name, array in vertices.items():
        vertices[name] = np.concatenate([array, array[pairs >> 32]])
    return np.concatenate([own, pairs.astype("i4")])
