"""Geometry that an author can make, read and change."""

from __future__ import annotations

import weakref
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sandbox.world.arrays import shaped, with_alpha
from sandbox.world.meshes.geometry import (
    CORNERS,
    Arrays,
    Geometry,
    Part,
    Topology,
    first_like,
    mean_normals,
)

_VERTEX_ARRAYS = {"positions": 3, "normals": 3, "uvs": 2, "colors": 4}


class _WritableCopy:
    """A writable copy of one array. numpy tells of no write, so it is compared before each frame,
    for as long as anyone holds it or a view of it.
    """

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array.copy()
        self._held: weakref.ref[NDArray[Any]] | None = None

    @property
    def is_held(self) -> bool:
        return self._held is not None and self._held() is not None

    def view(self) -> NDArray[Any]:
        # Every view of an array that was made over a buffer refers to that array.
        if self._held is None or (flat := self._held()) is None:
            flat = np.frombuffer(self.array.data, self.array.dtype)
            self._held = weakref.ref(flat)
        return flat.reshape(self.array.shape)


class _MeshArray:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, mesh: Mesh, owner: type) -> NDArray[Any]:
        if self._name not in mesh._copies:
            mesh._copies[self._name] = _WritableCopy(mesh.drawn_geometry.arrays[self._name])
            Mesh.watched.add(mesh)
        return mesh._copies[self._name].view()

    def __set__(self, mesh: Mesh, value: ArrayLike) -> None:
        mesh._change({self._name: value}, keep_normals=True)


class Mesh:
    """Triangles, anticlockwise seen from outside, or what `mode` says.

    With no `indices`, the positions are taken in order. With no `normals`, they are the mean of
    the faces at each vertex. A `closed` mesh never shows its inside, so that is not drawn.
    """

    shape = "mesh"  # what a message calls it
    positions = _MeshArray()
    normals = _MeshArray()
    uvs = _MeshArray()
    colors = _MeshArray()
    indices = _MeshArray()

    watched: ClassVar[weakref.WeakSet[Mesh]] = weakref.WeakSet()  # those that may be written to
    regroupings: ClassVar[int] = 0  # how often a mesh that a node uses has changed its `key`

    def __init__(
        self,
        positions: ArrayLike,
        normals: ArrayLike | None = None,
        uvs: ArrayLike = 0.0,
        indices: ArrayLike | None = None,
        colors: ArrayLike = 1.0,
        *,
        mode: Topology = "triangles",
        closed: bool = False,
    ) -> None:
        if mode not in CORNERS:
            raise ValueError(f"a mesh's mode is one of {', '.join(CORNERS)}, not {mode!r}")
        given = {"positions": positions, "normals": normals, "uvs": uvs, "colors": colors}
        arrays = _arrays({}, given | {"indices": indices}, mode)
        self._start(first_like(Geometry(arrays, mode, [Part(0, len(arrays["indices"]))], closed)))

    @classmethod
    def of(cls, geometry: Geometry) -> Self:
        mesh = cls.__new__(cls)
        mesh._start(geometry)
        return mesh

    def _start(self, geometry: Geometry) -> None:
        self.drawn_geometry = geometry  # as of the last `take_in_writes`
        self._copies: dict[str, _WritableCopy] = {}
        self._is_used = False  # Its `key` has been asked for.
        self._has_changed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Mesh.of, (self.geometry,)

    @property
    def geometry(self) -> Geometry:
        if self._copies:
            self.take_in_writes()
        return self.drawn_geometry

    @property
    def key(self) -> object:
        """An object that is the same for meshes that are alike, until one of them changes."""
        self._is_used = True
        return self if self._has_changed else self.drawn_geometry

    @property
    def mode(self) -> Topology:
        return self.drawn_geometry.mode

    @property
    def clips(self) -> dict[str, float]:
        """A model's animations, and how many seconds each lasts."""
        rig = self.geometry.rig
        return {name: clip.duration for name, clip in rig.clips.items()} if rig else {}

    def update(
        self,
        positions: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        indices: ArrayLike | None = None,
        colors: ArrayLike | None = None,
    ) -> None:
        """Replace some arrays. The normals of triangles follow, unless they are given too."""
        given = {"positions": positions, "normals": normals, "uvs": uvs, "colors": colors}
        given["indices"] = indices
        changes = {name: value for name, value in given.items() if value is not None}
        self._change(changes, keep_normals=positions is None and indices is None)

    def take_in_writes(self) -> None:
        arrays = self.drawn_geometry.arrays
        copies = self._copies
        written = {
            name: each.array
            for name, each in copies.items()
            if not np.array_equal(each.array.view("u4"), arrays[name].view("u4"))  # NaN too
        }
        self._copies = {name: each for name, each in copies.items() if each.is_held}
        if not self._copies:
            Mesh.watched.discard(self)
        if written:
            self._replace(_arrays(arrays, written, self.mode))

    def _change(self, changes: dict[str, Any], keep_normals: bool) -> None:
        if not keep_normals and self.mode == "triangles":
            changes = {"normals": None} | changes
        arrays = _arrays(self.geometry.arrays, changes, self.mode)
        for name, each in list(self._copies.items()):
            if each.array.shape == arrays[name].shape:
                each.array[...] = arrays[name]
            else:
                del self._copies[name]
        self._replace(arrays)

    def _replace(self, arrays: Arrays) -> None:
        old = self.drawn_geometry
        parts = old.parts
        if arrays["indices"].shape != old.arrays["indices"].shape:
            if len(parts) > 1:
                raise ValueError("a mesh of several materials must keep its number of indices")
            parts = (parts[0]._replace(rows=len(arrays["indices"])),)
        kept = {name for name, array in arrays.items() if array is old.arrays[name]}
        if "normals" not in kept and "positions" in kept:
            parts = tuple(part._replace(faceted=False) for part in parts)
        if not kept >= {"normals", "uvs"}:
            parts = tuple(part._replace(has_tangents=False) for part in parts)
        rig = old.rig if kept >= {"positions", "normals"} else None
        self.drawn_geometry = Geometry(arrays, old.mode, parts, old.closed, rig)
        if self._is_used and not self._has_changed:
            Mesh.regroupings += 1
        self._has_changed = True


