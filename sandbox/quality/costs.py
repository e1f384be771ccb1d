"""What a frame would cost at any setting, from what it costs at the present one.

A part of a frame takes its load times one share for each knob. The loads come from the latest
frames. The shares are guesses, until the frames on either side of a change have measured them.
"""

import math
from collections.abc import Mapping, Sequence

from sandbox.quality.knobs import Knob, Setting, turns
from sandbox.quality.load import CPU, FrameCost

_LEAST_SPAN = 4  # steps. A slope that was measured over fewer is partly noise.
_MOST_RISE = 1.6  # If a lower step seems to cost so much more, it is the load that has changed.


class ShareCurve:
    """One part's share at each step of one knob. It is the guess, bent through what was seen."""

    def __init__(self, guess: Sequence[float], is_uneven: bool) -> None:
        self.shares = list(guess)
        self._guess = guess
        self._is_uneven = is_uneven
        self._misses: dict[int, float] = {}  # the logarithm of the share over the guess, by step

    def learn(self, old: int, new: int, ratio: float) -> None:
        """The part took `ratio` times as long at the step `new` as at `old`."""
        if (ratio if new > old else 1 / ratio) > _MOST_RISE:
            return
        self._misses[old] = self._miss_at(old)
        miss = math.log(self.shares[old] * ratio / self._guess[new])
        correction = miss - self._misses.get(new, miss)
        for step in self._misses:
            if (step - new) * (new - old) > 0:  # These were measured against it.
                self._misses[step] += correction
        self._misses[new] = miss
        self.shares = [each * math.exp(self._miss_at(n)) for n, each in enumerate(self._guess)]

    def _miss_at(self, step: int) -> float:
        misses = self._misses
        if step in misses or not misses:
            return misses.get(step, 0.0)
        first = min(misses)
        last = max(misses)
        if first < step < last:
            below = max(n for n in misses if n < step)
            above = min(n for n in misses if n > step)
            return misses[below] + (misses[above] - misses[below]) * (step - below) / (
                above - below
            )
        nearest = first if step < first else last
        slope = (misses[last] - misses[first]) / max(last - first, _LEAST_SPAN)
        return misses[nearest] + (0.0 if self._is_uneven else slope * (step - nearest))


class CostModel:
    """Give it each estimate with `follow`, and the frames on either side of a change to `learn`."""

    def __init__(self, knobs: Sequence[Knob]) -> None:
        self._curves: dict[str, dict[int, ShareCurve]] = {}  # by part and knob
        self._loads: dict[str, float] = {}  # each part's time, over its share
        self._known: dict[Setting, float] = {}  # as of the last estimate
        self._overlap = 0.0  # 1 where the CPU and the GPU run side by side, 0 where they add up
        for place, knob in enumerate(knobs):
            for part, guess in knob.shares.items():
                self._curves.setdefault(part, {})[place] = ShareCurve(guess, knob.is_uneven)

    def follow(self, setting: Setting, frame: FrameCost) -> None:
        """Take the present load."""
        cpu = frame.parts.get(CPU, 0.0)
        gpu = sum(frame.parts.values()) - cpu
        gpu_before = self.gpu_time(setting)
        # If the GPU has sped up, so would a part that is switched off.
        speed = gpu / gpu_before if gpu_before else 1.0
        off = {part: load for part, load in self._loads.items() if not self._share(part, setting)}
        self._loads = {part: load * speed for part, load in off.items()}
        self._take_loads(setting, frame.parts)
        if min(cpu, gpu):
            self._overlap = min(1.0, max(0.0, (cpu + gpu - frame.work) / min(cpu, gpu)))

    def learn(self, old: Setting, before: FrameCost, new: Setting, after: FrameCost) -> None:
        """A part that several of the changed knobs act on teaches nothing."""
        changed = turns(old, new)
        for part, curves in self._curves.items():
            times = before.parts.get(part, 0.0), after.parts.get(part, 0.0)
            places = curves.keys() & changed
            is_there = all(times) and self._share(part, old) and self._share(part, new)
            if len(places) == 1 and is_there:
                (place,) = places
                curves[place].learn(old[place], new[place], times[1] / times[0])
        self._take_loads(old, before.parts)
        self._take_loads(new, after.parts)

    def at(self, setting: Setting) -> float:
        """The work of a frame, as it is expected to be."""
        if setting not in self._known:  # A ladder asks for the same ones again and again.
            cpu = self._loads.get(CPU, 0.0) * self._share(CPU, setting)
            gpu = self.gpu_time(setting)
            self._known[setting] = cpu + gpu - self._overlap * min(cpu, gpu)
        return self._known[setting]

    def _take_loads(self, setting: Setting, parts: Mapping[str, float]) -> None:
        self._known.clear()
        for part, time in parts.items():
            if share := self._share(part, setting):
                self._loads[part] = time / share
            else:  # It is there after all, so no knob may be counted on to save it.
                self._loads[f"{part}, unexpected"] = time

    def gpu_time(self, setting: Setting) -> float:
        loads = self._loads.items()
        return sum(load * self._share(part, setting) for part, load in loads if part != CPU)

    def _share(self, part: str, setting: Setting) -> float:
        curves = self._curves.get(part, {}).items()
        return math.prod([curve.shares[setting[place]] for place, curve in curves])
