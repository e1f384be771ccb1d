"""Holds a frame rate at the best quality that the machine affords. docs/quality.md has the rule."""

import math

from sandbox.quality.frame_cost import SMALL, Cost, CostMeter
from sandbox.quality.level_costs import LevelCosts

# Shares of the frame budget:
FITS = 0.87  # what a level must be expected to cost before it is chosen
PLAIN = 0.17  # A cost this far from the budget needs no steady reading.
# Ratios of two levels' costs:
SAME, WORTHWHILE = 1.06, 1.13
KEEPS_BEST = 1.17  # The best level is left only for a gain of 15%.
# What is known of other levels fades by this share a second, so that they get another trial.
FADING, FADING_WITH_WORK_ONLY = 0.006, 0.08
BACK_OFF = 3.0  # Each trial that fails makes the governor so many times as patient.
MOST_PATIENCE = 3.0  # where CPU and GPU time are unknown, so that only a trial can find a change
LONGEST_WAIT = 7.0  # seconds between trials, where work time is unknown too
MOST_BACK_OFFS = 5
FAILED_WITHIN = 1.0  # seconds: a switch that is undone so soon was a trial that failed
TRIAL_WAIT, WAIT_WITHOUT_WORK = (
    0.1,
    1.2,
)  # seconds before a trial: for each unit of patience, or its log
# Frame times jitter around the refresh period, and 29.97 FPS must pass for 30:
WORK_SLACK, FRAME_SLACK, REFRESH_SLACK = 1.005, 1.03, 1.05
OVER_PRESENT, OVER_CHEAPEST = 1.03, 1.04  # A better level that costs no more than this is free.
BELOW_LIMIT = 0.96  # of the limit that noise has lowered: what a level must then fit
MISSED_REFRESH = 1.6  # One refresh too many can make a frame look so many budgets long.
EARLIER_REFRESH = 0.75  # A frame this much shorter than usual has caught an earlier refresh.
LONGEST_SETTLING, SETTLING = 0.4, 0.02  # seconds before that is believed: at most, and by patience

_TINY = 1e-6  # A coarse clock can give times of 0.


