"""When to change the setting.

It goes to the highest setting of the ladder that holds the floor, and learns from the frames on
either side of each change what a knob really saves. Untried knobs are turned one at a time. Once a
setting has been kept, nothing changes until the load moves by more than its noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sandbox.quality import choice
from sandbox.quality.back_off import BackOff
from sandbox.quality.costs import CostModel
from sandbox.quality.knobs import Knob, Setting, turned, turns
from sandbox.quality.load import FrameCost, LoadEstimate, LoadEstimator

_FLOOR_SLACK = 1.01  # 29.97 FPS must pass for 30.
_REFRESH_SLACK = 1.05  # and two refreshes at 59 Hz for two at 60, or the budget would halve.
# Uneven frames lose the floor when many are late, not only when their mean is. It goes by a frame
# that is one deviation slow, but no more than this share, so that 32 FPS is always left alone.
_MOST_WOBBLE = 0.05
# A setting fits if it leaves this share of the budget, or two deviations, for the load to wander.
_ROOM = 0.15
_SURE = 2.0  # standard deviations or errors
_LOOK_EVERY = 0.06  # seconds. A decision takes time itself, and one frame more changes little.
_SHORTEST_READING = 0.12  # seconds. A shorter slow spell is over before a change could help.
# An estimate has settled once its error is this small, or it has had this many seconds.
_SETTLED_ERROR = 0.03
_SETTLING = 0.5


@dataclass(frozen=True)
class _PendingChange:
    """A change of setting whose effect has yet to be measured."""

    old: Setting
    before: LoadEstimate


class Governor:
    """Call `observe` with each frame that was drawn at `setting`, and then `decide`.

    Set `refresh_period` while swaps wait for the screen, and `cap_period` under a limiter.
    """

    def __init__(self, knobs: Sequence[Knob], min_fps: float) -> None:
        self.min_fps = min_fps
        self.refresh_period: float | None = None
        self.cap_period: float | None = None
        self._estimator = LoadEstimator()
        self._next_look = 0.0  # the `age` at which it next estimates the load
        self._decided_at: LoadEstimate | None = None  # the first load at which it kept the setting
        self.take_knobs(knobs, (0,) * len(knobs))

    def take_knobs(self, knobs: Sequence[Knob], setting: Setting) -> None:
        """Start afresh with these knobs. Those whose effect is unknown are tried in their order."""
        self.knobs = knobs
        self.setting = setting
        self._costs = CostModel(knobs)
        self._tried = {place for place, knob in enumerate(knobs) if knob.is_certain}
        self.start_over()

    def start_over(self) -> None:
        """Forget the frames so far, because those from now on have another load."""
        self.estimate: LoadEstimate | None = None  # the last that was sure enough to decide on
        self.is_strained = False  # The floor may be about to prove lost.
        self.is_slow = False
        self.is_stuck = False  # It is slow, and no change would help.
        self._change: _PendingChange | None = None
        self._back_off = BackOff()
        self._start_setting()

    def allow_trade(self) -> None:
        """The last change has lost more than was thought, so the next decision may replace it."""
        self._may_trade = True

    def invalidate(self) -> None:
        """Be unsure of what each knob saves, because it may do something else from now on."""
        self._costs.invalidate()
        self._decided_at = None

    @property
    def budget(self) -> float:
        """The most that a frame's work may take."""
        # A cap or a screen below the floor is the user's choice, and no fault of the scene's.
        budget = max(1 / self.min_fps, self.cap_period or 0)
        if not (period := self.refresh_period):
            return budget
        # Work that just misses a refresh costs the whole of the next: 21 ms at 50 Hz is 25 FPS.
        return period * max(1, math.floor(_REFRESH_SLACK * budget / period))

    def saving(self, knob: int) -> float:
        """The seconds that this knob would add to a frame if it were back at its best."""
        return self._costs.at(turned(self.setting, knob, 0)) - self._costs.at(self.setting)

    def observe(self, cost: FrameCost) -> None:
        self._estimator.add(cost)
        self.age += cost.frame
        self.is_due = False
        self._is_watching |= cost.frame * self.min_fps > 1 - _ROOM
        if not self._is_watching or self.age < self._next_look:
            return
        if estimate := self._estimator.now():
            self._next_look = self.age + _LOOK_EVERY
            self._take(estimate)

    def decide(self) -> bool:
        """Change the setting if the last estimate calls for it, and return whether it has."""
        if not (self.is_due and self.estimate):
            return False
        if self._holds_still(self.estimate):
            self.is_stuck = self.is_slow
            return False
        new = self._relief() if self.is_slow else self._recovery(self.estimate)
        if self._may_trade and not self.is_slow:
            new = choice.traded(self.knobs, self._costs, new, self._limits())
        self._may_trade = False
        self.is_stuck = self.is_slow and new == self.setting
        if new == self.setting:
            self._note_no_change(self.estimate)
            return False
        self.change_to(new)
        return True

    def change_to(self, new: Setting) -> None:
        changed = turns(self.setting, new)
        is_rise = all(step < self.setting[place] for place, step in changed.items())
        self._back_off.note_change(is_rise, self.age)
        self._tried.update(changed)
        self._change = _PendingChange(self.setting, self.estimate) if self.estimate else None
        self.setting = new
        self.is_stuck = False
        self._start_setting()

    def _start_setting(self) -> None:
        self.age = 0.0  # of the setting, or of the load
        self.is_due = False  # There is a new estimate for `decide`.
        self._may_trade = False
        self._decided_at = None
        self._next_look = 0.0
        self._is_watching: bool = True  # A scene that is fast at its best needs no estimates.
        self._estimator.clear()

    def _take(self, estimate: LoadEstimate) -> None:
        is_long_enough = estimate.seconds >= _SHORTEST_READING or estimate.is_full
        is_precise = estimate.error <= _SETTLED_ERROR or estimate.seconds >= _SETTLING
        is_sure = estimate.is_full or (is_long_enough and is_precise)
        self.is_strained = estimate.seconds > 2 * self.budget and self._misses_floor(estimate, 0.0)
        self.is_slow = is_long_enough and self._misses_floor(estimate, 0.0 if is_sure else _SURE)
        self.is_stuck &= self.is_slow
        if not (is_sure or self.is_slow or (is_long_enough and self.age >= _SETTLING)):
            return
        if self._change:
            self._costs.learn(self._change.old, self._change.before, self.setting, estimate)
            self._change = None
        self._costs.follow(self.setting, estimate)
        if estimate.work < (1 - _ROOM) * self.budget:
            self._back_off.note_fit()
        self.estimate = estimate
        self.is_due = True
        self._is_watching = self.is_strained or any(self.setting)

    def _misses_floor(self, estimate: LoadEstimate, standard_errors: float) -> bool:
        """Whether frames are too slow because of their work, and not because of a wait."""
        least = 1 - standard_errors * estimate.error
        frame = estimate.frame
        if estimate.seconds >= _SETTLING:  # Before that, the noise may be a mere guess.
            frame *= 1 + min(_MOST_WOBBLE, self._estimator.noise)
        floor = _FLOOR_SLACK * max(self.budget, 1 / self.min_fps)
        return least * frame > floor and least * estimate.work > self._limits().holds

    def _limits(self, headroom: float = 1.0) -> choice.Limits:
        noise = self._estimator.noise
        fits = min(1 - _ROOM, 1 / (1 + _SURE * noise))
        return choice.Limits(self.budget, self.budget * fits / headroom, noise)

    def _note_no_change(self, estimate: LoadEstimate) -> None:
        if self._decided_at is None and estimate.seconds >= _SETTLING:
            self._decided_at = estimate

    def _holds_still(self, estimate: LoadEstimate) -> bool:
        """Whether the load is still the one at which it chose this setting, but for noise."""
        before = self._decided_at
        if before is None or (self.is_slow and before.work < self._limits().holds):
            return False
        return estimate.distance_from(before) < self._estimator.noise + _SURE * estimate.error

    def _relief(self) -> Setting:
        new = choice.lower(self.knobs, self._costs, self.setting, self._limits())
        untried = [place for place in turns(self.setting, new) if place not in self._tried]
        if len(untried) > 1:  # Together, nobody could tell which of them had helped.
            return turned(self.setting, untried[0], new[untried[0]])
        return new

    def _recovery(self, estimate: LoadEstimate) -> Setting:
        if not any(self.setting):
            return self.setting
        worst = self._back_off.worst_work(self.age, estimate.work)
        if worst is None:
            return self.setting
        limits = self._limits(headroom=worst / estimate.work)
        return choice.higher(self.knobs, self._costs, self.setting, limits)
