"""Whether one set of timings is slower than another, beyond noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NEGLIGIBLE = 0.02
_TRIMMED = 0.1  # of the pairs, at each end: those that something else on the machine disturbed


class Ratio(NamedTuple):
    """B's time over A's, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low > 1 and self.value >= 1 + NEGLIGIBLE:
            return "slower"
        if self.high < 1 and self.value <= 1 - NEGLIGIBLE:
            return "faster"
        return "no difference"


def paired_ratio(a: Sequence[float], b: Sequence[float]) -> Ratio:
    """From three or more pairs of blocks: a trimmed mean of log ratios, with Yuen's interval."""
    logs = np.sort(np.log(np.divide(b, a)))
    cut = int(_TRIMMED * len(logs))
    kept = logs[cut : len(logs) - cut]
    spread = np.clip(logs, kept[0], kept[-1]).std(ddof=1)
    margin = student_t_95(len(kept) - 1) * spread * math.sqrt(len(logs)) / len(kept)
    middle = kept.mean()
    return Ratio(math.exp(middle), math.exp(middle - margin), math.exp(middle + margin))


def student_t_95(freedom: int) -> float:
    """The two-sided 95% point, by its series in 1/freedom: within 1% from 2 degrees up."""
    return (
        1.95996
        + 2.37227 / freedom
        + 2.8225 / freedom**2
        + 2.5558 / freedom**3
        + 1.5895 / freedom**4
    )
