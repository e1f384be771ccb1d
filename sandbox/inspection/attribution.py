"""From a shader's counts and a few measured times to the time of each piece of it.

A reading of the clock costs as much as a short statement, so only the long ones are timed. What
runs inside one of those shares its time by counts and prices.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from sandbox.glsl.syntax import Block, Function, Loop, Node, Statement
from sandbox.glsl.taps.counters import Call, Counters

_LEAST_SHARE = 0.004  # of the shader's price, for a statement to be timed
_MOST_TIMED = 44  # With the stopwatches' own numbers, these fill three pages.


class Attribution:
    """Arrays of times have one for each of the counters' pieces, in any unit."""

    def __init__(self, counters: Counters, counts: np.ndarray) -> None:
        """`counts` has the sum of each of the counters' numbers."""
        self._counters = counters
        self._counts = counts
        self._pieces = counters.pieces
        self._starts = np.array([piece.statement.start for piece in self._pieces])
        self._runs = counts[[piece.counter for piece in self._pieces]]
        self.prices: np.ndarray = self._runs * [piece.price for piece in self._pieces]
        self._calls: defaultdict[Function, list[tuple[int, Call]]] = defaultdict(list)
        for n, piece in enumerate(self._pieces):
            for call in piece.calls if self._runs[n] else ():
                self._calls[call.callee].append((n, call))
        # For each function: the pieces that call it, and each one's share of its work.
        self.sites = {function: self._sites_of(function) for function in counters.code.functions}

    def with_calls(self, own: np.ndarray) -> np.ndarray:
        total = own.copy()
        for function in reversed(self._counters.code.functions):
            of_function = self.sum_over(function, total)
            for n, share in self.sites[function]:
                total[n] += share * of_function
        return total

    def sum_over(self, node: Node, times: np.ndarray) -> float:
        return float(times[(node.start <= self._starts) & (self._starts < node.end)].sum())

    def worth_timing(self, least_price: float) -> list[Statement]:
        """`least_price` is that of one run."""
        with_calls = self.with_calls(self.prices)
        least = _LEAST_SHARE * self.prices.sum()
        prices = {}
        for function in self._counters.code.functions:
            statements = list(function.body.walk())
            firsts = {each.first for each in statements if isinstance(each, Loop)}
            for statement in statements:
                if isinstance(statement, Block) or statement in firsts:
                    continue
                price = self.sum_over(statement, with_calls)
                if price > least and price >= least_price * self.runs_of(statement):
                    prices[statement] = price
        return sorted(prices, key=prices.__getitem__, reverse=True)[:_MOST_TIMED]

    def runs_of(self, statement: Statement) -> float:
        return float(self._counts[self._counters.of_statement[statement]])

    def own_times(
        self, timed: Sequence[Statement], times: np.ndarray, inside: float, outside: float
    ) -> np.ndarray:
        """`times` has that of each timed statement without those inside it, and then the rest.

        A stopwatch adds `inside` to its own time, and `outside` to that of the one around it.
        """
        flows = self._flows(timed)
        runs = np.array([*map(self.runs_of, timed), 0.0])
        net = times - inside * runs
        for n, statement in enumerate(timed):
            function = next(each for each in flows if each.holds(statement.start))
            others = [None if each is statement else each for each in timed]
            net -= outside * runs[n] * _where(statement, others, flows[function])
        places = [_where(piece.statement, timed, flows[piece.function]) for piece in self._pieces]
        prices = np.array(places) * self.prices[:, None]
        sums = prices.sum(axis=0)
        rates = np.divide(net.clip(0), sums, out=np.zeros_like(sums), where=sums > 0)
        return np.asarray(prices @ rates)

    def _flows(self, timed: Sequence[Statement]) -> Mapping[Function, np.ndarray]:
        """For each function, the share of its work that is called from each timed statement."""
        main, *others = self._counters.code.functions
        flows = {main: np.eye(len(timed) + 1)[-1]}
        for function in others:
            flow = np.zeros(len(timed) + 1)
            for n, share in self.sites[function]:
                piece = self._pieces[n]
                flow += share * _where(piece.statement, timed, flows[piece.function])
            flows[function] = flow
        return flows

    def _sites_of(self, callee: Function) -> list[tuple[int, float]]:
        work = [
            (n, self._runs[n] + (0 if call.counter is None else self._counts[call.counter]))
            for n, call in self._calls[callee]
        ]
        total = sum(amount for _, amount in work)
        return [(n, amount / total) for n, amount in work]


def _where(statement: Statement, timed: Sequence[Statement | None], flow: np.ndarray) -> np.ndarray:
    """The share of its runs that is in each timed statement. `flow` is that of its function."""
    start = statement.start
    around = [(each.start, n) for n, each in enumerate(timed) if each and each.holds(start)]
    if not around:
        return flow
    shares = np.zeros_like(flow)
    shares[max(around)[1]] = 1
    return shares
