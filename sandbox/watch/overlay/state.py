"""The state of a program's context that the HUD depends on or changes, and putting it back.

State that each draw buffer or viewport has for itself is set by its index, since the plain calls
set them all.
"""

from collections.abc import Iterator
from ctypes import c_double, c_float, c_int

from sandbox.gpu.gl import (
    ACTIVE_TEXTURE,
    BACK,
    BLEND,
    BLEND_EQUATIONS,
    BLEND_FACTORS,
    CULL_FACE,
    CURRENT_PROGRAM,
    DEBUG_OUTPUT,
    DEPTH_MASK,
    DEPTH_TEST,
    FRONT_AND_BACK,
    PACK_ALIGNMENT,
    SAMPLER_BINDING,
    SCISSOR_BOX,
    SCISSOR_TEST,
    TEXTURE0,
    TEXTURE_2D,
    TEXTURE_BINDING_2D,
    VERTEX_ARRAY_BINDING,
    VIEWPORT,
)
from sandbox.gpu.state import KeptState, Setting, StateFunctions
from sandbox.gpu.texture_units import HUD_UNIT
from sandbox.watch.context import ForeignContext
from sandbox.watch.surface import Shape

_ARRAY_BUFFER = 0x8892
_ARRAY_BUFFER_BINDING = 0x8894
_QUERY_BUFFER = 0x9192
_QUERY_BUFFER_BINDING = 0x9193
_ONE = 1
_ONE_MINUS_SRC_ALPHA = 0x303
_ADD = 0x8006
_BLENDING = (  # Each has its names, the function that sets it, and its values for the HUD.
    (BLEND_FACTORS, "glBlendFuncSeparate", [_ONE, _ONE_MINUS_SRC_ALPHA] * 2),
    (BLEND_EQUATIONS, "glBlendEquationSeparate", [_ADD, _ADD]),
)
_POLYGON_MODE = 0xB40
_FILL = 0x1B02
_FRONT = 0x404
_CLIP_CONTROL = 0x935C, 0x935D  # the origin and the depth mode
_LOWER_LEFT = 0x8CA1
_NEGATIVE_ONE_TO_ONE = 0x935E
_CLEAR_COLOR = 0xC22
_CLEAR_DEPTH = 0xB73
_RESTART_INDEX = 0x8F9E
_MOST_DRAW_BUFFERS = 0x8824
_MOST_VIEWPORTS = 0x825B
_MOST_CLIP_DISTANCES = 0xD32
_UNPACK_ALIGNMENT = 0xCF5

_CLIP_DISTANCE0 = 0x3000
_INTERFERING = (  # switches that would hide the HUD or change its look
    DEPTH_TEST,
    CULL_FACE,
    0xB90,  # stencil test
    0xBF2,  # logic operation
    0xB41,  # smooth polygons
    0x8C89,  # rasterizer discard
    0x8DB9,  # sRGB
    0x8F9D,  # primitive restart
    0x809E,  # alpha to coverage
    0x80A0,  # sample coverage
    0x8E51,  # sample mask
)
_COMPATIBILITY_INTERFERING = 0xBC0, 0xB42  # alpha test, polygon stipple
_SET_BY_MODERNGL = 0x884F, 0x8642  # seamless cube maps, program point size


def for_reading_window(gl: StateFunctions) -> KeptState:
    source = [gl.read_from(0)] if gl.version >= (3, 0) else []
    return gl.changed(*source, *gl.plain_reading(1))


def for_reading_queries(gl: StateFunctions) -> KeptState:
    """Unbind any query buffer in the block, or the results would go there."""
    if gl.version < (4, 4):
        return gl.changed()
    return gl.changed(gl.setting(_QUERY_BUFFER_BINDING, gl.glBindBuffer, _QUERY_BUFFER, 0))


