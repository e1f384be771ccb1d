"""When to change the setting, and to which.

It falls once slow frames have lost more time than its patience, to the best picture that is
expected to fit. It rises once there has been room for a while, which is longer after each rise
that did not last.
"""

import math
from collections import Counter
from collections.abc import Sequence

from sandbox.quality.costs import CostModel
from sandbox.quality.knobs import (
    LEAST_SAVING,
    Knob,
    Setting,
    ladder,
    raised,
    total_loss,
    turned,
    turns,
)
from sandbox.quality.load import FrameCost, LoadEstimate, LoadEstimator

_FLOOR_SLACK = 1.01  # 29.97 FPS must pass for 30.
_REFRESH_SLACK = 1.05  # and two refreshes at 59 Hz for two at 60, or the budget would halve.
_ROOM = 0.1  # A setting fits if it leaves this share of the budget for the load to wander.
# With the floor out of reach, costs this close are alike, and only this gain is worth a fall.
_ALIKE = 1.1
_WORTHWHILE = 1.14
_CLEARLY_WORSE = 1.4  # times the loss. For such a difference it gives up the room to spare.
_SHORTEST_ESTIMATE = 0.12  # seconds. Half of it passes between two estimates.
# It acts on fewer frames than these only for a setting that should take this share of the time.
_SURE_FRAMES = 8
_SURE_GAIN = 0.8
_FIRST_SECONDS = 3.0  # of a load, in which it has the least patience and no wait
_WAIT_PER_PATIENCE = 16
_BACK_OFF = 4.0
_LONGEST_WAIT = 60.0
_NEW_LOAD = 2.5  # If the work changes by this factor, it is the scene that has changed.

LEAST_PATIENCE = 0.02


