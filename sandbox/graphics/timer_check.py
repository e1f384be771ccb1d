"""Whether this driver's timer queries can be believed: at the start, and from then on."""

import time
from collections.abc import Callable
from typing import NamedTuple

import moderngl

from sandbox.graphics.gpu_timers import FinishTimer, GpuTimer, QueryTimer
from sandbox.graphics.shader import built_in
from sandbox.graphics.software_renderer import is_llvmpipe
from sandbox.graphics.time_queries import TimeQueries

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


def best_timer_type(ctx: moderngl.Context) -> type[GpuTimer]:
    # llvmpipe times only the last tile of each thread. With enough cores, that passes any check.
    return QueryTimer if not is_llvmpipe(ctx) and check_timers(ctx).agrees else FinishTimer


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
        started, reading = time.perf_counter(), queries.open()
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
    rounds, agreed = 1, False
    time_draw(rounds)  # The first draw compiles.
    while True:
        check = time_draw(rounds)
        if check.finish_time >= _SHORTEST:
            check = TimerCheck(*map(min, check, time_draw(rounds), time_draw(rounds)))
        agrees = check.agrees and check.finish_time >= _SHORTEST
        if (agrees and agreed) or check.finish_time >= _LONGEST or rounds >= _MOST_ROUNDS:
            return check
        rounds, agreed = 3 * rounds, agrees


class Plausibility:
    """Holds each frame's query reading against the real clock."""

    def __init__(self) -> None:
        self._gpu_free = 0.0  # the earliest that the GPU can have finished what it has reported
        self._doubt = 0.0

    @property
    def trusted(self) -> bool:
        """A lone false reading, as after a suspend, is forgiven in time."""
        return self._doubt < 4

    def accepts(self, gpu_time: float, submitted: float, done: float, waited: float) -> bool:
        """The frame began at `submitted` and was over by `done`, after `waited` seconds of waiting
        that only its GPU work can explain.
        """
        self._gpu_free = max(self._gpu_free, submitted) + 0.95 * gpu_time
        possible = gpu_time > 0 and self._gpu_free <= done
        if not possible:
            self._gpu_free = 0.0
        # Another program on the GPU can cause this too, so it is no reason to drop the reading.
        suspect = waited > 10 * gpu_time + 0.02
        self._doubt = max(0.0, self._doubt - 0.1) if possible and not suspect else self._doubt + 1
        return possible
