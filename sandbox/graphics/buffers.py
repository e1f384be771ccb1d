"""Meshes and instances, on the GPU."""

import moderngl
import numpy as np

from sandbox.graphics.texture import Textures
from sandbox.world.instances import Instances
from sandbox.world.mesh import Mesh

Binding = tuple[moderngl.Buffer | str, ...]

_INSTANCE_ARRAYS = {
    "positions": ("in_offset", 3),
    "scales": ("in_scale", 3),
    "axes": ("in_axis", 3),
    "angles": ("in_angle", 1),
    "colors": ("in_tint", 4),
}


class MeshBuffers:
    def __init__(self, ctx: moderngl.Context, mesh: Mesh, textures: Textures) -> None:
        vertices = ctx.buffer(np.hstack([mesh.positions, mesh.normals, mesh.uvs, mesh.colors]))
        self.binding = (vertices, "3f 3f 2f 4f", "in_position", "in_normal", "in_uv", "in_color")
        self.indices = ctx.buffer(mesh.indices)
        images = {id(part.image): part.image for part in mesh.parts if part.image is not None}
        made = {key: textures.create(image) for key, image in images.items()}
        self.parts = [(3 * p.first, 3 * p.triangles, made.get(id(p.image))) for p in mesh.parts]


class InstanceBuffers:
    def __init__(self, ctx: moderngl.Context) -> None:
        self._buffers = {name: ctx.buffer(reserve=16, dynamic=True) for name in _INSTANCE_ARRAYS}
        self.bindings: list[Binding] = [
            (self._buffers[name], f"{width}f/i", attribute)
            for name, (attribute, width) in _INSTANCE_ARRAYS.items()
        ]

    def upload(self, batch: Instances) -> None:
        """Everything, every frame: the arrays are writable, and no write tells us."""
        for name, buffer in self._buffers.items():
            data = np.ascontiguousarray(getattr(batch, name)[: batch.count], "f4")
            buffer.orphan(data.nbytes)
            buffer.write(data)


def one_plain_instance(ctx: moderngl.Context) -> Binding:
    """Lets a single node use the same vertex shader as a batch."""
    values = np.array([*(0, 0, 0), *(1, 1, 1), *(0, 1, 0), 0, *(1, 1, 1, 1)], "f4")
    layout = " ".join(f"{width}f" for _, width in _INSTANCE_ARRAYS.values()) + "/i"
    return (ctx.buffer(values), layout, *(name for name, _ in _INSTANCE_ARRAYS.values()))
