"""Naming the cause of a hitch: whatever took longer than it does in the frames before.

Clocks say how much time went where. Samples only say whose code it was.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from sandbox.authored import Site
from sandbox.measure.record import UNKNOWN, Cause, FrameRecord
from sandbox.measure.sampler import Sample
from sandbox.measure.spans import COLLECTION, PREPARING, SURVEY, Label, summed
from sandbox.measure.summary import FIRST_FRAME

SYSTEM = "OS stall"
SWAP = "the swap"
LONGER_WAIT = "a longer wait than usual"
# No line of the author's could have avoided these.
UNAVOIDABLE = {
    SYSTEM,
    SWAP,
    UNKNOWN,
    FIRST_FRAME,
    SURVEY,
    PREPARING,
    "loading the panel",
}

_MOST = 0.6  # the share that makes a part stand for the whole
_ENOUGH = 0.4  # the share of the lost time that a cause must explain
_HELD_UP = 0.0008  # A sample this late had to wait for the GIL, or for a core.
_STOPPED = 0.003
_SOME_WORK = 0.001  # of a frame
_RARE = 0.25  # the share of ordinary samples below which a thread's line is unusual
_ON_TIME = 1.2  # periods of the cap


class Evidence(NamedTuple):
    record: FrameRecord
    samples: Sequence[Sample]  # cut to fit the frame


class Ticks(NamedTuple):
    """How coarse the evidence is. Both are 0 but on a Windows that gives no finer clocks."""

    cpu: float = 0.0
    gil: float = 0.0  # The sampler may have to wait this long for running Python.


class Hitch:
    """One slow frame beside the `ordinary` ones before it, of which there must be at least one."""

    def __init__(
        self,
        frame: Evidence,
        ordinary: Sequence[Evidence],
        in_flight: Sequence[FrameRecord],
        software_renderer: bool,
        ticks: Ticks,
    ) -> None:
        """`in_flight` are the frames just before, which the GPU may still have been drawing."""
        self._record, self._samples = frame
        self._ordinary = ordinary
        self._on_gpu = [self._record, *(in_flight if self._record.overlapped else ())]
        self._software_renderer = software_renderer
        self._ticks = ticks
        self._lost = self._extra(lambda record: record.visible_time)
        computing = self._extra(lambda record: record.thread_time)
        margin = 1.5 * ticks.cpu  # The usual figure is rounded too.
        self._least_computing = computing - margin
        self._most_computing = computing + margin

    def cause(self) -> Cause:
        record = self._record
        lost = self._lost
        if record.fps_cap and record.visible_time * record.fps_cap < _ON_TIME:
            return Cause("a lower FPS cap", lost)
        was_idle = self._most_computing < _MOST * lost
        if was_idle and (held_up := self._collection() or self._other_thread() or self._stopped()):
            return held_up
        unwatched = sum(s.seconds for s in self._samples if s.late > _HELD_UP)
        if self._may_have_idled(lost) and unwatched > _ENOUGH * lost:
            return Cause(UNKNOWN, lost)  # Any thread may have held the GIL, or none have run.
        activities = self._activities()
        gpu = self._gpu()
        in_python = self._extra(lambda record: record.cpu_time + record.blocked_time)
        in_python -= sum(activity.seconds for activity in activities)
        swap = self._extra(lambda record: record.present_time)
        if not (record.synced or record.overlapped):  # Such a swap counts as CPU time.
            in_python -= swap
        if record.overlapped:
            # A query runs on through slow Python, so only what was waited for counts.
            waited = max(swap, self._extra(lambda record: record.wait_time))
            gpu = gpu._replace(seconds=min(gpu.seconds, max(0.0, waited)))
            swap -= gpu.seconds
        if record.synced:  # Any late frame has to wait for the next refresh.
            swap = min(swap, record.present_time - _MOST * self._usual(lambda r: r.visible_time))
        python = self._python(in_python)
        found = max([*activities, gpu, python, Cause(SWAP, swap)], key=lambda cause: cause.seconds)
        if found.seconds >= _ENOUGH * lost:
            return found
        overslept = record.fps_cap and self._extra(lambda r: r.wait_time - r.present_time)
        if overslept and overslept > _MOST * lost:
            return Cause(SYSTEM, lost)
        return Cause(UNKNOWN, lost)

    def _may_have_idled(self, seconds: float) -> bool:
        """A coarse clock cannot rule it out."""
        return bool(self._ticks.cpu) and self._least_computing < _MOST * seconds

    def _usual(self, figure: Callable[[FrameRecord], float]) -> float:
        return median(figure(frame.record) for frame in self._ordinary)

    def _extra(self, figure: Callable[[FrameRecord], float]) -> float:
        return figure(self._record) - self._usual(figure)

    def _collection(self) -> Cause | None:
        """Blame a garbage collection in another thread. Any allocation may set one off."""
        elsewhere = [each for each in self._record.activities if each.thread]
        seconds = sum(each.cpu_time for each in elsewhere if each.label == COLLECTION)
        return Cause(COLLECTION.text, seconds) if seconds > _MOST * self._lost else None

    def _stopped(self) -> Cause | None:
        """No thread ran, not even the sampler. A wait inside a real GPU's driver looks the same."""
        seconds = sum(
            max(0.0, min(sample.late, sample.seconds - sample.process_time - self._ticks.cpu))
            for sample in self._samples
            if sample.late > _STOPPED and (self._software_renderer or not sample.in_driver)
        )
        return Cause(SYSTEM, self._lost) if seconds > _MOST * self._lost else None

    def _other_thread(self) -> Cause | None:
        """One that held the GIL, somewhere that it seldom is."""
        usual = [sample for frame in self._ordinary for sample in frame.samples]
        seen = Counter(site for sample in usual for site in set(sample.elsewhere))
        gpu_was_slow = not self._record.overlapped and self._gpu().seconds > _MOST * self._lost
        held_up = [
            sample
            for sample in self._samples
            if sample.late > _HELD_UP
            if sample.process_time + self._ticks.cpu > _ENOUGH * sample.late
            if not (sample.in_driver and gpu_was_slow)
        ]
        held = _summed(
            (site, sample.seconds)
            for sample in held_up
            for site in set(sample.elsewhere)
            if seen[site] <= _RARE * len(usual)
        )
        functions = _summed((site.whole_function, seconds) for site, seconds in held.items())
        suspects = [site for site, seconds in functions.items() if seconds > _MOST * self._lost]
        if len(suspects) == 1:
            line = _busiest_line(suspects[0], held)
            return Cause(f"another thread: {line.function}", self._lost, line)
        # The thread may have ended before it could be seen.
        unseen = sum(min(s.late, s.process_time) for s in held_up if not s.in_driver)
        unseen -= self._most_computing
        may_be_drivers = self._record.overlapped or gpu_was_slow  # It has threads of its own.
        is_certain = suspects or (unseen > _MOST * self._lost and not may_be_drivers)
        return Cause("other threads", self._lost) if is_certain else None

    def _activities(self) -> list[Cause]:
        causes = []
        for label in {activity.label for activity in self._record.activities}:

            def seconds(record: FrameRecord, label: Label = label) -> float:
                return sum(each.cpu_time for each in record.activities if each.label == label)

            alike = (each for each in self._record.activities if each.label == label)
            longest = max(alike, key=lambda activity: activity.cpu_time)
            causes.append(Cause(label.text, self._extra(seconds), longest.site))
        return causes

    def _gpu(self) -> Cause:
        record = max(self._on_gpu, key=_time_on_gpu)
        seconds = _time_on_gpu(record) - self._usual(_time_on_gpu)
        # Some drivers compile on a thread of their own, which passes for the GPU's time.
        labels = {each.label for frame in self._on_gpu for each in frame.activities}
        new = [label for label in labels if label.kind == "first use"]
        name = self._section("GPU", record, seconds)
        return Cause(f"{name} at the {new[0].text}" if len(new) == 1 else name, seconds)

    def _section(self, unit: str, record: FrameRecord, seconds: float) -> str:
        """The innermost one that holds most of those seconds."""
        usual = [summed(frame.record.spans) for frame in self._ordinary]
        column = 1 if unit == "GPU" else 0
        name = unit
        for label, times in summed(record.spans).items():  # An outer one comes first.
            before = median(other.get(label, (0, 0))[column] or 0 for other in usual)
            if (times[column] or 0) - before > _MOST * seconds:
                name = f"{unit}: {label.name}"
        return name

    def _python(self, seconds: float) -> Cause:
        """Time on the loop's own thread."""
        in_driver = sum(s.seconds for s in self._samples if s.in_driver) > _MOST * seconds
        was_blocked = self._most_computing < _ENOUGH * seconds
        if was_blocked:
            if in_driver:
                gpu = self._gpu()
                if gpu.seconds > _ENOUGH * seconds:
                    return gpu._replace(seconds=seconds)
                if self._record.overlapped:  # Otherwise the driver's waits are all GPU time.
                    return Cause("the graphics driver", seconds)
            if sum(s.late for s in self._samples if s.late > _HELD_UP) > _MOST * seconds:
                return Cause(UNKNOWN, seconds)  # It was kept from the GIL or a core, not asleep.
        elif in_driver and self._may_have_idled(seconds):
            return Cause(UNKNOWN, seconds)  # It may have been either.
        site = self._slow_function(seconds)
        if not site:
            return Cause(self._section("CPU", self._record, seconds), seconds)
        return self._wait_at(site, seconds) if was_blocked else Cause(site.function, seconds, site)

    def _wait_at(self, site: Site, seconds: float) -> Cause:
        """Frames may usually wait there, as in a limiter that is woken late. If they usually
        compute there, the thread may just have lost its core.
        """
        usual = [s for frame in self._ordinary for s in frame.samples if s.stack[:1] == [site]]
        there = sum(sample.seconds for sample in usual)
        used = sum(sample.process_time for sample in usual)
        if used > max(_ENOUGH * there, _SOME_WORK * len(self._ordinary)):
            return Cause(UNKNOWN, seconds)
        waited = sum(frame.record.blocked_time for frame in self._ordinary)
        return Cause(LONGER_WAIT if 0 < _ENOUGH * waited < there else site.function, seconds, site)

    def _slow_function(self, seconds: float) -> Site | None:
        """The innermost one that, with those it calls, holds most of the extra time."""
        usual = [_by_function(frame.samples) for frame in self._ordinary]
        # A sample that had to wait a tick may stand for whatever ran just before or after.
        waited = _by_function(s._replace(seconds=max(0.0, s.late)) for s in self._samples)
        extra = {
            function: total
            - fmean(frame.get(function, 0.0) for frame in usual)
            - min(waited.get(function, 0.0), 2 * self._ticks.gil)
            for function, total in _by_function(self._samples).items()
        }
        most = max(extra.values(), default=0.0)
        if most <= max(0.0, _ENOUGH * seconds):
            return None
        depths = {
            site.whole_function: depth
            for sample in self._samples
            for depth, site in enumerate(reversed(sample.stack))
        }
        function = max((f for f in extra if extra[f] > _MOST * most), key=depths.__getitem__)
        lines = _summed((site, s.seconds) for s in self._samples for site in s.stack)
        return _busiest_line(function, lines)


def _time_on_gpu(record: FrameRecord) -> float:
    """A query may miss some of it, such as an upload's copy or another program's turn."""
    return max(record.gpu_time or 0.0, record.awaited)


def _summed(pairs: Iterable[tuple[Site, float]]) -> dict[Site, float]:
    sums: dict[Site, float] = {}
    for site, seconds in pairs:
        sums[site] = sums.get(site, 0.0) + seconds
    return sums


def _by_function(samples: Iterable[Sample]) -> dict[Site, float]:
    """A sample counts once for each function in its stack, also for a recursive one."""
    pairs = []
    for sample in samples:
        functions = {site.whole_function for site in sample.stack}
        pairs += [(function, sample.seconds) for function in functions]
    return _summed(pairs)


def _busiest_line(function: Site, lines: dict[Site, float]) -> Site:
    """The line with the most samples, or the function's first if none stands out."""
    own = {site: seconds for site, seconds in lines.items() if site.whole_function == function}
    line = max(own, key=own.__getitem__)
    return line if own[line] > _MOST * sum(own.values()) else function
