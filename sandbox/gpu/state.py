"""The drawing state that a scene's own code has set, most of which moderngl cannot tell."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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

_SWITCHES = {
    moderngl.BLEND: BLEND,
    moderngl.CULL_FACE: 0xB44,
    moderngl.DEPTH_TEST: DEPTH_TEST,
    moderngl.PROGRAM_POINT_SIZE: 0x8642,
    moderngl.RASTERIZER_DISCARD: 0x8C89,
}
_DEPTH_FUNC = 0xB74
_LESS = 0x201
_LESS_OR_EQUAL = 0x203
_SAMPLES = 0x80A9
_QUERIES = *COUNTING_QUERIES, TIME_ELAPSED


class DrawingState:
    """It caches nothing: each property asks OpenGL, so it is right whoever set the state."""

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
        """In the usual way, so that what is nearer hides the rest."""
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
        name = ctypes.c_int()
        for kind in _QUERIES:
            self._gl.glGetQueryiv(kind, CURRENT_QUERY, ctypes.byref(name))
            if name.value:
                return True
        return False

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
        switches = sum(flag for flag, name in _SWITCHES.items() if gl.glIsEnabled(name))
        factors = tuple(map(gl.integer, BLEND_FACTORS))
        equations = tuple(map(gl.integer, BLEND_EQUATIONS))
        depth_func = gl.integer(_DEPTH_FUNC)
        faces = ctx.front_face, ctx.cull_face, ctx.wireframe
        with keeping_framebuffer(ctx):
            target.use()
            scissor = target.scissor if gl.glIsEnabled(SCISSOR_TEST) else None
            of_target = target.viewport, target.depth_mask, target.color_mask
            try:
                yield
            finally:
                target.scissor = scissor  # type: ignore[assignment]
                target.viewport, target.depth_mask, target.color_mask = of_target
                ctx.enable_only(switches)
                ctx.blend_func = factors  # type: ignore[assignment]
                ctx.blend_equation = equations  # type: ignore[assignment]
                gl.glDepthFunc(depth_func)
                ctx.front_face, ctx.cull_face, ctx.wireframe = faces
