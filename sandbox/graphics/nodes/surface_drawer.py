"""One draw call after another, setting only what differs from the last."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import moderngl

from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import Copies
from sandbox.graphics.nodes.draw_calls import DrawCall, DrawCalls, DrawState, Thin
from sandbox.graphics.nodes.node_uniforms import NodeUniforms, set_checked
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Texture, Textures
from sandbox.world.item import Item
from sandbox.world.meshes.posed import as_posed

if TYPE_CHECKING:
    from sandbox.graphics.nodes.skinning import Skinning

_NONE: dict[str, Any] = {}


class SurfaceDrawer:
    """Draw between `begin` and `end`. Only blending and the depth mask may be set meanwhile."""

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.calls = DrawCalls(ctx, frame, textures)
        self.override: Shader | None = None  # in place of each item's shader
        self.drawing: str | None = None  # what the draw call under way is for
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._skinning: Skinning | None = None
        self._uniforms = NodeUniforms()
        self._fresh: set[Shader] = set()  # those that have this view's uniforms
        # Draw calls compare this by identity, so replacing it makes them all stale.
        self._programs: object = None
        self._blending = 0
        self._flags = -1
        self._state: DrawState | None = None
        self._picture: Texture | None = None
        self._color = b""
        self._is_mirrored = False
        self._scaled: Shader | None = None  # It draws points or lines at another resolution.
        self._line_width = 1
        self._is_bound = False  # The state's shader has drawn with its present textures.

    def forget_shaders(self) -> None:
        self.calls.shaders.clear()
        self._programs = None

    def begin(self, override: Shader | None, blends: bool = False) -> None:
        self.override = override
        self._blending = moderngl.BLEND if blends else 0
        self._flags = -1
        self._fresh.clear()
        programs = self._frame.programs_changed, self._frame.lighting.defines
        if programs != self._programs:
            self._programs = programs

    def end(self) -> None:
        self.drawing = None
        self._leave_state()
        if self._is_mirrored:
            self._mirror(False)

    def draw(
        self,
        item: Any,
        part: int,
        copies: Copies,
        count: int,
        matrix: bytes,
        color: bytes,
        mirrored: bool | None,
    ) -> None:
        """`mirrored` is None if only some of the copies are."""
        material = item.material
        geometry = item.mesh.drawn_geometry
        key = part, copies, self.override, mirrored is not None
        call = material.draw_calls.get(key)
        if call is None or call.geometry is not geometry or call.programs is not self._programs:
            call = material.draw_calls[key] = self.calls.make(item, *key, self._programs)
            if self._skinning and not geometry.rig:  # It may have had one.
                self._skinning.pose(call.buffers, geometry, None, 0.0)
        if geometry.rig:
            mirrored = self._pose(item, part, call, mirrored)
        if call.state != self._state and not self._enter(call.state):
            return
        shader = call.state.shader
        values = material.uniforms or _NONE
        if values.keys() != self._uniforms.names:
            self._uniforms.switch_to(shader, values.keys())
            self._color = b""
            self._is_bound = False
        if shader.write_model:
            shader.write_model(matrix)
        if color != self._color and shader.write_color:
            self._color = color
            shader.write_color(color)
        for name, value in values.items():
            setter = shader.uniforms.setters.get(name)
            if not (setter and setter(value)):
                set_checked(shader, item, name, warn=not self.override)
                self._is_bound = False
        if (mirrored is True) is not self._is_mirrored:
            self._mirror(not self._is_mirrored)
        self.drawing = item.name
        if self._is_bound:
            call.vertex_array.render(call.mode, call.corners, call.first, count)
            return
        is_ready = self.override is None or shader is self.override
        arguments = call.mode, call.corners, call.first, count
        render = call.vertex_array.render
        if self._line_width > 1:
            shader.call(partial(self._draw_wide, render), *arguments, is_ready=is_ready)
        else:
            shader.call(render, *arguments, is_ready=is_ready)
            self._is_bound = not shader.tap

    def _draw_wide(self, render: Callable[..., None], *arguments: int) -> None:
        """Core OpenGL has no wide lines. Copies side by side, along both axes, make one."""
        target = self._ctx.fbo
        x, y, width, height = target.viewport
        offsets = range(-(self._line_width // 2), (self._line_width + 1) // 2)
        try:
            for right, up in sorted({*product(offsets, [0]), *product([0], offsets)}):
                target.viewport = x + right, y + up, width, height
                render(*arguments)
        finally:
            target.viewport = x, y, width, height

    def _pose(self, item: Item, part: int, call: DrawCall, mirrored: bool | None) -> bool | None:
        """Returns `mirrored` as it is in that pose."""
        geometry = call.geometry
        assert geometry.rig
        if not self._skinning:
            from sandbox.graphics.nodes.skinning import Skinning  # late, for the sake of the start

            self._skinning = Skinning(self._ctx)
        self.drawing = f"posing {item.name}"
        self._skinning.pose(call.buffers, geometry, item.clip, item.clip_time)
        if mirrored is None or not geometry.rig.may_mirror:
            return mirrored
        return mirrored != as_posed(geometry, item.clip, item.clip_time).is_turned_inside_out(part)

    def _enter(self, state: DrawState) -> bool:
        """False if nothing is to be drawn in it: a mirror is not in its own picture."""
        shader, flags, texture, is_picture, surface, features, are_nodes, thin = state
        if texture in self._frame.attached:
            return False
        if self._state:
            self._leave_state()
        self._state = state
        self._color = b""
        self._is_bound = False
        if shader.traits.takes_material:
            self.calls.shaders.feed(shader, surface, features)
        if thin:
            flags |= self._keep_size(shader, thin)
        if flags != self._flags:
            self._flags = flags
            self._ctx.enable_only(flags | self._blending)
        if shader not in self._fresh:
            self._fresh.add(shader)
            shader.refresh()
        if shader.drawing is not are_nodes:
            shader.set_drawing(are_nodes)
        if shader.samples_texture:
            (texture or self._textures.blank).use(NODE_UNIT)
            shader.switch("sandbox_image", isinstance(texture, Texture) and not texture.is_light)
        if is_picture and texture.differs_as_picture:
            self._picture = texture
            texture.set_as_picture(True)
        return True

    def _keep_size(self, shader: Shader, thin: Thin) -> int:
        """What is thinner than a pixel of the target fades. Returns the flags that this needs."""
        scale = self._frame.pixel_scale
        if scale == 1:
            return 0
        fades = thin.can_fade and scale < 1
        self._scaled = shader
        dimensions = 2 if thin.are_points else 1
        shader.uniforms.feed("sandbox_thin", (scale - 1, dimensions if fades else 0))
        self._line_width = 1 if thin.are_points else round(scale)
        return moderngl.BLEND if fades else 0

    def _leave_state(self) -> None:
        self._state = None
        if self._scaled:
            self._scaled.uniforms.feed("sandbox_thin", (0, 0))
            self._scaled = None
            self._line_width = 1
        if self._uniforms.names:
            self._uniforms.restore()
        if self._picture:
            self._picture.set_as_picture(False)
            self._picture = None

    def _mirror(self, is_mirrored: bool) -> None:
        self._is_mirrored = is_mirrored
        self._ctx.front_face = "cw" if is_mirrored else "ccw"
