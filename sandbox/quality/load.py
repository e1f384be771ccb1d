"""What a frame costs now, from the last frames at one setting."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

CPU = "CPU"  # the name of that part of a frame; the others are the GPU's
_WAITING = "waiting"

_SPIKE = 2.0  # times the frames on both sides, as for a hitch
# Three spikes within three seconds' worth of frames are part of the load. Fewer are accidents.
_RECURRING_SPIKES = 3
_RECURRING_WITHIN = 90
_MOST_FRAMES = 32  # in an estimate: a second at the usual floor
_FIRST_NOISE = 0.1  # until frames have shown how much they differ
_CHANCE = 2.0  # standard errors. A larger difference is no chance, but a new load.
_STEEPEST = 0.4  # share a second. A faster change is a step, which does not go on.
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
    error: float  # the standard error of `work`, as a share of it
    is_full: bool  # More frames would not make it more precise.
    trend: float = 0.0  # by what share a second the work has been growing

    def distance_from(self, other: "LoadEstimate") -> float:
        """How far two loads differ, as a share. Work that has moved between parts counts too."""
        moved = sum(abs(time - other.parts.get(name, 0.0)) for name, time in self.parts.items())
        return moved / min(self.work, other.work)

    def error_of(self, part: str) -> float:
        """A small part is less sure, since another program's turn may fall into it or miss it."""
        return self.error * math.sqrt(max(1.0, self.work / self.parts[part]))


class LoadEstimator:
    """Takes the frames of one setting, until `clear`.

    An estimate averages as many of them as agree with the newest. So it is precise under a steady
    load, and follows a new load within a few frames.
    """

    def __init__(self) -> None:
        self.noise = _FIRST_NOISE  # how much a frame differs from the mean, as a share
        self._pairs = 1
        self._count = 0
        self._spike_counts: deque[int] = deque()  # `_count` at each recent spike
        self._frames: deque[FrameCost] = deque(maxlen=_MOST_FRAMES)
        self._spikes: deque[FrameCost] = deque(maxlen=_RECURRING_SPIKES)
        self._held: FrameCost | None = None  # a spike or a new load; the next frame tells

    def clear(self) -> None:
        self._frames.clear()
        self._spikes.clear()
        self._held = None

    def add(self, cost: FrameCost) -> None:
        self._count += 1
        held = self._held
        self._held = None
        if held and held.work > _SPIKE * cost.work:
            self._add_spike(held)
            self._keep(cost)
            return
        if held:
            self._keep(held)
        if not self._frames or cost.work > _SPIKE * self._frames[-1].work:
            self._held = cost
            return
        self._keep(cost)

    def now(self) -> LoadEstimate | None:
        """Estimate the present load, or return None while it is too early to say."""
        if held := self._held:
            gpu_time = held.work - held.parts.get(CPU, held.work)
            is_sure = not self._frames and gpu_time > _SURE_GPU_TIME
            return self._mean([held]) if is_sure else None
        if not self._frames:
            return None
        estimate = self._mean(self._agreeing())
        estimate.trend = self._trend()
        rate = self._spike_rate()
        if not rate:
            return estimate
        return _with_spikes(estimate, self._mean(self._spikes), rate) if self._spikes else None

    def _keep(self, cost: FrameCost) -> None:
        if self._frames:
            # Between neighbours, so that a drifting load does not pass for noise.
            last = self._frames[-1].work
            step = abs(cost.work - last) / max(cost.work, last)
            self._pairs = min(_MOST_FRAMES, self._pairs + 1)
            self.noise += (step - self.noise) / self._pairs
        self._frames.append(cost)

    def _add_spike(self, spike: FrameCost) -> None:
        if not self._frames and not self._spike_rate():  # It may have compiled a shader.
            return
        self._spikes.append(spike)
        self._spike_counts.append(self._count)
        self._forget_old_spikes()

    def _forget_old_spikes(self) -> None:
        counts = self._spike_counts
        while counts and counts[0] < self._count - _RECURRING_WITHIN:
            counts.popleft()

    def _spike_rate(self) -> float:
        """The share of frames that are spikes, if they keep coming."""
        self._forget_old_spikes()
        counts = self._spike_counts
        if len(counts) < _RECURRING_SPIKES:
            return 0.0
        span = max(counts[-1] - counts[0], self._count - counts[1])
        return (len(counts) - 1) / span

    def _agreeing(self) -> list[FrameCost]:
        """The newest frames, back to where their mean would stray from that of fewer."""
        newest_first = list(reversed(self._frames))
        total = 0.0
        low = 0.0
        high = math.inf
        for count, cost in enumerate(newest_first, 1):
            this_and_older = newest_first[count - 1 : count + 1]
            if count > 2 and _is_other_load(this_and_older, total / (count - 1)):
                return newest_first[: count - 1]
            total += cost.work
            mean = total / count
            if count > 2 and not low <= mean <= high:
                return newest_first[: count - 1]
            if count > 1:
                margin = mean * _CHANCE * self.noise / math.sqrt(count)
                low = max(low, mean - margin)
                high = min(high, mean + margin)
        return newest_first

    def _trend(self) -> float:
        """The growth from the older half of the frames to the newer, less what chance explains."""
        frames = list(self._frames)
        half = len(frames) // 2
        if half < 2:
            return 0.0
        older = sum(each.work for each in frames[:half])
        newer = sum(each.work for each in frames[-half:])
        growth = math.log(newer / older)
        beyond_chance = max(0.0, abs(growth) - self.noise * math.sqrt(2 / half))
        rate = beyond_chance / (sum(each.frame for each in frames) / 2)
        return math.copysign(min(_STEEPEST, rate), growth)

    def _mean(self, frames: Sequence[FrameCost]) -> LoadEstimate:
        count = len(frames)
        seconds = sum(cost.frame for cost in frames)
        work = sum(cost.work for cost in frames) / count
        parts = {
            name: sum(cost.parts.get(name, 0.0) for cost in frames) / count
            for name in frames[0].parts
        }
        # A hitch among few frames makes them differ by more than the usual noise.
        scatter = math.sqrt(sum((cost.work - work) ** 2 for cost in frames) / max(1, count - 1))
        noise = scatter / work if scatter > _CHANCE * self.noise * work else self.noise
        error = noise / math.sqrt(count)
        return LoadEstimate(seconds / count, work, parts, seconds, error, count == _MOST_FRAMES)


def _is_other_load(frames: Sequence[FrameCost], work: float) -> bool:
    return all(max(each.work, work) > _SPIKE * min(each.work, work) for each in frames)


def _with_spikes(usual: LoadEstimate, spike: LoadEstimate, rate: float) -> LoadEstimate:
    def mixed(of_usual: float, of_spike: float) -> float:
        return of_usual + rate * (of_spike - of_usual)

    frame = mixed(usual.frame, spike.frame)
    work = mixed(usual.work, spike.work)
    parts = {name: mixed(time, spike.parts.get(name, 0.0)) for name, time in usual.parts.items()}
    if work > _SPIKE * usual.work:
        # Light frames that wait for vsync or a cap cannot make up for the heavy ones.
        parts[_WAITING] = (1 - rate) * (usual.frame - usual.work)
        work += parts[_WAITING]
    return LoadEstimate(
        frame, work, parts, usual.seconds + spike.seconds, usual.error, usual.is_full
    )
