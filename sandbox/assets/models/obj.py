"""Wavefront OBJ: faces of any shape, lines, points and materials."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.models.model_file import MAX_TRIANGLES, ModelFile
from sandbox.assets.models.mtl import ObjMaterial, ObjMaterials
from sandbox.assets.models.obj_text import ObjBlock, text_blocks
from sandbox.assets.models.submeshes import (
    MOST_SPLIT_FACES,
    Submesh,
    Vertices,
    joined,
    split_vertices,
    triangulated,
)
from sandbox.world.arrays import Floats
from sandbox.world.meshes.geometry import Geometry, Part, Topology, mean_normals, unit

Numbers = NDArray[np.int32]

_VECTORS = {"v": 3, "vt": 1, "vn": 3}  # and the fewest numbers in each
_ELEMENTS: dict[str, Topology] = {"f": "triangles", "l": "lines", "p": "points"}


def read(file: ModelFile) -> Geometry:
    if file.path.stat().st_size > 2 * MAX_TRIANGLES:  # Counting is far quicker than reading.
        count = 0
        for data in text_blocks(file.path):
            if b"f" in data or b"F" in data:
                count += ObjBlock(data).triangle_count()
            file.check_triangles(count)
    return _Obj(file).geometry()


class _Obj:
    """Making one reads the file. `geometry` uses up what was read, so it is called once.

    `_blocks` has a list of arrays for each keyword: vectors, or the corners of elements. Under
    "f facts" and its kin, each element has a column: its size, material and smoothing group.
    """

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._library = ObjMaterials(file)
        self._blocks: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        self._numbers = {"usemtl": {"": 0}, "s": {"": 0, "off": 0, "0": 0}}
        self._current = {"usemtl": 0, "s": 0}
        for data in text_blocks(file.path):
            self._take(ObjBlock(data), is_cut=not data.endswith(b"\n\n"))
        self._materials = [self._library.get(name) for name in self._numbers["usemtl"]]
        wide = any(rows.shape[1] > 3 for rows in self._blocks["v"])
        self._colors = _colors(self._blocks["v"]) if wide else None
        self._positions = self._pop_vectors("v", 3)
        self._uvs = self._pop_vectors("vt", 2)
        self._normals = self._pop_vectors("vn", 3)

    def geometry(self) -> Geometry:
        if not self._blocks and (count := len(self._positions)):  # a cloud of points
            self._blocks["p"] = [np.array([np.arange(count), *np.full((2, count), -1)], "i4")]
            self._blocks["p facts"] = [np.array([[count], [0], [0]], "i4")]
        return joined([self._submesh(kind) for kind in _ELEMENTS if kind in self._blocks])

    def _pop_vectors(self, keyword: str, width: int) -> Floats:
        blocks = [rows[:, :width] for rows in self._blocks.pop(keyword, ())]
        return np.concatenate([np.empty((0, width)), *blocks])

    def _take(self, block: ObjBlock, is_cut: bool) -> None:
        seen = [sum(map(len, self._blocks.get(kind, ()))) for kind in _VECTORS]
        for kind, least in _VECTORS.items():
            if block.lines(kind).any():
                self._blocks[kind].append(block.vectors(kind, least))
        found = {kind: block.elements(kind, seen) for kind in _ELEMENTS if block.lines(kind).any()}
        changes = {keyword: [(-1, number)] for keyword, number in self._current.items()}
        for line, keyword, rest in block.statements():
            if keyword in changes:
                numbers = self._numbers[keyword]
                self._current[keyword] = numbers.setdefault(rest, len(numbers))
                changes[keyword].append((line, self._current[keyword]))
            elif keyword == "mtllib":
                self._library.read(rest)
            elif keyword in ("curv", "curv2", "surf"):
                self._file.leave_out("curves and free-form surfaces")
        for kind, (corners, sizes, lines) in found.items():
            if kind == "f" and is_cut and sizes[-1] < 3:
                raise ValueError("its last line is incomplete")
            materials = _in_force(changes["usemtl"], lines)
            groups = _in_force(changes["s"], lines)
            facts = np.array([sizes, materials, groups], "i4")
            # A face of one or two corners is a point or a line.
            kinds = np.minimum(sizes, {"f": 3, "l": 2, "p": 1}[kind])
            for name, count in zip("plf", (1, 2, 3), strict=True):
                if (which := kinds == count).any():
                    self._blocks[name].append(corners[:, which.repeat(sizes)])
                    self._blocks[f"{name} facts"].append(facts[:, which])

    def _submesh(self, kind: str) -> Submesh:
        blocks = self._blocks.pop(kind)
        corners, uvs, normals = (np.concatenate([b[row] for b in blocks]) for row in range(3))
        del blocks
        sizes, materials, groups = np.concatenate(self._blocks.pop(f"{kind} facts"), axis=1)
        if corners.min() < 0 or corners.max() >= len(self._positions):
            raise ValueError("a face uses a vertex that is not there")
        places: NDArray[Any]
        if kind == "f":
            places = triangulated(self._positions, corners, sizes)
        elif kind == "l":
            places = np.delete(np.arange(len(corners)), sizes.cumsum() - 1)[:, None] + (0, 1)
        else:
            places = np.arange(len(corners))[:, None]
        materials, groups = (
            each.repeat(sizes - places.shape[1] + 1) for each in (materials, groups)
        )
        if (np.diff(materials) < 0).any():
            order = np.argsort(materials, kind="stable")
            places, materials, groups = places[order], materials[order], groups[order]
        corners, uvs, normals = corners[places], uvs[places], normals[places]
        del places
        used = np.zeros(len(self._positions), bool)
        used[corners] = True
        corners = (used.cumsum(dtype="i4") - 1)[corners]
        vertices: Vertices = {"positions": self._positions if used.all() else self._positions[used]}
        if self._colors is not None:
            vertices["colors"] = self._colors[used]
        if kind == "f":
            flat = self._add_normals(vertices, corners, normals, groups)
        else:
            flat = np.zeros(len(corners), bool)
        self._add_materials(vertices, corners, uvs, materials)
        numbers, firsts, counts = np.unique(materials, return_index=True, return_counts=True)
        parts = []
        for number, first, rows in zip(numbers, firsts.tolist(), counts.tolist(), strict=True):
            image = self._materials[number].image
            faceted = bool(flat[first : first + rows].all())
            parts.append(Part(first, rows, image, mode=_ELEMENTS[kind], faceted=faceted))
        return Submesh(vertices, corners, parts)

    def _add_normals(
        self, vertices: Vertices, corners: Numbers, given: Numbers, groups: Numbers
    ) -> NDArray[np.bool]:
        """Give the vertices normals.

        Returns which faces are flat but have no normal of their own.
        """
        usable = np.append(np.nan_to_num(self._normals).any(axis=1), False)
        lacking: Any = ~usable[given.clip(max=len(self._normals), out=given)].all(axis=1)
        flat: NDArray[np.bool] = lacking & (groups == 0)
        if flat.sum() <= MOST_SPLIT_FACES:  # Each flat face gets a smoothing group to itself.
            groups[flat] = groups.max() + 1 + np.arange(flat.sum())
            flat = np.zeros_like(flat)
        # A negative number stands for the mean normal of a smoothing group.
        np.copyto(given, -1 - groups[:, None], where=lacking[:, None])
        numbers = split_vertices(vertices, corners, given)
        normals = mean_normals(
            vertices["positions"], corners if lacking.all() else corners[lacking]
        )
        normals[numbers >= 0] = unit(self._normals[numbers[numbers >= 0]])
        vertices["normals"] = normals
        return flat

    def _add_materials(
        self, vertices: Vertices, corners: Numbers, uvs: Numbers, materials: Numbers
    ) -> None:
        if len(self._uvs):
            known = np.concatenate([np.nan_to_num(self._uvs), [(0, 0)]], dtype="f4")
            numbers = split_vertices(vertices, corners, uvs.clip(max=len(self._uvs), out=uvs))
            vertices["uvs"] = known[numbers]
        numbers = split_vertices(
            vertices, corners, np.broadcast_to(materials[:, None], corners.shape)
        )

        def of_material(field: str) -> Floats:
            values = np.array([getattr(each, field) for each in self._materials], "f4")
            return values.take(numbers, axis=0)

        colors = of_material("color")
        if (painted := vertices.get("colors")) is not None:  # They replace the material's.
            colors[:, :3] = np.where(np.isnan(painted), colors[:, :3], painted)
        vertices["colors"] = colors
        if "uvs" in vertices and any(each[2:] != ObjMaterial()[2:] for each in self._materials):
            vertices["uvs"] = vertices["uvs"] * of_material("uv_scale") + of_material("uv_offset")


def _in_force(changes: list[tuple[int, int]], lines: NDArray[Any]) -> NDArray[Any]:
    """For each line, the number of the last change before it. A change is a line and a number."""
    changed_at, numbers = np.array(changes).T
    return np.asarray(numbers[np.searchsorted(changed_at, lines) - 1])


def _colors(blocks: list[Floats]) -> Floats | None:
    """The three numbers after a position, or NaN."""
    colors = np.concatenate(
        [b[:, 3:6] if b.shape[1] > 3 else np.full_like(b, np.nan) for b in blocks], dtype="f4"
    )
    colors[np.isnan(colors).any(axis=1)] = np.nan
    return colors / 255 if (colors > 2).any() else colors
