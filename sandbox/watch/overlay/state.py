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
_ALIGNMENTS = 0xCF5, 0xD05  # of unpacking and packing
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


class HudState:
    """The state for the HUD's one blended draw. It is asked for on every frame, so it leaves out
    what the program has never been seen to change. `survey` looks at that too.

    What is left out is neither read nor written, so the program never finds it altered. At worst
    the HUD looks wrong until the next survey.
    """

    def __init__(
        self,
        context: ForeignContext,
        usual: Sequence[Setting],
        rare: Sequence[Setting],
        rare_switches: Sequence[int],
    ) -> None:
        self._gl = context.gl
        self._rare = rare
        self._rare_switches = rare_switches
        self._settings = list(usual)
        self._switches = [DEPTH_TEST, _CULL_FACE]
        self.kept = KeptState(self._gl, self._switches, self._settings)

    def survey(self) -> None:
        for switch in filter(self._gl.glIsEnabled, self._rare_switches):
            if switch not in self._switches:
                self._switches.append(switch)
        for setting in self._rare:
            if setting.read() != setting.wanted and setting not in self._settings:
                self._settings.append(setting)


class StateOf:
    """Makes the `KeptState` for each kind of work in a context of OpenGL 3.3 or later."""

    def __init__(self, context: ForeignContext) -> None:
        self._context = context
        self._gl = context.gl
        self._version = context.gl.version
        self.framebuffer = self._integers(
            [DRAW_FRAMEBUFFER_BINDING], partial(self._gl.glBindFramebuffer, _DRAW_FRAMEBUFFER)
        )
        self.program = self._integers([_CURRENT_PROGRAM], self._gl.glUseProgram)
        self.viewport = self._viewport(0)
        self.scissor_box = self._scissor_box(0)

    def for_drawing(self) -> HudState:
        blending, mask, factors, equations = self._of_draw_buffer(0)
        usual = [*self._bindings(), self.viewport, self._scissor_test(0, False), blending, factors]
        rare = [*self._rasterizing(), mask, equations]
        return HudState(self._context, usual, rare, self._interfering_switches())

    def for_uploading(self) -> KeptState:
        return KeptState(self._gl, (), list(self._unpacking()))

    def for_clearing(self) -> KeptState:
        settings = [self.framebuffer, self.scissor_box, self._scissor_test(0, True)]
        return KeptState(self._gl, (), settings)

    def for_reading_window(self) -> KeptState:
        gl = self._gl
        pack = [
            self._integers([name], partial(gl.glPixelStorei, name), [0]) for name in _PACK_LAYOUT
        ]
        pack.append(self._integers(_ALIGNMENTS[1:], partial(gl.glPixelStorei, _ALIGNMENTS[1]), [1]))
        if self._version >= (3, 0):
            bind = partial(gl.glBindFramebuffer, READ_FRAMEBUFFER)
            pack.append(self._integers([_READ_FRAMEBUFFER_BINDING], bind, [0]))
            bind = partial(gl.glBindBuffer, _PACK_BUFFER)
            pack.append(self._integers([_PACK_BUFFER_BINDING], bind, [0]))
        return KeptState(gl, (), pack)

    def for_reading_queries(self) -> KeptState:
        """Unbind any query buffer in the block, or the results would go there."""
        settings = []
        if self._version >= (4, 4):
            bind = partial(self._gl.glBindBuffer, _QUERY_BUFFER)
            settings.append(self._integers([_QUERY_BUFFER_BINDING], bind, [0]))
        return KeptState(self._gl, (), settings)

    def for_moderngl(self) -> KeptState:
        """Keep the program's state around all that the HUD does through moderngl."""
        gl = self._gl
        switches = [*self._interfering_switches(), *_SET_BY_MODERNGL]
        if self._version >= (4, 3):
            switches.append(_DEBUG_OUTPUT)
        settings = [
            *self._bindings(),
            *self._rasterizing(),
            *self._unpacking(),
            self._integers(
                [_READ_FRAMEBUFFER_BINDING], partial(gl.glBindFramebuffer, READ_FRAMEBUFFER)
            ),
            self._integers([_DEPTH_MASK], gl.glDepthMask),
            Setting(self._reader(gl.glGetDoublev, _CLEAR_COLOR, c_double * 4), gl.glClearColor),
            Setting(self._reader(gl.glGetDoublev, _CLEAR_DEPTH, c_double * 1), gl.glClearDepth),
            # As an integer, it would stop at half its range.
            Setting(
                self._reader(gl.glGetDoublev, _RESTART_INDEX, c_double * 1),
                lambda index: gl.glPrimitiveRestartIndex(int(index)),
            ),
        ]
        for index in range(gl.integer(_MOST_DRAW_BUFFERS)):
            settings += self._of_draw_buffer(index)
        for index in range(gl.integer(_MOST_VIEWPORTS) if self._version >= (4, 1) else 1):
            settings += [
                self._viewport(index),
                self._scissor_box(index),
                self._scissor_test(index, False),
            ]
        return KeptState(self._gl, switches, settings, restores_all=True)

    def _interfering_switches(self) -> list[int]:
        clips = range(_CLIP_DISTANCE0, _CLIP_DISTANCE0 + self._gl.integer(_MOST_CLIP_DISTANCES))
        old = _COMPATIBILITY_INTERFERING if self._context.is_compatibility else ()
        return [*_INTERFERING, *clips, *old]

    def _bindings(self) -> Iterator[Setting]:
        gl = self._gl
        yield self.framebuffer
        yield self.program
        yield self._integers([_VERTEX_ARRAY_BINDING], gl.glBindVertexArray)
        # The two after it are then read and put back on the HUD's unit.
        yield self._integers([_ACTIVE_TEXTURE], gl.glActiveTexture, [TEXTURE0 + HUD_UNIT])
        yield self._integers([_TEXTURE_BINDING_2D], partial(gl.glBindTexture, TEXTURE_2D))
        yield self._integers([_SAMPLER_BINDING], partial(gl.glBindSampler, HUD_UNIT), [0])

    def _rasterizing(self) -> Iterator[Setting]:
        modes = self._reader(self._gl.glGetIntegerv, _POLYGON_MODE, c_int * 2)
        yield Setting(modes, self._set_polygon_modes, [_FILL, _FILL])
        if self._version >= (4, 5):
            usual = [_LOWER_LEFT, _NEGATIVE_ONE_TO_ONE]
            yield self._integers(_CLIP_CONTROL, self._gl.glClipControl, usual)

    def _set_polygon_modes(self, front: int, back: int) -> None:
        """A core profile has one mode, and may leave the second unread."""
        if back in (0, front):
            self._gl.glPolygonMode(_FRONT_AND_BACK, front)
        else:
            self._gl.glPolygonMode(_FRONT, front)
            self._gl.glPolygonMode(_BACK, back)

    def _unpacking(self) -> Iterator[Setting]:
        gl = self._gl
        yield self._integers([_ARRAY_BUFFER_BINDING], partial(gl.glBindBuffer, _ARRAY_BUFFER))
        yield self._integers(
            [_UNPACK_BUFFER_BINDING], partial(gl.glBindBuffer, _UNPACK_BUFFER), [0]
        )
        for name in _ALIGNMENTS:
            yield self._integers([name], partial(gl.glPixelStorei, name))
        for name in _UNPACK_LAYOUT:
            yield self._integers([name], partial(gl.glPixelStorei, name), [0])

    def _of_draw_buffer(self, index: int) -> Iterator[Setting]:
        gl = self._gl
        yield self._indexed_switch(BLEND, index, True)
        mask = self._reader(gl.glGetIntegeri_v, _COLOR_MASK, c_int * 4, index)
        yield Setting(mask, partial(gl.glColorMaski, index), [1, 1, 1, 1])
        premultiplied = [_ONE, _ONE_MINUS_SRC_ALPHA] * 2
        if self._version >= (4, 0):
            set_factors = partial(gl.glBlendFuncSeparatei, index)
            set_equations = partial(gl.glBlendEquationSeparatei, index)
            yield self._integers(BLEND_FACTORS, set_factors, premultiplied, index)
            yield self._integers(BLEND_EQUATIONS, set_equations, [_ADD, _ADD], index)
        elif index == 0:
            yield self._integers(BLEND_FACTORS, gl.glBlendFuncSeparate, premultiplied)
            yield self._integers(BLEND_EQUATIONS, gl.glBlendEquationSeparate, [_ADD, _ADD])

    def _viewport(self, index: int) -> Setting:
        gl = self._gl
        if self._version < (4, 1):
            return Setting(self._reader(gl.glGetIntegerv, VIEWPORT, c_int * 4), gl.glViewport)
        read = self._reader(gl.glGetFloati_v, VIEWPORT, c_float * 4, index)
        return Setting(read, partial(gl.glViewportIndexedf, index))

    def _scissor_box(self, index: int) -> Setting:
        gl = self._gl
        if self._version < (4, 1):
            return Setting(self._reader(gl.glGetIntegerv, SCISSOR_BOX, c_int * 4), gl.glScissor)
        read = self._reader(gl.glGetIntegeri_v, SCISSOR_BOX, c_int * 4, index)
        return Setting(read, partial(gl.glScissorIndexed, index))

    def _scissor_test(self, index: int, wanted: bool) -> Setting:
        if self._version >= (4, 1):
            return self._indexed_switch(SCISSOR_TEST, index, wanted)
        gl = self._gl
        return Setting(
            lambda: [gl.glIsEnabled(SCISSOR_TEST)],
            lambda on: (gl.glEnable if on else gl.glDisable)(SCISSOR_TEST),
            [wanted],
        )

    def _indexed_switch(self, name: int, index: int, wanted: bool) -> Setting:
        gl = self._gl
        return Setting(
            lambda: [gl.glIsEnabledi(name, index)],
            lambda on: (gl.glEnablei if on else gl.glDisablei)(name, index),
            [wanted],
        )

    def _integers(
        self,
        names: Sequence[int],
        write: Callable[..., None],
        wanted: Values | None = None,
        *index: int,
    ) -> Setting:
        """A setting with one value under each name."""
        get = self._gl.glGetIntegeri_v if index else self._gl.glGetIntegerv
        values = (c_int * len(names))()
        fills = [
            partial(get, name, *index, byref(values, place * sizeof(c_int)))
            for place, name in enumerate(names)
        ]
        as_list = _as_list(values)

        def read() -> Values:
            for fill in fills:
                fill()
            return as_list()

        return Setting(read, write, wanted)

    @staticmethod
    def _reader(
        get: Callable[..., None], name: int, array: Any, *index: int
    ) -> Callable[[], Values]:
        values = array()
        fill = partial(get, name, *index, values)
        as_list = _as_list(values)

        def read() -> Values:
            fill()
            return as_list()

        return read


def _as_list(values: Any) -> Callable[[], Values]:
    """Twice as quick as a slice of the ctypes array."""
    view: Any = memoryview(values).cast("B").cast(values._type_._type_)
    return view.tolist  # type: ignore[no-any-return]
