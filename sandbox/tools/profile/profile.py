"""What each draw, pass, OpenGL call, Python function and line of a shader costs."""

import logging
import math
import random
import sys
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from statistics import median

from sandbox.authored import innermost_site
from sandbox.errors import SceneError
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.graphics.shader import Shader
from sandbox.inspection.plain_shader import PlainShader, plain_shader_of
from sandbox.inspection.shader_costs import ShaderCosts
from sandbox.inspection.shader_profile import profile_shaders
from sandbox.inspection.shaders import shaders_of
from sandbox.inspection.subject import Subject
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import Label
from sandbox.measure.trends import Growth, LineCost
from sandbox.tools.profile.calls import CallCost, limit_to_lines, timed_calls
from sandbox.tools.profile.costs import (
    SAMPLE_EVERY,
    Cost,
    FunctionCosts,
    Turn,
    function_costs,
    section_costs,
)
from sandbox.tools.profile.growth import growth_in

log = logging.getLogger(__name__)

DURATION = 3.0
_QUIET_TIME = 5.0
_WARM_UP_FRAMES = 2
_LEAST_FRAMES = 5
_PATIENCE = 2.0  # seconds, after which fewer frames or turns than those will do
_MOST_FRAMES = 15  # for the draws and for the passes, so that both stay near `--at`
_FRAMES_OF_CALLS = 6
_TURNS = 5
_MOST_SAMPLED_FRAMES = 300  # of a turn, so that a leak cannot fill the memory

AnyShader = Shader | PlainShader


@dataclass
class Profile:
    """What a program did not live to show stays empty."""

    frames: list[FrameRecord] = field(default_factory=list)  # with only their passes timed
    draws: list[Cost] = field(default_factory=list)
    calls: list[CallCost] = field(default_factory=list)
    shaders: list[ShaderCosts] = field(default_factory=list)
    has_unseen_shaders: bool = False  # It draws with some that cannot be looked into.
    functions: FunctionCosts | None = None
    growth: list[Growth] = field(default_factory=list)
    growth_time: float = 0.0  # the scene time in which it was looked for

    @property
    def lines(self) -> list[LineCost]:
        """Each of the author's lines with its calls to moderngl, the costliest first."""
        times = defaultdict(float, self.functions.lines if self.functions else {})
        for call in self.calls:
            if self.functions and call.is_in_driver:
                times[call.site] += call.seconds
        return sorted(map(LineCost._make, times.items()), key=lambda cost: -cost.seconds)


def profile(subject: Subject, at: float, duration: float | None) -> Profile:
    """Each kind of figure has frames of its own, since measuring one slows the others."""
    seconds = (duration or DURATION) / 3
    found = Profile()
    begun = subject.clocks.now()

    def tell(step: str) -> None:
        if subject.clocks.now() > begun + _QUIET_TIME:
            log.info("Still at work: %s.", step)

    subject.go_to(at)
    tell("timing the draws and the calls")
    with subject.profiler.in_detail():
        warm_up = subject.frames(_WARM_UP_FRAMES)
        timer = _DrawTimer(subject)
        with_draws = timer.frames(seconds)
        found.frames = _frames(subject, seconds) or with_draws or warm_up
    found.draws = [cost for cost in section_costs(with_draws) if cost.label.kind == "draw"]
    found.has_unseen_shaders = _has_plain_programs()
    found.calls = timed_calls(subject, _FRAMES_OF_CALLS, max(seconds, _PATIENCE))
    subject.check_drawing()
    if not subject.ending:
        times = timer.times_by_shader(with_draws)
        drawn = [each for each in shaders_of(subject, timer.plain.values()) if each.shader in times]
        tell("measuring the shaders and the functions")
        found.shaders = profile_shaders(subject, {each: times[each.shader] for each in drawn})
    with subject.profiler.in_detail():
        found.functions = _functions(subject, seconds)
    if found.functions:
        limit_to_lines(found.calls, found.functions.lines)
    tell("looking for growth, which is the last step")
    start = subject.elapsed
    # Only the author's functions are searched for a slowdown, which takes longer to see.
    has_python = found.functions and found.functions.costs
    try:
        found.growth = growth_in(subject, (6 if has_python else 2) * seconds)
    except SceneError as error:  # This goes far beyond `--at`, and the other figures hold.
        subject.ending = str(error)
        subject.has_failed = True
    found.growth_time = subject.elapsed - start
    subject.check_drawing()
    return found


def _has_plain_programs() -> bool:
    """PyOpenGL and pyglet make shader objects, which moderngl keeps to itself."""
    return any(origin.kind == "shader" for origin in (LOG.ledger.by_origin if LOG.ledger else ()))


def _frames(subject: Subject, seconds: float) -> list[FrameRecord]:
    first = subject.frames(_LEAST_FRAMES, max(seconds, _PATIENCE))
    left = seconds - sum(record.frame_time for record in first)
    return first + (subject.frames(_MOST_FRAMES - _LEAST_FRAMES, left) if left > 0 else [])


class _DrawTimer:
    """Gives each draw a section, and remembers its shader."""

    def __init__(self, subject: Subject) -> None:
        self.plain: dict[object, PlainShader] = {}
        self._subject = subject
        self._drawn_with: list[AnyShader | None] = []  # for each draw that is timed

    def frames(self, seconds: float) -> list[FrameRecord]:
        self._subject.profiler.timer.most_readings = math.inf
        with self._subject.naming_nodes(is_timed=True), LOG.listening(self._timed):
            return _frames(self._subject, seconds)

    def times_by_shader(self, records: list[FrameRecord]) -> dict[AnyShader, float]:
        """Medians over the frames in which each was drawn."""
        shaders = iter(self._drawn_with)
        frames: defaultdict[AnyShader, defaultdict[int, float]]
        frames = defaultdict(lambda: defaultdict(float))
        for number, record in enumerate(records):  # Each run of frames counts from 0.
            for span in record.spans:
                shader = next(shaders, None) if span.label.kind == "draw" else None
                if shader and span.gpu_time is not None:
                    frames[shader][number] += span.gpu_time
        return {shader: median(times.values()) for shader, times in frames.items()}

    def _timed(self, draw: LoggedDraw) -> AbstractContextManager[None]:
        subject = self._subject
        own = subject.own_shader_of(draw)
        name = subject.drawn_node(draw)
        site = None if name else innermost_site(sys._getframe())
        if site:
            name = f"{own.path.name if own else site.function} ({site.place})"
        elif own and not name:
            name = own.path.name
        if not name:
            return nullcontext()
        self._drawn_with.append(own.original if own else plain_shader_of(draw, self.plain))
        return subject.profiler.section(Label("draw", name))


def _functions(subject: Subject, seconds: float) -> FunctionCosts | None:
    """Sampled frames and plain ones take turns, which shows how much sampling slows them."""
    spacing = random.Random(0)
    start = subject.elapsed

    def next_sample(now: float) -> float:
        return now + spacing.expovariate(1 / SAMPLE_EVERY)

    end = subject.clocks.now() + seconds + _PATIENCE
    turns: list[Turn] = []
    while len(turns) < _TURNS and not (turns and (subject.is_over or subject.clocks.now() > end)):
        plain = subject.frames(_LEAST_FRAMES, seconds / _TURNS / 4, is_finished=True)
        sampler = subject.sampler(next_sample)
        with sampler.running():
            records = subject.frames(_MOST_SAMPLED_FRAMES, seconds / _TURNS, is_finished=True)
        if not (plain and records):
            break
        turns.append(Turn(plain, records, sampler.samples, subject.meter.origin))
    return function_costs(turns, (start, subject.elapsed)) if turns else None
