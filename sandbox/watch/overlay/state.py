"""The state of a program's context that the HUD depends on or changes, and putting it back.

State that each draw buffer or viewport has for itself is set by its index, since the plain calls
set them all.
"""

from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_double, c_float, c_int, sizeof
from functools import partial
from typing import Any

from sandbox.gpu.gl import (
    BLEND,
    BLEND_EQUATIONS,
    BLEND_FACTORS,
    DEPTH_TEST,
    DRAW_FRAMEBUFFER_BINDING,
    READ_FRAMEBUFFER,
    SCISSOR_BOX,
    SCISSOR_TEST,
    TEXTURE0,
    TEXTURE_2D,
    VIEWPORT,
)
from sandbox.gpu.state import KeptState, Setting, Values
from sandbox.gpu.texture_units import HUD_UNIT
from sandbox.watch.context import ForeignContext
from sandbox.watch.surface import Shape

_DRAW_FRAMEBUFFER = 0x8CA9
_READ_FRAMEBUFFER_BINDING = 0x8CAA
_CURRENT_PROGRAM = 0x8B8D
_VERTEX_ARRAY_BINDING = 0x85B5
_ACTIVE_TEXTURE = 0x84E0
_SAMPLER_BINDING = 0x8919
_TEXTURE_BINDING_2D = 0x8069
_ARRAY_BUFFER = 0x8892
_ARRAY_BUFFER_BINDING = 0x8894
_PACK_BUFFER = 0x88EB
_PACK_BUFFER_BINDING = 0x88ED
_PACK_LAYOUT = 0xD02, 0xD03, 0xD04  # row length, skipped rows and pixels
_UNPACK_BUFFER = 0x88EC
_UNPACK_BUFFER_BINDING = 0x88EF
_QUERY_BUFFER = 0x9192
_QUERY_BUFFER_BINDING = 0x9193
_COLOR_MASK = 0xC23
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
_BACK = 0x405
_FRONT_AND_BACK = 0x408
_CLIP_CONTROL = 0x935C, 0x935D  # the origin and the depth mode
_LOWER_LEFT = 0x8CA1
_NEGATIVE_ONE_TO_ONE = 0x935E
_CLEAR_COLOR = 0xC22
_CLEAR_DEPTH = 0xB73
_DEPTH_MASK = 0xB72
_RESTART_INDEX = 0x8F9E
_MOST_DRAW_BUFFERS = 0x8824
_MOST_VIEWPORTS = 0x825B
_MOST_CLIP_DISTANCES = 0xD32
_UNPACK_ALIGNMENT = 0xCF5
_PACK_ALIGNMENT = 0xD05
_UNPACK_LAYOUT = 0xCF0, 0xCF2, 0xCF3, 0xCF4  # swapped bytes, row length, skipped rows and pixels

