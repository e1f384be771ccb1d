"""Meshes and instances, on the GPU."""

from collections.abc import Mapping
from typing import NamedTuple

import moderngl
import numpy as np

from sandbox.graphics.shader import Shader
from sandbox.graphics.texture import Textures
from sandbox.world.instances import Instances
from sandbox.world.mesh import Mesh

_MODES = {
    "triangles": moderngl.TRIANGLES,
    "lines": moderngl.LINES,
    "line_strip": moderngl.LINE_STRIP,
    "points": moderngl.POINTS,
}
_VERTEX_ATTRIBUTES = {"in_position": 3, "in_normal": 3, "in_uv": 2, "in_color": 4}
_INSTANCE_ARRAYS = {
    "positions": ("in_offset", 3),
    "scales": ("in_scale", 3),
    "axes": ("in_axis", 3),
    "angles": ("in_angle", 1),
    "colors": ("in_tint", 4),
}


class Binding(NamedTuple):
    buffer: moderngl.Buffer
    attributes: Mapping[str, int]  # name: floats
    per_instance: bool = False

    def content(self, used: Shader) -> list[tuple[object, ...]]:
        """For `ctx.vertex_array`, whose `skip_errors` binds a missing attribute to gl_VertexID."""
        layout = " ".join(
            f"{n}f" if name in used else f"{n}x4" for name, n in self.attributes.items()
        )
        names = [name for name in self.attributes if name in used]
        return [(self.buffer, layout + "/i" * self.per_instance, *names)] if names else []


class MeshBuffers:
    def __init__(self, ctx: moderngl.Context, mesh: Mesh, textures: Textures) -> None:
        vertices = ctx.buffer(
            np.hstack([mesh.positions, mesh.normals, mesh.uvs, mesh.colors], dtype="f4")
        )
        self.binding = Binding(vertices, _VERTEX_ATTRIBUTES)
        self.indices = ctx.buffer(mesh.indices)
        images = {id(part.image): part.image for part in mesh.parts if part.image is not None}
        made = {key: textures.create(image) for key, image in images.items()}
        self.mode, corners = _MODES[mesh.mode], mesh.indices.shape[1]
        self.parts = [
            (corners * p.first, corners * p.rows, made.get(id(p.image))) for p in mesh.parts
        ]


class InstanceBuffers:
    def __init__(self, ctx: moderngl.Context) -> None:
        self.bindings = [
            Binding(ctx.buffer(reserve=16, dynamic=True), {attribute: width}, per_instance=True)
            for attribute, width in _INSTANCE_ARRAYS.values()
        ]

    def upload(self, batch: Instances) -> None:
        """Everything, every frame: the arrays are writable, and no write tells us."""
        for name, binding in zip(_INSTANCE_ARRAYS, self.bindings, strict=True):
            data = np.ascontiguousarray(getattr(batch, name)[: batch.count], "f4")
            binding.buffer.orphan(data.nbytes)
            binding.buffer.write(data)


def one_plain_instance(ctx: moderngl.Context) -> Binding:
    """Lets a single node use the same vertex shader as a batch."""
    values = np.array([*(0, 0, 0), *(1, 1, 1), *(0, 1, 0), 0, *(1, 1, 1, 1)], "f4")
    return Binding(ctx.buffer(values), dict(_INSTANCE_ARRAYS.values()), per_instance=True)
