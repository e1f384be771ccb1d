"""From a shader's counts and a few measured times to the time of each piece of it.

A reading of the clock costs as much as a short statement, so one run times only the long ones.
Another times a few medium ones that call nothing, and there the readings' cost falls outside
them. What is left of a long statement's time is shared by counts and prices.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sandbox.glsl.instrumentation.counters import Call, RunCounters
from sandbox.glsl.parsing.syntax import BlockStatement, Function, Loop, Statement, SyntaxNode
from sandbox.inspection.untaken import untaken_runs

# Of the shader's price, for a statement to be timed.
_LEAST_SHARE_OF_LONG = 0.004
_LEAST_SHARE_OF_MEDIUM = 0.03
# With the stopwatches' own numbers, these fill three pages and one.
_MOST_LONG = 43
_MOST_MEDIUM = 11
_CLEAR = 1.5  # times a stopwatch's own time


@dataclass(frozen=True)
class StopwatchTimes:
    """The times of one run. Each statement's is without the timed ones that run inside it."""

    statements: Sequence[Statement] = ()
    times: Sequence[float] = ()
    rest: float = 0.0
    inside: float = 0.0  # what a stopwatch adds to its own time,
    outside: float = 0.0  # and to that of the one around it
    runs_untaken: bool = False  # The driver goes through a branch that no pixel takes.


