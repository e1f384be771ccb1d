"""Working out how a part of an item is drawn, which then holds until something changes."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import moderngl

from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import InstanceSource, MeshBuffers
from sandbox.graphics.nodes.built_in_shaders import BuiltInShaders, features_of
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Texture, Textures
from sandbox.world.item import Item
from sandbox.world.meshes.geometry import Geometry
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.model.surface import PbrSurface


class Thin(NamedTuple):
    """What has a size in pixels, which must stay the same at every resolution."""

    are_points: bool
    can_fade: bool  # Its shader is built in, so its alpha means something.


class DrawState(NamedTuple):
    """What draws must have in common to follow one another with nothing set in between."""

    shader: Shader
    flags: int  # moderngl's
    texture: Any
    is_picture: bool  # It is a texture of ours, and lit.frag samples it.
    surface: PbrSurface | None
    features: int
    are_nodes: bool
    thin: Thin | None  # for points and lines


@dataclass(slots=True)
class DrawCall:
    geometry: Geometry  # It holds for these two.
    programs: object
    state: DrawState
    buffers: MeshBuffers
    vertex_array: moderngl.VertexArray
    mode: int
    corners: int
    first: int


def own_shader(item: Item, override: Shader | None) -> Shader | None:
    """What the item is drawn with, unless that is a built-in shader."""
    own: Shader | None = item.material.shader
    if override is None or (override.is_depth_only and own and own.traits.shapes_itself):
        return own
    return override


class DrawCalls:
    """Makes them, and keeps each mesh's buffers for as long as the mesh lives."""

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.shaders = BuiltInShaders(ctx, frame, textures)
        self._ctx = ctx
        self._textures = textures
        self._buffers: WeakKeyDictionary[object, MeshBuffers] = WeakKeyDictionary()

    def buffers_of(self, mesh: Mesh) -> MeshBuffers:
        buffers = self._buffers.get(mesh.key)
        if buffers is None:
            buffers = self._buffers[mesh.key] = MeshBuffers(self._ctx)
        if buffers.arrays is not mesh.drawn_geometry.arrays:
            buffers.follow(mesh.drawn_geometry)
        return buffers

    def make(
        self,
        item: Item,
        part: int,
        copies: InstanceSource,
        override: Shader | None,
        knows_winding: bool,
        programs: object,
    ) -> DrawCall:
        assert item.mesh
        buffers = self.buffers_of(item.mesh)
        state = self._state(item, part, copies, own_shader(item, override), knows_winding)
        vertex_array = _vertex_array(state.shader, buffers, copies)
        geometry = item.mesh.drawn_geometry
        return DrawCall(geometry, programs, state, buffers, vertex_array, *buffers.ranges[part])

    def _state(
        self, item: Item, part: int, copies: InstanceSource, own: Shader | None, knows_winding: bool
    ) -> DrawState:
        assert item.mesh
        geometry = item.mesh.drawn_geometry
        material = item.material
        look = geometry.parts[part]
        mode = look.mode or geometry.mode
        texture = material.texture
        has_texture = texture is not None
        features = features_of(look, mode, has_texture, knows_winding)
        if look.surface and not own:
            shader = self.shaders.material(features)
        else:
            # Lines and points face no way, and what is added is light itself.
            is_unlit = mode != "triangles" or material.blend == "add"
            is_textured = has_texture or bool(look.image)
            shader = own or self.shaders.lit(is_textured, is_unlit, look.faceted)
        if look.image and not (has_texture or (look.surface and shader.traits.takes_maps)):
            texture = self._textures.of_map(look.image)
        is_one_sided = geometry.closed
        if look.surface and not look.surface.double_sided:  # It is the same in every pass.
            is_one_sided |= material.shader is None or material.shader.traits.takes_maps
        flags = moderngl.DEPTH_TEST
        if mode == "points":
            flags |= moderngl.PROGRAM_POINT_SIZE
        if is_one_sided and knows_winding:
            flags |= moderngl.CULL_FACE
        is_picture = isinstance(texture, Texture) and not (own or look.surface)
        thin = None if mode == "triangles" else Thin(mode == "points", can_fade=not own)
        return DrawState(
            shader, flags, texture, is_picture, look.surface, features, copies.are_nodes, thin
        )


def _vertex_array(
    shader: Shader, buffers: MeshBuffers, copies: InstanceSource
) -> moderngl.VertexArray:
    by_copies = shader.vertex_arrays.get(buffers)
    if by_copies is None:
        by_copies = shader.vertex_arrays[buffers] = WeakKeyDictionary()
    if copies not in by_copies:
        bindings = *buffers.bindings.values(), *copies.bindings
        content = [each for binding in bindings for each in binding.content(shader)]
        by_copies[copies] = shader.vertex_array(content, buffers.indices)
    return cast("moderngl.VertexArray", by_copies[copies])
