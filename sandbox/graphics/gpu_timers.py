"""Two ways to time the GPU. Both cut a frame into consecutive segments, so sections can nest."""

import time
from collections import deque
from typing import Protocol

import moderngl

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
        self._since: tuple[float, float, float] | None = None

    def start_drawing(self) -> None:
        self._since = (time.perf_counter(), time.thread_time(), time.process_time())

    def mark(self) -> int:
        seconds = self._stalled_in_driver()
        started = self._clock()
        self._finish()
        seconds += self._clock() - started
        self.blocked += seconds
        self._segments.append(seconds)
        if self._since:
            self.start_drawing()
        return len(self._segments)

    def end_frame(self) -> None:
        stalled, self._since = self._stalled_in_driver(), None
        self.mark()
        self._segments[-1] += stalled
        self.blocked += stalled
        self._ended.append(self._segments)
        self._segments = []

    def discard(self) -> None:
        self._segments, self._since = [], None

    def collect(self) -> Segments:
        return self._ended.popleft()

    def _stalled_in_driver(self) -> float:
        """A software renderer also makes a GL call wait, when it needs an earlier pass's result.

        That is time this thread did not run while others did, which tells it from a sleep.
        """
        if self._since is None:
            return 0.0
        wall = time.perf_counter() - self._since[0]
        if wall < 2e-4:
            return 0.0
        own = time.thread_time() - self._since[1]
        others = time.process_time() - self._since[2] - own
        return max(0.0, min(wall - own, others))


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
        self._spare: list[moderngl.Query] = []
        self._running: list[moderngl.Query] = []
        self._ended: deque[list[moderngl.Query]] = deque()

    def start_drawing(self) -> None:
        if not self._running:
            self.mark()

    def mark(self) -> int | None:
        if len(self._running) == self.MAX_SEGMENTS:
            return None
        if self._running:
            self._running[-1].__exit__()
        self._running.append(self._spare.pop() if self._spare else self._ctx.query(time=True))
        self._running[-1].__enter__()  # type: ignore[no-untyped-call]
        return len(self._running) - 1

    def end_frame(self) -> None:
        if self._running:
            self._running[-1].__exit__()
        self._ended.append(self._running)
        self._running = []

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
