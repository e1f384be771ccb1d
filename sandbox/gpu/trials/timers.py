"""Whether this driver's timer queries can be believed, by timing draws both ways."""

import ctypes
import time
from collections.abc import Callable
from typing import NamedTuple

from sandbox.gpu.gl import QUERY_RESULT, TIME_ELAPSED, Functions
from sandbox.gpu.trials.target import TrialTarget, set_uniform

_SIZE = (256, 256)
_SHORTEST, _LONGEST = 0.002, 0.06  # seconds of one draw
_MOST_ROUNDS = 1 << 20


class TimerCheck(NamedTuple):
    query_time: float
    finish_time: float

    @property
    def finish_waits(self) -> bool:
        """Otherwise no amount of work takes any time, so no GPU time can be had."""
        return self.finish_time >= _SHORTEST

    @property
    def agrees(self) -> bool:
        # A true reading is a little short of `finish()`, which also waits for the driver.
        return self.finish_waits and 0.7 <= self.query_time / self.finish_time <= 1.1


def check_timers(canvas: TrialTarget) -> TimerCheck:
    """Time one draw both ways."""
    ctx = canvas.ctx
    gl = Functions(ctx)
    canvas.target(_SIZE)
    busy = canvas.cover("busy.frag")
    query = ctypes.c_uint(gl.ask("glGenQueries", 1))
    nanoseconds = ctypes.c_uint64()

    def time_draw(rounds: int) -> TimerCheck:
        set_uniform(busy, "u_rounds", rounds)
        ctx.finish()
        started = time.perf_counter()
        gl.glBeginQuery(TIME_ELAPSED, query)
        busy.render()
        gl.glEndQuery(TIME_ELAPSED)
        ctx.finish()
        finish_time = time.perf_counter() - started
        gl.glGetQueryObjectui64v(query, QUERY_RESULT, ctypes.byref(nanoseconds))
        return TimerCheck(nanoseconds.value / 1e9, finish_time)

    check = settled_check(time_draw)
    gl.glDeleteQueries(1, ctypes.byref(query))
    return check


def settled_check(time_draw: Callable[[int], TimerCheck]) -> TimerCheck:
    """Lengthen the draw until the two ways agree at two lengths in a row, which chance does not
    do, or until no delay could explain why they do not.

    Noise only ever adds time, so the least of a few readings is the one to go by.
    """
    rounds = 1
    agreed = False
    time_draw(rounds)  # The first draw compiles.
    while True:
        check = time_draw(rounds)
        if check.finish_waits:
            check = TimerCheck(*map(min, check, time_draw(rounds), time_draw(rounds)))
        if (check.agrees and agreed) or check.finish_time >= _LONGEST or rounds >= _MOST_ROUNDS:
            return check
        rounds *= 3
        agreed = check.agrees
