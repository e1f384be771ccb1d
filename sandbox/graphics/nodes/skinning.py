"""Posing an animated model on the GPU, in its own buffers, so that any shader draws it moving."""

from functools import cached_property
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from sandbox.glsl.source import joined
from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.compiler import BUILT_IN, read_feedback_stages
from sandbox.graphics.nodes.buffers import MeshBuffers, refill
from sandbox.sources import Sources
from sandbox.world.geometry import Geometry
from sandbox.world.model.rig import Rig

_BONES_A_ROW = 256
_POSED = "positions", "normals"


class _Poser:
    def __init__(self, ctx: moderngl.Context, program: moderngl.Program, rig: Rig) -> None:
        self._rig = rig
        self.state: object = None  # what the mesh's buffers hold; None for the rest pose
        self._vertices = ctx.buffer(rig.vertices.astype("f4"))
        influences = ctx.buffer(np.hstack([rig.bones, rig.weights], dtype="f4"))
        content = (
            (self._vertices, "3f 3f", "position", "normal"),
            (influences, "4f 4f", "bones", "weights"),
        )
        self._vertex_array = ctx.vertex_array(program, list(content))
        rows = -(-len(rig.skeleton.joints) // _BONES_A_ROW)
        self._columns = np.zeros((rows * _BONES_A_ROW, 3, 4), "f4")
        self._matrices = ctx.texture((3 * _BONES_A_ROW, rows), 4, dtype="f4")
        self._matrices.filter = moderngl.NEAREST, moderngl.NEAREST

    def run(self, clip: str, time: float, outputs: list[moderngl.Buffer]) -> None:
        pose = self._rig.pose(clip, time)
        bones = self._rig.skeleton.bones(pose)
        self._columns[: len(bones)] = bones[:, :, :3].transpose(0, 2, 1)
        self._matrices.write(self._columns)
        self._matrices.use(NODE_UNIT)
        if self._rig.morphs:
            refill(self._vertices, self._rig.morphed(pose))
        self._vertex_array.transform(outputs, moderngl.POINTS, len(self._rig.vertices))


class Skinning:
    def __init__(self, ctx: moderngl.Context) -> None:
        self.is_in_use = False
        self._ctx = ctx
        self._posers: WeakKeyDictionary[MeshBuffers, _Poser] = WeakKeyDictionary()

    def pose(self, buffers: MeshBuffers, geometry: Geometry, clip: str | None, time: float) -> None:
        """Nodes that share a model take turns with its buffers."""
        rig, poser = geometry.rig, self._posers.get(buffers)
        outputs = [buffers.bindings[name].buffer for name in _POSED]
        if rig and clip is not None and clip in rig.clips:
            if poser is None:
                poser = self._posers[buffers] = _Poser(self._ctx, self._program, rig)
            if poser.state != (clip, time):
                poser.state, self.is_in_use = (clip, time), True
                poser.run(clip, time, outputs)
        elif poser and poser.state:
            poser.state = None
            for name, buffer in zip(_POSED, outputs, strict=True):
                refill(buffer, geometry.arrays[name])

    @cached_property
    def _program(self) -> moderngl.Program:
        stages = read_feedback_stages(BUILT_IN / "skin.vert", Sources(BUILT_IN))
        program = self._ctx.program(
            joined(stages["vertex"]),
            varyings=("posed_position", "posed_normal"),
            varyings_capture_mode="separate",
        )
        program["matrices"] = NODE_UNIT
        return program
