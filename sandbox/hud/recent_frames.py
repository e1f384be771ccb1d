"""The recent frames, and the figures that the HUD's panel takes from them."""

from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from sandbox.gpu.call_log import Counters
from sandbox.measure.record import Cause, FrameRecord
from sandbox.measure.spans import Label, Times, summed
from sandbox.measure.summary import MeanFrame, tail_of

Sections = dict[Label, Times]
Around = dict[Label, tuple[Label, ...]]  # the sections that each is inside

AVERAGE_FRAMES = 20
TAIL_FRAMES = 1000
_HITCHES_SHOWN = 3
_KEPT_FOR = 20.0  # the row of a hitch, or of a section in a thread


@dataclass(frozen=True)
class Figures:
    instant_fps: float
    average_fps: float
    p99: float
    low_1_percent_fps: float
    frame_time: float  # This and the rest are means over the frames since the last figures.
    cpu_time: float
    gpu_time: float | None
    wait_time: float
    input_lag: float | None
    bound: str
    counters: Counters | None  # of the last frame
    sections: Sections
    around: Around
    hitches: list[tuple[Cause, int]]  # the latest first: the worst of each, and how often it came


class RecentFrames:
    """`figures` uses up the frames added since its last call. With none, it repeats its answer."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=TAIL_FRAMES)
        self._fresh: deque[FrameRecord] = deque(maxlen=TAIL_FRAMES)
        self._figures: Figures | None = None
        self._hitches: deque[tuple[float, Cause]] = deque(maxlen=TAIL_FRAMES)
        self._in_threads: dict[Label, tuple[float, float]] = {}  # when it last ran, and its mean

    def add(self, record: FrameRecord) -> None:
        self._times.append(record.visible_time or 1e-9)
        self._fresh.append(record)
        if record.cause:
            self._hitches.appendleft((record.start, record.cause))

    def figures(self) -> Figures | None:
        if self._fresh:
            self._figures = self._compute(list(self._fresh))
            self._fresh.clear()
        return self._figures

    def _compute(self, fresh: list[FrameRecord]) -> Figures:
        last = list(islice(reversed(self._times), AVERAGE_FRAMES))
        tail = tail_of(sorted(self._times, reverse=True), len(self._times))
        mean = MeanFrame()
        for record in fresh:
            mean.add(record)
        lags = [record.input_lag for record in fresh if record.input_lag is not None]
        sections, around = _mean_sections(fresh)
        return Figures(
            instant_fps=1 / last[0],
            average_fps=len(last) / sum(last),
            p99=tail.p99,
            low_1_percent_fps=tail.low_1_percent_fps,
            frame_time=mean.frame_time,
            cpu_time=mean.cpu_time,
            gpu_time=mean.gpu_time,
            wait_time=sum(record.wait_time - record.hidden_time for record in fresh) / len(fresh),
            input_lag=fmean(lags) if lags else None,
            bound=mean.bound,
            counters=fresh[-1].counters,
            sections=sections | self._thread_sections(fresh),
            around=around,
            hitches=self._recent_hitches(fresh[-1].start),
        )

    def _thread_sections(self, fresh: list[FrameRecord]) -> Sections:
        """The mean of a run, not of a frame: it takes none of the frame's time."""
        now = fresh[-1].start
        runs = defaultdict(list)
        for record in fresh:
            for span in record.thread_spans:
                runs[span.label].append(span.cpu_time)
        self._in_threads |= {name: (now, fmean(times)) for name, times in runs.items()}
        self._in_threads = {
            name: (ran, mean)
            for name, (ran, mean) in self._in_threads.items()
            if now - ran < _KEPT_FOR
        }
        return {name: (mean, None) for name, (_, mean) in self._in_threads.items()}

    def _recent_hitches(self, now: float) -> list[tuple[Cause, int]]:
        while self._hitches and now - self._hitches[-1][0] > _KEPT_FOR:
            self._hitches.pop()
        grouped: dict[object, tuple[Cause, int]] = {}
        for _, cause in self._hitches:
            worst, count = grouped.get(cause.key, (cause, 0))
            if cause.seconds > worst.seconds:
                worst = cause
            grouped[cause.key] = worst, count + 1
        return list(grouped.values())[:_HITCHES_SHOWN]


def _mean_sections(records: list[FrameRecord]) -> tuple[Sections, Around]:
    """The mean time of each section, and of the sections around it."""
    around: Around = {}
    for record in records:
        for span in record.spans:
            if span.label not in around:
                parent = None if span.parent is None else record.spans[span.parent].label
                around[span.label] = () if parent is None else (*around[parent], parent)
    sums = summed(span for record in records for span in record.spans)
    count = len(records)
    means = {name: (cpu / count, gpu and gpu / count) for name, (cpu, gpu) in sums.items()}
    return means, around