class Attribution:
    """Shares a shader's time among its pieces. Each array of times has one for each piece."""

    def __init__(
        self, counters: RunCounters, counts: np.ndarray, runs_untaken: bool = False
    ) -> None:
        """`counts` has the sum of each of the counters' numbers."""
        self._counters = counters
        self._counts = counts
        self._pieces = counters.pieces
        self._starts = np.array([piece.statement.start for piece in self._pieces])
        self._of_piece = [piece.counter for piece in self._pieces]
        self._untaken = list(untaken_runs(counters, counts)) if runs_untaken else []
        self._all_runs = counts[: len(counters.regions)] + sum(runs for _, runs in self._untaken)
        self._prices_of_run = np.array([piece.price for piece in self._pieces])
        self.prices: np.ndarray = self._all_runs[self._of_piece] * self._prices_of_run
        self._calls: defaultdict[Function, list[tuple[int, Call]]] = defaultdict(list)
        for n, piece in enumerate(self._pieces):
            if self._all_runs[piece.counter]:
                for call in piece.calls:
                    self._calls[call.callee].append((n, call))
        # For each function: the pieces that call it, and each one's share of its work.
        self.sites = {f: self._sites_of(f, self._all_runs) for f in counters.code.functions}

    def with_calls(self, own: np.ndarray) -> np.ndarray:
        total = own.copy()
        for function in reversed(self._counters.code.functions):
            of_function = self.sum_over(function, total)
            for n, share in self.sites[function]:
                total[n] += share * of_function
        return total

    def sum_over(self, node: SyntaxNode, times: np.ndarray) -> float:
        return float(times[self._is_in(node)].sum())

    def long_statements(self, least_price: float) -> list[Statement]:
        """The statements worth timing, the costliest first. `least_price` is that of one run."""
        with_calls = self.with_calls(self.prices)
        return self._costliest(with_calls, least_price, _LEAST_SHARE_OF_LONG)[:_MOST_LONG]

    def medium_statements(self, least_price: float, long: Sequence[Statement]) -> list[Statement]:
        """Shorter statements to time, none inside another. Prices miss by most for these."""
        found = self._costliest(self.prices, least_price, _LEAST_SHARE_OF_MEDIUM)
        calls = np.array([len(piece.calls) for piece in self._pieces])
        innermost = [
            statement
            for statement in found
            if not any(statement.holds(other.start) for other in found if other is not statement)
        ]
        leaves = [each for each in innermost if each not in long and not self.sum_over(each, calls)]
        return leaves[:_MOST_MEDIUM]

    def _costliest(
        self, prices: np.ndarray, least_price: float, least_share: float
    ) -> list[Statement]:
        least = least_share * self.prices.sum()
        totals = {statement: self.sum_over(statement, prices) for statement in self._timeable()}
        found = [
            statement
            for statement, total in totals.items()
            if total > least and total >= least_price * self._all_runs[self._counter_of(statement)]
        ]
        return sorted(found, key=totals.__getitem__, reverse=True)

    def _timeable(self) -> Iterator[Statement]:
        for function in self._counters.code.functions:
            statements = list(function.body.walk())
            firsts = {each.first for each in statements if isinstance(each, Loop)}
            yield from (s for s in statements if not (isinstance(s, BlockStatement) or s in firsts))

    def own_times(
        self, long: StopwatchTimes, medium: StopwatchTimes, watch_price: float
    ) -> np.ndarray:
        """Shares each long statement's time among the pieces that run in it.

        A piece of a medium statement gets its measured time, and the others share what is left
        by their prices. `watch_price` is about that of the code which takes as long as a stopwatch.
        """
        # The last axis of these arrays has each long statement, and then the rest.
        flows = self._flows(long.statements)
        untaken = self._untaken_runs_in(long.statements, flows)
        runs = self._taken_runs_in(long.statements, flows) + untaken[self._of_piece]
        available = self._net_times(long, flows, untaken)

        times_of_run = self._measured(medium)
        unmeasured_prices = np.where(times_of_run, 0, self._prices_of_run)
        measured = runs * times_of_run[:, None]
        prices = runs * unmeasured_prices[:, None]

        # In an ordinary run, statements overlap. Those that were timed apart must not get it all.
        watch_time = long.inside + long.outside
        estimated = prices * watch_time / watch_price
        claimed = (measured + estimated).sum(axis=0)
        measured *= np.minimum(1, _ratio(available, claimed))

        left = available - measured.sum(axis=0)
        time_per_price = _ratio(left, prices.sum(axis=0))
        return np.asarray(measured.sum(axis=1) + prices @ time_per_price)

    def _taken_runs_in(
        self, timed: Sequence[Statement], flows: Mapping[Function, np.ndarray]
    ) -> np.ndarray:
        """The counted runs, by piece and by the timed statement that they are in."""
        shares = [_where(piece.statement, timed, flows[piece.function]) for piece in self._pieces]
        return np.asarray(self._counts[self._of_piece, None] * shares)

    def _untaken_runs_in(
        self, timed: Sequence[Statement], flows: Mapping[Function, np.ndarray]
    ) -> np.ndarray:
        """The runs of untaken branches, by counter and by the timed statement around the branch."""
        runs = np.zeros((len(self._all_runs), len(timed) + 1))
        for region, added in self._untaken:
            runs += np.outer(added, _where(region.holder, timed, flows[region.function]))
        return runs

    def _net_times(
        self, long: StopwatchTimes, flows: Mapping[Function, np.ndarray], untaken: np.ndarray
    ) -> np.ndarray:
        """The long statements' times, less what the stopwatches added."""
        net = np.array([*long.times, long.rest], float)
        for n, statement in enumerate(long.statements):
            counter = self._counter_of(statement)
            flow = flows[self._counters.regions[counter].function]
            others = [None if each is statement else each for each in long.statements]
            net[n] -= long.inside * self._counts[counter]
            net -= long.outside * self._counts[counter] * _where(statement, others, flow)
            net -= (long.inside + long.outside) * untaken[counter]
        return np.asarray(net.clip(0))

    def _measured(self, medium: StopwatchTimes) -> np.ndarray:
        """The time of one run of each piece. It is 0 for one that was not timed, or too quick."""
        times = np.zeros_like(self.prices)
        for statement, time in zip(medium.statements, medium.times, strict=True):
            overhead = medium.inside * self._counts[self._counter_of(statement)]
            price = self.sum_over(statement, self._counts[self._of_piece] * self._prices_of_run)
            if price and time > _CLEAR * overhead:
                inside = self._is_in(statement)
                times[inside] = self._prices_of_run[inside] * (time - overhead) / price
        return times

    def _counter_of(self, statement: Statement) -> int:
        return self._counters.of_statement[statement]

    def _is_in(self, node: SyntaxNode) -> np.ndarray:
        return (node.start <= self._starts) & (self._starts < node.end)

    def _flows(self, timed: Sequence[Statement]) -> Mapping[Function, np.ndarray]:
        """For each function, the share of its work that is called from each timed statement."""
        main, *others = self._counters.code.functions
        flows = {main: np.eye(len(timed) + 1)[-1]}
        for function in others:
            flow = np.zeros(len(timed) + 1)
            for n, share in self._sites_of(function, self._counts):
                piece = self._pieces[n]
                flow += share * _where(piece.statement, timed, flows[piece.function])
            flows[function] = flow
        return flows

    def _sites_of(self, callee: Function, runs: np.ndarray) -> list[tuple[int, float]]:
        """Each piece that calls a function, with its share of that function's work. `runs` are by
        counter. A call that no pixel made is taken for an average one.
        """
        calls = self._calls[callee]
        counters = [self._pieces[n].counter for n, _ in calls]
        made = self._counts[counters]
        work = made + [self._counts[call.counter] if call.counter else 0 for _, call in calls]
        average = work.sum() / made.sum() if made.any() else 1.0
        work += average * (runs[counters] - made)
        shares = work / (work.sum() or 1)
        return [(n, share) for (n, _), share in zip(calls, shares, strict=True)]


def _where(statement: Statement, timed: Sequence[Statement | None], flow: np.ndarray) -> np.ndarray:
    """The share of a statement's runs in each timed statement. `flow` is its function's."""
    start = statement.start
    around = [(each.start, n) for n, each in enumerate(timed) if each and each.holds(start)]
    if not around:
        return flow
    _, innermost = max(around)
    shares = np.zeros_like(flow)
    shares[innermost] = 1
    return shares


def _ratio(amounts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(amounts, wholes, out=np.zeros_like(wholes), where=wholes > 0))
