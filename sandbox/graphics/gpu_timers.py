"""Two ways to time the GPU. Both cut a frame into consecutive segments, so sections can nest."""

import time
from collections import deque
from typing import Protocol

import moderngl

from sandbox.graphics.software_renderer import StallWatch
from sandbox.timing.time_source import Clock

Segments = list[float]


class GpuTimer(Protocol):
    method: str
    overlaps_cpu: bool
    frames_late: int
    blocked: float  # running total of the seconds that the CPU spent waiting for the GPU

    def start_drawing(self) -> None: ...

    def mark(self) -> int | None:
        """End a segment and return the index of the next one; None if there are too many."""

    def rest(self) -> None:
        """No section is open. Unless drawing has started, what follows is the CPU's work."""

    def end_frame(self) -> None: ...

    def discard(self) -> None:
        """Drop the segments of the frame under way."""

    def collect(self) -> Segments | None:
        """The oldest ended frame's segments; None if they cannot be trusted."""


class FinishTimer:
    """Waits for the GPU at every mark. Right on any driver, but stops CPU and GPU overlapping."""

    method = "finish"
    overlaps_cpu = False
    frames_late = 0

    def __init__(self, ctx: moderngl.Context, clock: Clock = time.perf_counter) -> None:
        self.blocked = 0.0
        self._finish = ctx.finish
        self._clock = clock
        self._segments: Segments = []
        self._ended: deque[Segments] = deque()
        self._stalls = StallWatch()

    def start_drawing(self) -> None:
        self._stalls.start()

    def mark(self) -> int:
        drawing = self._stalls.running
        self._end_segment()
        if drawing:
            self._stalls.start()
        return len(self._segments)

    def rest(self) -> None:
        pass

    def end_frame(self) -> None:
        self._end_segment()
        self._ended.append(self._segments)
        self._segments = []

    def discard(self) -> None:
        self._stalls.stop()
        self._segments = []

    def collect(self) -> Segments:
        return self._ended.popleft()

    def _end_segment(self) -> None:
        started = self._clock() - self._stalls.stop()
        self._finish()
        seconds = self._clock() - started
        self.blocked += seconds
        self._segments.append(seconds)


class QueryTimer:
    """Timer queries, read a few frames late so that reading them does not stall."""

    method = "timer queries"
    overlaps_cpu = True
    frames_late = 3
    MAX_SEGMENTS = 512  # moderngl cannot release a query, so the pool must be bounded.
    _SATURATED = 0xFFFFFFFF

    def __init__(self, ctx: moderngl.Context, clock: Clock = time.perf_counter) -> None:
        self.blocked = 0.0
        self._ctx = ctx
        self._clock = clock
        self._counting = self._drawing = False
        self._spare: list[moderngl.Query] = []
        self._running: list[moderngl.Query] = []
        self._ended: deque[list[moderngl.Query]] = deque()

    def start_drawing(self) -> None:
        self._drawing = True
        self.mark()

    def mark(self) -> int | None:
        if len(self._running) == self.MAX_SEGMENTS:
            return None
        self._stop_counting()
        self._running.append(self._spare.pop() if self._spare else self._ctx.query(time=True))
        self._running[-1].__enter__()  # type: ignore[no-untyped-call]
        self._counting = True
        return len(self._running) - 1

    def rest(self) -> None:
        # A running query may count the time that the GPU sits waiting for the CPU.
        if not self._drawing and len(self._running) < self.MAX_SEGMENTS:
            self._stop_counting()

    def end_frame(self) -> None:
        self._stop_counting()
        self._ended.append(self._running)
        self._running, self._drawing = [], False

    def _stop_counting(self) -> None:
        if self._counting:
            self._running[-1].__exit__()
            self._counting = False

    def discard(self) -> None:
        self.end_frame()
        self._spare += self._ended.pop()

    def collect(self) -> Segments | None:
        queries = self._ended.popleft()
        started = self._clock()
        nanoseconds = [query.elapsed for query in queries]
        self.blocked += self._clock() - started
        self._spare += queries
        return None if self._SATURATED in nanoseconds else [ns / 1e9 for ns in nanoseconds]