class Governor:
    """Call `observe` with each frame that was drawn at `setting`, and then `decide`.

    Set `refresh_period` while swaps wait for the screen, and `cap_period` under a limiter.
    `patience` is the time that slow frames may lose before it acts. Short of the best setting,
    a rise must be to one that is expected to take `least_rise` times as long.
    """

    def __init__(self, knobs: Sequence[Knob], min_fps: float) -> None:
        self.min_fps = min_fps
        self.patience = LEAST_PATIENCE
        self.least_rise = 0.0
        self.refresh_period: float | None = None
        self.cap_period: float | None = None
        self._estimator = LoadEstimator()
        self.take_knobs(knobs, (0,) * len(knobs))

    def take_knobs(
        self, knobs: Sequence[Knob], setting: Setting, presets: Sequence[Setting] = ()
    ) -> None:
        """Start afresh with these knobs. The `presets` are always among its choices."""
        self.knobs = knobs
        self.setting = setting
        self.presets = presets
        self.losses: dict[Setting, float] = {}  # those that were measured as a whole
        self.invalidate()
        self.start_over()

    def invalidate(self) -> None:
        """Forget what each knob saves, because it may do something else from now on."""
        self.costs = CostModel(self.knobs)
        self._visits: Counter[tuple[int, int]] = Counter()  # by knob and step
        self._learnt_under: LoadEstimate | None = None  # the load at the first change
        self._stuck_at: LoadEstimate | None = None
        self._back_off = 1.0

    def start_over(self) -> None:
        """Forget the frames so far, because those from now on have another load."""
        self.estimate: LoadEstimate | None = None  # the last that was sure enough to decide on
        self.is_slow = False
        self._time = 0.0  # under this load
        self._before: tuple[Setting, LoadEstimate] | None = None  # the last change
        self._has_risen = False  # in the last change
        self._back_off = 1.0
        self._start_setting()

    @property
    def budget(self) -> float:
        """The most that a frame's work may take."""
        # A cap or a screen below the floor is the user's choice, and no fault of the scene's.
        budget = max(1 / self.min_fps, self.cap_period or 0)
        if not (period := self.refresh_period):
            return budget
        # Work that just misses a refresh costs the whole of the next: 21 ms at 50 Hz is 25 FPS.
        return period * max(1, math.floor(_REFRESH_SLACK * budget / period))

    @property
    def is_stuck(self) -> bool:
        """It is slow, and no change would help."""
        return self.is_slow and self._stuck_at is not None

    def observe(self, cost: FrameCost) -> None:
        self._estimator.add(cost)
        self._time += cost.frame
        self.age += cost.frame
        self.is_due = False
        self._is_watching |= cost.frame * self.min_fps > 1 - _ROOM
        is_time = self._is_watching and self.age >= self._estimated_at + _SHORTEST_ESTIMATE / 2
        if is_time and (estimate := self._estimator.now()):
            self._take(estimate)

    def decide(self) -> bool:
        """Change the setting if the last estimate calls for it, and return whether it has."""
        if not (self.is_due and self.estimate):
            return False
        new = self._relief(self.estimate) if self.is_slow else self._recovery(self.estimate)
        if new == self.setting:
            return False
        self.change_to(new)
        return True

    def learn_unseen(self, old: Setting, before: FrameCost, new: Setting, after: FrameCost) -> None:
        """Take two frames of one moment that nobody saw. Their steps need no trial."""
        self.costs.learn(old, before, new, after)
        for turn in (*turns(old, new).items(), *turns(new, old).items()):
            self._visits[turn] = _SURE_FRAMES
        if self.estimate:
            self.costs.follow(self.setting, self.estimate)

    def best_setting(self) -> Setting:
        """The one that loses least of those that fit, or else of the cheapest."""
        cost = self.costs.at
        steps = ladder(self.knobs, cost)
        least = min(map(cost, [self.setting, *steps, *self.presets]))
        cheapest = least * (_ALIKE if least > self._holds else 1 + LEAST_SAVING)

        def best_within(limit: float) -> Setting:
            highest = next((each for each in steps if cost(each) <= limit), self.setting)
            fitting = [n for n in (self.setting, highest, *self.presets) if cost(n) <= limit]
            better = [raised(self.knobs, cost, each, limit) for each in fitting]
            return min(*better, *fitting, key=self._loss)

        roomy = best_within(max(cheapest, self._fits))
        tight = best_within(max(cheapest, self._holds)) if self.is_slow else roomy
        return tight if self._loss(roomy) > _CLEARLY_WORSE * self._loss(tight) else roomy

    def change_to(self, new: Setting) -> None:
        is_rise = self._loss(new) < self._loss(self.setting)
        if self._has_risen and not is_rise and self._first_work:
            self._back_off *= _BACK_OFF
        if self.age > _FIRST_SECONDS + 2 * self._wait:
            self._back_off = 1.0
        self._has_risen = is_rise
        self._before = (self.setting, self.estimate) if self.estimate else None
        self._learnt_under = self._learnt_under or self.estimate
        self._visits.update(turns(new, self.setting).items())
        self.setting = new
        self._start_setting()

    @property
    def _fits(self) -> float:
        """The most work that leaves room for the load to wander."""
        return self.budget * min(1 - _ROOM, 1 / (1 + 2 * self._estimator.noise))

    @property
    def _holds(self) -> float:
        """The most work at which the floor holds. 32 FPS is always left alone."""
        return self.budget / (1 + min(self._estimator.noise, _ROOM / 2))

    @property
    def _wait(self) -> float:
        """For how long there must have been room before quality rises."""
        if self._time < _FIRST_SECONDS:
            return 0.0
        return min(_LONGEST_WAIT, _WAIT_PER_PATIENCE * self.patience * self._back_off)

    def _loss(self, setting: Setting) -> float:
        return self.losses.get(setting) or total_loss(self.knobs, setting)

    def _start_setting(self) -> None:
        self.age = 0.0  # of the setting, or of the load
        self.is_due = False  # There is a new estimate for `decide`.
        self._estimated_at = 0.0
        self._lost = 0.0  # by the slow frames in a row
        self._room_since = 0.0
        self._first_work = 0.0  # the first that held the floor
        self._stuck_at = None
        self._is_watching: bool = True  # A scene that is fast at its best needs no estimates.
        self._estimator.clear()

    def _take(self, estimate: LoadEstimate) -> None:
        floor = _FLOOR_SLACK * max(self.budget, 1 / self.min_fps)
        is_long = estimate.count >= 2 * _SURE_FRAMES
        if is_long:  # Uneven frames are late sooner. Before that, their noise is a mere guess.
            floor *= self._holds / self.budget
        is_late = estimate.frame > floor and estimate.work > self._holds
        passed = min(self.age - self._estimated_at, estimate.seconds)
        self._lost = self._lost + passed * (1 - self._fits / estimate.work) if is_late else 0.0
        self._estimated_at = self.age
        patience = self.patience if self._time > _FIRST_SECONDS else LEAST_PATIENCE
        self.is_slow = self._lost > patience and (is_long or estimate.seconds >= _SHORTEST_ESTIMATE)
        if not (self.is_slow or (estimate.count >= _SURE_FRAMES and not is_late)):
            return
        if estimate.work * _NEW_LOAD < self.costs.at(self.setting):
            self._visits.clear()  # The load may have gone just as the setting changed.
        if self._before:
            self.costs.learn(*self._before, self.setting, estimate)
        if estimate.count >= _SURE_FRAMES:
            self._before = None
        self.costs.follow(self.setting, estimate)
        self.estimate = estimate
        self.is_due = True
        self._is_watching = self.is_slow or any(self.setting)

    def _relief(self, estimate: LoadEstimate) -> Setting:
        if stuck_at := self._stuck_at:
            moved = sum(abs(t - stuck_at.parts.get(name, 0)) for name, t in estimate.parts.items())
            if moved < (_ALIKE - 1) * estimate.work or estimate.count < _SURE_FRAMES:
                return self.setting
        new = self.best_setting()
        cost = self.costs.at(new)
        if estimate.count < _SURE_FRAMES and cost > _SURE_GAIN * estimate.work:
            return self.setting
        is_better = self._loss(new) < self._loss(self.setting) and not self.least_rise
        if not (is_better or cost <= self._holds or cost * _WORTHWHILE < estimate.work):
            return self._when_stuck(estimate)
        untried = [place for place in turns(self.setting, new) if not self._is_known(place)]
        if untried:  # Beside other changes, nobody could tell what it had saved.
            return turned(self.setting, untried[0], new[untried[0]])
        return new

    def _when_stuck(self, estimate: LoadEstimate) -> Setting:
        """A part that has grown much may be other work, which follows other knobs."""
        top = (0,) * len(self.knobs)
        then = (self._learnt_under or estimate).parts
        large = (name for name, time in estimate.parts.items() if time > estimate.work / 2)
        if any(estimate.parts[name] > _NEW_LOAD * then.get(name, math.inf) for name in large):
            self.invalidate()
            return top
        self._stuck_at = estimate
        if self.costs.at(top) < _WORTHWHILE * estimate.work:
            return top
        return self._trial(estimate.work, estimate.work)

    def _is_known(self, place: int) -> bool:
        return self.knobs[place].is_switch or any(knob == place for knob, _ in self._visits)

    def _recovery(self, estimate: LoadEstimate) -> Setting:
        self._first_work = self._first_work or estimate.work
        is_new_load = estimate.work * _NEW_LOAD < self._first_work
        free = min(self._holds, (1 + LEAST_SAVING) * estimate.work)
        new = raised(self.knobs, self.costs.at, self.setting, max(self._fits, free))
        if new == self.setting:
            new = self._trial(estimate.work, self._fits)
        if any(new) and self.costs.at(new) < self.least_rise * estimate.work:
            new = self.setting
        if new == self.setting:
            self._room_since = self.age
        if new == self.setting or not (is_new_load or self.age - self._room_since >= self._wait):
            return self.setting
        return min(new, self.best_setting(), key=self._loss)

    def _trial(self, work: float, allowed: float) -> Setting:
        """Go a step up that is not expected to fit, since a wrong belief would last for ever.

        That takes twice the room after each visit. An even knob starts as if it had had two.
        """
        for place, knob in enumerate(self.knobs):
            step = self.setting[place]
            for above in range(step - 1, -1, -1)[: 1 + (knob.is_uneven and self.is_slow)]:
                visits = self._visits[place, above] + (0 if knob.is_uneven else 2)
                if not knob.is_switch and work * 2**visits <= allowed:
                    return turned(self.setting, place, above)
        return self.setting
