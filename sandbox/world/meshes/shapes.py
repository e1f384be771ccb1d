"""Ready-made meshes, centred on the origin."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sandbox.world.arrays import floats
from sandbox.world.meshes.geometry import Geometry
from sandbox.world.meshes.mesh import Mesh

_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def cube(size: float = 1.0) -> Mesh:
    """Each face shows the whole texture."""
    return _named("cube", Mesh.of(_cube(*floats(size, 3, "a cube's size"))))


@lru_cache(maxsize=64)  # A scene may ask for the same one thousands of times.
def _cube(*size: float) -> Geometry:
    x, y, z = np.identity(3)
    faces = [(x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z)]  # right and up, from outside
    normals = [np.cross(right, up) for right, up in faces]
    corners = [
        normal / 2 + (_SQUARE - 0.5) @ face for normal, face in zip(normals, faces, strict=True)
    ]
    return Mesh(
        np.concatenate(corners) * size,
        np.repeat(normals, 4, axis=0),
        np.tile(_SQUARE, (6, 1)),
        4 * np.arange(6)[:, None] + [0, 1, 2, 0, 2, 3],
        closed=True,
    ).geometry


def plane(size: float = 1.0, segments: int = 1, repeat: float = 1.0) -> Mesh:
    """A square facing +Y, `segments` cells a side, that shows its texture `repeat` times a side."""
    uvs, indices = _grid(segments, segments)
    u, v = (uvs - 0.5).T
    positions = size * np.column_stack([u, 0 * u, -v])
    return _named("plane", Mesh(positions, (0, 1, 0), repeat * uvs, indices))


def sphere(radius: float = 0.5, segments: int = 32) -> Mesh:
    """`segments` faces around the equator, and half as many from pole to pole."""
    return _named("sphere", Mesh.of(_sphere(segments, *floats(radius, 3, "a sphere's radius"))))


@lru_cache(maxsize=16)
def _sphere(segments: int, *radius: float) -> Geometry:
    uvs, indices = _grid(segments, max(2, segments // 2))
    around = 2 * np.pi * uvs[:, 0]
    up = np.pi * (uvs[:, 1] - 0.5)
    ring = np.cos(up)
    normals = np.column_stack([-ring * np.sin(around), np.sin(up), -ring * np.cos(around)])
    return Mesh(normals * radius, normals, uvs, indices, closed=True).geometry


def _named(shape: str, mesh: Mesh) -> Mesh:
    mesh.shape = shape
    return mesh


def _grid(columns: int, rows: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    if columns < 1:
        raise ValueError(f"segments must be 1 or more, not {columns}")
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    stride = columns + 1
    cells = (stride * np.arange(rows)[:, None] + np.arange(columns)).reshape(-1, 1)
    two_triangles = np.array([0, 1, stride + 1, 0, stride + 1, stride])
    return np.column_stack([u.ravel(), v.ravel()]), cells + two_triangles
