"""Reading OpenGL's state, most of which moderngl cannot tell, and putting it back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_double, c_float, c_int, sizeof
from functools import partial
from typing import Any, NamedTuple

import moderngl

from sandbox.gpu.adapter import keeping_framebuffer
from sandbox.gpu.gl import (
    BLEND,
    BLEND_EQUATIONS,
    BLEND_FACTORS,
    CULLED_FACE,
    DEPTH_FUNC,
    DEPTH_MASK,
    DEPTH_TEST,
    DRAW_FRAMEBUFFER,
    DRAW_FRAMEBUFFER_BINDING,
    PACK_ALIGNMENT,
    READ_BINDING,
    READ_FRAMEBUFFER,
    SAMPLES,
    SCISSOR_BOX,
    SCISSOR_TEST,
    TIME_ELAPSED,
    VIEWPORT,
    Functions,
)
from sandbox.sizes import Rectangle
from sandbox.timing.slices import Area

Values = list[Any]

# The usual way. The alpha that it leaves is how much of each pixel is covered.
BLENDING: Any = (
    moderngl.SRC_ALPHA,
    moderngl.ONE_MINUS_SRC_ALPHA,
    moderngl.ONE,
    moderngl.ONE_MINUS_SRC_ALPHA,
)

_ALL_CHANNELS = (True, True, True, True)
_SWITCHES = {
    moderngl.BLEND: BLEND,
    moderngl.CULL_FACE: 0xB44,
    moderngl.DEPTH_TEST: DEPTH_TEST,
    moderngl.PROGRAM_POINT_SIZE: 0x8642,
    moderngl.RASTERIZER_DISCARD: 0x8C89,
}
_COLOR_MASK = 0xC23
_LESS = 0x201
_LESS_OR_EQUAL = 0x203
_GETTERS = {c_int: "glGetInteger", c_float: "glGetFloat", c_double: "glGetDouble"}
_STENCIL_MASKS = {0x404: 0xB98, 0x405: 0x8CA5}  # by face
_PACK_BUFFER = 0x88EB
_PACK_BUFFER_BINDING = 0x88ED
_PACK_LAYOUT = 0xD02, 0xD03, 0xD04  # row length, skipped rows and pixels
_UNPACK_BUFFER = 0x88EC
_UNPACK_BUFFER_BINDING = 0x88EF
_UNPACK_LAYOUT = 0xCF0, 0xCF2, 0xCF3, 0xCF4  # swapped bytes, row length, skipped rows and pixels


class Setting(NamedTuple):
    """One piece of state. `write` takes the values that `read` gives."""

    read: Callable[[], Values]
    write: Callable[..., None]
    wanted: Values | None = None  # None if the block sets it, or may find it as it is


class KeptState:
    """In a `with` block, the switches are off and each setting is as wanted. After the block, all
    is as it was.

    The block may change a setting that has no wanted value. It may change the rest too only if
    this `restores_all`, which is slower.
    """

    def __init__(
        self,
        gl: Functions,
        switches: Sequence[int],
        settings: Sequence[Setting],
        restores_all: bool = False,
    ) -> None:
        self._gl = gl
        self._switches = switches
        self._settings = settings
        self._restores_all = restores_all
        self._were_on: list[int] = []
        self._saved: list[tuple[Callable[..., None], Values]] = []

    def __enter__(self) -> None:
        self._were_on = list(filter(self._gl.glIsEnabled, self._switches))
        for switch in self._were_on:
            self._gl.glDisable(switch)
        saved = self._saved = []
        for read, write, wanted in self._settings:
            found = read()
            if found != wanted or self._restores_all:
                saved.append((write, found))
                if wanted is not None:
                    write(*wanted)

    def __exit__(self, *_: object) -> None:
        for write, found in reversed(self._saved):
            write(*found)
        if self._restores_all:
            for switch in self._switches:
                self._gl.glDisable(switch)
        for switch in self._were_on:
            self._gl.glEnable(switch)


class StateFunctions(Functions):
    """Also makes the settings of plain OpenGL, in a context of anyone's."""

    def changed(self, *settings: Setting, off: Sequence[int] = ()) -> KeptState:
        """In the block, those settings are as wanted and those switches are off."""
        return KeptState(self, off, settings)

    def array_setting(
        self,
        write: Callable[..., None],
        array: Any,
        *names: int,
        at: Sequence[int] = (),
        wanted: Values | None = None,
    ) -> Setting:
        """It is read from one name that fills a ctypes `array`, or from a name for each value.

        `at` holds the index of its draw buffer or viewport, if it has one.
        """
        values = array()
        get = getattr(self, _GETTERS[array._type_] + ("i_v" if at else "v"))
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

        return Setting(read, partial(write, *at), wanted)

    def setting(self, name: int, write: Callable[..., None], *arguments: int | None) -> Setting:
        """The setting that this call makes. `name` reads back what its last argument sets.

        If that is None, no value is wanted.
        """
        *which, last = arguments
        wanted = None if last is None else [last]
        return self.array_setting(partial(write, *which), c_int * 1, name, wanted=wanted)

    def switch(self, is_on: bool, name: int, *index: int) -> Setting:
        """With an index, it is the switch of that draw buffer or viewport alone."""
        is_enabled, enable, disable = (
            partial(getattr(self, function + ("i" if index else "")), name, *index)
            for function in ("glIsEnabled", "glEnable", "glDisable")
        )
        return Setting(lambda: [is_enabled()], lambda on: enable() if on else disable(), [is_on])

    def framebuffer(self, name: int | None) -> Setting:
        return self.setting(
            DRAW_FRAMEBUFFER_BINDING, self.glBindFramebuffer, DRAW_FRAMEBUFFER, name
        )

    def read_from(self, name: int | None) -> Setting:
        return self.setting(READ_BINDING, self.glBindFramebuffer, READ_FRAMEBUFFER, name)

    def masking(self, index: int, is_on: bool = True) -> Setting:
        """The colour mask of that draw buffer."""
        wanted = [is_on] * 4
        return self.array_setting(
            self.glColorMaski, c_int * 4, _COLOR_MASK, at=[index], wanted=wanted
        )

    def color_masks(self, is_on: bool) -> list[Setting]:
        """Settings that turn the colour mask of each draw buffer on or off."""
        return [self.masking(index, is_on) for index in range(8)]

    def writing_nothing(self) -> list[Setting]:
        """Settings with which draws are shaded and tested, but change nothing."""
        stencil = [
            self.setting(name, self.glStencilMaskSeparate, face, 0)
            for face, name in _STENCIL_MASKS.items()
        ]
        return [*self.color_masks(False), self.setting(DEPTH_MASK, self.glDepthMask, 0), *stencil]

    def pixel_store(self, name: int, wanted: int | None) -> Setting:
        return self.setting(name, self.glPixelStorei, name, wanted)

    def plain_reading(self, alignment: int) -> Iterator[Setting]:
        """Settings with which pixels are read into memory, with no gaps but for the `alignment`."""
        yield self.pixel_store(PACK_ALIGNMENT, alignment)
        for name in _PACK_LAYOUT:
            yield self.pixel_store(name, 0)
        if self.version >= (3, 0):
            yield self.setting(_PACK_BUFFER_BINDING, self.glBindBuffer, _PACK_BUFFER, 0)

    def plain_uploading(self) -> Iterator[Setting]:
        """Settings with which pixels are uploaded from memory, as they lie there."""
        yield self.setting(_UNPACK_BUFFER_BINDING, self.glBindBuffer, _UNPACK_BUFFER, 0)
        for name in _UNPACK_LAYOUT:
            yield self.pixel_store(name, 0)


