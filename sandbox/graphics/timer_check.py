"""Whether this driver's timer queries can be believed."""

import time
from statistics import median
from typing import NamedTuple

import moderngl

from sandbox.graphics.shader import built_in

_SIZE = (256, 256)  # Many tiles: llvmpipe's query times only the last that each thread drew.
_LONG_ENOUGH = 0.004
_MOST_ROUNDS = 1 << 20


class TimerCheck(NamedTuple):
    query_time: float
    finish_time: float

    @property
    def trusted(self) -> bool:
        # A true reading is a little short of `finish()`, which also waits for the driver.
        return 0.7 <= self.query_time / self.finish_time <= 1.1


def check_timers(ctx: moderngl.Context) -> TimerCheck:
    """Time one draw both ways, after making it long enough to dwarf any fixed delay."""
    shader = built_in(ctx, "busy.frag", vertex="fullscreen.vert")
    target = ctx.framebuffer(ctx.renderbuffer(_SIZE))
    query = ctx.query(time=True)
    target.use()
    ctx.enable_only(moderngl.NOTHING)

    def time_draw(rounds: int) -> TimerCheck:
        shader["u_rounds"] = rounds
        ctx.finish()
        started = time.perf_counter()
        with query:
            shader.draw()
        ctx.finish()
        return TimerCheck(finish_time=time.perf_counter() - started, query_time=query.elapsed / 1e9)

    rounds = 1
    time_draw(rounds)  # The first draw compiles, and llvmpipe's first reading is nonsense.
    while rounds < _MOST_ROUNDS and time_draw(rounds).finish_time < _LONG_ENOUGH:
        rounds *= 3
    query_times, finish_times = zip(*(time_draw(rounds) for _ in range(3)), strict=True)
    return TimerCheck(median(query_times), median(finish_times))
