"""Drawing the scene's tree."""

import math
import struct
from functools import cached_property
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.buffers import InstanceBuffers, MeshBuffers, one_plain_instance
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.texture import Texture, Textures
from sandbox.timing.activities import doing
from sandbox.world.instances import Instances
from sandbox.world.item import IDENTITY, Item, Matrix
from sandbox.world.mesh import Mesh
from sandbox.world.node import Node

_WHITE = np.ones(4, "f4")
_pack_matrix = struct.Struct("16f").pack


class NodeDrawer:
    """Opaque items in the order they were added, then translucent ones from far to near."""

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._meshes: WeakKeyDictionary[Mesh, MeshBuffers] = WeakKeyDictionary()
        self._batches: WeakKeyDictionary[Item, InstanceBuffers] = WeakKeyDictionary()
        self._single = one_plain_instance(ctx)
        self._lit: dict[tuple[bool, bool], Shader] = {}
        self._flags = 0
        self.drawing: str | None = None

    def forget_shaders(self) -> None:
        self._lit.clear()

    def draw(self, root: Item) -> None:
        self._flags = -1
        for shader in self._lit.values():
            shader.refresh()
        translucent: list[tuple[Item, Mesh, Matrix]] = []
        self._walk(root, IDENTITY, translucent)
        if translucent:
            eye = self._frame.view.camera.position
            translucent.sort(key=lambda entry: -math.dist(entry[2][12:15], eye))
            for item, mesh, matrix in translucent:
                self._draw_item(item, mesh, matrix, moderngl.BLEND)
        self.drawing = None

    def _walk(
        self,
        parent: Item,
        above: Matrix,
        later: list[tuple[Item, Mesh, Matrix]],
    ) -> None:
        for item in parent.children:
            if not item.visible:
                continue
            matrix, mesh = item.place(above), item.mesh
            if mesh is not None and self._is_translucent(item, mesh):
                later.append((item, mesh, matrix))
            elif mesh is not None:
                self._draw_item(item, mesh, matrix, 0)
            if item.children:
                self._walk(item, matrix, later)

    def _is_translucent(self, item: Item, mesh: Mesh) -> bool:
        texture = item.material.texture
        if mesh.translucent or (texture and getattr(texture, "translucent", False)):
            return True
        return item.tint_is_translucent()

    def _draw_item(self, item: Item, mesh: Mesh, matrix: Matrix, flags: int) -> None:
        self.drawing = item.name
        flags |= moderngl.DEPTH_TEST | (moderngl.CULL_FACE if mesh.closed else 0)
        if flags != self._flags:
            self._flags = flags
            self._ctx.enable_only(flags)
        buffers = self._meshes.get(mesh)
        if buffers is None:
            with doing("mesh upload"):
                buffers = self._meshes[mesh] = MeshBuffers(self._ctx, mesh, self._textures)
        batch = item if type(item) is Instances else None
        count = self._upload(batch) if batch else 1
        material = item.material
        for first, corners, own_texture in buffers.parts:
            texture = material.texture or own_texture
            shader = material.shader or self._default_shader(texture is not None, mesh)
            shader.prepare(for_mesh=True)
            if shader.u_model:
                shader.u_model.write(_pack_matrix(*matrix))
            if shader.u_color:
                shader.u_color.write(item.color if isinstance(item, Node) else _WHITE)
            if shader.samples_texture:
                (texture or self._blank).use(NODE_UNIT)
            vertex_array = self._vertex_array(shader, batch, mesh, buffers)
            gains = type(texture) is Texture and texture.gains_from_guard
            guarded = texture if gains and not material.shader else None
            if guarded:
                guarded.set_guarded(True)
            if material.uniforms:
                with shader.overridden(material.uniforms):
                    shader.render(vertex_array, buffers.mode, corners, first, count)
            else:
                shader.render(vertex_array, buffers.mode, corners, first, count)
            if guarded:
                guarded.set_guarded(False)

    def _upload(self, batch: Instances) -> int:
        if batch not in self._batches:
            self._batches[batch] = InstanceBuffers(self._ctx)
        if batch.count:
            self._batches[batch].upload(batch)
        return batch.count

    def _vertex_array(
        self, shader: Shader, batch: Instances | None, mesh: Mesh, buffers: MeshBuffers
    ) -> moderngl.VertexArray:
        vertex_array = shader.vertex_arrays.get(batch or mesh)
        if vertex_array is None or vertex_array.extra is not buffers:
            instances = self._batches[batch].bindings if batch else [self._single]
            content = [entry for b in (buffers.binding, *instances) for entry in b.content(shader)]
            vertex_array = shader.vertex_array(content, buffers.indices)
            shader.vertex_arrays[batch or mesh] = vertex_array
            vertex_array.extra = buffers
        return vertex_array

    def _default_shader(self, textured: bool, mesh: Mesh) -> Shader:
        # Several programs, because even a blank texture is slow to sample on a software renderer.
        unlit = mesh.mode != "triangles"  # Lines and points face no way.
        if (textured, unlit) not in self._lit:
            defines = ["TEXTURED"] * textured + ["UNLIT"] * unlit
            self._lit[textured, unlit] = built_in(self._ctx, "lit.frag", None, self._frame, defines)
        return self._lit[textured, unlit]

    @cached_property
    def _blank(self) -> Texture:
        return self._textures.create(np.full((1, 1, 3), 255, "u1"))
