"""The steady 60 Hz of scene time that `fixed_update` runs at."""

import math
from collections.abc import Callable

from sandbox.timing.time_source import STEP, Clock

LIVE_BUDGET = 0.1
_ROUNDING = 1e-9  # Sixty deltas of 1/60 must make sixty steps, whichever way they round.


class FixedSteps:
    """Spends at most `budget` real seconds a frame, so that slow physics cannot snowball."""

    def __init__(self, clock: Clock, budget: float = math.inf) -> None:
        self.dropped = 0  # in this frame
        self._clock = clock
        self._budget = budget
        self._spent = 0.0
        self._owed = 0.0

    def start_frame(self) -> None:
        self.dropped = 0
        self._spent = 0.0

    def run(self, delta: float, fixed_update: Callable[[float], None]) -> None:
        self._owed += delta
        due = int((self._owed + _ROUNDING) / STEP)
        self._owed -= due * STEP
        while due and self._spent < self._budget:
            started = self._clock()
            fixed_update(STEP)
            self._spent += self._clock() - started
            due -= 1
        self.dropped += due
