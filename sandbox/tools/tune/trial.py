"""Drawing one variant of a scene at a few moments, for its times and its pictures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

import numpy as np

from sandbox.display.input.state import InputState
from sandbox.measure.analysis.flip import PerceivedPicture, flip_errors, perceived, worst_part
from sandbox.runtime.session import Session
from sandbox.scene.viewers.shader_scene import ShaderScene
from sandbox.sizes import Size
from sandbox.timing.time_source import STEP
from sandbox.tools.tune.edges import has_new_edge
from sandbox.tools.tune.gestures import Gesture

_FRAMES_OF_GESTURE = 3
_WARMING = 0.15
_BLOCK = 0.02
_MOST_BLOCKS = 12
_SETTLED = 0.99  # of the block before


@dataclass(frozen=True)
class Conditions:
    size: Size
    moments: Sequence[float]  # of scene time, rising
    repeats: int = 2  # of each frame, for its time on a software renderer
    stride: int = 1  # Only every so many pixels are compared.
    gestures: Sequence[Gesture] = ()  # Each gives one more picture, which is not timed.


@dataclass
class Trial:
    """Each list has an item for each moment. The pictures of the gestures follow those."""

    times: list[float] = field(default_factory=list)
    costs: list[float] = field(default_factory=list)  # what savings are judged by
    pictures: list[PerceivedPicture] = field(default_factory=list)
    pixels: list[np.ndarray] = field(default_factory=list)  # the same pictures, as bytes


@dataclass(frozen=True)
class Outcome:
    """How a variant compares with the scene as it is."""

    savings: Sequence[float]  # shares of a frame's time, at each moment
    error: float  # FLIP's mean over the picture, at the worst moment
    worst_part: float
    has_new_edge: bool = False
    worst_pair: tuple[np.ndarray, ...] = field(default=(), compare=False)  # plain, and changed

    @property
    def saving(self) -> float:
        return fmean(self.savings)


UNCHANGED = Outcome(savings=[0.0], error=0.0, worst_part=0.0)


def run_trial(session: Session, conditions: Conditions, with_pictures: bool = True) -> Trial:
    """Play the scene from its start, with its present parameters and quality."""
    session.display.resize(conditions.size)
    session.rewind()
    trial = Trial()
    is_gpu = not session.display.driver.draws_on_cpu
    for moment in conditions.moments:
        session.seek(moment)
        picture = np.asarray(session.picture())
        if with_pictures:
            trial.pixels.append(picture)
        if not is_gpu:
            # The least, since other programs can only add to it.
            times, costs = zip(*(_timed(session) for _ in range(conditions.repeats)), strict=True)
            trial.times.append(min(times))
            trial.costs.append(min(costs))
    if is_gpu:
        trial.times = _times_on_gpu(session, conditions.moments)
        trial.costs = list(trial.times)
    if with_pictures and conditions.gestures:
        trial.pixels += _pictures_of_gestures(session, conditions)
    trial.pixels = [each[:: conditions.stride, :: conditions.stride] for each in trial.pixels]
    trial.pictures = list(map(perceived, trial.pixels))
    return trial


def _pictures_of_gestures(session: Session, conditions: Conditions) -> list[np.ndarray]:
    """Make the gestures one after another from the first moment on, with a picture after each."""
    session.rewind()
    moment = conditions.moments[0]
    session.seek(moment)
    pictures = []
    usual = session.present.input  # It has the saved view's drag.
    for gesture in conditions.gestures:
        session.present.input = InputState()
        for event in gesture:
            session.present.input.handle(event)
        moment += _FRAMES_OF_GESTURE * STEP
        session.seek(moment)
        pictures.append(np.asarray(session.picture()))
    session.present.input = usual
    return pictures


def _times_on_gpu(session: Session, moments: Sequence[float]) -> list[float]:
    """Time each moment in a run without pictures, since repeated drawing moves buffers on."""
    session.rewind()
    times: list[float] = []
    for moment in moments:
        session.seek(moment)
        warming = 0.0 if times else _WARMING
        times.append(settled_time(lambda: _timed(session)[0], warming))
    return times


def settled_time(time_frame: Callable[[], float], warming: float) -> float:
    """Time a frame once the GPU's clock, which drops when it idles, has risen.

    Frames are drawn for `warming` seconds, and then in blocks until they stop getting quicker.
    """
    spent = 0.0
    while spent < warming:
        spent += time_frame()
    before = math.inf
    for _ in range(_MOST_BLOCKS):
        block = [time_frame()]
        while sum(block) < _BLOCK:
            block.append(time_frame())
        now = median(block)
        if now > _SETTLED * before:
            break
        before = now
    return min(now, before)


def outcome_of(trial: Trial, plain: Trial) -> Outcome:
    errors = list(map(flip_errors, plain.pictures, trial.pictures))
    pairs = list(zip(plain.pixels, trial.pixels, strict=True))
    parts = list(map(worst_part, errors))
    return Outcome(
        [1 - cost / before for cost, before in zip(trial.costs, plain.costs, strict=True)],
        max(float(each.mean()) for each in errors),
        max(parts),
        any(has_new_edge(*pair) for pair in pairs),
        pairs[int(np.argmax(parts))],
    )


def _timed(session: Session) -> tuple[float, float]:
    """Draw a frame, and return its time and the cost that savings are judged by.

    For a shader file on a software renderer that is CPU time, which other programs cannot change.
    """
    clocks = session.clocks
    is_shader = isinstance(session.scene, ShaderScene)
    is_by_cpu = is_shader and session.display.driver.draws_on_cpu and not clocks.cpu_tick
    started = clocks.now()
    used = clocks.process_time()
    session.draw_nearly_still()
    session.display.ctx.finish()
    time = clocks.now() - started
    return time, clocks.process_time() - used if is_by_cpu else time
