"""What a frame costs now, from the last frames at one setting."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

CPU = "CPU"  # the name of that part of a frame; the others are the GPU's

_SPIKE = 2.0  # times the frames on both sides, as for a hitch
_RECURRING_WITHIN = 90  # Three spikes in so many frames are part of the load. Fewer are accidents.
_MOST_FRAMES = 24  # in an estimate
_CHANCE = 3.5  # standard errors. A larger difference is no chance, but a new load.
# A frame's first use of a shader can take long, but on the CPU. So much GPU time is real.
_SURE_GPU_TIME = 0.25


@dataclass(slots=True)
class FrameCost:
    """What one frame took, in seconds."""

    frame: float
    work: float  # the frame without its waits
    parts: Mapping[str, float]  # of the work; the CPU's may overlap the GPU's


@dataclass(slots=True)
class LoadEstimate(FrameCost):
    """What a frame takes under the present load: the mean of some frames."""

    seconds: float  # that they took
    count: int


class LoadEstimator:
    """Takes the frames of one setting, until `clear`.

    An estimate is the mean of those since the load last changed. So it is precise under a steady
    load, and follows a new one within a few frames.
    """

    def __init__(self) -> None:
        self.noise = 0.1  # how much a frame differs from the one before, as a share
        self._count = 0
        self._frames: deque[FrameCost] = deque(maxlen=_MOST_FRAMES)
        self._spikes: deque[FrameCost] = deque(maxlen=3)
        self._spike_counts: deque[int] = deque(maxlen=3)  # `_count` at each, at any setting
        self._held: FrameCost | None = None  # a spike or a new load; the next frame tells

    def clear(self) -> None:
        self._frames.clear()
        self._spikes.clear()
        self._held = None

    def add(self, cost: FrameCost) -> None:
        self._count += 1
        held = self._held
        self._held = None
        if held and held.work <= _SPIKE * cost.work:
            self._keep(held)
        elif held and (self._frames or self._spike_rate()):  # A first one may have compiled.
            self._spikes.append(held)
            self._spike_counts.append(self._count)
        if (held and not self._frames) or (
            self._frames and cost.work <= _SPIKE * self._frames[-1].work
        ):
            self._keep(cost)
        else:
            self._held = cost

    def now(self) -> LoadEstimate | None:
        """Estimate the present load, or return None while it is too early to say."""
        if held := self._held:
            is_sure = held.work - held.parts.get(CPU, held.work) > _SURE_GPU_TIME
            return _mean([held]) if is_sure and not self._frames else None
        if not self._frames:
            return None
        self._drop_old_load()
        usual = _mean(self._frames)
        if not (rate := self._spike_rate()):
            return usual
        if not self._spikes:
            return None
        # Light frames that wait for vsync or a cap cannot make up for the heavy ones.
        spike = _mean(self._spikes)
        waiting = (usual.frame - usual.work) * (rate * spike.work > usual.work)
        light = FrameCost(usual.frame, usual.work + waiting, {**usual.parts, "wait": waiting})
        mixed = _mean([light, spike], (1 - rate, rate))
        return replace(mixed, seconds=math.inf, count=_MOST_FRAMES)

    def _keep(self, cost: FrameCost) -> None:
        if self._frames:
            # Between neighbours, so that a drifting load does not pass for noise.
            last = self._frames[-1].work
            step = abs(cost.work - last) / max(cost.work, last)
            self.noise += (step - self.noise) / min(self._count, _MOST_FRAMES)
        self._frames.append(cost)

    def _drop_old_load(self) -> None:
        works = [each.work for each in self._frames]
        for newer in 2, 8:
            if (older := len(works) - newer) > 0:
                change = math.log(sum(works[older:]) * older / (sum(works[:older]) * newer))
                if abs(change) > _CHANCE * self.noise * math.sqrt(1 / newer + 1 / older):
                    self._frames = deque(list(self._frames)[older:], _MOST_FRAMES)
                    return

    def _spike_rate(self) -> float:
        """The share of frames that are spikes, if they keep coming."""
        counts = self._spike_counts
        if len(counts) < 3 or counts[0] < self._count - _RECURRING_WITHIN:
            return 0.0
        return 2 / max(counts[2] - counts[0], self._count - counts[1])


def _mean(frames: Sequence[FrameCost], weights: Sequence[float] = ()) -> LoadEstimate:
    weighted = list(zip(frames, weights or [1 / len(frames)] * len(frames), strict=True))
    frame = sum(cost.frame * weight for cost, weight in weighted)
    work = sum(cost.work * weight for cost, weight in weighted)
    parts = {
        name: sum(cost.parts.get(name, 0.0) * weight for cost, weight in weighted)
        for name in frames[0].parts
    }
    return LoadEstimate(frame, work, parts, frame * len(frames), len(frames))