class HudState:
    """The `KeptState` for each kind of the HUD's work, in a context of OpenGL 3.3 or later.

    That of its one blended draw is asked for on every frame, so it leaves out what the program has
    never been seen to change. Each `survey` looks at that too. What is left out is neither read nor
    written, so the program never finds it altered. At worst the HUD looks wrong until the next
    survey.
    """

    def __init__(self, context: ForeignContext) -> None:
        gl = self._gl = context.gl
        self.program = gl.setting(CURRENT_PROGRAM, gl.glUseProgram, None)
        self._viewport, self.scissor_box, scissor_off = self._of_viewport(0)
        scissor_on = scissor_off._replace(wanted=[True])
        blending, mask, factors, equations = self._of_draw_buffer(0)
        bindings = [
            self.program,
            gl.setting(VERTEX_ARRAY_BINDING, gl.glBindVertexArray, None),
            # The two after it are then read and put back on the HUD's unit.
            gl.setting(ACTIVE_TEXTURE, gl.glActiveTexture, TEXTURE0 + HUD_UNIT),
            gl.setting(TEXTURE_BINDING_2D, gl.glBindTexture, TEXTURE_2D, None),
            gl.setting(SAMPLER_BINDING, gl.glBindSampler, HUD_UNIT, 0),
        ]
        unpacking = [
            gl.setting(_ARRAY_BUFFER_BINDING, gl.glBindBuffer, _ARRAY_BUFFER, None),
            gl.pixel_store(_UNPACK_ALIGNMENT, None),
            gl.pixel_store(PACK_ALIGNMENT, None),
            *gl.plain_uploading(),
        ]
        clips = range(_CLIP_DISTANCE0, _CLIP_DISTANCE0 + gl.integer(_MOST_CLIP_DISTANCES))
        old = _COMPATIBILITY_INTERFERING if context.gl.is_compatibility else ()
        self._settings = [*bindings, scissor_off, blending, factors]
        self._switches = {DEPTH_TEST, CULL_FACE}
        self._rare = [*self._rasterizing(), mask, equations]
        self._rare_switches = [*_INTERFERING, *clips, *old]
        self.uploading = gl.changed(*unpacking)
        self.clearing = gl.changed(gl.framebuffer(0), self.scissor_box, scissor_on)
        self.using_moderngl = self._for_moderngl(*bindings, *unpacking)

    def survey(self, shape: Shape) -> KeptState:
        """Give the state for drawing over a picture of that shape."""
        self._switches.update(filter(self._gl.glIsEnabled, self._rare_switches))
        for setting in self._rare:
            if setting.read() != setting.wanted and setting not in self._settings:
                self._settings.append(setting)
        settings = [*self._settings, self._viewport._replace(wanted=[0, 0, *shape.size])]
        if not shape.is_bound:
            settings.append(self._gl.framebuffer(0))
        return KeptState(self._gl, list(self._switches), settings)

    def _for_moderngl(self, *shared: Setting) -> KeptState:
        """Keep the program's state around all that the HUD does through moderngl."""
        gl = self._gl
        switches = [*self._rare_switches, *_SET_BY_MODERNGL]
        if gl.version >= (4, 3):
            switches.append(DEBUG_OUTPUT)
        settings = [
            gl.framebuffer(None),
            gl.read_from(None),
            *shared,
            *self._rasterizing(),
            gl.setting(DEPTH_MASK, gl.glDepthMask, None),
            gl.array_setting(gl.glClearColor, c_double * 4, _CLEAR_COLOR),
            gl.array_setting(gl.glClearDepth, c_double * 1, _CLEAR_DEPTH),
            # As an integer, it would stop at half its range.
            gl.array_setting(
                lambda index: gl.glPrimitiveRestartIndex(int(index)), c_double * 1, _RESTART_INDEX
            ),
        ]
        for index in range(gl.integer(_MOST_DRAW_BUFFERS)):
            settings += self._of_draw_buffer(index)
        for index in range(gl.integer(_MOST_VIEWPORTS) if gl.version >= (4, 1) else 1):
            settings += self._of_viewport(index)
        return KeptState(gl, switches, settings, restores_all=True)

    def _rasterizing(self) -> Iterator[Setting]:
        gl = self._gl
        yield gl.array_setting(
            self._set_polygon_modes, c_int * 2, _POLYGON_MODE, wanted=[_FILL, _FILL]
        )
        if gl.version >= (4, 5):
            wanted = [_LOWER_LEFT, _NEGATIVE_ONE_TO_ONE]
            yield gl.array_setting(gl.glClipControl, c_int * 2, *_CLIP_CONTROL, wanted=wanted)

    def _set_polygon_modes(self, front: int, back: int) -> None:
        """A core profile has one mode, and may leave the second unread."""
        if back in (0, front):
            self._gl.glPolygonMode(FRONT_AND_BACK, front)
        else:
            self._gl.glPolygonMode(_FRONT, front)
            self._gl.glPolygonMode(BACK, back)

    def _of_draw_buffer(self, index: int) -> Iterator[Setting]:
        gl = self._gl
        yield gl.switch(True, BLEND, index)
        yield gl.masking(index)
        for names, function, wanted in _BLENDING:
            array = c_int * len(names)
            if gl.version >= (4, 0):
                write = getattr(gl, f"{function}i")
                yield gl.array_setting(write, array, *names, at=[index], wanted=wanted)
            elif index == 0:
                yield gl.array_setting(getattr(gl, function), array, *names, wanted=wanted)

    def _of_viewport(self, index: int) -> Iterator[Setting]:
        """Yield the viewport, its scissor box and its scissor test, which is wanted off."""
        gl = self._gl
        if gl.version >= (4, 1):
            yield gl.array_setting(gl.glViewportIndexedf, c_float * 4, VIEWPORT, at=[index])
            yield gl.array_setting(gl.glScissorIndexed, c_int * 4, SCISSOR_BOX, at=[index])
            yield gl.switch(False, SCISSOR_TEST, index)
        else:
            yield gl.array_setting(gl.glViewport, c_int * 4, VIEWPORT)
            yield gl.array_setting(gl.glScissor, c_int * 4, SCISSOR_BOX)
            yield gl.switch(False, SCISSOR_TEST)
