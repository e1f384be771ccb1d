"""glTF's tree of nodes, its skins and its animations, as a skeleton and clips."""

from typing import Any

import numpy as np

from sandbox.assets.models.gltf_file import GltfFile, extension
from sandbox.world.arrays import Floats
from sandbox.world.model.animation import Clip, KeyframeTrack, Pose, Property
from sandbox.world.model.rig import Skeleton, local_matrices
from sandbox.world.tree import Tree

ALL_CLIPS = "all"

_AT_REST: dict[Property, tuple[float, ...]] = {
    "translation": (0, 0, 0),
    "rotation": (0, 0, 0, 1),
    "scale": (1, 1, 1),
}


class Nodes:
    """Node n is joint n + 1. The `bones_of` methods add bones, so `skeleton` comes after them."""

    def __init__(self, gltf: GltfFile) -> None:
        self._gltf = gltf
        self._nodes = gltf.document.nodes
        self._parents = np.zeros(len(self._nodes) + 1, int)
        for number, node in enumerate(self._nodes):
            self._parents[1:][node.children or []] = number + 1
        roots = np.flatnonzero(self._parents[1:] == 0).tolist()
        if len(self._under(roots)) < len(self._nodes):
            raise ValueError("a node is its own ancestor")
        self._joints: list[int] = []
        self._binds: list[Floats] = []
        self._skins: dict[int, range] = {}
        self._weights: list[float] = []
        self.weights_of: dict[int, slice] = {}  # by node
        for number, node in enumerate(self._nodes):
            mesh = None if node.mesh is None else gltf.document.meshes[node.mesh]
            if mesh and (count := max(len(each.targets or ()) for each in mesh.primitives)):
                self.weights_of[number] = slice(len(self._weights), len(self._weights) + count)
                given = node.weights or mesh.weights or ()
                self._weights += [*given, *[0.0] * count][:count]

    def shown(self) -> list[int]:
        document = self._gltf.document
        if len(document.scenes) > 1:
            self._gltf.file.leave_out("its other scenes")
        if not document.scenes:
            return list(range(len(self._nodes)))
        return self._under(document.scenes[document.scene or 0].nodes or [])

    def bones_of_copies(self, number: int) -> range:
        """Add a bone for each time that the node's mesh is drawn, and return their numbers."""
        instancing = extension(self._nodes[number], "EXT_mesh_gpu_instancing") or {}
        stored = {name.lower(): n for name, n in instancing.get("attributes", {}).items()}
        if stored.keys() - _AT_REST:
            self._gltf.file.leave_out("the colours or other data of its instances")
        given = {name: self._gltf.array(stored[name]) for name in _AT_REST if name in stored}
        count = max(map(len, given.values()), default=1)
        pose = {
            n: np.broadcast_to(given.get(n, rest), (count, len(rest)))
            for n, rest in _AT_REST.items()
        }
        binds = local_matrices(pose) if given else np.identity(4)[None]
        return self._add_bones([number] * count, binds)

    def bones_of_skin(self, number: int) -> range:
        if number not in self._skins:
            skin = self._gltf.document.skins[number]
            binds = np.tile(np.identity(4), (len(skin.joints), 1, 1))
            if (stored := skin.inverseBindMatrices) is not None:
                binds[:] = self._gltf.array(stored)[: len(binds)].reshape(-1, 4, 4)
            self._skins[number] = self._add_bones(skin.joints, binds)
        return self._skins[number]

    def skeleton(self) -> Skeleton:
        rest: Pose = {
            name: np.array([plain, *(n.get(name) or plain for n in self._nodes)], float)
            for name, plain in _AT_REST.items()
        }
        rest["weights"] = np.array(self._weights, float).reshape(-1, 1)
        fixed = np.tile(np.identity(4), (len(self._parents), 1, 1))
        for joint, node in enumerate(self._nodes, 1):
            if node.matrix:
                fixed[joint] = np.reshape(node.matrix, (4, 4))
        joints = np.array(self._joints, int) + 1
        binds = np.array(self._binds).reshape(-1, 4, 4)
        return Skeleton(Tree(self._parents), rest, fixed, joints, binds)

    def clips(self) -> dict[str, Clip]:
        clips: dict[str, Clip] = {}
        for number, animation in enumerate(self._gltf.document.animations, 1):
            name = str(animation.name or f"clip {number}")
            if tracks := self._tracks(animation):
                clips[f"{name} {number}" if name in (*clips, ALL_CLIPS) else name] = Clip(tracks)
        every = [track for clip in clips.values() for track in clip.tracks]
        # Blender writes a clip for each object, and they are meant to play together.
        if len(clips) > 1 and len({(t.property, t.row) for t in every}) == len(every):
            clips = {ALL_CLIPS: Clip(every)} | clips
        return clips

    def _tracks(self, animation: Any) -> list[KeyframeTrack]:
        tracks = []
        for channel in animation.channels:
            node = channel.target.node
            path = channel.target.path
            sampler = animation.samplers[channel.sampler]
            if path not in (*_AT_REST, "weights", "pointer"):  # A pointer's extension is named.
                self._gltf.file.leave_out(f"the animation of {path!r}")
            is_morph = path == "weights" and node in self.weights_of
            if node is None or not (path in _AT_REST or is_morph):
                continue
            kind: Any = sampler.interpolation or "LINEAR"
            times = self._gltf.array(sampler.input)[:, 0]
            rows_per_time = 3 if kind == "CUBICSPLINE" else 1  # a value between two tangents
            values = self._gltf.array(sampler.output).reshape(len(times) * rows_per_time, -1)
            if path == "weights":
                rows = range(len(self._weights))[self.weights_of[node]]
                tracks += [
                    KeyframeTrack(path, kind, row, times, values[:, [n]], 0)
                    for n, row in enumerate(rows)
                ]
            elif values.shape[1] == len(_AT_REST[path]):
                joint = range(1, len(self._parents))[node]  # It raises if there is no such node.
                tracks.append(KeyframeTrack(path, kind, joint, times, values, 0))
            else:
                raise ValueError("an animation has more values than times")
        duration = max((float(track.times.max()) for track in tracks), default=0.0)
        return [track._replace(duration=duration) for track in tracks]

    def _add_bones(self, nodes: list[int], binds: Floats) -> range:
        self._joints += nodes
        self._binds.extend(binds)
        return range(len(self._joints) - len(nodes), len(self._joints))

    def _under(self, roots: list[int]) -> list[int]:
        found = list(dict.fromkeys(roots))
        for number in found:
            found += self._nodes[number].children or ()
            if len(found) > len(self._nodes):
                raise ValueError("a node has two parents")
        return found
