"""Timing the GPU in a program's context, whose own timer queries must go on working."""

import ctypes

from sandbox.gpu.gl import TIMESTAMP
from sandbox.gpu.software_renderer import rendering_clock
from sandbox.measure.time_queries import Query, QueryPool
from sandbox.measure.timers import GpuTimer, WaitTimer
from sandbox.timing.clocks import Clocks
from sandbox.watch.context import ForeignContext
from sandbox.watch.overlay.state import for_reading_queries

_COUNTER_BITS = 0x8864
_MOST_IDLE = 0.1  # of a time that is given
_NEGLIGIBLE = 2e-5


def timer_for(context: ForeignContext | None, clocks: Clocks) -> GpuTimer:
    if context is None:
        return GpuTimer(clocks)
    is_trusted = context.gl.is_modern and not context.driver.has_false_timers
    # macOS has no timestamps.
    if is_trusted and context.gl.ask("glGetQueryiv", TIMESTAMP, _COUNTER_BITS):
        return StampTimer(context, clocks)

    def finish() -> None:
        if context.is_current():
            context.waiting_gl.glFinish()

    return WaitTimer(finish, rendering_clock(context.driver, clocks), clocks)


class _Stretch:
    """The commands between two timestamps.

    The GPU may have sat idle between them until the last command was sent, but not after that. So
    the time is known only if that earlier part is small.
    """

    __slots__ = ("_is_read", "_seconds", "_timer", "end", "sent", "start")

    def __init__(self, timer: "StampTimer") -> None:
        self._timer = timer
        self._is_read = False
        self._seconds: float | None = None
        self.start = timer.stamp()
        self.end: Query | None = None
        self.sent = 0.0  # by the GPU's clock

    def close(self) -> None:
        self.sent = self._timer.gpu_now()
        self.end = self._timer.stamp()

    def seconds(self) -> float | None:
        """Waits until the GPU has got that far. None if it is not known, or the context is gone."""
        if not self._is_read and self.start and self.end and self._timer.context.is_current():
            with self._timer.reading_queries:
                self._seconds = known_time(self.start.seconds(), self.sent, self.end.seconds())
        self._is_read = True
        return self._seconds


def known_time(start: float, sent: float, end: float) -> float | None:
    """All three are readings of the GPU's clock."""
    whole = max(0.0, end - start)
    perhaps_idle = min(sent, end) - start
    return whole if perhaps_idle <= max(_MOST_IDLE * whole, _NEGLIGIBLE) else None


class StampTimer(GpuTimer):
    """Timestamps, since only one timer query can run at a time, and that may be the program's.

    Nothing tells when a program starts to draw, and the GPU's clock runs on through its sleep. So
    a frame has no GPU time if the driver sent its start off long before its end.
    """

    method = "timestamps"
    overlaps_cpu = True

    def __init__(self, context: ForeignContext, clocks: Clocks) -> None:
        super().__init__(clocks)
        self.context = context
        self.reading_queries = for_reading_queries(context.gl)
        self._pool = QueryPool(context.waiting_gl)
        self._frame: _Stretch | None = None
        self._previous: _Stretch | None = None

    def gpu_now(self) -> float:
        now = ctypes.c_int64()
        if self.context.is_current():
            self.context.gl.glGetInteger64v(TIMESTAMP, ctypes.byref(now))
        return now.value / 1e9

    def stamp(self) -> Query | None:
        if not self.context.is_current():
            return None
        query = Query(self._pool)
        self.context.gl.glQueryCounter(query.name, TIMESTAMP)
        return query

    def begin_frame(self) -> None:
        self._previous = self._frame
        self._frame = _Stretch(self)

    def start(self) -> _Stretch | None:
        return _Stretch(self) if self.context.is_current() else None

    def stop(self, reading: _Stretch) -> None:
        reading.close()

    def end_frame(self) -> _Stretch:
        assert self._frame
        self._frame.close()
        self.context.waiting_gl.glFlush()  # Offscreen there is no swap to send the commands off.
        return self._frame

    def catch_up(self, synced: bool) -> None:
        if self._previous:
            self._previous.seconds()

    def fallback(self) -> GpuTimer:
        """A wait would miss all that a GPU had done by then."""
        return GpuTimer(self._clocks)
