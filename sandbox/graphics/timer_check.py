"""Whether this driver's timer queries can be believed, by timing draws both ways."""

import time
from collections.abc import Callable
from typing import NamedTuple

import moderngl

from sandbox.gpu.software_renderer import is_llvmpipe
from sandbox.graphics.shader import built_in
from sandbox.measure.time_queries import TimeQueries
from sandbox.measure.timers import FinishTimer, QueryTimer, TimerType

_SIZE = (256, 256)
_SHORTEST, _LONGEST = 0.002, 0.06  # seconds of one draw
_MOST_ROUNDS = 1 << 20


class TimerCheck(NamedTuple):
    query_time: float
    finish_time: float

    @property
    def agrees(self) -> bool:
        # A true reading is a little short of `finish()`, which also waits for the driver.
        return 0.7 <= self.query_time / self.finish_time <= 1.1


def best_timer_type(ctx: moderngl.Context) -> TimerType:
    # llvmpipe times only the last tile of each thread. With enough cores, that passes any check.
    if is_llvmpipe(ctx.info["GL_RENDERER"]):
        return FinishTimer
    return QueryTimer if check_timers(ctx).agrees else FinishTimer


def check_timers(ctx: moderngl.Context) -> TimerCheck:
    """Time one draw both ways."""
    shader = built_in(ctx, "busy.frag", vertex="fullscreen.vert")
    target = ctx.framebuffer(ctx.renderbuffer(_SIZE))
    queries = TimeQueries(ctx)
    target.use()
    ctx.enable_only(moderngl.NOTHING)

    def time_draw(rounds: int) -> TimerCheck:
        shader["u_rounds"] = rounds
        ctx.finish()
        started = time.perf_counter()
        reading = queries.open()
        queries.resume()
        shader.draw()
        queries.close(reading)
        ctx.finish()
        return TimerCheck(finish_time=time.perf_counter() - started, query_time=reading.seconds())

    return settled_check(time_draw)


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
        if check.finish_time >= _SHORTEST:
            check = TimerCheck(*map(min, check, time_draw(rounds), time_draw(rounds)))
        agrees = check.agrees and check.finish_time >= _SHORTEST
        if (agrees and agreed) or check.finish_time >= _LONGEST or rounds >= _MOST_ROUNDS:
            return check
        rounds *= 3
        agreed = agrees
