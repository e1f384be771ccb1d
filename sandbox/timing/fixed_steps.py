"""The steady 60 Hz of scene time that `fixed_update` runs at."""

import math
from collections.abc import Callable

from sandbox.timing.clocks import Clock
from sandbox.timing.time_source import STEP, Update

LIVE_BUDGET = 0.1
_ROUNDING = 1e-7  # Sixty deltas of 1/60 must make sixty steps, whichever way they round.
_TOO_SLOW = 0.8
_SLACK = 0.1  # of a step
_NEARLY_WHOLE = 0.2


class FixedSteps:
    """Steps until it has reached or passed scene time, so a frame lies between the last two.

    In a `live` run it spends at most `LIVE_BUDGET` real seconds an update, so that slow physics
    cannot snowball. There it also keeps to the same number of steps a frame for a little longer
    than it strictly should, or jitter would give some frames none and others two.
    """

    def __init__(self, clock: Clock, live: bool = False) -> None:
        self.ahead = 0.0  # of scene time, in steps: 0 to 1, give or take the slack
        self._clock = clock
        self._live = live
        self._taken = 0
        self._spent = 0.0

    def longest_delta(self) -> float:
        """If steps take as long as they stand for, a longer delta only makes a longer frame."""
        return LIVE_BUDGET if self._spent > _TOO_SLOW * STEP * self._taken else math.inf

    def run(self, update: Update, step: Callable[[int], None]) -> None:
        """Take the update's steps, and note in it what they were. `step` is told how many more are
        to come.

        An update that was played before gets the same steps again, unless the scene has been
        edited so that they would leave it out of step with its time.
        """
        steps = update.delta / STEP
        self.ahead -= steps
        if update.fixed_steps is not None and self._is_in_step_after(update.fixed_steps):
            due = update.fixed_steps
            budget = math.inf
        else:
            due = update.fixed_steps = self._due(steps)
            update.dropped_steps = 0
            budget = LIVE_BUDGET if self._live else math.inf
        self.ahead += due
        started = self._clock()
        while due > update.dropped_steps and self._clock() < started + budget:
            due -= 1
            self._taken += 1
            step(due)
        self._spent += self._clock() - started
        update.dropped_steps = due

    def _due(self, steps: float) -> int:
        usual = round(steps)
        is_steady = self._live and usual > 0 and abs(steps - usual) < _NEARLY_WHOLE
        if is_steady and self._is_in_step_after(usual):
            return usual
        return max(0, math.ceil(-self.ahead - _ROUNDING)) if steps else 0

    def _is_in_step_after(self, steps: int) -> bool:
        return -_SLACK <= self.ahead + steps < 1 + _SLACK
