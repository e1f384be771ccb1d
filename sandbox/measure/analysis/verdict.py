"""Whether one set of timings is slower than another, beyond noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A difference under this share of a frame, or under so many seconds a frame, is none.
NEGLIGIBLE = 0.02
NEGLIGIBLE_TIME = 1e-5
RULED_OUT = 2.5  # negligible differences: "no difference" means that the interval is inside this
PROCESS_VARIANCE = 7.5  # negligible differences: what a process may gain by where its memory lies


class Ratio(NamedTuple):
    """B's time over A's, with its 95% interval."""

    value: float
    margin: float  # of the logarithm
    negligible: float = NEGLIGIBLE

    @property
    def low(self) -> float:
        return self.value * math.exp(-self.margin)

    @property
    def high(self) -> float:
        return self.value * math.exp(self.margin)

    @property
    def size(self) -> float:
        return abs(math.log(self.value))

    @property
    def verdict(self) -> str:
        if self.size > self.margin and self.size >= self.negligible:
            return "slower" if self.value > 1 else "faster"
        small = self.size + self.margin < RULED_OUT * self.negligible
        return "no difference" if small else "unclear"

    def is_over(self, limit: float) -> bool:
        """Whether B is slower by more than that share. As in bench's gate, doubt does not pass."""
        return self.value > 1 + limit and self.verdict != "no difference"

    @property
    def needs_repeats(self) -> bool:
        """Of one round, whose interval leaves out the variance between processes."""
        is_close = self.size - self.margin < PROCESS_VARIANCE * self.negligible
        return is_close and self.verdict != "no difference"

    @property
    def samples_needed(self) -> float:
        """How many times the samples would narrow the interval to a verdict, and to spare."""
        return 2 * (self.margin / max(self.size, RULED_OUT * self.negligible - self.size)) ** 2


class Hitches(NamedTuple):
    number: int
    seconds: float  # lost to them, beyond as many usual frames


def paired_ratio(a: Sequence[float], b: Sequence[float], negligible: float = NEGLIGIBLE) -> Ratio:
    """From three or more pairs of blocks: the ratio of their totals, with a jackknife interval.

    No block is left out. A long one may be the machine's doing, but it may be the scene's.
    """
    count = len(a)
    total_a = math.fsum(a)
    total_b = math.fsum(b)
    without_each = np.log((total_b - np.asarray(b)) / (total_a - np.asarray(a)))
    margin = student_t_95(count - 1) * math.sqrt(count - 1) * without_each.std()
    return Ratio(total_b / total_a, margin, negligible)


def pooled_ratio(rounds: Sequence[Ratio]) -> Ratio:
    """From three or more rounds. Its noise is what differs between them, or within them if more."""
    logs = np.log([ratio.value for ratio in rounds])
    count = len(rounds)
    between = student_t_95(count - 1) * logs.std(ddof=1) / math.sqrt(count)
    within = math.hypot(*(ratio.margin for ratio in rounds)) / count
    return Ratio(math.exp(logs.mean()), max(between, within), rounds[0].negligible)


def hitches_in(frame_times: Sequence[float]) -> Hitches:
    import pandas as pd  # Late: the measured processes import this module too.

    from sandbox.measure.analysis.statistics import lost_ms

    losses = lost_ms(pd.Series(frame_times) * 1e3)
    return Hitches(int(np.count_nonzero(losses)), float(losses.sum()) / 1e3)


def student_t_95(freedom: int) -> float:
    """The two-sided 95% point, by its series in 1/freedom: within 1% from 2 degrees up."""
    return (
        1.95996
        + 2.37227 / freedom
        + 2.8225 / freedom**2
        + 2.5558 / freedom**3
        + 1.5895 / freedom**4
    )
