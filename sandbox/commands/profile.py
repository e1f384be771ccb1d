"""`sandbox profile`: what each draw, pass and Python function costs."""

import math
import random
from contextlib import AbstractContextManager, closing, nullcontext
from statistics import median
from typing import Any, NamedTuple

import moderngl
from PIL import Image

from sandbox.authored import calling_site
from sandbox.commands.render import MAX_START
from sandbox.display.headless import Headless
from sandbox.gpu.adapter import around_draws
from sandbox.graphics.timer_check import best_timer_type
from sandbox.loading.loader import SceneFile
from sandbox.measure.costs import (
    SAMPLE_EVERY,
    Cost,
    FunctionCosts,
    Turn,
    draw_costs,
    function_costs,
    median_of,
    section_costs,
)
from sandbox.measure.heat import HeatMap, check_heat_map, heat_picture
from sandbox.measure.record import FrameRecord
from sandbox.measure.sampler import Sampler
from sandbox.measure.spans import Label
from sandbox.runtime.assembly import Runtime, running
from sandbox.runtime.loop import FrameHooks, FrameLoop
from sandbox.runtime.replay import Replay, start_at
from sandbox.runtime.seeking import run_for
from sandbox.runtime.settings import Settings, check_range
from sandbox.timing.schedules import Schedule

DURATION = 3.0
_WARM_UP_FRAMES, _LEAST_FRAMES = 2, 5
_MOST_FRAMES = 15  # for the draws and for the passes, so that both stay near `--at`
_SWITCH_INTERVAL = 5e-5
_TURNS = 5
_HEAT_FRAMES = 7
_NEARLY_STILL = 1e-6


class Profile(NamedTuple):
    renderer: str
    gpu_timing: str
    cpu_time: float
    gpu_time: float | None
    draws: list[Cost]
    passes: list[Cost]
    functions: FunctionCosts


def profile(file: SceneFile, settings: Settings, at: float) -> Profile:
    """Three runs of frames, since timing each draw slows its pass, and sampling slows both."""
    check_range("--at", at, 0, MAX_START)
    seconds = (settings.duration or DURATION) / 3
    with closing(Headless(settings.size)) as display:
        timer_type = best_timer_type(display.ctx)
        with running(file, display, settings, "profile", timer_type) as runtime:
            schedule = start_at(runtime.host, display, settings, at)
            runtime.profiler.detailed = True
            loop = FrameLoop(runtime, schedule)
            list(loop.frames(_WARM_UP_FRAMES))
            with_draws = _frames_with_draws(runtime, loop, seconds)
            plain = _frames(loop, seconds, _MOST_FRAMES)
            cpu_time = median(record.cpu_time for record in plain)
            return Profile(
                display.renderer,
                runtime.profiler.timer.method,
                cpu_time,
                median_of(record.gpu_time for record in plain),
                draw_costs(with_draws),
                section_costs(plain),
                _functions(runtime, schedule, seconds),
            )


def draw_heat_map(file: SceneFile, settings: Settings, at: float) -> Image.Image:
    check_range("--at", at, 0, MAX_START)
    with closing(Headless(settings.size)) as display:
        check_heat_map(display.ctx)
        with running(file, display, settings, "profile") as (_, host, *_):
            heat = HeatMap(display.ctx, 1, _HEAT_FRAMES)
            host.clock_shaders(heat.cell)
            start_at(host, display, settings, at)
            for _ in range(_HEAT_FRAMES):
                heat.start_frame(host.stage.size)
                run_for(host, _NEARLY_STILL)  # Some scenes draw their buffers only when time moves.
                host.draw()
                heat.end_frame()
            return heat_picture(heat.heat())


def _frames(loop: FrameLoop, seconds: float, most: int) -> list[FrameRecord]:
    first = list(loop.frames(_LEAST_FRAMES))
    left = seconds - sum(record.frame_time for record in first)
    return first + (list(loop.frames(most - _LEAST_FRAMES, left)) if left > 0 else [])


def _frames_with_draws(runtime: Runtime, loop: FrameLoop, seconds: float) -> list[FrameRecord]:
    host, profiler, nodes = runtime.host, runtime.profiler, runtime.host.renderer.nodes

    together = host.stage.root.table.names_of_crowds()

    def timed(drawn: Any) -> AbstractContextManager[None]:
        shader, site = host.stage.assets.name_of(drawn), calling_site()
        in_hook = f"{shader or site.function} ({site.place})" if site else shader
        name = together.get(name := nodes.surfaces.drawing or in_hook or "", name)
        return profiler.section(Label("draw", name)) if name else nullcontext()

    profiler.timer.most_readings, nodes.by_name = math.inf, True
    try:
        with around_draws(runtime.display.ctx, timed):
            return _frames(loop, seconds, _MOST_FRAMES)
    finally:
        nodes.by_name = False


class _Finishing(FrameHooks):
    """A driver that works behind the CPU's back would take the core that the sampler needs."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx

    def draw_overlay(self) -> None:
        self._ctx.finish()


def _functions(runtime: Runtime, schedule: Schedule, seconds: float) -> FunctionCosts:
    """Sampled frames and plain ones take turns, which shows how much sampling slows them."""
    loop = FrameLoop(runtime, schedule, _Finishing(runtime.display.ctx))
    spacing, start = random.Random(0), runtime.host.time.elapsed
    turns: list[Turn] = []
    for _ in range(_TURNS):
        if turns and isinstance(schedule, Replay) and not schedule.frames_left:
            break
        plain = list(loop.frames(_LEAST_FRAMES, seconds / _TURNS / 4))
        sampler = Sampler(
            runtime.clocks,
            lambda now: now + spacing.expovariate(1 / SAMPLE_EVERY),
            _SWITCH_INTERVAL,
        )
        with sampler.running():
            left = isinstance(schedule, Replay) and max(1, schedule.frames_left)
            records = list(loop.frames(left or None, seconds / _TURNS))
        turns.append(Turn(plain, records, sampler.samples, runtime.meter.origin))
    return function_costs(turns, (start, runtime.host.time.elapsed))
