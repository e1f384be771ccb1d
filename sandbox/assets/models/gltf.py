"""glTF 2: every node's primitives in their rest pose, and the rig that moves them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.models.gltf_file import GltfFile
from sandbox.assets.models.gltf_materials import GltfMaterial, GltfMaterials
from sandbox.assets.models.gltf_nodes import Nodes
from sandbox.assets.models.model_file import ModelFile
from sandbox.assets.models.submeshes import Submesh, Vertices, joined, with_normals
from sandbox.world.arrays import Floats, with_alpha
from sandbox.world.color import to_displayed
from sandbox.world.meshes.geometry import Geometry, Part, Topology, unit
from sandbox.world.model.rig import Morph, Rig, blended, transformed

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_MODES: dict[int, Topology] = {1: "points", 2: "lines", 3: "triangles"}  # by corners


class _BoundSubmesh(NamedTuple):
    submesh: Submesh  # as it is stored
    bones: range  # its node's one, or its skin's
    is_skinned: bool
    weights: slice | None  # of its morph targets

    def influences(self) -> tuple[NDArray[Any], Floats]:
        """The four bones of each vertex, and their weights."""
        vertices = self.submesh.vertices
        if self.is_skinned:
            return np.array(self.bones)[vertices["joints"]], vertices["weights"]
        count = len(vertices["positions"])
        return np.full((count, 4), self.bones[0]), np.tile(np.array([1, 0, 0, 0], "f4"), (count, 1))

    def stored(self, with_tangents: bool) -> Floats:
        """The primitive's positions, normals and perhaps tangents, as a rig holds them."""
        vertices = self.submesh.vertices
        count = len(vertices["positions"])
        columns = [vertices["positions"], vertices.get("normals", np.zeros((count, 3)))]
        if with_tangents:
            columns.append(vertices.get("tangents", np.zeros((count, 4))))
        return np.hstack(columns, dtype="f4")


def read(file: ModelFile) -> Geometry:
    gltf = GltfFile(file)
    nodes = Nodes(gltf)
    placed = _placed(gltf, nodes)
    skeleton = nodes.skeleton()
    clips = nodes.clips()
    bones = skeleton.bones(skeleton.rest)
    submeshes = [_at_rest(each, bones, skeleton.rest["weights"][:, 0]) for each in placed]
    if not (clips and placed):
        return joined(submeshes)
    morphs = []
    start = 0
    for each in placed:
        end = start + len(each.submesh.vertices["positions"])
        if each.weights:
            morphs.append(Morph(slice(start, end), each.weights, each.submesh.vertices["morphs"]))
        start = end
    influences = zip(*(each.influences() for each in placed), strict=True)
    numbers, weights = map(np.concatenate, influences)
    has_tangents = any("tangents" in each.submesh.vertices for each in placed)
    stored = np.concatenate([each.stored(has_tangents) for each in placed])
    return joined(submeshes, Rig(skeleton, clips, stored, numbers, weights, morphs))


def _placed(gltf: GltfFile, nodes: Nodes) -> list[_BoundSubmesh]:
    """List the submeshes that are shown, those of one material together so that one call draws
    them.
    """
    document = gltf.document
    materials = GltfMaterials(gltf)
    triangles = 0
    by_material: dict[object, list[_BoundSubmesh]] = {}

    @cache
    def submeshes_of(mesh: int) -> list[Submesh]:
        primitives = document.meshes[mesh].primitives
        made = (_submesh(gltf, each, materials.get(each.material)) for each in primitives)
        return [submesh for submesh in made if submesh]

    for number in nodes.shown():
        node = document.nodes[number]
        if node.camera is not None:
            gltf.file.leave_out("its cameras")
        if node.mesh is None:
            continue
        copies = nodes.bones_of_copies(number)
        for submesh in submeshes_of(node.mesh):
            triangles += len(submesh.indices) * len(copies)
            gltf.file.check_triangles(triangles)
            weights = nodes.weights_of[number] if "morphs" in submesh.vertices else None
            alike = by_material.setdefault(submesh.parts[0][2:], [])
            if node.skin is not None and "joints" in submesh.vertices:
                alike.append(_BoundSubmesh(submesh, nodes.bones_of_skin(node.skin), True, weights))
            else:
                alike += [
                    _BoundSubmesh(submesh, range(bone, bone + 1), False, weights) for bone in copies
                ]
    return [each for alike in by_material.values() for each in alike]


def _at_rest(placed: _BoundSubmesh, bones: Floats, weights: Floats) -> Submesh:
    vertices, indices, parts = placed.submesh
    stored = placed.stored("tangents" in vertices)
    if placed.weights:
        offsets = vertices["morphs"] @ weights[placed.weights]
        stored[:, : offsets.shape[1]] += offsets
    matrix = blended(bones, *placed.influences()) if placed.is_skinned else bones[placed.bones[0]]
    linear = matrix[..., :3, :3]
    cofactors = np.cross(linear[..., [1, 2, 0], :], linear[..., [2, 0, 1], :])
    side = np.where(np.linalg.det(linear) < 0, -1, 1)
    moved = {
        "positions": transformed(stored[:, :3], matrix),
        "normals": unit(np.einsum("...i,...ij", stored[:, 3:6], cofactors) * side[..., None]),
    }
    if "tangents" in vertices:
        along = unit(np.einsum("...i,...ij", stored[:, 6:9], linear))
        moved["tangents"] = np.column_stack([along, stored[:, 9] * side])
    return Submesh(vertices | moved, indices[:, ::-1] if side.mean() < 0 else indices, parts)


