"""Figures of a run as it goes, in memory that does not grow with its length."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import accumulate, chain, islice, repeat
from statistics import median
from typing import Any, NamedTuple

from sandbox.gpu.call_log import Counters
from sandbox.measure.record import (
    FIRST_FRAMES,
    HITCH_FRAMES,
    HITCH_MARGIN,
    UNKNOWN,
    Cause,
    FrameRecord,
    time_lost,
)
from sandbox.measure.trends import Growth

_SLOWEST_SCREEN = 50  # Hz
FIRST_FRAME = "the first frame"
_BINS_PER_E = 1000  # Bins 0.1% wide, which bounds the error of p99 and the 1% low.

Figures = dict[str, Any]  # by their names in JSON


class Tail(NamedTuple):
    p99: float
    low_1_percent_fps: float


def tail_of(worst_first: Iterable[float], frames: int) -> Tail:
    """The 99th percentile, interpolated, and the rate of the slowest 1% of `frames` times."""
    slowest = math.ceil(frames / 100)
    worst = list(islice(worst_first, slowest + 1))
    rank, fraction = divmod((frames - 1) / 100, 1)
    upper = worst[int(rank)]
    lower = worst[int(rank) + 1] if fraction else upper
    return Tail(upper + (lower - upper) * fraction, slowest / sum(worst[:slowest]))


class FrameTimes:
    """A histogram with logarithmic bins. The mean is exact; `median` and `tail` need a frame."""

    def __init__(self) -> None:
        self.frames = 0
        self.seconds = 0.0
        self._bins: Counter[int] = Counter()

    def add(self, frame_time: float) -> None:
        self.frames += 1
        self.seconds += frame_time
        self._bins[round(math.log(frame_time or 1e-9) * _BINS_PER_E)] += 1

    def merge(self, other: "FrameTimes") -> None:
        self.frames += other.frames
        self.seconds += other.seconds
        self._bins.update(other._bins)

    @property
    def average_fps(self) -> float:
        return self.frames / self.seconds if self.seconds else 0.0

    @property
    def median(self) -> float:
        keys = sorted(self._bins)
        middle = bisect_left(list(accumulate(map(self._bins.__getitem__, keys))), self.frames / 2)
        return math.exp(keys[middle] / _BINS_PER_E)

    def tail(self) -> Tail:
        bins = sorted(self._bins.items(), reverse=True)
        runs = (repeat(math.exp(key / _BINS_PER_E), count) for key, count in bins)
        return tail_of(chain.from_iterable(runs), self.frames)


@dataclass
class CauseTotal:
    name: str  # as its worst hitch had it
    hitches: int = 0
    lost_time: float = 0.0
    worst: float = 0.0


class Causes:
    """Hitches, grouped by cause."""

    def __init__(self) -> None:
        self._totals: dict[Hashable, CauseTotal] = {}

    def add(self, key: Hashable, name: str, lost_time: float) -> None:
        total = self._totals.setdefault(key, CauseTotal(name))
        total.hitches += 1
        total.lost_time += lost_time
        if lost_time > total.worst:
            total.name = name
            total.worst = lost_time

    def costliest_first(self) -> list[CauseTotal]:
        return sorted(self._totals.values(), key=lambda total: -total.lost_time)


class MeanFrame:
    """The mean parts of the frames that it is given, and the most of each counter."""

    def __init__(self) -> None:
        self.most: Counters | None = None
        self._frames = 0
        self._timed_frames = 0  # those with a GPU time
        self._frame = self._work = self._cpu = self._gpu = self._swap = 0.0
        self._cap: float | None = None
        self._is_synced = False

    def add(self, record: FrameRecord) -> None:
        self._frames += 1
        self._frame += record.visible_time
        self._work += record.work_time or record.cpu_time
        self._cpu += record.cpu_time
        self._swap += record.present_time
        self._cap = record.fps_cap
        self._is_synced = bool(record.vsync) and record.synced
        if record.gpu_time is not None:
            self._timed_frames += 1
            self._gpu += record.gpu_time
        if record.counters and record.counters != self.most:
            self.most = Counters(*map(max, record.counters, self.most or record.counters))

    @property
    def frame_time(self) -> float:
        return self._frame / self._frames

    @property
    def cpu_time(self) -> float:
        return self._cpu / self._frames

    @property
    def swap_time(self) -> float:
        return self._swap / self._frames

    @property
    def gpu_time(self) -> float | None:
        return self._gpu / self._timed_frames if self._timed_frames else None

    @property
    def limit(self) -> str | None:
        """What the frames are known to wait for, as of the last."""
        if self._cap and self.frame_time < 1.1 / self._cap:
            return "cap"
        return "vsync" if self._is_synced else None

    @property
    def bound(self) -> str:
        """Work that misses its refresh waits for the next, but is what holds the rate down."""
        cpu = self.cpu_time
        gpu = self.gpu_time
        work = max(self._work / self._frames, cpu, gpu or 0.0)
        fits = work < 1 / (self._cap or _SLOWEST_SCREEN) or work < self.frame_time / 2
        if fits and work < 0.85 * self.frame_time:
            return "waiting"
        return "CPU-bound" if gpu is None or cpu >= gpu else "GPU-bound"


class RunSummary:
    """Kept by quality level: mixed together, a slower shader could look faster."""

    def __init__(self) -> None:
        self.by_level: defaultdict[int, FrameTimes] = defaultdict(FrameTimes)
        self.governed_scales: dict[int, set[float]] = {}  # of each level's lowered frames
        self.mean = MeanFrame()
        self.causes = Causes()
        self.growth: list[Growth] = []
        self._recent: deque[float] = deque(maxlen=HITCH_FRAMES)
        self._first: list[FrameRecord] = []

    def add(self, record: FrameRecord) -> None:
        quality = record.quality
        visible_time = record.visible_time
        self.by_level[quality.grade].add(visible_time)
        self.mean.add(record)
        if quality.lowered:
            self.governed_scales.setdefault(quality.grade, set()).add(record.scale)
        if len(self._recent) < FIRST_FRAMES:
            self._first.append(record)
        elif visible_time > HITCH_MARGIN:
            self._judge(record, median(self._recent))
        self._recent.append(visible_time)

    def finish(self) -> None:
        """The first frames have too few before them, so they are held against the whole run."""
        while self._first:
            self._judge(self._first.pop(), self.overall().median)

    def _judge(self, record: FrameRecord, usual: float) -> None:
        """Tell a hitch by the rule that `report` has for a capture, so that the two agree."""
        if lost := time_lost(record.visible_time, usual):
            cause = record.cause or Cause(UNKNOWN if record.index else FIRST_FRAME, lost)
            self.causes.add(cause.key, cause.name, lost)

    def overall(self) -> FrameTimes:
        total = FrameTimes()
        for times in self.by_level.values():
            total.merge(times)
        return total


class FpsCounter:
    """Frames over the real time that they took; a mean of rates would flatter uneven frames."""

    def __init__(self) -> None:
        self.fps: float | None = None
        self._frames = 0
        self._seconds = 0.0
        self._due = 1.0

    def count(self, frame_time: float) -> bool:
        """Add a frame. True if `fps` has a new value."""
        self._frames += 1
        self._seconds += frame_time
        if self._seconds < self._due - 1e-9:
            return False
        self.fps = self._frames / self._seconds
        # What this second overran comes off the next, so that readings do not drift.
        overrun = self._seconds - self._due
        self._due = 1.0 - overrun if overrun < 0.25 else 1.0
        self._frames = 0
        self._seconds = 0.0
        return True
