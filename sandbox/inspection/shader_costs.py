"""What each line, loop and function of a fragment shader costs.

Shares are of that shader's time. The fields have the names of the keys in `profile --json`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sandbox.glsl.instrumentation.counters import RunCounters
from sandbox.glsl.parsing.syntax import Function, Loop, Statement
from sandbox.glsl.rewrite import is_added_loop
from sandbox.glsl.source import Place
from sandbox.glsl.tokens import as_written
from sandbox.inspection.attribution import Attribution


@dataclass
class ShaderLineCost:
    place: Place
    share: float = 0.0
    share_with_calls: float = 0.0
    runs_per_pixel: float = 0.0


@dataclass
class CallerCost:
    name: str
    share: float = 0.0  # of the callee with its own calls
    calls_per_pixel: float = 0.0


@dataclass
class ShaderFunctionCost:
    name: str
    place: Place
    share: float
    share_with_calls: float
    calls_per_pixel: float
    callers: list[CallerCost]


@dataclass
class LoopCost:
    place: Place
    function: str
    share: float  # with the functions that it calls
    rounds_per_pixel: float  # its iterations
    runs_per_pixel: float


@dataclass
class ShaderCosts:
    """One shader's costs, each list with the costliest first. A `problem` leaves them empty."""

    name: str
    gpu_time: float
    method: Literal["clock", "counts"] = "counts"
    why_counts: str = ""  # the reason that the clock gave no shares, if it was asked
    why_flat: str = ""  # the reason that every operation has the same price, if it has
    lines: list[ShaderLineCost] = field(default_factory=list)
    functions: list[ShaderFunctionCost] = field(default_factory=list)
    loops: list[LoopCost] = field(default_factory=list)
    problem: str | None = None


class CostSummary:
    """Adds the pieces up by line, function and loop. Those of our own `main` are left out."""

    def __init__(
        self, counters: RunCounters, attribution: Attribution, shares: np.ndarray, runs: np.ndarray
    ) -> None:
        """`shares` are the pieces', and `runs` the counters'."""
        self._counters = counters
        self._unit = counters.code.unit
        self._attribution = attribution
        self._own = shares
        self._with_calls = attribution.with_calls(shares)
        self._runs = runs
        self._functions = dict.fromkeys(filter(self._is_listed, counters.code.functions))

    def lines(self) -> list[ShaderLineCost]:
        lines: dict[Place, ShaderLineCost] = {}
        for n, piece in enumerate(self._counters.pieces):
            if piece.function in self._functions and (self._runs[piece.counter] or self._own[n]):
                place = Place.of(piece.line)
                line = lines.setdefault(place, ShaderLineCost(place))
                line.share += float(self._own[n])
                # A line may hold both a function and its call.
                line.share_with_calls = min(1.0, line.share_with_calls + float(self._with_calls[n]))
                line.runs_per_pixel = max(line.runs_per_pixel, float(self._runs[piece.counter]))
        return sorted(lines.values(), key=lambda each: -each.share)

    def functions(self) -> list[ShaderFunctionCost]:
        costs = map(self._function, self._functions)
        called = [each for each in costs if each.calls_per_pixel or each.share]
        return sorted(called, key=lambda each: -each.share_with_calls)

    def loops(self) -> list[LoopCost]:
        return sorted(self._loops(), key=lambda each: -each.share)

    def _is_listed(self, function: Function) -> bool:
        line = self._unit.line_of(function)
        return line.is_authors or (line.path is not None and as_written(function.name) != "main")

    def _runs_of(self, statement: Statement) -> float:
        return float(self._runs[self._counters.of_statement[statement]])

    def _function(self, function: Function) -> ShaderFunctionCost:
        total = self._attribution.sum_over(function, self._with_calls)
        callers: dict[Function, CallerCost] = {}
        for n, share in self._attribution.sites[function]:
            piece = self._counters.pieces[n]
            if piece.function in self._functions:
                name = as_written(piece.function.name)
                caller = callers.setdefault(piece.function, CallerCost(name))
                caller.share += float(share * total)
                caller.calls_per_pixel += float(self._runs[piece.counter])
        return ShaderFunctionCost(
            as_written(function.name),
            Place.of(self._unit.line_of(function)),
            self._attribution.sum_over(function, self._own),
            min(1.0, total),
            self._runs_of(function.body),
            sorted(callers.values(), key=lambda each: -each.share),
        )

    def _loops(self) -> Iterator[LoopCost]:
        for function in self._functions:
            for loop in function.body.walk():
                if isinstance(loop, Loop) and self._runs_of(loop.body) and not is_added_loop(loop):
                    yield LoopCost(
                        Place.of(self._unit.line_of(loop)),
                        as_written(function.name),
                        min(1.0, self._attribution.sum_over(loop, self._with_calls)),
                        self._runs_of(loop.body),
                        self._runs_of(loop),
                    )
