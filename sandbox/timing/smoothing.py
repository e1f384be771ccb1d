"""Moving the scene by whole periods while frames land on refreshes or on the limiter's deadlines.

The screen shows each frame for exactly a period, however late the swap returns.
"""

import cmath
import math

_MEMORY = 16  # frames
# Frames at random phases score about 0.16, and even ones 1.
_LOCKS_AT = 0.55
_LETS_GO_AT = 0.35
JITTER = 0.3  # of a period: how far from its usual phase a frame may start
_MOST_LAG = 0.9  # of a period
_EASING = 0.03  # the share of a lag beyond the jitter that each frame makes up


class PhaseLock:
    """Tells whether moments land on the multiples of a period, by how alike their phases are."""

    def __init__(self) -> None:
        self.locked = False
        self.offset = 0.0  # the last moment's, from the usual phase, in periods
        self._mean = 0j  # of recent phases, seen from the last moment

    def add(self, interval: float, period: float) -> int:
        """Take the time since the last moment. Returns how many periods that stands for."""
        turns = interval / period
        # Rounds down unless it is plainly a refresh later: a driver's queue absorbs a slow frame.
        count = max(1, math.floor(turns + self.offset + JITTER))
        self._mean *= cmath.rect(1 - 1 / _MEMORY, math.tau * turns)
        # Very short frames are all alike, and prove nothing.
        self._mean += 1 / _MEMORY if turns > 0.5 else 0.0
        self.offset = cmath.phase(self._mean) / math.tau
        self.locked = abs(self._mean) > (_LETS_GO_AT if self.locked else _LOCKS_AT)
        return count


class DeltaSmoother:
    """Give it each frame's time, in order. What it holds back from one delta goes into later ones,
    so scene time does not drift from real time.
    """

    def __init__(self) -> None:
        self._lock = PhaseLock()
        self._lag = 0.0  # of scene time behind real time

    def smooth(self, seconds: float, period: float | None) -> float:
        """The delta for a frame that began `seconds` after the last. With no lock, it is raw."""
        self._lag += seconds
        delta = self._lag
        if period and seconds:
            count = self._lock.add(seconds, period)
            if self._lock.locked:
                delta -= _kept_lag(self._lag / period - count) * period
        elif self._lock.locked:
            self._lock = PhaseLock()
        delta = max(0.0, delta) if seconds else 0.0
        self._lag -= delta
        return delta


def _kept_lag(periods: float) -> float:
    size = abs(periods)
    return math.copysign(min(_MOST_LAG, size - _EASING * max(0.0, size - JITTER)), periods)
