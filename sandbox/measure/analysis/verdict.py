"""Whether B is slower than A, beyond noise.

`compare`, the gate of `bench`, `tune` and the price of a save all decide it with a `Ratio`. They
differ only in the samples that they have, and so in the function that gives the interval.
A live run imports this module as it starts, so it uses the standard library only.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev, stdev
from typing import Literal

Verdict = Literal["slower", "faster", "no difference", "unclear"]

# "No difference" means that the interval lies within so many negligible differences of 1.
RULED_OUT = 2.5


@dataclass(frozen=True)
class Ratio:
    """B's time over A's, with the interval in which the true ratio lies."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> "Ratio":
        """Make a ratio whose logarithm is known to within `margin` either way."""
        return cls(value, value * math.exp(-margin), value * math.exp(margin))

    @property
    def margin(self) -> float:
        """Half the width of the interval, in logarithms."""
        return math.log(self.high / self.low) / 2

    def verdict(self, negligible: float = 0.0) -> Verdict:
        """A difference counts if the interval excludes 1 and it is not below that share."""
        if abs(self.value - 1) >= negligible and not self.low <= 1 <= self.high:
            return "slower" if self.low > 1 else "faster"
        is_small = max(self.high - 1, 1 - self.low) < RULED_OUT * negligible
        return "no difference" if is_small else "unclear"

    def is_over(self, limit: float, negligible: float = 0.0) -> bool:
        """Whether B fails a gate that allows it to be slower by that share. Doubt does not pass."""
        return self.value > 1 + limit and self.verdict(negligible) != "no difference"


def paired_ratio(a: Sequence[float], b: Sequence[float]) -> Ratio:
    """Give the ratio of the totals of three or more pairs of blocks that were timed in turn.

    The 95% interval is a jackknife. No block is left out: a long one may be the machine's doing,
    but it may be the scene's.
    """
    total_a = math.fsum(a)
    total_b = math.fsum(b)
    without_each = [math.log((total_b - y) / (total_a - x)) for x, y in zip(a, b, strict=True)]
    freedom = len(a) - 1
    margin = student_t_95(freedom) * math.sqrt(freedom) * pstdev(without_each)
    return Ratio.around(total_b / total_a, margin)


def pooled_ratio(rounds: Sequence[Ratio]) -> Ratio:
    """Join three or more rounds. The noise is what differs between them, or within them if more."""
    logs = [math.log(ratio.value) for ratio in rounds]
    count = len(rounds)
    between = student_t_95(count - 1) * stdev(logs) / math.sqrt(count)
    within = math.hypot(*(ratio.margin for ratio in rounds)) / count
    return Ratio.around(math.exp(fmean(logs)), max(between, within))


def ratio_of_runs(
    a: Sequence[float],
    b: Sequence[float],
    typical: Callable[[Sequence[float]], float] = fmean,
    noise: float = 0.0,
) -> Ratio:
    """Give the ratio of the `typical` times, where there are too few runs to estimate a variance.

    The interval spans every run of B over every run of A, so it excludes 1 only if all of one
    side's runs lie clear of all the other's, by more than `noise`.
    """
    return Ratio(
        _quotient(typical(b), typical(a)),
        _quotient(min(b), max(a) + noise),
        _quotient(max(b), min(a) - noise),
    )


def _quotient(b: float, a: float) -> float:
    """A coarse clock or a scene's own score can give 0 or less. Only the order is known then."""
    if min(a, b) > 0:
        return b / a
    if a == b:
        return 1.0
    return math.inf if b > a else 0.0


def student_t_95(freedom: int) -> float:
    """The two-sided 95% point, by its series in 1/freedom: within 1% from 2 degrees up."""
    return (
        1.95996
        + 2.37227 / freedom
        + 2.8225 / freedom**2
        + 2.5558 / freedom**3
        + 1.5895 / freedom**4
    )
