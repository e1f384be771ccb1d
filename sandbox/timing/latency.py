"""Starting a frame as late as is safe for its refresh, so that its input is fresh."""

import math
from collections import deque
from heapq import nlargest

_FRAMES = 120  # whose work is remembered
_LEAST_RESERVE = 0.0015  # for waking up, the swap and the compositor, none of which we can time
# A missed refresh adds to the reserve, which then shrinks so slowly that it could cause another
# miss only once in 400 frames.
_AFTER_A_MISS = 0.0005
_SHRINKING = _AFTER_A_MISS / 400
_EASING = 0.1


class LateStart:
    """Give it each frame that waited for the screen. It knows when the next should start."""

    def __init__(self) -> None:
        self._work: deque[float] = deque(maxlen=_FRAMES)
        self._reserve = _LEAST_RESERVE
        self._refresh: float | None = None  # the last
        self._aim: float | None = None  # the refresh for which a frame was held back

    def resync(self) -> None:
        self._refresh = None
        self._aim = None

    def add(self, work: float, presented: float, period: float) -> None:
        """It took `work` seconds up to its swap, whose wait ended at `presented`."""
        self._work.append(work)
        self._refresh = self._refresh_before(presented, period)
        has_missed = self._aim is not None and self._refresh > self._aim + period / 2
        if has_missed and work < period:  # A longer one would have missed it anyway.
            self._reserve = min(period, self._reserve + _AFTER_A_MISS)
        self._reserve = max(_LEAST_RESERVE, self._reserve - _SHRINKING)
        self._aim = None

    def start(self, earliest: float, period: float) -> float:
        """When to start, for the first refresh that a frame begun at `earliest` can make."""
        lead = nlargest(2, self._work)[-1] + self._reserve  # The longest may be a lone hitch.
        if self._refresh is None or lead >= period:
            return earliest
        self._aim = self._refresh + period * math.ceil((earliest + lead - self._refresh) / period)
        return self._aim - lead

    def _refresh_before(self, presented: float, period: float) -> float:
        """A wait may end late but never early, so a late one moves the estimate only a little."""
        if self._refresh is None:
            return presented
        expected = self._refresh + period * round((presented - self._refresh) / period)
        return min(presented, expected + _EASING * (presented - expected))
