"""Timed sections, and the GPU times that complete a frame's record."""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from sandbox.graphics.gpu_timers import GpuTimer
from sandbox.timing.record import FrameRecord
from sandbox.timing.time_source import Clock

_UNTIMED = nullcontext()
_MOST_NAMES = 1000
_QUERY_RANGE = 4.29  # A query counts nanoseconds in 32 bits.


class _Span(NamedTuple):
    name: str
    cpu_time: float
    first: int | None
    end: int | None


class Profiler:
    def __init__(self, timer: GpuTimer, clock: Clock) -> None:
        self.timer = timer
        self.detailed = False  # Time built-in passes too. Off, nobody would see the figures.
        self.depths: dict[str, int] = {}  # how many sections were open around each
        self._clock = clock
        self._open: set[str] = set()
        self._outer = 0  # 1 inside `cpu_only`
        self._spans: list[_Span] = []
        self._pending: deque[tuple[FrameRecord, list[_Span]]] = deque()

    def section(self, name: str) -> AbstractContextManager[None]:
        # Recursion: the outermost block already holds the inner ones' time.
        return _UNTIMED if name in self._open else _Section(self, name)

    def built_in(self, name: str, always: bool = False) -> AbstractContextManager[None]:
        return _Section(self, name) if self.detailed or always else _UNTIMED

    def cpu_only(self, name: str) -> AbstractContextManager[None]:
        """A built-in pass that gives the GPU nothing to do, and must not start a query."""
        return self._time_cpu(name) if self.detailed else _UNTIMED

    @contextmanager
    def _time_cpu(self, name: str) -> Iterator[None]:
        started = self._clock() - self.timer.blocked
        place, self._outer = len(self._spans), 1
        try:
            yield
        finally:
            self._outer = 0
        seconds = max(0.0, self._clock() - self.timer.blocked - started)
        self._spans.insert(place, _Span(name, seconds, None, None))

    def add_cpu_section(self, name: str, seconds: float) -> None:
        self._spans.append(_Span(name, seconds, None, None))

    def discard(self) -> None:
        """Forget what has been timed since the last frame: it was loading, not a frame."""
        self._spans = []
        self.timer.discard()

    def submit(self, record: FrameRecord) -> None:
        if len(self.depths) > _MOST_NAMES:  # A scene may make up a new name for every frame.
            self.depths.clear()
        self._pending.append((record, self._spans))
        self._spans = []

    def completed(self, drain: bool = False) -> list[FrameRecord]:
        """The records whose GPU times have arrived; with `drain`, wait for them all."""
        records = []
        while len(self._pending) > (0 if drain else self.timer.frames_late):
            records.append(self._complete(*self._pending.popleft()))
        return records

    def _complete(self, record: FrameRecord, spans: list[_Span]) -> FrameRecord:
        segments = self.timer.collect()
        if self.timer.overlaps_cpu:
            # A frame too long for a query stalls this one or one of those still in flight.
            in_flight = [record, *(later for later, _ in self._pending)]
            if any(frame.visible_time > _QUERY_RANGE for frame in in_flight):
                segments = None
        if segments is not None:
            gpu = record.gpu_time = sum(segments)
            cpu = record.cpu_time
            record.work_time = max(cpu, gpu) if self.timer.overlaps_cpu else cpu + gpu
        sections = record.sections
        for name, cpu_time, first, end in spans:
            cpu_so_far, gpu_so_far = sections.get(name, (0.0, 0.0))
            if segments is None or first is None or end is None or gpu_so_far is None:
                sections[name] = (cpu_so_far + cpu_time, None)
            else:
                sections[name] = (cpu_so_far + cpu_time, gpu_so_far + sum(segments[first:end]))
        return record


class _Section(AbstractContextManager[None]):
    __slots__ = ("_first", "_name", "_place", "_profiler", "_started")

    def __init__(self, profiler: Profiler, name: str) -> None:
        self._profiler = profiler
        self._name = name

    def __enter__(self) -> None:
        profiler = self._profiler
        profiler.depths[self._name] = len(profiler._open) + profiler._outer
        profiler._open.add(self._name)
        self._place = len(profiler._spans)
        self._first = profiler.timer.mark()
        self._started = profiler._clock() - profiler.timer.blocked

    def __exit__(self, *_: object) -> None:
        profiler = self._profiler
        end = profiler.timer.mark()
        cpu_time = max(0.0, profiler._clock() - profiler.timer.blocked - self._started)
        profiler._open.discard(self._name)
        if not profiler._open:
            profiler.timer.rest()
        profiler._spans.insert(self._place, _Span(self._name, cpu_time, self._first, end))
