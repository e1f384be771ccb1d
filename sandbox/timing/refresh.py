"""The screen's true period, followed from the frames that it holds back."""

from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, linear_regression, median

_BATCH_TIME = 0.5
_BATCH_FRAMES = 8
_BATCHES = 20
SAME_RATE = 0.04
_PATIENCE = 2  # batches in a row that contradict the period


def fitted_period(intervals: Sequence[float], guess: float) -> float | None:
    """The period that these intervals are whole numbers of, if there is one near `guess`.

    A line through all the moments, so the lateness of any one hardly counts.
    """
    counts = list(accumulate((max(1, round(each / guess)) for each in intervals), initial=0))
    moments = list(accumulate(intervals, initial=0.0))
    period = linear_regression(counts, moments).slope
    offsets = [moment - count * period for count, moment in zip(counts, moments, strict=True)]
    return period if max(offsets) - min(offsets) < 0.6 * period else None


class RefreshPeriod:
    """Refines a first measurement. Frames alone cannot tell a new monitor from vsync that has
    stopped working, so when they contradict it, it only becomes `is_stale`.
    """

    def __init__(self, seconds: float, patience: int = _PATIENCE) -> None:
        self.seconds = seconds
        self.patience = patience
        self._fits: deque[float] = deque(maxlen=_BATCHES)
        self._intervals: list[float] = []
        self._held: list[float] = []
        self._span = 0.0
        self._too_fast = 0  # batches in a row
        self._too_slow = 0

    @property
    def is_stale(self) -> bool:
        return self._too_fast >= _PATIENCE or self._too_slow >= self.patience

    def add(self, interval: float, held: float, paces: bool = True) -> None:
        """One swap ended `interval` after the last, and the frame was `held` back for so long.

        `paces` says that nothing but the screen does hold frames back.
        """
        self._intervals.append(interval)
        self._held.append(held)
        self._span += interval
        if self._span >= _BATCH_TIME and len(self._intervals) >= _BATCH_FRAMES:
            self._judge(self._intervals, median(self._held), paces)
            self._intervals = []
            self._held = []
            self._span = 0.0

    def _judge(self, intervals: list[float], held: float, paces: bool) -> None:
        period = self.seconds
        usual = median(intervals)
        fit = fitted_period(intervals, period) if held > 0.1 * period else None
        tolerance = SAME_RATE if self._fits else 2 * SAME_RATE  # The first measurement is rough.
        # Held for over a period, a frame would have made the refresh before.
        if fit and held < 1.2 * period and abs(fit / period - 1) < tolerance:
            self._fits.append(fit)
            self.seconds = median(self._fits)
            self._too_fast = 0
            self._too_slow = 0
            return
        is_too_fast = fmean(intervals) < (1 - SAME_RATE) * period
        is_too_slow = paces and held > 0.5 * usual
        self._too_fast = self._too_fast + 1 if is_too_fast else 0
        self._too_slow = self._too_slow + 1 if is_too_slow else 0