def _arrays(old: Arrays, given: dict[str, Any], mode: Topology) -> Arrays:
    """Check the given arrays, and put them over the old.

    None stands for the usual normals or indices.
    """
    if np.ndim(given.get("positions", 0)) == 1 and (numbers := len(given["positions"])) != 3:
        advice = "give a row for each vertex, as with np.reshape(positions, (-1, 3))"
        raise ValueError(f"positions is a flat list of {numbers} numbers; {advice}")
    count = len(np.atleast_2d(given["positions"]) if "positions" in given else old["positions"])
    if old and count != len(old["positions"]):
        given = _carried_over(old, given.keys(), count) | given
    arrays = dict(old)
    for name, width in _VERTEX_ARRAYS.items():
        if (value := given.get(name)) is not None:
            if name == "colors":
                value = with_alpha(value)
            dtype = "f8" if name == "positions" else "f4"
            arrays[name] = shaped(value, (count, width), name, dtype)
    if "indices" in given:
        arrays["indices"] = _indices(given["indices"], count, mode)
    if "normals" in given and given["normals"] is None:
        arrays["normals"] = (
            mean_normals(arrays["positions"], arrays["indices"])
            if mode == "triangles"
            else shaped((0, 1, 0), (count, 3), "normals", "f4")
        )
    extra = [name for name in ("second_uvs", "tangents") if len(old.get(name, ())) == count > 0]
    return {name: arrays[name] for name in (*_VERTEX_ARRAYS, "indices", *extra)}


def _carried_over(old: Arrays, given: Any, count: int) -> dict[str, Any]:
    """What carries over to another number of vertices: one value for all, and indices in order."""
    in_order = np.array_equal(old["indices"].ravel(), np.arange(len(old["positions"])))
    carried = {"normals": None, "indices": None if in_order else old["indices"]}
    for name in {"uvs", "colors"} - given:
        if (old[name] != old[name][0]).any():
            raise ValueError(f"with {count} positions, the mesh needs new {name} too")
        carried[name] = old[name][0]
    return carried


def _indices(given: ArrayLike | None, count: int, mode: Topology) -> NDArray[np.uint32]:
    corners = np.arange(count) if given is None else np.asarray(given)
    if corners.size % CORNERS[mode] or not corners.size:
        raise ValueError(f"a mesh needs whole {mode}, not {corners.size} corners")
    if corners.min() < 0 or corners.max() >= count:
        raise ValueError(f"a mesh's indices must be from 0 to {count - 1}")
    return np.array(corners, "u4", order="C").reshape(-1, CORNERS[mode])
