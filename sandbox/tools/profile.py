"""What each draw, pass and Python function costs."""

import math
import random
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from statistics import median
from typing import Any, NamedTuple

import moderngl

from sandbox.authored import calling_site
from sandbox.errors import InputError
from sandbox.gpu.moderngl_calls import around_draws
from sandbox.graphics.shader import Shader
from sandbox.inspection.shader_costs import ShaderCosts
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.subjects import subjects_of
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
from sandbox.measure.heat import HeatMap, shading_time
from sandbox.measure.record import FrameRecord
from sandbox.measure.sampler import Sampler
from sandbox.measure.spans import Label
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.loop import FrameHooks, FrameLoop
from sandbox.runtime.session import Session
from sandbox.world.arrays import Floats

DURATION = 3.0
_WARM_UP_FRAMES = 2
_LEAST_FRAMES = 5
_PATIENCE = 2.0  # seconds, after which fewer frames or turns than those will do
_MOST_FRAMES = 15  # for the draws and for the passes, so that both stay near `--at`
_SWITCH_INTERVAL = 5e-5
_TURNS = 5
_HEAT_FRAMES = 7


class Profile(NamedTuple):
    renderer: str
    gpu_timing: str
    cpu_time: float
    gpu_time: float | None
    shading_time: float
    draws: list[Cost]
    passes: list[Cost]
    functions: FunctionCosts
    shaders: list[ShaderCosts]


def profile(session: Session, at: float) -> Profile:
    """Starts the session. It takes three runs of frames, since timing each draw slows its pass, and
    sampling slows both.
    """
    seconds = (session.settings.duration or DURATION) / 3
    session.start()
    session.seek_start(at)
    loop = session.loop()
    with session.profiler.in_detail():
        list(loop.frames(_WARM_UP_FRAMES))
        with_draws, shader_times = _frames_with_draws(session, loop, seconds)
        plain = _frames(loop, seconds, _MOST_FRAMES)
    session.check_drawing()
    subjects = [each for each in subjects_of(session) if each.shader in shader_times]
    shaders = profile_shaders(session, {each: shader_times[each.shader] for each in subjects})
    with session.profiler.in_detail():
        functions = _functions(session, seconds)
    session.check_drawing()
    return Profile(
        session.display.renderer,
        session.profiler.timer.method,
        median(record.cpu_time for record in plain),
        median_of(record.gpu_time for record in plain),
        shading_time(plain),
        draw_costs(with_draws),
        section_costs(plain),
        functions,
        shaders,
    )


def measure_heat(session: Session, at: float, seconds: float) -> Floats:
    """Starts the session. `seconds` is the profile's `shading_time`."""
    session.start(FinishTimer)
    timeline = session.timeline
    heat = HeatMap(session.display.ctx, 1, _HEAT_FRAMES, seconds)
    session.clock_shaders(heat.cell)
    session.seek(at)
    session.warm_up()
    for _ in range(_HEAT_FRAMES):
        heat.start_frame(timeline.instance.stage.size)
        session.draw_nearly_still()
        heat.end_frame()
    session.check_drawing()
    found = heat.heat()
    if not found.any():
        raise InputError(
            "no heat map: nothing was counted. It takes only what the sandbox's own shaders and "
            "those of `self.program` draw into a target of the picture's size"
        )
    return found


def _frames(loop: FrameLoop, seconds: float, most: int) -> list[FrameRecord]:
    first = list(loop.frames(_LEAST_FRAMES, max(seconds, _PATIENCE)))
    left = seconds - sum(record.frame_time for record in first)
    return first + (list(loop.frames(most - _LEAST_FRAMES, left)) if left > 0 else [])


def _frames_with_draws(
    session: Session, loop: FrameLoop, seconds: float
) -> tuple[list[FrameRecord], dict[Shader, float]]:
    """Also the GPU time in a frame of each of the scene's shaders."""
    drawn_with: list[Shader | None] = []  # for each draw that is timed
    profiler = session.profiler
    nodes = session.renderer.nodes
    crowds = session.timeline.instance.stage.root.table.names_of_crowds()

    def name_of(shader: Shader | None) -> str | None:
        if node := nodes.surfaces.drawing:
            return crowds.get(node, node)
        file = shader.path.name if shader else None
        site = calling_site()
        return f"{file or site.function} ({site.place})" if site else file

    def timed(drawn: Any) -> AbstractContextManager[None]:
        shader = session.timeline.instance.stage.assets.shader_of(drawn)
        if not (name := name_of(shader)):
            return nullcontext()
        drawn_with.append(shader)
        return profiler.section(Label("draw", name))

    profiler.timer.most_readings = math.inf
    nodes.by_name = True
    try:
        with around_draws(session.display.ctx, timed):
            records = _frames(loop, seconds, _MOST_FRAMES)
    finally:
        nodes.by_name = False
    return records, _times_by_shader(records, drawn_with)


def _times_by_shader(
    records: list[FrameRecord], drawn_with: list[Shader | None]
) -> dict[Shader, float]:
    """Medians over the frames in which each was drawn."""
    shaders = iter(drawn_with)
    frames: defaultdict[Shader, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for number, record in enumerate(records):  # They come from several runs, each counted from 0.
        for span in record.spans:
            shader = next(shaders, None) if span.label.kind == "draw" else None
            if shader and span.gpu_time is not None:
                frames[shader][number] += span.gpu_time
    return {shader: median(times.values()) for shader, times in frames.items()}


class _Finishing(FrameHooks):
    """A driver that works behind the CPU's back would take the core that the sampler needs."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx

    def draw_overlay(self) -> None:
        self._ctx.finish()


def _functions(session: Session, seconds: float) -> FunctionCosts:
    """Sampled frames and plain ones take turns, which shows how much sampling slows them."""
    loop = session.loop(hooks=_Finishing(session.display.ctx))
    spacing = random.Random(0)
    start = session.timeline.time.elapsed

    def next_sample(now: float) -> float:
        return now + spacing.expovariate(1 / SAMPLE_EVERY)

    def is_over() -> bool:
        return session.replay is not None and session.replay.is_at_end

    end = session.clocks.now() + seconds + _PATIENCE
    turns: list[Turn] = []
    while len(turns) < _TURNS and not (turns and (is_over() or session.clocks.now() > end)):
        plain = list(loop.frames(_LEAST_FRAMES, seconds / _TURNS / 4))
        sampler = Sampler(session.clocks, next_sample, _SWITCH_INTERVAL)
        with sampler.running():
            records = list(loop.frames(None, seconds / _TURNS, is_over))
        turns.append(Turn(plain, records, sampler.samples, session.meter.origin))
    return function_costs(turns, (start, session.timeline.time.elapsed))
