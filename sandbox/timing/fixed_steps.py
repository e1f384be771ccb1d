"""The steady 60 Hz of scene time that `fixed_update` runs at."""

import math
from collections.abc import Callable

from sandbox.timing.time_source import STEP, Clock

LIVE_BUDGET = 0.1
_ROUNDING = 1e-9  # Sixty deltas of 1/60 must make sixty steps, whichever way they round.


class FixedSteps:
    """Spends at most `budget` real seconds an update, so that slow physics cannot snowball."""

    def __init__(self, clock: Clock, budget: float = math.inf) -> None:
        self.dropped = 0
        self._clock = clock
        self._budget = budget
        self._owed = 0.0

    def run(self, delta: float, fixed_update: Callable[[float], None]) -> None:
        self._owed += delta
        due = int((self._owed + _ROUNDING) / STEP)
        self._owed -= due * STEP
        give_up_at = self._clock() + self._budget
        while due and self._clock() < give_up_at:
            fixed_update(STEP)
            due -= 1
        self.dropped += due
