"""The HUD over a program's picture, drawn in the program's own context."""

import ctypes
import gc
from collections.abc import Callable

from sandbox.gpu.adapter import adopt_context, release, take_garbage
from sandbox.gpu.call_log import LOG
from sandbox.gpu.errors import keeping_error
from sandbox.gpu.gl import COLOR_BUFFER_BIT, CURRENT_QUERY
from sandbox.gpu.texture_units import HUD_UNIT
from sandbox.hud.hud import ERROR_TIME, Hud
from sandbox.hud.notices import COUNTER_ROW
from sandbox.hud.timing_panel import Status
from sandbox.measure.record import FrameRecord
from sandbox.timing.clocks import Clock
from sandbox.watch.context import ForeignContext
from sandbox.watch.overlay.names import with_high_names
from sandbox.watch.overlay.state import HudState
from sandbox.watch.surface import Shape

_FRAMEBUFFER = 0x8D40
_DELETE_STATUS = 0x8B80
_NOWHERE = Shape((0, 0))


class Overlay:
    """Use it only while its context is current. Each call leaves that as it found it."""

    def __init__(
        self,
        context: ForeignContext,
        mode: str,
        corner: str | None,
        status: Callable[[], Status],
        clock: Clock,
    ) -> None:
        self._context = context
        self._gl = context.gl
        self._answer = (ctypes.c_int * 1)()
        self._unobserved: list[FrameRecord] = []
        self._state = HudState(context)
        self._drawing = self._state.survey(_NOWHERE)
        with LOG.uncounted(), self._state.using_moderngl, keeping_error(context.gl):
            self._gl.glBindFramebuffer(_FRAMEBUFFER, 0)  # moderngl examines what is bound.
            self._ctx = adopt_context(with_high_names(context))
            self._ctx.gc_mode = "context_gc"
            self._ctx.default_texture_unit = HUD_UNIT
            self._hud = Hud(self._ctx, status, list, clock)
            self._hud.set_mode(mode)
            self._hud.corner = corner

    def observe(self, record: FrameRecord) -> None:
        if self._hud.has_panel:
            self._unobserved.append(record)  # Its bar is an upload, which must wait for `draw`.
        else:
            self._hud.observe(record)

    def say(self, error: str) -> None:
        self._hud.say(error, ERROR_TIME)

    def show_finding(self, finding: str | None) -> None:
        self._hud.error = finding

    @LOG.unheard()
    def warm_up(self, shape: Shape) -> None:
        """Do now what would make the first frame slow."""
        if not self._would_be_noticed():
            with self._state.using_moderngl:
                self._hud.refresh(shape.size, shape.scale)
                if self._hud.has_panel:
                    self._hud.prepare_glyphs()
            # Drivers finish compiling at the first draw.
            with self._state.survey(shape._replace(size=_NOWHERE.size)):
                self._hud.draw_as_set()
            self._drawing = self._state.survey(shape)

    def draw(self, shape: Shape) -> None:
        hud = self._hud
        if self._would_be_noticed():
            self._unobserved.clear()
            return
        if hud.is_due(shape.size, shape.scale):
            with self._state.using_moderngl:
                self._show_records()
                hud.refresh(shape.size, shape.scale)
                release(take_garbage(self._ctx))
            self._drawing = self._state.survey(shape)
        with self._drawing:
            if self._unobserved:
                with self._state.uploading:
                    self._show_records()
            hud.draw_as_set()

    def touch_back_buffer(self, shape: Shape) -> None:
        """Many drivers wait for the screen in the first call that draws after a swap.

        This clears one pixel under the FPS counter.
        """
        inset = round(COUNTER_ROW / 2 * shape.scale)
        corner = self._hud.counter_corner
        x = inset if "left" in corner else shape.size[0] - inset
        y = shape.size[1] - inset if "top" in corner else inset
        with self._state.clearing:
            self._state.scissor_box.write(x, y, 1, 1)
            self._context.waiting_gl.glClear(COLOR_BUFFER_BIT)

    def close(self) -> None:
        """Free what it has in the context."""
        del self._hud
        gc.collect()
        with self._state.using_moderngl:
            release(take_garbage(self._ctx))

    def _show_records(self) -> None:
        for record in self._unobserved:
            self._hud.observe(record)
        self._unobserved.clear()

    def _would_be_noticed(self) -> bool:
        """An open query would count our draw. A deleted program lives only while it is in use."""
        answer = self._answer
        for kind in self._gl.counting_queries:
            self._gl.glGetQueryiv(kind, CURRENT_QUERY, answer)
            if answer[0]:
                return True
        (program,) = self._state.program.read()
        if program:
            self._gl.glGetProgramiv(program, _DELETE_STATUS, answer)
        return bool(answer[0])
