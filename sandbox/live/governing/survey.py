"""Measuring what knobs cost and lose, by drawing one frame again where nobody sees it.

No hook of the scene is called, so its state stays as it was. A loss is a mean difference between
two pictures, from 0 to 1. It is a quick likeness of NVIDIA's FLIP error, on patches of them.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sandbox.gpu.call_log import LOG
from sandbox.gpu.state import DrawingState
from sandbox.graphics.passes import Pass
from sandbox.live.governing.scene_knobs import HALF_WIDTH, SceneKnob, quality_at
from sandbox.measure.spans import PassName
from sandbox.quality.governor import Governor
from sandbox.quality.knobs import Setting, total_loss, turned
from sandbox.quality.levels import KnobKind, Quality
from sandbox.quality.load import FrameCost
from sandbox.runtime.session import Session

Patches = NDArray[np.float32]  # patch, row, column, colour

_SIDE = 16
_PIXELS_PER_PATCH = 4096
_MOST_PATCHES = 256
_PLASTIC = 1.324717957244746  # Steps of its inverse powers cover a square evenly.
_WORTH_KEEPING = 0.9  # of the time. A step that saves more stays down, to shorten the survey.
_QUICK_DRAW = 0.04  # One that is quicker is made twice, since the first may allocate or compile.
_LOSS_BY_TIME = 0.4  # A stretch's loss falls by about this power of its time.


@dataclass
class Sample:
    cost: FrameCost
    patches: Patches


class Survey:
    """One look at the frame that was last drawn. It tells the governor what it measures."""

    def __init__(self, session: Session, governor: Governor, best: Quality) -> None:
        self._session = session
        self._painter = session.timeline.instance.painter
        self._governor = governor
        self._best = best
        width, height = session.display.size
        numbers = np.arange(min(_MOST_PATCHES, 1 + width * height // _PIXELS_PER_PATCH))
        self._lefts = ((0.5 + numbers / _PLASTIC) % 1 * (width - _SIDE)).astype(int) // 4 * 4
        self._bottoms = ((0.5 + numbers / _PLASTIC**2) % 1 * (height - _SIDE)).astype(int) // 4 * 4

    def measure_knobs(
        self, knobs: Sequence[SceneKnob], setting: Setting, draws: int | None
    ) -> None:
        """Turn each built-in knob down in turn from `setting`, leaving down those that save time.

        It gives up if its frame lacks some of the scene's `draws`, or much of its GPU time.
        """
        drawn = LOG.draws
        kept = self._draw(quality_at(self._best, knobs, setting), times=1)
        is_too_quick = kept.cost.work < self._governor.costs.gpu_time(setting) / 3
        if is_too_quick or draws not in (None, LOG.draws - drawn):
            return
        top = kept if not any(setting) else None
        measured = {}
        for place, knob in enumerate(knobs):
            first = setting[place]
            start = kept
            losses = {0: 0.0}
            for step in reversed(_steps_to_measure(knob, first)):
                lower = turned(setting, place, step)
                sample = self._draw(quality_at(self._best, knobs, lower))
                self._governor.learn_unseen(setting, kept.cost, lower, sample.cost)
                losses[step - first] = _difference(start.patches, sample.patches)
                if sample.cost.work < _WORTH_KEEPING * kept.cost.work:
                    setting = lower
                    kept = sample
                elif kept is start:  # If its lowest step saves nothing, nor will the others.
                    break
            if len(losses) > 1:
                measured[place] = _filled_in(losses, knob.guessed_losses())
        self._take_losses(knobs, measured)
        if top:
            self._measure_levels(knobs, top)

    def choose_tiles(self, knobs: Sequence[SceneKnob], setting: Setting) -> list[SceneKnob]:
        """Return the knobs with tiles or with a stretch, whichever loses less for its time."""
        top = turned(setting, len(knobs) - 1, 0)
        reference = self._draw(quality_at(self._best, knobs, top), self._draw_patches, times=1)
        trials = []
        for has_tiles in False, True:
            choice = [*knobs[:-1], replace(knobs[-1], has_tiles=has_tiles)]
            quality = quality_at(self._best, choice, setting)
            if has_tiles:
                self._timed(quality, None)  # Its shaders depend on the picture's size.
            else:
                self._session.timeline.prepare(quality)
            sample = self._draw(quality)
            loss = _difference(reference.patches, sample.patches)
            trials.append((loss * sample.cost.work**_LOSS_BY_TIME, has_tiles, choice, sample))
        *_, choice, sample = min(trials)
        present = self._governor.setting
        if self._governor.estimate and not present[-1]:
            self._governor.learn_unseen(present, self._governor.estimate, setting, sample.cost)
        return choice

    def _measure_levels(self, knobs: Sequence[SceneKnob], top: Sample) -> None:
        """Losses need not add up, so the two lowest levels are measured as a whole."""
        for level in self._governor.presets[:2]:
            authored = tuple(
                step * knob.is_authored for knob, step in zip(knobs, level, strict=True)
            )
            built_in = tuple(step - own for step, own in zip(level, authored, strict=True))
            sample = self._draw(quality_at(self._best, knobs, built_in), times=1)
            guessed = total_loss(self._governor.knobs, authored)
            self._governor.losses[level] = guessed + _difference(top.patches, sample.patches)

    def _take_losses(self, knobs: Sequence[SceneKnob], measured: dict[int, list[float]]) -> None:
        """A knob that was not measured is guessed from the others: a plain picture loses less."""
        guessed = [knob.guessed_losses() for knob in knobs]
        unit = next((each[-1] / guessed[n][-1] for n, each in reversed(measured.items())), 1.0)
        if knobs[-1].kind is KnobKind.RESOLUTION and len(knobs) - 1 in measured:
            unit = measured[len(knobs) - 1][HALF_WIDTH]
        for place, knob in enumerate(self._governor.knobs):
            losses = measured.get(place) or [unit * loss for loss in guessed[place]]
            # Even where nothing shows, the knob that saves more comes first.
            knob.losses = [loss + 1e-5 * step for step, loss in enumerate(losses)]

    def _draw_patches(self) -> None:
        with DrawingState(self._session.display.ctx).scissoring() as scissor:
            for left, bottom in zip(self._lefts.tolist(), self._bottoms.tolist(), strict=True):
                scissor(left, bottom, _SIDE, _SIDE)
                self._session.scene._draw_again()

    def _draw(
        self, quality: Quality, hook: Callable[[], None] | None = None, times: int = 2
    ) -> Sample:
        cost = self._timed(quality, hook)
        if times > 1 and cost.work < _QUICK_DRAW:
            cost = min(cost, self._timed(quality, hook), key=lambda each: each.work)
        display = self._session.display
        picture = np.frombuffer(display.read_bytes(4), "u1").reshape(*display.size[::-1], 4)
        across = np.arange(_SIDE)
        rows = self._bottoms[:, None, None] + across[:, None]
        columns = self._lefts[:, None, None] + across
        return Sample(cost, picture[rows, columns, :3] / np.float32(255))

    def _timed(self, quality: Quality, hook: Callable[[], None] | None) -> FrameCost:
        session = self._session
        parts: defaultdict[str, float] = defaultdict(float)
        ends = []

        def end_pass(done: Pass) -> None:
            session.display.ctx.finish()
            ends.append(session.clocks.now())
            parts[part_of(done.name)] += ends[-1] - ends[-2]

        passes = self._painter.passes_again(quality, hook)
        session.display.ctx.finish()
        ends.append(session.clocks.now())
        session.renderer.sample_pass = end_pass
        try:
            self._painter.run(passes, with_text=False)
        finally:
            session.renderer.sample_pass = None
        return FrameCost(ends[-1] - ends[0], ends[-1] - ends[0], parts)


def can_survey(session: Session) -> bool:
    """Whether drawing the scene again is sure to leave it as it was."""
    instance = session.timeline.instance
    has_own_targets = instance.stage.buffers or instance.stage.framebuffers
    is_large_enough = min(session.display.size) > 2 * _SIDE
    return is_large_enough and not (has_own_targets or instance.reads_its_picture)


def part_of(pass_name: str) -> str:
    """The tiles and the coarse picture under them share the pixels that a step allows."""
    return PassName.SCENE if pass_name == PassName.TILES else pass_name


def _steps_to_measure(knob: SceneKnob, first: int) -> list[int]:
    if knob.is_authored:
        return []
    is_fine = knob.kind is KnobKind.RESOLUTION
    distances = (
        (1, HALF_WIDTH // 2, HALF_WIDTH, 2 * HALF_WIDTH) if is_fine else range(1, len(knob.values))
    )
    return [first + each for each in distances if first + each < len(knob.values)]


def _filled_in(measured: dict[int, float], guessed: Sequence[float]) -> list[float]:
    """The guess, bent through the steps that were measured. A lower step never loses less."""
    steps = sorted(measured)[1:]
    factors = np.interp(range(len(guessed)), steps, [measured[n] / guessed[n] for n in steps])
    return list(map(float, np.maximum.accumulate(factors * guessed)))


def _difference(one: Patches, other: Patches) -> float:
    """The eye blurs a little, and notices a small difference more than in proportion."""
    difference = one - other
    across = difference[:, :, :-2] + 2 * difference[:, :, 1:-1] + difference[:, :, 2:]
    blurred = (across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]) / 16
    distance = np.maximum(np.abs(blurred), np.abs(difference[:, 1:-1, 1:-1]) / 4).max(axis=3)
    return float(np.minimum(1, 1.5 * distance**0.7).mean())
