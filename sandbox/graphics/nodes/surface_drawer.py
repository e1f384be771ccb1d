"""One draw call: a part of a mesh, with its material."""

import struct
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import moderngl

from sandbox.errors import SceneError
from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import Copies, MeshBuffers
from sandbox.graphics.nodes.built_in_shaders import BuiltInShaders, features_of
from sandbox.graphics.nodes.skinning import Skinning
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Texture, Textures
from sandbox.slips.naming import on_behalf_of
from sandbox.world.item import Item, Matrix
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.posed import as_posed

_pack_matrix, _pack_color = struct.Struct("16f").pack, struct.Struct("4f").pack
_FLAGS = {
    (points, cull): moderngl.DEPTH_TEST
    | points * moderngl.PROGRAM_POINT_SIZE
    | cull * moderngl.CULL_FACE
    for points in (False, True)
    for cull in (False, True)
}


class SurfaceDrawer:
    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.override: Shader | None = None  # in place of each item's shader
        self.blend = 0  # moderngl's flag, or 0
        self.drawing: str | None = None  # what the draw call under way is for
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._buffers: WeakKeyDictionary[object, MeshBuffers] = WeakKeyDictionary()
        self._shaders = BuiltInShaders(ctx, frame, textures)
        self._skinning = Skinning(ctx)
        self._fresh: set[Shader] = set()  # those that have this view's uniforms
        self._flags = -1

    def forget_shaders(self) -> None:
        self._shaders.clear()

    def begin(self, override: Shader | None) -> None:
        self.override, self.blend, self._flags = override, 0, -1
        self._fresh.clear()

    def own_shader(self, item: Item) -> Shader | None:
        """What the item is drawn with, unless that is a built-in shader."""
        own: Shader | None = item.material.shader
        override = self.override
        if override is None or (override.is_depth_only and own and own.shapes_itself):
            return own
        return override

    def buffers_of(self, mesh: Mesh) -> MeshBuffers:
        geometry, buffers = mesh.drawn_geometry, self._buffers.get(key := mesh.key)
        if buffers is None:
            buffers = self._buffers[key] = MeshBuffers(self._ctx)
        if buffers.arrays is not geometry.arrays:
            buffers.follow(geometry)
        return buffers

    def draw(
        self,
        item: Item,
        part: int,
        copies: Copies,
        count: int,
        matrix: Matrix,
        color: Sequence[float],
        mirrored: bool | None,
    ) -> None:
        """`mirrored` is None if only some of the copies are."""
        mesh, material = item.mesh, item.material
        assert mesh
        buffers, geometry = self.buffers_of(mesh), mesh.drawn_geometry
        look, texture = geometry.parts[part], material.texture
        if texture in self._frame.attached:  # A mirror is not in its own picture.
            return
        if geometry.rig or self._skinning.is_in_use:
            self.drawing = f"posing {item.name}"
            self._skinning.pose(buffers, geometry, item.clip, item.clip_time)
            if geometry.rig and geometry.rig.may_mirror and mirrored is not None:
                posed = as_posed(geometry, item.clip, item.clip_time)
                mirrored = mirrored != posed.is_turned_inside_out(part)
        own_shader = self.own_shader(item)
        mode = look.mode or geometry.mode
        has_texture = texture is not None
        if look.surface and not own_shader:
            features = features_of(look, mode, has_texture, mirrored is not None)
            shader = self._shaders.material(features)
        else:
            # Lines and points face no way, and what is added is light itself.
            is_unlit = mode != "triangles" or material.blend == "add"
            is_textured = has_texture or bool(look.image)
            shader = own_shader or self._shaders.lit(is_textured, is_unlit, look.faceted)
        one_sided = geometry.closed
        if look.surface and not look.surface.double_sided:  # It is the same in every pass.
            one_sided |= material.shader is None or material.shader.takes_maps
        if shader.takes_material:
            features = features_of(look, mode, has_texture, mirrored is not None)
            self._shaders.feed(shader, look, features)
        if look.image and not (has_texture or (look.surface and shader.takes_maps)):
            texture = self._textures.of_map(look.image)
        flags = self.blend | _FLAGS[mode == "points", one_sided and mirrored is not None]
        if flags != self._flags:
            self._flags = flags
            self._ctx.enable_only(flags)
        if shader not in self._fresh:
            self._fresh.add(shader)
            shader.refresh()
        if shader.drawing is not copies.are_nodes:
            shader.set_drawing(copies.are_nodes)
        if shader.u_model:
            shader.u_model.write(_pack_matrix(*matrix))
        if shader.u_color:
            shader.u_color.write(_pack_color(*color))
        if shader.samples_texture:
            (texture or self._textures.blank).use(NODE_UNIT)
            shader.switch("sandbox_image", isinstance(texture, Texture))
        is_picture = (
            isinstance(texture, Texture)
            and texture.differs_as_picture
            and not (own_shader or look.surface)
        )
        if is_picture:
            texture.set_as_picture(True)
        if mirrored:
            self._ctx.front_face = "cw"
        self.drawing = item.name
        try:
            self._render(shader, buffers, part, copies, count, item)
        finally:
            self.drawing = None
            if mirrored:
                self._ctx.front_face = "ccw"
            if is_picture:
                texture.set_as_picture(False)

    def _render(
        self,
        shader: Shader,
        buffers: MeshBuffers,
        part: int,
        copies: Copies,
        count: int,
        item: Item,
    ) -> None:
        if (by_copies := shader.vertex_arrays.get(buffers)) is None:
            by_copies = shader.vertex_arrays[buffers] = WeakKeyDictionary()
        if (vertex_array := by_copies.get(copies)) is None:
            bindings = *buffers.bindings.values(), *copies.bindings
            content = [each for binding in bindings for each in binding.content(shader)]
            vertex_array = by_copies[copies] = shader.vertex_array(content, buffers.indices)
        mode, corners, first = buffers.ranges[part]
        is_ready = self.override is None or shader is self.override
        if not item.material.uniforms:
            shader.call(vertex_array.render, mode, corners, first, count, is_ready=is_ready)
            return
        try:
            with on_behalf_of(item.site), shader.overridden(item.uniforms, warn=not self.override):
                shader.call(vertex_array.render, mode, corners, first, count, is_ready=is_ready)
        except ValueError as error:
            place = f"{item.site.full_place}: " if item.site else ""
            raise SceneError(f"{place}in the uniforms of the node added here: {error}") from None
