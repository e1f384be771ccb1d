"""The steady 60 Hz of scene time that `fixed_update` runs at."""

import math
from collections.abc import Callable

from sandbox.timing.clocks import Clock
from sandbox.timing.time_source import STEP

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
        self.dropped = 0
        self.ahead = 0.0  # of scene time, in steps: 0 to 1, give or take the slack
        self._clock = clock
        self._live = live
        self._dictated: tuple[int, int] | None = None
        self._taken, self._spent = 0, 0.0

    def longest_delta(self) -> float:
        """If steps take as long as they stand for, a longer delta only makes a longer frame."""
        return LIVE_BUDGET if self._spent > _TOO_SLOW * STEP * self._taken else math.inf

    def dictate(self, due: int, dropped: int) -> None:
        """What the next update does, as it was recorded."""
        self._dictated = due, dropped

    def due(self, delta: float) -> int:
        """Move scene time on, and return the number of steps that go with it."""
        steps = delta / STEP
        self.ahead -= steps
        due = max(0, math.ceil(-self.ahead - _ROUNDING)) if delta else 0
        if self._live and (usual := round(steps)) and abs(steps - usual) < _NEARLY_WHOLE:
            due = usual if -_SLACK <= self.ahead + usual < 1 + _SLACK else due
        if self._dictated:
            due = self._dictated[0]
        self.ahead += due
        return due

    def run(self, due: int, step: Callable[[int], None]) -> None:
        """`step` is told how many more are to come."""
        dictated, self._dictated = self._dictated, None
        started = self._clock()
        give_up_at = started + (LIVE_BUDGET if self._live and not dictated else math.inf)
        while due > (dictated[1] if dictated else 0) and self._clock() < give_up_at:
            due, self._taken = due - 1, self._taken + 1
            step(due)
        self._spent += self._clock() - started
        self.dropped += due
