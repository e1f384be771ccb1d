"""What a frame would cost at any setting, from what it costs at the present one."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from sandbox.quality.knobs import Knob, Setting, turns
from sandbox.quality.load import CPU, LoadEstimate
from sandbox.quality.shares import ShareFilter

_DRIFT = 0.04  # Beyond its trend, the load may move by this share between two estimates.
_MOST_HOPE = 0.5  # No part is hoped to take less than this share of what is expected.
_OPTIMISM = 2.5  # standard deviations. A trial costs a moment, and a wrong belief lasts.
_HOPE_REACHES = 6  # steps. That is half the width, which nobody would fail to see.
# A part that has changed by this factor may be other work, which follows other knobs. Each time
# that this has been checked, it takes a greater change.
_NEW_LOAD = 4.0
_UNEXPECTED = "unexpected"


class CostModel:
    """Give it each estimate with `follow`, and the two on either side of a change with `learn`."""

    def __init__(self, knobs: Sequence[Knob]) -> None:
        self._knobs = knobs
        self._shares: dict[str, ShareFilter] = {}
        self._loads: dict[str, float] = {}  # each part's time, over its share
        self._learnt_at: dict[str, float] = {}  # its load when its shares were last measured
        self._setting: Setting = ()
        self._visits: Counter[tuple[int, int]] = Counter()  # by knob and step
        self._invalidations: Counter[str] = Counter()
        self._known: dict[Setting, float] = {}  # as of the last estimate
        self._overlap = 0.0  # 1 where the CPU and the GPU run side by side, 0 where they add up

    def follow(self, setting: Setting, estimate: LoadEstimate) -> None:
        self._setting = setting
        self._known.clear()
        gpu_before = self._gpu_time(setting)
        cpu = estimate.parts.get(CPU, 0.0)
        gpu = sum(estimate.parts.values()) - cpu
        for part, load in self._loads.items():
            if self._shares[part].at(setting):
                self._loads[part] = 0.0
            elif gpu_before:  # It is switched off. If the GPU has sped up, so would it have.
                self._loads[part] = load * gpu / gpu_before
        for part, time in estimate.parts.items():
            if share := self._shares_of(part).at(setting):
                self._loads[part] = time / share
            else:  # It is there after all, so no knob may be counted on to save it.
                self._shares_of(_UNEXPECTED)
                self._loads[_UNEXPECTED] = self._loads.get(_UNEXPECTED, 0.0) + time
        self._invalidate_new_loads()
        if min(cpu, gpu):
            self._overlap = min(1.0, max(0.0, (cpu + gpu - estimate.work) / min(cpu, gpu)))

    def learn(self, old: Setting, before: LoadEstimate, new: Setting, after: LoadEstimate) -> None:
        self._visits.update(turns(old, new).items())
        drift = before.trend * (before.seconds + after.seconds) / 2
        for part, time in after.parts.items():
            shares = self._shares_of(part)
            if time and before.parts.get(part) and shares.at(old) and shares.at(new):
                error = math.hypot(before.error_of(part), after.error_of(part), _DRIFT, drift / 2)
                shares.learn(old, new, time / before.parts[part] / math.exp(drift), error)
                self._learnt_at[part] = time / shares.at(new)
        # Or else `follow` would take what the shares have just learnt for a change of the load.
        for part, time in after.parts.items():
            if share := self._shares[part].at(new):
                self._loads[part] = time / share

    def invalidate(self) -> None:
        self._visits.clear()
        for shares in self._shares.values():
            shares.invalidate()

    def at(self, setting: Setting) -> float:
        """The work of a frame, as it is expected to be."""
        if setting not in self._known:  # A ladder asks for the same ones again and again.
            self._known[setting] = self._work(lambda shares: shares.at(setting))
        return self._known[setting]

    def hoped(self, setting: Setting) -> float:
        """The least that the work of a frame may well be.

        Optimism wears off with each visit, so that no step is tried again and again. It fades
        for a long jump, which shows more if it fails.
        """
        steps = sum(abs(new - old) for new, old in zip(setting, self._setting, strict=True))
        changed = turns(self._setting, setting)
        visits = min((self._visits[turn] for turn in changed.items()), default=0)
        nearness = 1 / math.sqrt(steps) if 0 < steps <= _HOPE_REACHES else 0.0
        optimism = _OPTIMISM * nearness * 2 / (2 + visits)
        return self._work(lambda shares: self._hoped_share(shares, setting, optimism))

    def _work(self, share_of: Callable[[ShareFilter], float]) -> float:
        cpu = 0.0
        gpu = 0.0
        for part, load in self._loads.items():
            share = share_of(self._shares[part])
            if part == CPU:
                cpu += load * share
            else:
                gpu += load * share
        return cpu + gpu - self._overlap * min(cpu, gpu)

    def _invalidate_new_loads(self) -> None:
        for part, then in list(self._learnt_at.items()):
            now = self._loads[part]
            factor = _NEW_LOAD ** (1 + self._invalidations[part])
            if now and max(now, then) > factor * min(now, then):
                self._invalidations[part] += 1
                self._shares[part].invalidate()
                self._visits.clear()
                del self._learnt_at[part]

    def _hoped_share(self, shares: ShareFilter, setting: Setting, optimism: float) -> float:
        expected = shares.at(setting)
        spread = shares.spread(self._setting, setting)
        hoped = expected * max(_MOST_HOPE, math.exp(-optimism * spread))
        if setting < self._setting:  # A better one is never hoped to be the cheaper too.
            return max(hoped, min(expected, shares.at(self._setting)))
        return hoped

    def _gpu_time(self, setting: Setting) -> float:
        loads = self._loads.items()
        return sum(load * self._shares[part].at(setting) for part, load in loads if part != CPU)

    def _shares_of(self, part: str) -> ShareFilter:
        if part not in self._shares:
            self._shares[part] = ShareFilter([knob.guesses.get(part) for knob in self._knobs])
        return self._shares[part]
