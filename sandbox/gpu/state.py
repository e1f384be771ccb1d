"""Reading OpenGL's state, most of which moderngl cannot tell, and putting it back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import moderngl

from sandbox.gpu.adapter import keeping_framebuffer
from sandbox.gpu.gl import (
    BLEND,
    BLEND_EQUATIONS,
    BLEND_FACTORS,
    COUNTING_QUERIES,
    CURRENT_QUERY,
    DEPTH_TEST,
    DRAW_FRAMEBUFFER_BINDING,
    SCISSOR_BOX,
    SCISSOR_TEST,
    TIME_ELAPSED,
    VIEWPORT,
    Functions,
)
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
_CULLED_FACE = 0xB45
_DEPTH_MASK = 0xB72
_DEPTH_FUNC = 0xB74
_LESS = 0x201
_LESS_OR_EQUAL = 0x203
_SAMPLES = 0x80A9
_QUERIES = *COUNTING_QUERIES, TIME_ELAPSED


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


class DrawingState:
    """The state of a context of ours.

    It caches nothing: each property asks OpenGL, so it is right whoever set the state.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._gl = Functions(ctx)

    @property
    def bound(self) -> int:
        """OpenGL's name for the framebuffer that is drawn into."""
        return self._gl.integer(DRAW_FRAMEBUFFER_BINDING)

    def is_bound(self, target: moderngl.Framebuffer) -> bool:
        return self.bound == target.glo

    @property
    def tests_depth(self) -> bool:
        """Whether the depth test is on in the usual way, so that near things hide far ones."""
        is_usual = self._gl.integer(_DEPTH_FUNC) in (_LESS, _LESS_OR_EQUAL)
        return is_usual and bool(self._gl.glIsEnabled(DEPTH_TEST))

    def at_far_plane(self, draw: Callable[[], None]) -> None:
        """Run it so that what it draws there passes the usual depth test against a cleared one."""
        if self._gl.integer(_DEPTH_FUNC) != _LESS:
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
        return self._gl.integer(_SAMPLES) > 0

    @property
    def viewport(self) -> tuple[int, int, int, int]:
        return self._gl.rectangle(VIEWPORT)

    @property
    def scissor(self) -> tuple[int, int, int, int] | None:
        return self._gl.rectangle(SCISSOR_BOX) if self._gl.glIsEnabled(SCISSOR_TEST) else None

    @property
    def drawn_area(self) -> Area:
        viewport = Area(*self.viewport)
        scissor = self.scissor
        return viewport.within(Area(*scissor)) if scissor else viewport

    @property
    def has_open_query(self) -> bool:
        return any(self._gl.ask("glGetQueryiv", kind, CURRENT_QUERY) for kind in _QUERIES)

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
            Setting(lambda: [gl.integer(_DEPTH_FUNC)], gl.glDepthFunc),
            # moderngl reports a wrong face until one has been set through it.
            Setting(lambda: [gl.integer(_CULLED_FACE)], gl.glCullFace),
            *_attributes(ctx, "front_face", "wireframe"),
            *_attributes(target, "viewport", "depth_mask", "color_mask"),
            Setting(lambda: [self.scissor and target.scissor], _setter(target, "scissor")),
        ]
        with keeping_framebuffer(ctx):
            target.use()
            with KeptState(gl, (), settings):
                yield

    @contextmanager
    def writing_nothing(self) -> Iterator[None]:
        """In the block, draws are shaded and tested, but change no colour and no depth."""
        gl = self._gl
        masks = [
            Setting(lambda: list(gl.rectangle(_COLOR_MASK)), gl.glColorMask, [0] * 4),
            Setting(lambda: [gl.integer(_DEPTH_MASK)], gl.glDepthMask, [0]),
        ]
        with KeptState(gl, (), masks):
            yield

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
        self, target: moderngl.Framebuffer, viewport: tuple[int, int, int, int], is_screen: bool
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