_CULL_FACE = 0xB44
_CLIP_DISTANCE0 = 0x3000
_INTERFERING = (  # switches that would hide the HUD or change its look
    DEPTH_TEST,
    _CULL_FACE,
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
_DEBUG_OUTPUT = 0x92E0


class StateOf:
    """Makes the `KeptState` for each kind of work in a context of OpenGL 3.3 or later."""

    def __init__(self, context: ForeignContext) -> None:
        self._context = context
        self._gl = context.gl
        self._version = context.gl.version
        self.program = self._integer(_CURRENT_PROGRAM, self._gl.glUseProgram)
        self.scissor_box = self._scissor_box(0)

    def for_uploading(self) -> KeptState:
        return KeptState(self._gl, (), self._unpacking())

    def for_clearing(self) -> KeptState:
        settings = [self._framebuffer(0), self.scissor_box, self._switch(SCISSOR_TEST, 0, True)]
        return KeptState(self._gl, (), settings)

    def for_reading_window(self) -> KeptState:
        pack = [self._pixel_store(name, 0) for name in _PACK_LAYOUT]
        pack.append(self._pixel_store(_PACK_ALIGNMENT, 1))
        if self._version >= (3, 0):
            pack += self._read_framebuffer(0), self._buffer(_PACK_BUFFER, _PACK_BUFFER_BINDING, 0)
        return KeptState(self._gl, (), pack)

    def for_reading_queries(self) -> KeptState:
        """Unbind any query buffer in the block, or the results would go there."""
        settings = []
        if self._version >= (4, 4):
            settings.append(self._buffer(_QUERY_BUFFER, _QUERY_BUFFER_BINDING, 0))
        return KeptState(self._gl, (), settings)

    def for_moderngl(self) -> KeptState:
        """Keep the program's state around all that the HUD does through moderngl."""
        gl = self._gl
        switches = [*self._interfering_switches(), *_SET_BY_MODERNGL]
        if self._version >= (4, 3):
            switches.append(_DEBUG_OUTPUT)
        settings = [
            self._framebuffer(),
            self._read_framebuffer(),
            *self._bindings(),
            *self._rasterizing(),
            *self._unpacking(),
            self._integer(_DEPTH_MASK, gl.glDepthMask),
            Setting(_reader(gl.glGetDoublev, c_double * 4, _CLEAR_COLOR), gl.glClearColor),
            Setting(_reader(gl.glGetDoublev, c_double * 1, _CLEAR_DEPTH), gl.glClearDepth),
            # As an integer, it would stop at half its range.
            Setting(
                _reader(gl.glGetDoublev, c_double * 1, _RESTART_INDEX),
                lambda index: gl.glPrimitiveRestartIndex(int(index)),
            ),
        ]
        for index in range(gl.integer(_MOST_DRAW_BUFFERS)):
            settings += self._of_draw_buffer(index)
        for index in range(gl.integer(_MOST_VIEWPORTS) if self._version >= (4, 1) else 1):
            settings += [
                self._viewport(index),
                self._scissor_box(index),
                self._switch(SCISSOR_TEST, index, False),
            ]
        return KeptState(gl, switches, settings, restores_all=True)

    def _interfering_switches(self) -> list[int]:
        clips = range(_CLIP_DISTANCE0, _CLIP_DISTANCE0 + self._gl.integer(_MOST_CLIP_DISTANCES))
        old = _COMPATIBILITY_INTERFERING if self._context.is_compatibility else ()
        return [*_INTERFERING, *clips, *old]

    def _bindings(self) -> list[Setting]:
        gl = self._gl
        return [
            self.program,
            self._integer(_VERTEX_ARRAY_BINDING, gl.glBindVertexArray),
            # The two after it are then read and put back on the HUD's unit.
            self._integer(_ACTIVE_TEXTURE, gl.glActiveTexture, TEXTURE0 + HUD_UNIT),
            self._integer(_TEXTURE_BINDING_2D, partial(gl.glBindTexture, TEXTURE_2D)),
            self._integer(_SAMPLER_BINDING, partial(gl.glBindSampler, HUD_UNIT), 0),
        ]

    def _rasterizing(self) -> Iterator[Setting]:
        gl = self._gl
        modes = _reader(gl.glGetIntegerv, c_int * 2, _POLYGON_MODE)
        yield Setting(modes, self._set_polygon_modes, [_FILL, _FILL])
        if self._version >= (4, 5):
            clipping = _reader(gl.glGetIntegerv, c_int * 2, *_CLIP_CONTROL)
            yield Setting(clipping, gl.glClipControl, [_LOWER_LEFT, _NEGATIVE_ONE_TO_ONE])

    def _set_polygon_modes(self, front: int, back: int) -> None:
        """A core profile has one mode, and may leave the second unread."""
        if back in (0, front):
            self._gl.glPolygonMode(_FRONT_AND_BACK, front)
        else:
            self._gl.glPolygonMode(_FRONT, front)
            self._gl.glPolygonMode(_BACK, back)

    def _unpacking(self) -> list[Setting]:
        return [
            self._buffer(_ARRAY_BUFFER, _ARRAY_BUFFER_BINDING),
            self._buffer(_UNPACK_BUFFER, _UNPACK_BUFFER_BINDING, 0),
            self._pixel_store(_UNPACK_ALIGNMENT),
            self._pixel_store(_PACK_ALIGNMENT),
            *(self._pixel_store(name, 0) for name in _UNPACK_LAYOUT),
        ]

    def _of_draw_buffer(self, index: int) -> Iterator[Setting]:
        gl = self._gl
        yield self._switch(BLEND, index, True)
        mask = _reader(gl.glGetIntegeri_v, c_int * 4, _COLOR_MASK, at=[index])
        yield Setting(mask, partial(gl.glColorMaski, index), [1, 1, 1, 1])
        for names, function, wanted in _BLENDING:
            array = c_int * len(names)
            if self._version >= (4, 0):
                read = _reader(gl.glGetIntegeri_v, array, *names, at=[index])
                yield Setting(read, partial(getattr(gl, f"{function}i"), index), wanted)
            elif index == 0:
                read = _reader(gl.glGetIntegerv, array, *names)
                yield Setting(read, getattr(gl, function), wanted)

    def _viewport(self, index: int) -> Setting:
        gl = self._gl
        if self._version < (4, 1):
            return Setting(_reader(gl.glGetIntegerv, c_int * 4, VIEWPORT), gl.glViewport)
        read = _reader(gl.glGetFloati_v, c_float * 4, VIEWPORT, at=[index])
        return Setting(read, partial(gl.glViewportIndexedf, index))

    def _scissor_box(self, index: int) -> Setting:
        gl = self._gl
        if self._version < (4, 1):
            return Setting(_reader(gl.glGetIntegerv, c_int * 4, SCISSOR_BOX), gl.glScissor)
        read = _reader(gl.glGetIntegeri_v, c_int * 4, SCISSOR_BOX, at=[index])
        return Setting(read, partial(gl.glScissorIndexed, index))

    def _switch(self, name: int, index: int, wanted: bool) -> Setting:
        gl = self._gl
        if name == SCISSOR_TEST and self._version < (4, 1):
            return Setting(
                lambda: [gl.glIsEnabled(name)],
                lambda on: (gl.glEnable if on else gl.glDisable)(name),
                [wanted],
            )
        return Setting(
            lambda: [gl.glIsEnabledi(name, index)],
            lambda on: (gl.glEnablei if on else gl.glDisablei)(name, index),
            [wanted],
        )

    def _framebuffer(self, wanted: int | None = None) -> Setting:
        bind = partial(self._gl.glBindFramebuffer, _DRAW_FRAMEBUFFER)
        return self._integer(DRAW_FRAMEBUFFER_BINDING, bind, wanted)

    def _read_framebuffer(self, wanted: int | None = None) -> Setting:
        bind = partial(self._gl.glBindFramebuffer, READ_FRAMEBUFFER)
        return self._integer(_READ_FRAMEBUFFER_BINDING, bind, wanted)

    def _buffer(self, target: int, binding: int, wanted: int | None = None) -> Setting:
        return self._integer(binding, partial(self._gl.glBindBuffer, target), wanted)

    def _pixel_store(self, name: int, wanted: int | None = None) -> Setting:
        return self._integer(name, partial(self._gl.glPixelStorei, name), wanted)

    def _integer(self, name: int, write: Callable[..., None], wanted: int | None = None) -> Setting:
        read = _reader(self._gl.glGetIntegerv, c_int * 1, name)
        return Setting(read, write, None if wanted is None else [wanted])


class HudState(StateOf):
    """Also makes the state for the HUD's one blended draw. That is asked for on every frame, so it
    leaves out what the program has never been seen to change. Each `survey` looks at that too.

    What is left out is neither read nor written, so the program never finds it altered. At worst
    the HUD looks wrong until the next survey.
    """

    def __init__(self, context: ForeignContext) -> None:
        super().__init__(context)
        blending, mask, factors, equations = self._of_draw_buffer(0)
        self._settings = [
            *self._bindings(),
            self._switch(SCISSOR_TEST, 0, False),
            blending,
            factors,
        ]
        self._switches = {DEPTH_TEST, _CULL_FACE}
        self._rare = [*self._rasterizing(), mask, equations]
        self._rare_switches = self._interfering_switches()

    def survey(self, shape: Shape) -> KeptState:
        """Give the state for drawing over a picture of that shape."""
        self._switches.update(filter(self._gl.glIsEnabled, self._rare_switches))
        for setting in self._rare:
            if setting.read() != setting.wanted and setting not in self._settings:
                self._settings.append(setting)
        settings = [*self._settings, self._viewport(0)._replace(wanted=[0, 0, *shape.size])]
        if not shape.is_bound:
            settings.append(self._framebuffer(0))
        return KeptState(self._gl, list(self._switches), settings)


def _reader(
    get: Callable[..., None], array: Any, *names: int, at: Sequence[int] = ()
) -> Callable[[], Values]:
    """Read one name that fills the array, or a name for each value. `at` holds any index."""
    values = array()
    fills = [
        partial(get, name, *at, byref(values, place * sizeof(array._type_)))
        for place, name in enumerate(names)
    ]
    # This is twice as quick as a slice of the ctypes array.
    view: Any = memoryview(values).cast("B").cast(array._type_._type_)
    as_list: Callable[[], Values] = view.tolist

    def read() -> Values:
        for fill in fills:
            fill()
        return as_list()

    return read
