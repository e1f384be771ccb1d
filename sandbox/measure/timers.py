"""Two ways to time the GPU."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, ClassVar, Protocol

import moderngl

from sandbox.gpu.adapter import unwatched, unwatching, watch
from sandbox.gpu.driver import driver_of
from sandbox.gpu.software_renderer import StallWatch, rendering_clock
from sandbox.measure.spans import doing
from sandbox.measure.time_queries import NestedQuery, QueryReading, TimeQueries
from sandbox.timing.clocks import Clock, Clocks


class Reading(Protocol):
    """The GPU time of a stretch of commands."""

    def seconds(self) -> float | None:
        """The GPU time, or None if it is not known."""


class GpuTimer:
    """A frame is `begin_frame`, `start_drawing`, `end_frame`, the swap, then `catch_up`.

    This base gives no GPU time. It serves a program with no OpenGL, or with false timestamps.
    """

    method: ClassVar[str] = "none"
    overlaps_cpu: ClassVar[bool] = False  # If so, a frame's readings are ready one frame later.

    def __init__(self, clocks: Clocks) -> None:
        self.stalled = 0.0  # running total of the seconds that the CPU stood waiting for the GPU
        # Drivers set memory aside for each query, so a frame may start only so many.
        self.most_readings = 256 if self.overlaps_cpu else math.inf
        self._clocks = clocks
        self._clock = clocks.now

    def begin_frame(self) -> None:
        pass

    def start_drawing(self) -> None:
        """The scene's updates are over."""

    def start(self) -> Reading | None:
        """Readings may nest. None if there is no GPU time to be had."""
        return None

    def stop(self, reading: Any) -> None:
        pass

    def end_frame(self) -> Reading | None:
        """End the frame's timing. It gives None if there is no GPU time to be had."""
        return None

    def catch_up(self, synced: bool) -> None:
        """Wait until the next frame may start. `synced`: the swap waits for the screen."""

    def paused(self) -> AbstractContextManager[None]:
        """Leave what the block draws out of every time. The GPU must be idle."""
        return nullcontext()

    def fallback(self) -> "GpuTimer":
        """The timer to go on with, if this one's readings prove false."""
        return self

    def before_work(self) -> None:
        pass

    def after_flush(self) -> None:
        pass

    def wait_for(self, call: Callable[[], Any]) -> Any:
        started = self._clock()
        result = call()
        self.stalled += self._clock() - started
        return result

    def loading(self, what: str) -> AbstractContextManager[None]:
        return doing(what)

    def time_query(self, rest: moderngl.Query | None) -> object | None:
        return None


class _FinishReading:
    """Two values of the timer's `stalled`, whose difference is the time waited for the GPU."""

    __slots__ = ("end", "start")

    def __init__(self, start: float) -> None:
        self.start = self.end = start

    def seconds(self) -> float:
        return self.end - self.start


class WaitTimer(GpuTimer):
    """GPU time is the time spent waiting for it. Right on any driver, but nothing overlaps."""

    method = "finish"
    _may_sleep = True  # A watched program's limiter is inside its frame.

    def __init__(self, finish: Callable[[], None], rendering: Clock | None, clocks: Clocks) -> None:
        """`rendering` is the CPU time of a software renderer's threads."""
        super().__init__(clocks)
        self._finish = finish
        self._stalls = StallWatch(rendering, clocks, self._may_sleep)
        self._frame: _FinishReading | None = None

    def begin_frame(self) -> None:
        self._frame = _FinishReading(self.stalled)
        self._stalls.start()

    def start(self) -> Reading | None:
        self.wait_for(self._finish)
        return _FinishReading(self.stalled)

    def stop(self, reading: _FinishReading) -> None:
        self.wait_for(self._finish)
        reading.end = self.stalled

    def end_frame(self) -> Reading | None:
        frame = self._frame
        self._frame = None
        assert frame
        self.wait_for(self._finish)
        frame.end = self.stalled
        return frame

    def catch_up(self, synced: bool) -> None:
        if synced:  # Or the wait for the screen would pass for the next frame's GPU time.
            self._finish()

    def wait_for(self, call: Callable[[], Any]) -> Any:
        started = self._clock() - self._stalls.stop()
        result = call()
        wait = self._clock() - started
        self.stalled += wait - self._stalls.idle_part(wait)
        if self._frame:
            self._stalls.start()
        return result


class FinishTimer(WaitTimer):
    """Times by glFinish in a context of ours, whose waits through moderngl count too."""

    _may_sleep = False

    def __init__(self, ctx: moderngl.Context, clocks: Clocks) -> None:
        rendering = rendering_clock(driver_of(ctx), clocks)
        super().__init__(unwatched(ctx.finish), rendering, clocks)
        self._ctx = ctx
        watch(ctx, self, work_too=False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._stalls.stop()
        with unwatching(self._ctx):
            yield
            self._finish()
        if self._frame:
            self._stalls.start()


class BlindTimer(FinishTimer):
    """Gives no GPU time. It is for a driver on which no work takes any time."""

    method = "none"

    def start(self) -> None:
        pass

    def end_frame(self) -> None:
        super().end_frame()


class QueryTimer(GpuTimer):
    """Timer queries. The GPU works on one frame while the CPU prepares the next."""

    method = "timer queries"
    overlaps_cpu = True

    def __init__(self, ctx: moderngl.Context, clocks: Clocks) -> None:
        super().__init__(clocks)
        self._ctx = ctx
        self._queries = TimeQueries(ctx)
        self._frame = self._previous = QueryReading()
        self._drawing = False
        watch(ctx, self, work_too=True)

    def begin_frame(self) -> None:
        # A running query may count the time that the GPU sits idle, so until the drawing
        # starts, none runs without work to time.
        self._previous = self._frame
        self._frame = self._queries.open()

    def start_drawing(self) -> None:
        self._drawing = True
        self._queries.resume()

    def start(self) -> Reading | None:
        reading = self._queries.open()
        if self._drawing:
            self._queries.resume()
        return reading

    def stop(self, reading: QueryReading) -> None:
        self._queries.close(reading)
        if self._drawing:
            self._queries.resume()

    def end_frame(self) -> Reading:
        self._drawing = False
        self._queries.close(self._frame)
        self._queries.gl.glFlush()  # Offscreen there is no swap to send the commands off.
        return self._frame

    def catch_up(self, synced: bool) -> None:
        # Left alone, a driver takes several frames at once and then stalls for them all.
        self._previous.seconds()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._queries.pause()
        with unwatching(self._ctx):
            yield
            self._ctx.finish()

    def fallback(self) -> GpuTimer:
        return FinishTimer(self._ctx, self._clocks)

    def before_work(self) -> None:
        if not self._queries.running:
            self._queries.resume()

    def after_flush(self) -> None:
        # The query's end must go off too, or it would count until the next flush.
        self._queries.pause()
        self._queries.gl.glFlush()

    def wait_for(self, call: Callable[[], Any]) -> Any:
        self._queries.pause()
        return super().wait_for(call)

    def time_query(self, rest: moderngl.Query | None) -> object:
        return NestedQuery(self._queries, rest, self.wait_for)


TimerType = type[FinishTimer] | type[QueryTimer]  # those for a context of ours


def best_timer_type(ctx: moderngl.Context) -> TimerType:
    types: tuple[TimerType, ...] = QueryTimer, FinishTimer, BlindTimer
    return next(each for each in types if each.method == driver_of(ctx).gpu_timing)


def format_method(method: str) -> str:
    """A timer's `method` in the words that are shown. Captures and JSON keep the method itself."""
    return {"finish": "glFinish", "none": "unknown"}.get(method, method)
