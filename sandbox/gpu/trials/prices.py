"""Whether the list of prices foretells what GLSL's operations take on this driver."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sandbox.glsl.instrumentation.prices import PriceList, price_of_iteration
from sandbox.gpu.trials.target import Check, TrialTarget, set_uniform

OPERATIONS = (None, "/", "sqrt", "sin", "pow")  # as operations.frag numbers them

_SIZE = 256, 256  # enough pixels to fill a wide GPU
_SHORTEST = 0.002  # for the cheapest kind, beyond what a draw with no iterations takes
_MOST_ITERATIONS = 1 << 20
_REPEATS = 3
_TRIES = 5
_MOST_ERROR = 0.15  # of any operation's share, since the prices are rough


@dataclass(frozen=True)
class PriceCheck(Check):
    price_list: PriceList


def check_prices(canvas: TrialTarget, price_list: PriceList) -> PriceCheck:
    # On a busy machine, a software renderer's draws also wait for a core. Windows' CPU clock is
    # too coarse to stand in.
    is_on_cpu = price_list == "cpu" and sys.platform != "win32"
    clock = time.process_time if is_on_cpu else time.perf_counter
    canvas.target(_SIZE)
    repeating = canvas.cover("trials/operations.frag")

    def time_draw(kind: int, iterations: int) -> float:
        set_uniform(repeating, "u_kind", kind)
        set_uniform(repeating, "u_iterations", iterations)
        canvas.ctx.finish()
        started = clock()
        repeating.render()
        canvas.ctx.finish()
        return clock() - started

    return settled_prices(time_draw, price_list)


def settled_prices(time_draw: Callable[[int, int], float], price_list: PriceList) -> PriceCheck:
    """Noise only ever adds time, so a misfit gets more draws, and each kind keeps its least.

    The kinds take turns, since a GPU's clock rises as it works.
    """
    kinds = range(len(OPERATIONS))
    overhead = min(time_draw(0, 0) for _ in kinds)
    iterations = 8
    while min(time_draw(0, iterations), time_draw(0, iterations)) < overhead + _SHORTEST:
        iterations *= 3
        if iterations > _MOST_ITERATIONS:
            return PriceCheck(False, "operations take no time that can be measured", "flat")
    whole = np.full(len(kinds), np.inf)
    for _ in range(_TRIES):
        for _ in range(_REPEATS):
            overhead = min(overhead, time_draw(0, 0))
            whole = np.minimum(whole, [time_draw(kind, iterations) for kind in kinds])
        least = np.maximum(whole - overhead, 1e-9)
        error = _largest_error(least, price_list)
        if error <= _MOST_ERROR:
            text = f"the prices of operations give their shares within {100 * error:.0f} points"
            return PriceCheck(True, text, price_list)
    text = f"the prices of operations miss their shares by {100 * error:.0f} points here"
    return PriceCheck(False, text, "flat")


def _largest_error(times: np.ndarray, price_list: PriceList) -> float:
    prices = np.array([price_of_iteration(operation, price_list) for operation in OPERATIONS])
    return float(abs(times / times.sum() - prices / prices.sum()).max())