def _submesh(gltf: GltfFile, primitive: Any, material: GltfMaterial) -> Submesh | None:
    given = _accessors(primitive.attributes or {})
    if "POSITION" not in given:
        gltf.file.leave_out("a primitive that has no positions")
        return None
    vertices = _vertices(gltf, given, material)
    count = len(vertices["positions"])
    if any(len(array) != count for array in vertices.values()):
        raise ValueError("the attributes of a mesh differ in length")
    if primitive.targets:
        offsets = [_offsets(gltf, target, vertices) for target in primitive.targets]
        vertices["morphs"] = np.stack(offsets, axis=2)
    order = np.arange(count) if primitive.indices is None else gltf.array(primitive.indices)[:, 0]
    indices = _rows(order, _TRIANGLES if primitive.mode is None else primitive.mode)
    if not indices.size:
        return None
    if indices.max() >= count:
        raise ValueError("a face uses a vertex that is not there")
    used = np.bincount(indices.ravel(), minlength=count) > 0
    if not used.all():  # Primitives may share one long accessor.
        vertices = {name: array[used] for name, array in vertices.items()}
        indices = (used.cumsum() - 1)[indices]
    mode = _MODES[indices.shape[1]]
    lacks_normals = "normals" not in vertices
    part = Part(0, 0, material.image, material.surface, mode, lacks_normals, "tangents" in vertices)
    return with_normals(vertices, indices, part)


def _accessors(attributes: Any) -> dict[str, int]:
    return {name: number for name, number in attributes.items() if number is not None}


def _vertices(gltf: GltfFile, given: dict[str, int], material: GltfMaterial) -> Vertices:
    vertices: Vertices = {"positions": gltf.array(given["POSITION"]).astype("f4")}
    if "NORMAL" in given and (normals := gltf.array(given["NORMAL"])).any():
        vertices["normals"] = normals
        if "TANGENT" in given and "normal" in material.surface.maps:
            vertices["tangents"] = gltf.array(given["TANGENT"])
    if (first := given.get(f"TEXCOORD_{material.uv_set}")) is not None:
        vertices["uvs"] = gltf.array(first) @ material.to_uvs[:2, :2] + material.to_uvs[2, :2]
    if (second := given.get(f"TEXCOORD_{material.second_uv_set}")) is not None:
        vertices["second_uvs"] = gltf.array(second)
    if (material.surface.maps and first is None) or (
        material.second_uv_set is not None and second is None
    ):
        gltf.file.leave_out("the texture coordinates that a material asks for and its mesh lacks")
    painted = with_alpha(gltf.fractions(given["COLOR_0"])) if "COLOR_0" in given else 1.0
    colors = np.atleast_2d(material.color * np.asarray(painted))
    colors[:, :3] = to_displayed(colors[:, :3])
    if not material.surface.blends and material.surface.cutoff is None:
        colors[:, 3] = 1
    vertices["colors"] = np.broadcast_to(colors, (len(vertices["positions"]), 4))
    return vertices | _skinning(gltf, given)


def _skinning(gltf: GltfFile, given: dict[str, int]) -> Vertices:
    """Read four joints for each vertex, with weights that add up to 1, if the mesh has joints."""
    sets = [n for n in range(8) if {f"JOINTS_{n}", f"WEIGHTS_{n}"} <= given.keys()]
    if not sets:
        return {}
    joints = np.hstack([gltf.array(given[f"JOINTS_{n}"]) for n in sets]).astype("i4")
    weights = np.hstack([gltf.fractions(given[f"WEIGHTS_{n}"]) for n in sets])
    if np.count_nonzero(weights, axis=1).max() > 4:
        gltf.file.leave_out("all but the four strongest joints of each vertex")
    strongest = np.argsort(-weights, axis=1)[:, :4]
    joints = np.take_along_axis(joints, strongest, 1)
    weights = np.take_along_axis(weights, strongest, 1)
    joints = np.where(weights > 0, joints, 0)  # An unused one may be out of range.
    weights[~weights.any(axis=1), 0] = 1  # A vertex with no weights follows the first joint.
    return {"joints": joints, "weights": weights / weights.sum(axis=1, keepdims=True)}


def _offsets(gltf: GltfFile, target: Any, vertices: Vertices) -> Floats:
    given = _accessors(target)
    if any(name.startswith(("COLOR", "TEXCOORD")) for name in given):
        gltf.file.leave_out("morphing colours and texture coordinates")
    count = len(vertices["positions"])
    numbers = [given.get("POSITION"), given.get("NORMAL")]
    if "tangents" in vertices:
        numbers.append(given.get("TANGENT"))
    return np.hstack(
        [np.zeros((count, 3)) if n is None else gltf.array(n) for n in numbers], dtype="f4"
    )


def _rows(order: NDArray[Any], mode: int) -> NDArray[Any]:
    """A row for each point, line or triangle."""
    if corners := {_POINTS: 1, _LINES: 2, _TRIANGLES: 3}.get(mode):
        return order[: len(order) // corners * corners].reshape(-1, corners)
    if mode in (_LINE_LOOP, _LINE_STRIP):
        closed = np.column_stack([order, np.roll(order, -1)])
        return closed if mode == _LINE_LOOP else closed[:-1]
    n = np.arange(len(order) - 2)
    places = {_STRIP: (n, n + 1 + n % 2, n + 2 - n % 2), _FAN: (0 * n, n + 1, n + 2)}[mode]
    return np.asarray(order[np.column_stack(places)])
