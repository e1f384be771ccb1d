"""Timed sections, and the GPU times that complete a frame's record."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from sandbox.gpu.call_log import LOG
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import UNTIMED, Label, Span
from sandbox.measure.time_queries import Plausibility
from sandbox.measure.timers import GpuTimer, Reading
from sandbox.timing.clocks import Clocks

_MOST_THREAD_SPANS = 10_000  # a frame


@dataclass(slots=True)
class _Frame:
    started: float
    stalled: float  # the timer's total at the start; in the end, this frame's part of it
    spans: list[Span]
    readings: list[Reading | None]  # one for each span
    gpu: Reading | None = None
    waited: float = 0.0  # for its result, where no wait for the screen can be in that
    done: float | None = None  # when the GPU was known to have finished it


class Profiler:
    """Times one frame after another. Between frames, sections are not timed."""

    def __init__(self, timer: GpuTimer, clocks: Clocks, keep_method: bool = False) -> None:
        """Unless `keep_method`, queries that prove false set `has_false_queries`."""
        self.timer = timer
        self.detailed = False  # Time built-in passes too. Off, nobody would see the figures.
        self.has_false_queries = False
        self.totals = 0, 0, 0  # the call log's, at the start of the frame
        self._clock = clocks.now
        self._keep_method = keep_method
        self._plausibility = Plausibility()
        self._frame = _Frame(0.0, 0.0, [], [])
        self._timing = False
        self._interrupted = 0.0  # running total of the seconds in `interlude`
        self._open: dict[Label, int] = {}  # each one's place among the spans, outermost first
        self._pending: deque[tuple[FrameRecord, _Frame]] = deque()
        self._thread = threading.get_ident()
        self._open_in_threads: set[tuple[int, str]] = set()
        self._thread_spans: deque[Span] = deque(maxlen=_MOST_THREAD_SPANS)

    @contextmanager
    def in_detail(self) -> Iterator[None]:
        before = self.detailed
        self.detailed = True
        try:
            yield
        finally:
            self.detailed = before

    @contextmanager
    def interlude(self) -> Iterator[None]:
        """Leave the block out of every section. The GPU must be idle."""
        was_timing = self._timing
        self._timing = False
        started = self._clock()
        try:
            with self.timer.paused():
                yield
        finally:
            self._timing = was_timing
            self._interrupted += self._clock() - started

    def section(self, label: Label) -> AbstractContextManager[None]:
        if threading.get_ident() != self._thread:
            return self._section_in_thread(label.name)
        # Recursion: the outermost block already holds the inner ones' time.
        return _Section(self, label) if self._timing and label not in self._open else UNTIMED

    def add_cpu_span(self, label: Label, start: float, end: float) -> None:
        self._frame.spans.append(Span(label, start, end, end - start))
        self._frame.readings.append(None)

    def begin_frame(self) -> None:
        self._frame = _Frame(self._clock(), self.timer.stalled, [], [])
        self._timing = True
        self.totals = LOG.draws, LOG.vertices, LOG.uploaded
        self.timer.begin_frame()

    def end_frame(self) -> float:
        """Everything is drawn. Returns the seconds that the CPU stood waiting for the GPU."""
        frame = self._frame
        self._timing = False
        frame.gpu = self.timer.end_frame()
        frame.stalled = self.timer.stalled - frame.stalled
        return frame.stalled

    def catch_up(self, synced: bool) -> None:
        """After the swap: wait for the frame before this one, if it may still be on the GPU."""
        started = self._clock()
        self.timer.catch_up(synced)
        if not self._pending:
            return
        _, previous = self._pending[-1]
        if previous.done is None:
            previous.done = self._clock()
            previous.waited = 0.0 if synced else previous.done - started

    def submit(self, record: FrameRecord, origin: float) -> None:
        """`origin` is the clock's reading at the first frame's start."""
        record.spans = self._frame.spans
        record.overlapped = self.timer.overlaps_cpu
        if finished := self._thread_spans:
            record.thread_spans = [finished.popleft() for _ in range(len(finished))]
        for span in (*record.spans, *record.thread_spans):
            span.start -= origin
            span.end -= origin
        self._pending.append((record, self._frame))

    def completed(self, drain: bool = False) -> list[FrameRecord]:
        """The records whose GPU times have arrived; with `drain`, wait for them all."""
        records = []
        pending = self._pending
        while pending and (drain or not self.timer.overlaps_cpu or pending[0][1].done):
            records.append(self._complete(*pending.popleft()))
        return records

    def give_up_queries(self) -> None:
        """Between frames."""
        self.timer = self.timer.fallback()
        self.has_false_queries = False

    @contextmanager
    def _section_in_thread(self, name: str) -> Iterator[None]:
        """It may outlast any number of frames, and it never touches OpenGL."""
        key = threading.get_ident(), name
        if key in self._open_in_threads:
            yield
            return
        self._open_in_threads.add(key)
        start = self._clock()
        try:
            yield
        finally:
            end = self._clock()
            thread = threading.current_thread().name
            self._open_in_threads.remove(key)
            self._thread_spans.append(
                Span(Label("thread section", name), start, end, end - start, thread=thread)
            )

    def _complete(self, record: FrameRecord, frame: _Frame) -> FrameRecord:
        gpu = frame.gpu.seconds() if frame.gpu else None
        if gpu is None:
            record.work_time = record.cpu_time
        elif not record.overlapped:
            record.work_time = record.cpu_time + gpu
        else:
            record.awaited = frame.waited
            check = self._plausibility
            done = frame.done or self._clock()
            possible = check.accepts(gpu, frame.started, done, frame.waited)
            keeps_queries = check.trusted or self._keep_method
            self.has_false_queries = self.timer.overlaps_cpu and not keeps_queries
            if not possible:
                return record
            record.work_time = max(record.cpu_time + frame.stalled, gpu)
        record.gpu_time = gpu
        for place, reading in enumerate(frame.readings):
            frame.spans[place].gpu_time = reading.seconds() if reading else None
        return record


class _Section(AbstractContextManager[None]):
    """Adds one span to the frame. Its CPU time leaves out waits for the GPU, and interludes."""

    __slots__ = ("_excluded_before", "_label", "_profiler", "_reading", "_span")

    def __init__(self, profiler: Profiler, label: Label) -> None:
        self._profiler = profiler
        self._label = label

    def __enter__(self) -> None:
        profiler = self._profiler
        frame = profiler._frame
        parent = next(reversed(profiler._open.values()), None)
        has_room = len(frame.spans) < profiler.timer.most_readings
        self._reading = profiler.timer.start() if has_room else None
        self._excluded_before = profiler.timer.stalled + profiler._interrupted
        now = profiler._clock()
        self._span = Span(self._label, now, now, 0.0, None, parent)
        profiler._open[self._label] = len(frame.spans)
        frame.spans.append(self._span)
        frame.readings.append(self._reading)

    def __exit__(self, *_: object) -> None:
        profiler = self._profiler
        span = self._span
        if self._reading:
            profiler.timer.stop(self._reading)
        span.end = profiler._clock()
        excluded = profiler.timer.stalled + profiler._interrupted - self._excluded_before
        span.cpu_time = max(0.0, span.end - span.start - excluded)
        profiler._open.pop(self._label, None)
