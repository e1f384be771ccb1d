"""What a driver runs in vain if, like llvmpipe, it goes through a branch that no pixel takes."""

from collections.abc import Iterator

import numpy as np

from sandbox.glsl.instrumentation.counters import CodeRegion, RunCounters
from sandbox.glsl.instrumentation.folding import Folding
from sandbox.glsl.parsing.syntax import Function, Loop, SyntaxNode

_MOST_UNROLLED = 32  # iterations. Any other loop ends after one, if no pixel is in it.


def untaken_runs(
    counters: RunCounters, counts: np.ndarray
) -> Iterator[tuple[CodeRegion, np.ndarray]]:
    """Each region that pixels have passed by, and the runs which that adds to every counter."""
    walk = _Walk(counters, counts)
    for counter, region in enumerate(counters.regions):
        if region.parent is None or not walk.repeats[counter]:
            continue
        passed = counts[region.parent] - counts[counter]
        if passed > 0:
            yield region, passed * walk.runs_in(region.span) / walk.repeats[counter]


class _Walk:
    """One way through the code, into every branch that the compiler must have kept."""

    def __init__(self, counters: RunCounters, counts: np.ndarray) -> None:
        self._counters = counters
        self._starts = np.array([region.span.start for region in counters.regions])
        self.repeats = np.ones(len(counters.regions))  # of each, in one call of its function
        self._of_call: dict[Function, np.ndarray] = {}
        folding = Folding(counters.code)
        for region, count in zip(counters.regions, counts, strict=False):
            if not count and any(map(folding.may_fold, region.guards)):
                self.repeats[self._is_in(region.span)] = 0
        for function in reversed(counters.code.functions):
            for loop in function.body.walk():
                if isinstance(loop, Loop):
                    self.repeats[self._is_in(loop.body)] *= self._iterations(loop, counts)
            self._of_call[function] = self.runs_in(function.body)

    def runs_in(self, span: SyntaxNode) -> np.ndarray:
        own = self.repeats * self._is_in(span)
        runs = own.copy()
        for piece in self._counters.pieces:
            if own[piece.counter]:
                for call in piece.calls:
                    runs += own[piece.counter] * self._of_call[call.callee]
        return np.asarray(runs)

    def _iterations(self, loop: Loop, counts: np.ndarray) -> float:
        """A loop's unrolled iterations. One with a small whole average is taken to be unrolled."""
        starts, iterations = (
            counts[self._counters.of_statement[each]] for each in (loop, loop.body)
        )
        each_time = float(iterations / starts) if starts else 1.0
        return each_time if each_time in range(1, _MOST_UNROLLED + 1) else 1.0

    def _is_in(self, span: SyntaxNode) -> np.ndarray:
        return (span.start <= self._starts) & (self._starts < span.end)
