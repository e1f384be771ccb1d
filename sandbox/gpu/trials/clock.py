"""Whether the shader clock compiles, lasts long enough, and follows the work."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.glsl.dialect import CLOCK_EXTENSION
from sandbox.gpu.trials.target import Check, TrialTarget, floats_of, set_uniform

_SIZE = 32, 32
_ITERATIONS = 200
_DRAWS = 5
_ENOUGH_BITS = 28  # They last longer than a pixel takes.
_LONGEST_WATCH = 0.5
_WRAPS = 6
_LEAST_RATIO, _MOST_RATIO = 2.0, 4.0  # of two loops whose work is 1 to 3


@dataclass(frozen=True)
class ClockCheck(Check):
    """A driver that offers no clock has not failed."""

    is_usable: bool = False


def check_clock(canvas: TrialTarget, draws_on_cpu: bool) -> ClockCheck:
    """A GPU switches between groups of pixels, and a group's clock runs on while it waits. So its
    readings follow the order of the pixels as much as their work.
    """
    if not draws_on_cpu:
        return ClockCheck(True, "a GPU's shader clock also counts the waits between pixels")
    if CLOCK_EXTENSION not in canvas.ctx.extensions:
        return ClockCheck(True, "there is no shader clock")
    try:
        loops = canvas.cover("trials/clock.frag", CLOCK_EXTENSION)
    except moderngl.Error:
        return ClockCheck(False, "the driver refuses code that reads its shader clock")
    target = canvas.target(_SIZE, "f4")
    set_uniform(loops, "u_iterations", _ITERATIONS)

    def draw() -> np.ndarray:
        """For each pixel: the two loops' ticks, and the last reading."""
        loops.render()
        pixels = floats_of(target)[:, :, :3].reshape(-1, 3)
        return np.where(np.isfinite(pixels), pixels, 0.0)

    if (bits := _bits(lambda: float(draw()[:, 2].max()))) < _ENOUGH_BITS:
        return ClockCheck(False, f"the shader clock has only {bits} bits")
    short, long, _ = np.median([draw() for _ in range(_DRAWS)], axis=(0, 1))
    if not _LEAST_RATIO * short < long < _MOST_RATIO * short:
        ticks = f"{short:,.0f} and {long:,.0f} ticks"
        return ClockCheck(False, f"the shader clock reads {ticks} for work of 1 to 3")
    return ClockCheck(True, f"the shader clock reads 1 to {long / short:.1f} for 1 to 3", True)


def _bits(read: Callable[[], float]) -> int:
    """A clock is short only if it is seen to wrap round, since a long one is low now and then."""
    readings = [read()]
    wraps = 0
    end = time.perf_counter() + _LONGEST_WATCH
    while max(readings) < 2 ** (_ENOUGH_BITS - 1) and time.perf_counter() < end:
        readings.append(read())
        wraps += readings[-1] < readings[-2]
        if wraps == _WRAPS:
            return int(max(readings)).bit_length()
    return 32
