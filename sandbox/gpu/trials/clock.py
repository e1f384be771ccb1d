"""Whether the shader clock compiles, how many bits it has, and whether it follows the work."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.glsl.clock import CLOCK_EXTENSION, ENOUGH_BITS, ShaderClock, with_clock
from sandbox.gpu.trials.target import Check, TrialTarget, floats_of, fragment_shader, set_uniform

# The extension is written against GLSL 4.50, and some compilers take it in no earlier version.
_VERSIONS = 330, 450
_SIZE = 32, 32  # few enough pixels for a GPU to shade all at once, with none waiting for its turn
_ITERATIONS = 200
_DRAWS = 5
_LONGEST_WATCH = 0.5
_WRAPS = 6
_LEAST_RATIO, _MOST_RATIO = 2.0, 4.0  # of two loops whose work is 1 to 3


@dataclass(frozen=True)
class ClockCheck(Check):
    """A driver that offers no clock has not failed. One that is too short for statements has."""

    clock: ShaderClock | None = None  # if its readings can be believed


def check_clock(canvas: TrialTarget) -> ClockCheck:
    if CLOCK_EXTENSION not in canvas.ctx.extensions:
        return ClockCheck(True, "there is no shader clock")
    for version in _VERSIONS:
        try:
            loops = canvas.cover(with_clock(fragment_shader("trials/clock.frag"), version))
        except moderngl.Error:
            continue
        return _judged(canvas, loops, version)
    return ClockCheck(False, "the driver refuses code that reads its shader clock")


def _judged(canvas: TrialTarget, loops: moderngl.VertexArray, version: int) -> ClockCheck:
    target = canvas.target(_SIZE, "f4")
    set_uniform(loops, "u_iterations", _ITERATIONS)

    def draw(mask: int) -> np.ndarray:
        """For each pixel: the two loops' ticks, and the last reading."""
        set_uniform(loops, "u_mask", mask)
        loops.render()
        pixels = floats_of(target)[:, :, :3].reshape(-1, 3)
        return np.where(np.isfinite(pixels), pixels, 0.0)

    clock = ShaderClock(version, _bits(lambda: float(draw(0)[:, 2].max())))
    short, long, _ = np.median([draw(clock.mask) for _ in range(_DRAWS)], axis=(0, 1))
    if not _LEAST_RATIO * short < long < _MOST_RATIO * short:
        ticks = f"{short:,.0f} and {long:,.0f} ticks"
        return ClockCheck(False, f"the shader clock reads {ticks} for work of 1 to 3")
    if clock.is_short:
        return ClockCheck(False, f"the shader clock has only {clock.bits} bits", clock)
    return ClockCheck(True, f"the shader clock reads 1 to {long / short:.1f} for 1 to 3", clock)


def _bits(read: Callable[[], float]) -> int:
    """A clock is short only if it is seen to wrap round, since a long one is low now and then."""
    readings = [read()]
    wraps = 0
    end = time.perf_counter() + _LONGEST_WATCH
    while max(readings) < 2 ** (ENOUGH_BITS - 1) and time.perf_counter() < end:
        readings.append(read())
        wraps += readings[-1] < readings[-2]
        if wraps == _WRAPS:
            return int(max(readings)).bit_length()
    return 32