class QualityGovernor:
    """Chooses `level`, from 0 to `levels - 1`, from the frames that it observes.

    Set `refresh_period` while swaps wait for the screen, and `cap_period` under a limiter.
    """

    def __init__(self, levels: int, min_fps: float = 30.0) -> None:
        self.min_fps = min_fps
        self.refresh_period: float | None = None
        self.cap_period: float | None = None
        self._levels = levels
        self.restart(levels - 1)

    def restart(self, level: int) -> None:
        """Go on from `level` with nothing learnt: the scene or the window is a different one."""
        self.level = self._last_level = level
        self.reading: Cost | None = None  # behind the latest decision
        self.is_slow = self.is_stuck = False  # stuck: slow at the best level, for no other helps
        self._meter = CostMeter()
        self._costs = LevelCosts(self._levels, level)
        self._learning = self._was_steady = False
        self._waited = self._slow_for = 0.0
        self._patience = 1.0

    @property
    def budget(self) -> float:
        """The most that a frame's work may take."""
        # A cap or a screen below the floor is the user's choice, and no fault of the scene's.
        budget = max(1 / self.min_fps, self.cap_period or 0)
        if not (period := self.refresh_period):
            return budget
        # Work that just misses a refresh costs the whole of the next: 21 ms at 50 Hz is 25 FPS.
        return max(period, min(budget, period * math.floor(REFRESH_SLACK * budget / period)))

    def observe(
        self,
        frame_time: float,
        work_time: float | None,
        cpu_time: float | None = None,
        gpu_time: float | None = None,
    ) -> None:
        """Take one frame, drawn at `level`. `work_time` is the frame without its waits.

        Any but `frame_time` may be None where it is unknown.
        """
        budget, meter, at_top = self.budget, self._meter, self.level == self._levels - 1
        if work_time is None and not at_top and self._has_sped_up(frame_time):
            self._switch(self.level + 1)
            self._patience = 1.0
            return
        work = frame_time if work_time is None else work_time
        cpu, gpu = (0.0, work) if cpu_time is None or gpu_time is None else (cpu_time, gpu_time)
        now = meter.add(Cost(work + _TINY, cpu + _TINY, gpu + _TINY, frame_time), budget)
        if now is None:
            return
        limit = budget * (FRAME_SLACK if work_time is None else WORK_SLACK / (1 + meter.noise))
        self.reading, self.is_slow = now, now.work > limit
        self._learn(now, frame_time, work_only=work_time is not None and cpu_time is None)
        self.is_stuck &= self.is_slow
        plain = abs(now.work / budget - 1) > PLAIN and (self.is_slow or meter.count > 3)
        if not (plain or meter.is_steady) or (at_top and not self.is_slow):
            return
        if work_time is None:
            level = self._by_frame_time(now, limit)
        else:
            level = self._by_cost(
                now, min(FITS * budget, BELOW_LIMIT * limit), split=cpu_time is not None
            )
        self.is_stuck = at_top and level == self.level and now.work > budget
        if level < self.level or (level > self.level and (meter.is_steady or not self.is_slow)):
            self._switch(level)

    def _learn(self, now: Cost, frame_time: float, work_only: bool) -> None:
        self._waited += frame_time
        self._slow_for = (self._slow_for + frame_time) * self.is_slow
        if changed := self._meter.take_load_change():
            self._learning, self._patience = False, 1.0
            self._waited = self._slow_for = 0.0
            if self.is_slow and work_only:  # The load may have moved between the GPU and the CPU.
                self._costs = LevelCosts(self._levels, self.level)
        was_steady, self._was_steady = self._was_steady, self._meter.is_steady
        if self._learning:
            self._costs.learn_share(now, self._meter.span, SMALL * self.budget)
            self._learning = not self._meter.is_steady
        else:
            self._costs.learn_loads(
                now, self._meter.span, frame_time if was_steady and not changed else None
            )

    def _by_cost(self, now: Cost, fits: float, split: bool) -> int:
        """The best level that is expected to fit or, with none, to be nearly the cheapest."""
        patience, fading = self._patience, FADING
        if not split and now.work > (1 + PLAIN) * self.budget:
            patience, fading = min(patience, MOST_PATIENCE), FADING_WITH_WORK_ONLY
        costs = self._costs.expected(
            now,
            hope_above=math.exp(-fading * self._waited / patience),
            hope_below=math.exp(-FADING * self._slow_for / self._patience),
            explore=self._waited >= TRIAL_WAIT * (patience - 1),
        )
        least, present, at_top = min(costs), costs[self.level], self.level == self._levels - 1
        if not self.is_slow:
            allowed = max(fits, OVER_PRESENT * present)
        elif least <= self.budget and present > SAME * least:
            allowed = max(fits, OVER_CHEAPEST * least)
        elif costs[-1] <= (KEEPS_BEST if at_top else WORTHWHILE) * least * (1 + self._meter.error):
            allowed = costs[-1]
        else:
            stays = present <= (SAME + WORTHWHILE) / 2 * least * (1 + self._meter.error)
            allowed = max(SAME * least, present * stays)
        return max(level for level, cost in enumerate(costs) if cost <= allowed)

    def _by_frame_time(self, now: Cost, limit: float) -> int:
        """With no work time, the wait for vsync hides any room, and only trials find it."""
        if not self.is_slow:
            return self.level + (
                self._waited > min(LONGEST_WAIT, WAIT_WITHOUT_WORK * math.log(self._patience))
            )
        level = self._by_cost(now, limit, split=False)
        if level < self.level:
            self._patience = max(self._patience, BACK_OFF**2)
            if now.work < MISSED_REFRESH * self.budget and self._slow_for < 1:
                return self.level - 1
        return level

    def _has_sped_up(self, frame_time: float) -> bool:
        """A frame has caught an earlier refresh than those before it."""
        settled = self._meter.count > 2 and self._waited > min(
            LONGEST_SETTLING, SETTLING * self._patience
        )
        usual = self.reading.frame if self.reading and settled and not self.is_slow else 0.0
        return frame_time < EARLIER_REFRESH * usual

    def _switch(self, level: int) -> None:
        turning_back = (level > self.level) == (self._last_level > self.level)
        if turning_back and self._last_level != self.level and self._waited < FAILED_WITHIN:
            self._patience = min(BACK_OFF**MOST_BACK_OFFS, BACK_OFF * self._patience)
        elif level > self.level > self._last_level and not self.is_slow:  # A trial succeeded.
            self._patience = 1.0
        self._last_level, self.level, self._learning = self.level, level, True
        self._waited = self._slow_for = 0.0
        self._costs.switch(level)
        self._meter.clear()
