"""One draw call after another, setting only what differs from the last."""

from collections.abc import Callable, Iterable, Set
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import moderngl

from sandbox.errors import SceneError
from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.nodes.buffers import InstanceSource
from sandbox.graphics.nodes.draw_calls import DrawCall, DrawCalls, DrawState, Thin
from sandbox.graphics.shader import Shader
from sandbox.graphics.textures.texture import Texture, Textures
from sandbox.hints import on_behalf_of
from sandbox.world.item import Item, UniformValues
from sandbox.world.meshes.posed import as_posed

if TYPE_CHECKING:
    from sandbox.graphics.nodes.skinning import Skinning

# The item, the number of its part, the instances and how many, the packed matrix and colour, and
# whether it is mirrored (None if only some instances are). A named tuple takes too long to make.
Draw = tuple[Any, int, InstanceSource, int, bytes, bytes, bool | None]

_NO_UNIFORMS: UniformValues = {}


class SurfaceDrawer:
    """Runs lists of draws. Each item keeps its draw calls until it, its mesh or a program changes.

    No node inherits another's uniforms: what a run of like draws has set is put back after it.
    """

    def __init__(self, ctx: moderngl.Context, frame: FrameUniforms, textures: Textures) -> None:
        self.calls = DrawCalls(ctx, frame, textures)
        self.item: Item | None = None  # what the draw call under way is for
        self._ctx = ctx
        self._frame = frame
        self._textures = textures
        self._skinning: Skinning | None = None
        self._refreshed: set[Shader] = set()  # those that have this view's uniforms
        # Draw calls compare this by identity, so replacing it makes them all stale.
        self._programs: object = None
        self._flags = -1
        self._line_width = 1
        self._undo: list[Callable[[], object]] = []  # what `_enter` has set, to be put back

    def forget_shaders(self) -> None:
        self.calls.shaders.clear()
        self._programs = None

    def draw(self, draws: Iterable[Draw], override: Shader | None, flags: int = 0) -> None:
        """Draw them in turn, with `override` in place of their shaders and moderngl's `flags` on.

        Between two draws, a generator may upload data and set the blending and the depth mask.
        """
        self._flags = -1
        self._refreshed.clear()
        programs = self._frame.programs_changed, self._frame.lighting.defines
        if programs != self._programs:
            self._programs = programs
        state = names = last_color = None
        is_clockwise = is_bound = False
        try:
            for item, part, copies, count, matrix, color, mirrored in draws:
                key = part, copies, override, mirrored is not None
                geometry = item.mesh.drawn_geometry
                call = item.material.draw_calls.get(key)
                if not (call and call.geometry is geometry and call.programs is self._programs):
                    call = self._new_call(item, key)
                if geometry.rig:
                    mirrored = self._pose(item, part, call, mirrored)
                shader = call.state.shader
                values = item.material.uniforms or _NO_UNIFORMS
                if call.state != state or values.keys() != names:
                    if call.state.texture in self._frame.attached:
                        continue  # A mirror is not in its own picture.
                    state = call.state
                    names = frozenset(values)
                    self._enter(state, names, flags)
                    last_color = None
                    is_bound = False
                if shader.write_model:
                    shader.write_model(matrix)
                if color != last_color and shader.write_color:
                    last_color = color
                    shader.write_color(color)
                for name, value in values.items():
                    setter = shader.uniforms.setters.get(name)
                    if not (setter and setter(value)):
                        _set_checked(shader, item, name, warn=not override)
                        is_bound = False
                if (mirrored is True) is not is_clockwise:
                    is_clockwise = not is_clockwise
                    self._ctx.front_face = "cw" if is_clockwise else "ccw"
                self.item = item
                render = call.vertex_array.render
                corners = copies.corners or call.corners
                if is_bound:  # The shader has just drawn with these textures.
                    render(call.mode, corners, call.first, count)
                    continue
                is_bound = self._line_width == 1 and not shader.instrument
                if self._line_width > 1:
                    render = partial(self._draw_wide, render)
                is_ready = override is None or shader is override
                shader.call(render, call.mode, corners, call.first, count, is_ready=is_ready)
        finally:
            self.item = None
            while self._undo:
                self._undo.pop()()
            if is_clockwise:
                self._ctx.front_face = "ccw"

    def _new_call(
        self, item: Item, key: tuple[int, InstanceSource, Shader | None, bool]
    ) -> DrawCall:
        call = item.material.draw_calls[key] = self.calls.make(item, *key, self._programs)
        if self._skinning and not call.geometry.rig:  # Its buffers may hold an earlier rig's pose.
            self._skinning.pose(call.buffers, call.geometry, None, 0.0)
        return call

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
        """Pose the buffers by the item's clip. Returns whether the part is then mirrored."""
        geometry = call.geometry
        assert geometry.rig
        if not self._skinning:
            from sandbox.graphics.nodes.skinning import Skinning  # late, for the sake of the start

            self._skinning = Skinning(self._ctx)
        self.item = item
        self._skinning.pose(call.buffers, geometry, item.clip, item.clip_time)
        if mirrored is None or not geometry.rig.may_mirror:
            return mirrored
        return mirrored != as_posed(geometry, item.clip, item.clip_time).is_turned_inside_out(part)

    def _enter(self, state: DrawState, names: Set[str], flags: int) -> None:
        """Go from the last state to this one, for items that set the uniforms of those names."""
        while self._undo:
            self._undo.pop()()
        shader, own_flags, texture, is_picture, surface, features, are_nodes, thin = state
        if shader.traits.takes_material:
            self.calls.shaders.feed(shader, surface, features)
        flags |= own_flags
        self._line_width = 1
        if thin:
            flags |= self._keep_size(shader, thin)
        if flags != self._flags:
            self._flags = flags
            self._ctx.enable_only(flags)
        if shader not in self._refreshed:
            self._refreshed.add(shader)
            shader.refresh()
        if shader.drawing is not are_nodes:
            shader.set_drawing(are_nodes)
        if shader.samples_texture:
            (texture or self._textures.blank).use(NODE_UNIT)
            shader.switch("sandbox_image", isinstance(texture, Texture) and not texture.is_light)
        if is_picture and texture.differs_as_picture:
            texture.set_as_picture(True)
            self._undo.append(partial(texture.set_as_picture, False))
        if names:
            self._undo.append(shader.uniforms.restorer(names))

    def _keep_size(self, shader: Shader, thin: Thin) -> int:
        """What is thinner than a pixel of the target fades. Returns the flags that this needs."""
        scale = self._frame.pixel_scale
        if scale == 1:
            return 0
        fades = thin.can_fade and scale < 1
        dimensions = 2 if thin.are_points else 1
        shader.uniforms.feed("sandbox_thin", (scale - 1, dimensions if fades else 0))
        self._undo.append(partial(shader.uniforms.feed, "sandbox_thin", (0, 0)))
        self._line_width = 1 if thin.are_points else max(1, round(scale))
        return moderngl.BLEND if fades else 0


def _set_checked(shader: Shader, item: Item, name: str, warn: bool) -> None:
    """Set a uniform that the quick setter refused. An error names the line that added the item."""
    try:
        with on_behalf_of(item.site):
            shader.set_for_now(name, item.uniforms[name], warn)
    except ValueError as error:
        place = f"{item.site.full_place}: " if item.site else ""
        raise SceneError(f"{place}in the uniforms of the node added here: {error}") from None
