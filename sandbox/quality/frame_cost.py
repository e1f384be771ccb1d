"""What a frame costs now, from the last few frames at one quality level."""

import math
from collections import deque
from itertools import islice
from typing import NamedTuple

SMALL = 0.08  # of the budget: a smaller difference does not matter
PRECISION = 0.02  # of a steady reading: a noisier scene needs more frames for one
_LEAST_FRAMES, _SHORTEST, _LONGEST = 4, 0.15, 0.5  # bounds on those frames, and their seconds
_NOISE_FRAMES = 40
_CHANGE = 1.35  # Two frames in a row that differ from the rest by this factor are a new load.
_LONE_FRAMES = 12  # One such frame is left out, unless there was another this recently.
_SPIKE = 1.6  # times the frame before
_CYCLE_FRAMES, _CYCLE_TIME = 40, 2.0  # Spikes further apart than either are lone hitches.


class Cost(NamedTuple):
    """Times of a frame, or their means over several."""

    work: float
    cpu: float
    gpu: float
    frame: float


class CostMeter:
    """Leaves out a lone hitch, and averages over whole cycles if spikes keep coming."""

    def __init__(self) -> None:
        self.noise = 0.0  # how much frames typically differ from their mean, as a share
        self._pairs = 0
        self._cycle = 0  # frames from spike to spike, while there is a pattern
        self._gap = 0  # frames between the last two rises, if they were close
        self._since_rise, self._time_since_rise = _CYCLE_FRAMES, 0.0
        self._fell = False
        self.clear()

    def clear(self) -> None:
        self._load_changed = False
        self._frames: deque[Cost] = deque()
        self._odd: Cost | None = None  # a hitch or a new load; the next frame tells
        self._since_odd = _LONE_FRAMES
        self._previous: float | None = None
        self._total = Cost(0.0, 0.0, 0.0, 0.0)

    def add(self, frame: Cost, budget: float) -> Cost | None:
        """Returns the mean, once there is one."""
        small = SMALL * budget
        self._follow_spikes(frame, small)
        self._since_odd += 1
        frames, odd, self._odd = self._frames, self._odd, None
        if self._cycle:
            for each in filter(None, (odd, frame)):
                self._keep(each)
            return self._mean_of_cycles(budget)
        if frames and _differ(frame, self._mean(), small):
            if len(frames) == 1 and frame.work < frames[0].work:  # A level's first frame compiles.
                self._start_with(frame)
            elif odd and not _differ(frame, odd, small):
                self._start_with(odd, frame)
                self._load_changed = True
            elif odd:
                self._start_with(frame)
            elif self._since_odd > _LONE_FRAMES or frame.work > _SPIKE * frames[-1].work:
                self._odd, self._since_odd = frame, 0
                return None
            else:
                self._keep(frame)
        else:
            if frames:
                self._pairs = min(_NOISE_FRAMES, self._pairs + 1)
                # Between neighbours, so that a drifting load does not pass for noise.
                jump = 0.9 * abs(frame.work - frames[-1].work) / max(frames[-1].work, small)
                self.noise += (jump - self.noise) / self._pairs
            self._keep(frame)
        while self._is_enough(len(frames) - 1, self._total.frame - frames[0].frame):
            self._drop_oldest()
        return self._mean() if len(frames) > 1 else None

    def _mean(self) -> Cost:
        return Cost(*(part / len(self._frames) for part in self._total))

    def take_load_change(self) -> bool:
        """True once after the cost has stepped to another."""
        changed, self._load_changed = self._load_changed, False
        return changed

    @property
    def count(self) -> int:
        return len(self._frames)

    @property
    def span(self) -> float:
        """The seconds behind the mean."""
        return self._total.frame

    @property
    def is_steady(self) -> bool:
        return self._is_enough(len(self._frames), self._total.frame)

    @property
    def error(self) -> float:
        """Of the mean, as a share."""
        return self.noise / math.sqrt(len(self._frames))

    def _is_enough(self, count: int, seconds: float) -> bool:
        precise = self.noise**2 <= count * PRECISION**2 or seconds >= _LONGEST
        return precise and count >= _LEAST_FRAMES and seconds >= _SHORTEST

    def _follow_spikes(self, frame: Cost, small: float) -> None:
        """A spike is a rise and then a fall. A rise alone is a new load."""
        previous, self._previous = self._previous, frame.work
        self._since_rise += 1
        if previous is not None and frame.work > _SPIKE * previous + 2 * small:
            recent = self._since_rise <= _CYCLE_FRAMES and self._time_since_rise < _CYCLE_TIME
            self._gap = self._since_rise if recent and self._fell else 0
            self._since_rise, self._time_since_rise, self._fell = 0, 0.0, False
            return
        if previous is not None and previous > _SPIKE * frame.work and not self._fell:
            if self._gap and not self._cycle:  # The spikes so far were left out.
                self._start_with()
                self._odd, self._load_changed = None, True
            self._fell, self._cycle = True, self._gap or self._cycle
        self._time_since_rise += frame.frame
        if self._since_rise > 3 * self._cycle:
            self._cycle = 0

    def _mean_of_cycles(self, budget: float) -> Cost | None:
        frames, cycle = self._frames, self._cycle
        while len(frames) > 2 * cycle and self._total.frame - frames[0].frame >= 2 * _LONGEST:
            self._drop_oldest()
        count = len(frames) // cycle * cycle
        if not count or self._total.frame < _LONGEST:
            return None
        newest = list(islice(reversed(frames), count))
        mean = Cost(*(sum(part) / count for part in zip(*newest, strict=True)))
        if max(frame.work for frame in newest) <= budget or mean.frame <= mean.work:
            return mean
        # The light frames wait for vsync or the limiter, and so cannot make up for the heavy ones.
        return mean._replace(work=mean.frame, cpu=mean.cpu + mean.frame - mean.work)

    def _start_with(self, *frames: Cost) -> None:
        self._frames.clear()
        self._total = Cost(0.0, 0.0, 0.0, 0.0)
        for frame in frames:
            self._keep(frame)

    def _keep(self, frame: Cost) -> None:
        self._frames.append(frame)
        self._total = Cost(*map(float.__add__, self._total, map(float, frame)))

    def _drop_oldest(self) -> None:
        self._total = Cost(*map(float.__sub__, self._total, map(float, self._frames.popleft())))


def _differ(one: Cost, other: Cost, small: float) -> bool:
    pairs = (one.cpu, other.cpu), (one.gpu, other.gpu)
    return any(max(pair) > _CHANGE * min(pair) + small for pair in pairs)
