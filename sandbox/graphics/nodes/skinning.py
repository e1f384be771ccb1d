"""Posing an animated model on the GPU, in its own buffers, so that any shader draws it moving."""

import math
from functools import cache, partial
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from sandbox.bundled import BUILT_IN
from sandbox.glsl.dialect import strict
from sandbox.glsl.source import joined, read_lines
from sandbox.gpu.texture_units import SCRATCH_UNIT
from sandbox.graphics.nodes.buffers import MeshBuffers, refill
from sandbox.sources import Sources
from sandbox.world.meshes.geometry import Geometry
from sandbox.world.model.rig import Rig

_BONES_A_ROW = 256


class _Poser:
    """Writes one rig's posed vertices into a mesh's buffers, by transform feedback."""

    def __init__(self, ctx: moderngl.Context, program: moderngl.Program, rig: Rig) -> None:
        self._rig = rig
        self.state: object = None  # what the mesh's buffers hold; None for the rest pose
        self._vertices = ctx.buffer(rig.vertices.astype("f4"))
        influences = ctx.buffer(np.hstack([rig.bones, rig.weights], dtype="f4"))
        stored: tuple[object, ...] = (self._vertices, "3f 3f", "position", "normal")
        self.arrays = ["positions", "normals"]  # those of the mesh that it writes
        if rig.has_tangents:
            stored = (self._vertices, "3f 3f 4f", "position", "normal", "tangent")
            self.arrays.append("tangents")
        content = [stored, (influences, "4f 4f", "bones", "weights")]
        self._vertex_array = ctx.vertex_array(program, content)
        bones = len(rig.skeleton.joints)
        across = min(bones, _BONES_A_ROW)
        rows = math.ceil(bones / across)
        self._columns = np.zeros((rows * across, 3, 4), "f4")
        self._matrices = ctx.texture((3 * across, rows), 4, dtype="f4")
        self._matrices.filter = moderngl.NEAREST, moderngl.NEAREST

    def run(self, clip: str, time: float, buffers: MeshBuffers) -> None:
        moment = self._rig.moment(clip, time)
        bones = moment.bones
        self._columns[: len(bones)] = bones[:, :, :3].transpose(0, 2, 1)
        self._matrices.write(self._columns)
        self._matrices.use(SCRATCH_UNIT)
        if self._rig.morphs:
            refill(self._vertices, self._rig.morphed(moment))
        outputs = [buffers.bindings[name].buffer for name in self.arrays]
        self._vertex_array.transform(outputs, moderngl.POINTS, len(self._rig.vertices))


class Skinning:
    """Remembers which pose each mesh's buffers hold, and rewrites them only for another."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._posers: WeakKeyDictionary[MeshBuffers, _Poser] = WeakKeyDictionary()
        self._program = cache(partial(_program, ctx))

    def pose(self, buffers: MeshBuffers, geometry: Geometry, clip: str | None, time: float) -> None:
        """Nodes that share a model take turns with its buffers."""
        rig = geometry.rig
        poser = self._posers.get(buffers)
        if rig and clip is not None and clip in rig.clips:
            if poser is None:
                poser = _Poser(self._ctx, self._program(rig.has_tangents), rig)
                self._posers[buffers] = poser
            if poser.state != (clip, time):
                poser.state = clip, time
                poser.run(clip, time, buffers)
        elif poser and poser.state:
            poser.state = None
            for name in geometry.arrays.keys() & poser.arrays:
                refill(buffers.bindings[name].buffer, geometry.arrays[name])


def _program(ctx: moderngl.Context, with_tangents: bool) -> moderngl.Program:
    lines = read_lines(BUILT_IN / "skin.vert", Sources(BUILT_IN))
    varyings = ["posed_position", "posed_normal"]
    defines = []
    if with_tangents:
        varyings.append("posed_tangent")
        defines.append("TANGENTS")
    code = joined(strict(lines, "vertex", defines))
    program = ctx.program(code, varyings=tuple(varyings), varyings_capture_mode="separate")
    program["matrices"] = SCRATCH_UNIT
    return program
