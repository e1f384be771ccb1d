"""Watching a run, so that each hitch's record gets its cause."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from sandbox.authored import authored_stack
from sandbox.gpu.call_log import LOG
from sandbox.measure.causes import Evidence, Hitch, Ticks
from sandbox.measure.meter import FrameMeter
from sandbox.measure.record import HITCH_FRAMES, HITCH_MARGIN, FrameRecord, time_lost
from sandbox.measure.sampler import Sample, Sampler
from sandbox.measure.spans import ActivityLog
from sandbox.measure.trends import Trends
from sandbox.timing.clocks import Clocks

_INTERVAL = 0.005  # while frames are shorter than this
_SAMPLES_A_FRAME = 6  # in longer ones
_LEAST_INTERVAL = 0.002
_IN_FLIGHT = 2  # frames that the GPU may be behind
_KEPT_SAMPLES = 2000


class HitchWatch:
    """Give it every record, in order, inside `watching`. Its samples also feed `trends`."""

    def __init__(
        self, meter: FrameMeter, clocks: Clocks, software_renderer: bool, hooks_only: bool = True
    ) -> None:
        """Unless `hooks_only`, the code that runs the loop can be a cause too."""
        self._meter = meter
        self._software_renderer = software_renderer
        self._cpu_tick = clocks.cpu_tick
        self._activities = ActivityLog(clocks.now)
        self._sampler = Sampler(clocks, self._next_due, _KEPT_SAMPLES, hooks_only)
        self._sampler.is_aside = lambda: meter.is_aside
        self.trends = Trends(self._sampler.samples, LOG.ledger)
        self._recent: deque[FrameRecord] = deque(maxlen=HITCH_FRAMES)
        self._recent_times: deque[float] = deque(maxlen=HITCH_FRAMES)
        self._usual = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._recent.clear()
        self._recent_times.clear()
        with self._activities.listening(), self._sampler.running():
            yield

    def explain(self, record: FrameRecord) -> None:
        """Fill in its activities and, if it is a hitch, its cause."""
        if self._activities.finished:
            self._take_activities(record)
        if self._meter.frame_start >= self.trends.due:
            self.trends.mark(self._meter.frame_start, self._meter.index)
        visible_time = record.visible_time
        if visible_time > HITCH_MARGIN and self._recent:
            usual = self._usual = median(self._recent_times)
            record.lost_time = time_lost(visible_time, usual)
            if record.lost_time:
                record.cause = self._examine(record, usual).cause()
        self._recent.append(record)
        self._recent_times.append(visible_time)

    def was_in_caller(self, since: float) -> bool:
        """Whether most of that time went by inside a call that has led here, but outside the
        author's code: in an event loop, which calls back to draw.
        """
        here = authored_stack(sys._getframe(), hooks_only=False)
        samples = self._samples_since(since)
        callers = [here[start:] for start in range(1, len(here))]
        inside = sum(sample.seconds for sample in samples if sample.stack in callers)
        return inside > (self._meter.clock() - since) / 2

    def _samples_since(self, since: float) -> list[Sample]:
        return [sample for sample in self._sampler.samples.copy() if sample.time > since]

    def _next_due(self, now: float) -> float:
        """When to sample next. It runs on the sampler's thread, which rests with the loop."""
        meter = self._meter
        is_short = not self._usual and now - meter.frame_start < _LEAST_INTERVAL
        if now < meter.next_start or is_short:
            return max(now, meter.next_start) + _INTERVAL
        return now + max(_LEAST_INTERVAL, self._usual / _SAMPLES_A_FRAME)

    def _take_activities(self, record: FrameRecord) -> None:
        finished = self._activities.finished
        origin = self._meter.origin
        taken = []
        while finished and finished[0].end - origin <= record.start + record.frame_time:
            activity = finished.popleft()
            activity.start -= origin
            activity.end -= origin
            if activity.end >= record.start + record.hidden_time:  # Otherwise it is left out.
                taken.append(activity)
        record.activities = taken

    def _examine(self, record: FrameRecord, usual: float) -> Hitch:
        samples = self._samples_since(self._meter.origin + self._recent[0].start)
        if not samples or samples[-1].time < self._end_of(record):
            samples.append(self._sampler.pending())
        ordinary = [other for other in self._recent if not time_lost(other.visible_time, usual)]
        return Hitch(
            self._evidence(record, samples),
            [self._evidence(other, samples) for other in ordinary],
            list(self._recent)[-_IN_FLIGHT:],
            self._software_renderer,
            Ticks(self._cpu_tick, self._sampler.gil_tick),
        )

    def _end_of(self, record: FrameRecord) -> float:
        return self._meter.origin + record.start + record.frame_time

    def _evidence(self, record: FrameRecord, samples: list[Sample]) -> Evidence:
        end = self._end_of(record)
        start = end - record.visible_time

        def cut(sample: Sample) -> Sample:
            until = min(sample.time, end)
            sample = sample._replace(
                seconds=until - max(start, sample.time - sample.seconds),
                late=until - max(start, sample.time - sample.late),
            )
            return sample if sample.time <= end else sample._replace(stack=[], in_driver=False)

        return Evidence(
            record, [cut(s) for s in samples if s.time > start and s.time - s.seconds < end]
        )
