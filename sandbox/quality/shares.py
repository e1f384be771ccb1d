"""How one part of a frame's time follows the knobs, learnt from each change of setting.

The part's time is its load times one share for each knob. A change measures the ratio of two such
products. In logarithms that is a sum, so a Kalman filter can spread each measurement over the
steps, by how unsure each is. That also fills in the steps that were never tried.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from sandbox.quality.knobs import Guess, Setting

_SURPRISE = 3.0  # standard deviations. After a larger miss, what was learnt is out of date.

Weights = list[tuple[int, int]]  # places in the state, each with +1 or -1


class ShareFilter:
    """The state is the logarithm of the share of each step, knob after knob."""

    def __init__(self, guesses: Sequence[Guess | None]) -> None:
        """`guesses` has one for each knob, or None where the knob leaves this part alone."""
        self._guesses = {knob: guess for knob, guess in enumerate(guesses) if guess}
        lengths = [len(guess.shares) for guess in self._guesses.values()]
        self._starts = dict(zip(self._guesses, accumulate(lengths, initial=0), strict=False))
        self._size = sum(lengths)
        self._known: dict[Setting, float] = {}  # until it next learns
        self._means = [
            guess.follows * log for guess in self._guesses.values() for log in _logs(guess)
        ]
        self.invalidate()

    def invalidate(self) -> None:
        """Go on expecting the same, but be as unsure as at first."""
        self._covariance = [[0.0] * self._size for _ in range(self._size)]
        for knob, guess in self._guesses.items():
            start = self._starts[knob]
            for step, row in enumerate(_first_covariance(guess)):
                self._covariance[start + step][start : start + len(row)] = row

    def at(self, setting: Setting) -> float:
        if setting not in self._known:
            self._known[setting] = self._product(setting)
        return self._known[setting]

    def _product(self, setting: Setting) -> float:
        log = 0.0
        for knob, guess in self._guesses.items():
            if not guess.shares[setting[knob]]:
                return 0.0
            log += self._means[self._starts[knob] + setting[knob]]
        return math.exp(log)

    def spread(self, old: Setting, new: Setting) -> float:
        """The standard deviation of the logarithm of their ratio."""
        weights = self._weights(old, new)
        variance = sum(a * b * self._covariance[i][j] for i, a in weights for j, b in weights)
        return math.sqrt(max(0.0, variance))

    def learn(self, old: Setting, new: Setting, ratio: float, error: float) -> None:
        """The part took `ratio` times as long at `new`, give or take the share `error`."""
        miss = math.log(ratio * self.at(old) / self.at(new))
        if abs(miss) > _SURPRISE * math.hypot(self.spread(old, new), error):
            self.invalidate()
            error = max(error, abs(miss) / _SURPRISE)  # Or else this measurement is the odd one.
        variance = self.spread(old, new) ** 2 + error**2
        weights = self._weights(old, new)
        links = [sum(sign * row[place] for place, sign in weights) for row in self._covariance]
        self._known.clear()
        for place, link in enumerate(links):
            gain = link / variance
            self._means[place] += gain * miss
            row = self._covariance[place]
            row[:] = [value - gain * other for value, other in zip(row, links, strict=True)]

    def _weights(self, old: Setting, new: Setting) -> Weights:
        weights = []
        for knob, start in self._starts.items():
            if old[knob] != new[knob]:
                weights += [(start + new[knob], 1), (start + old[knob], -1)]
        return weights


def _logs(guess: Guess) -> list[float]:
    return [math.log(share or 1.0) for share in guess.shares]


def _first_covariance(guess: Guess) -> list[list[float]]:
    """All of a knob's steps may be off together, and each may be off on its own."""
    logs = _logs(guess)
    variances = ((guess.unevenness * (lower - upper)) ** 2 for upper, lower in pairwise(logs))
    uneven = list(accumulate(variances, initial=0.0))
    steps = range(len(logs))
    return [
        [guess.deviation**2 * logs[a] * logs[b] + uneven[min(a, b)] for b in steps] for a in steps
    ]