class DrawingState:
    """The state of a context of ours.

    It caches nothing: each property asks OpenGL, so it is right whoever set the state.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._gl = StateFunctions(ctx)

    @property
    def bound(self) -> int:
        """OpenGL's name for the framebuffer that is drawn into."""
        return self._gl.integer(DRAW_FRAMEBUFFER_BINDING)

    def is_bound(self, target: moderngl.Framebuffer) -> bool:
        return self.bound == target.glo

    @property
    def tests_depth(self) -> bool:
        """Whether the depth test is on in the usual way, so that near things hide far ones."""
        is_usual = self._gl.integer(DEPTH_FUNC) in (_LESS, _LESS_OR_EQUAL)
        return is_usual and bool(self._gl.glIsEnabled(DEPTH_TEST))

    def at_far_plane(self, draw: Callable[[], None]) -> None:
        """Run it so that what it draws there passes the usual depth test against a cleared one."""
        if self._gl.integer(DEPTH_FUNC) != _LESS:
            draw()
            return
        self._gl.glDepthFunc(_LESS_OR_EQUAL)
        try:
            draw()
        finally:
            self._gl.glDepthFunc(_LESS)

    @property
    def blends(self) -> bool:
        return bool(self._gl.glIsEnabled(BLEND))

    @property
    def is_multisampled(self) -> bool:
        return self._gl.integer(SAMPLES) > 0

    @property
    def viewport(self) -> Rectangle:
        return self._gl.rectangle(VIEWPORT)

    @property
    def scissor(self) -> Rectangle | None:
        return self._gl.rectangle(SCISSOR_BOX) if self._gl.glIsEnabled(SCISSOR_TEST) else None

    @property
    def drawn_area(self) -> Area:
        viewport = Area(*self.viewport)
        scissor = self.scissor
        return viewport.within(Area(*scissor)) if scissor else viewport

    @property
    def has_open_query(self) -> bool:
        return self._gl.has_open_query(TIME_ELAPSED)

    @contextmanager
    def scissoring(self) -> Iterator[Callable[[int, int, int, int], None]]:
        """Yields what sets the scissor, for the length of the block."""
        gl = self._gl
        before = self.scissor
        gl.glEnable(SCISSOR_TEST)
        try:
            yield gl.glScissor
        finally:
            if before:
                gl.glScissor(*before)
            else:
                gl.glDisable(SCISSOR_TEST)

    @contextmanager
    def redirected(self, target: moderngl.Framebuffer) -> Iterator[None]:
        """In the block, a draw covers the same pixels of `target` as it would of what is bound."""
        viewport = self.viewport
        scissor = self.scissor
        with self.kept(target):
            target.viewport = viewport
            target.scissor = scissor  # type: ignore[assignment]
            yield
        if scissor:  # It may be a slice's, which moderngl does not know of.
            self._gl.glEnable(SCISSOR_TEST)
            self._gl.glScissor(*scissor)

    @contextmanager
    def kept(self, target: moderngl.Framebuffer) -> Iterator[None]:
        """The block finds `target` bound. What it changes, there and in the context, is undone."""
        ctx = self._ctx
        gl = self._gl
        # They are put back through moderngl, whose scopes and framebuffers remember them.
        settings = [
            Setting(lambda: [self._switches()], ctx.enable_only),
            Setting(lambda: [tuple(map(gl.integer, BLEND_FACTORS))], _setter(ctx, "blend_func")),
            Setting(
                lambda: [tuple(map(gl.integer, BLEND_EQUATIONS))], _setter(ctx, "blend_equation")
            ),
            gl.setting(DEPTH_FUNC, gl.glDepthFunc, None),
            # moderngl reports a wrong face until one has been set through it.
            gl.setting(CULLED_FACE, gl.glCullFace, None),
            *_attributes(ctx, "front_face", "wireframe"),
            *_attributes(target, "viewport", "depth_mask", "color_mask"),
            Setting(lambda: [self.scissor and target.scissor], _setter(target, "scissor")),
        ]
        with keeping_framebuffer(ctx):
            target.use()
            with gl.changed(*settings):
                yield

    def writing_nothing(self) -> KeptState:
        """In the block, draws are shaded and tested, but change no colour and no depth."""
        return self._gl.changed(*self._gl.writing_nothing())

    def reset(self) -> None:
        """Set what the sandbox's own draws take for granted."""
        ctx = self._ctx
        ctx.wireframe = False
        ctx.blend_func = BLENDING
        ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
        ctx.front_face = "ccw"
        ctx.cull_face = "back"
        ctx.depth_func = "<"

    def reset_target(
        self, target: moderngl.Framebuffer, viewport: Rectangle, is_screen: bool
    ) -> None:
        """Bind it with nothing masked or scissored, and `reset` the rest."""
        target.viewport = viewport
        target.scissor = None  # type: ignore[assignment]
        target.depth_mask = True
        colors = len(target.color_attachments or ())
        if colors > 1:
            target.color_mask = (_ALL_CHANNELS,) * colors  # type: ignore[assignment]
        elif colors or is_screen:
            target.color_mask = _ALL_CHANNELS
        target.use()
        self.reset()

    def _switches(self) -> int:
        return sum(flag for flag, name in _SWITCHES.items() if self._gl.glIsEnabled(name))


def _setter(owner: object, name: str) -> Callable[[object], None]:
    return partial(setattr, owner, name)


def _attributes(owner: object, *names: str) -> list[Setting]:
    def read(name: str) -> Values:
        return [getattr(owner, name)]

    return [Setting(partial(read, name), _setter(owner, name)) for name in names]
