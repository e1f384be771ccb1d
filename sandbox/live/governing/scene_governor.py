"""The governor, fitted to a running scene: frames go in, and qualities come out."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sandbox.hud.rows import Row, format_ms
from sandbox.live.governing.scene_knobs import (
    HALF_WIDTH,
    REST,
    SceneKnob,
    kinds_of_drawing,
    knobs_of,
    quality_at,
)
from sandbox.live.governing.survey import Survey, can_survey, part_of
from sandbox.measure.events import GovernorDecision
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL, SURVEY, UPDATE, PassName, doing
from sandbox.quality.costs import CostModel
from sandbox.quality.governor import Governor
from sandbox.quality.knobs import Knob, Setting, turned, turns
from sandbox.quality.levels import KnobKind, Quality
from sandbox.quality.load import CPU, FrameCost
from sandbox.runtime.session import Session

# Seconds that slow frames may lose. It has more where a change upsets a shader's feedback.
_PATIENCE = 0.25
_PATIENCE_WITH_BUFFERS = 1.5
_WORTH_A_RESTART = 1.6  # times the work, which is about a quarter more width
_LONGEST_SURVEYED = 0.2  # The window does not answer in a survey, so its frames must be quick.
_COMPILE_TIME = 0.03  # in a frame, or half as long as the frame itself takes
_TILES_HOLD = 6  # steps of the resolution, for which a choice of tiles or a stretch holds
_FIND_KNOBS_EVERY = 0.5  # seconds. A scene may switch bloom on, or start to read a parameter.
_REPEAT_STUCK_AFTER = 60.0  # seconds, and a change, before it says again that nothing helps
_NOT_PASSES = (UPDATE, HUD, PANEL)
_LOADING_FRAMES = 2  # after a save or a resize
_GPU_BOUND = 4  # With so many times more GPU time than CPU time, loading is no great part of it.


class SceneGovernor:
    """It sets the quality of the session's next frames. Until one is slow, it only keeps count."""

    def __init__(self, session: Session, best: Quality) -> None:
        self._session = session
        self._present = session.present
        self._best = best
        self._governor = Governor([], session.settings.min_fps)
        self._knobs: list[SceneKnob] = []
        self._surveyed: CostModel | None = None  # the governor's, which it may start afresh
        self._surveyed_step = 0  # of the last knob
        self._time = 0.0  # the sum of the frames that it has judged
        self._last_stuck = 0.0
        # Once a survey is near, the qualities to compile for it, each with its next pass.
        self._unprepared: list[tuple[Quality, int]] | None = None
        self._compile_time = _COMPILE_TIME  # in each frame, until those are prepared
        self._costliest = 0.0  # of the frames that were drawn to their end
        self.start_over()

    def start_over(self) -> None:
        """Expect another load from now on, but keep what has been learnt of the knobs."""
        self._governor.start_over()
        self._first_judged = self._session.meter.index + _LOADING_FRAMES
        self._knobs_due = self._time
        self._may_say_stuck_at = self._time

    def invalidate(self) -> None:
        """Start over after a change of the scene's code, when each knob may do something else."""
        self._governor.invalidate()
        self._unprepared = None
        self.start_over()

    def rows(self) -> Iterator[Row]:
        """Yield each lowered knob with what it saves, if a frame that was seen bears that out."""
        setting = self._governor.setting
        cost = self._governor.costs.at
        for place, (knob, step) in enumerate(zip(self._knobs, setting, strict=True)):
            if step:
                saving = cost(turned(setting, place, 0)) - cost(setting)
                saves = f", saves {format_ms(saving)} ms" if 0 < saving <= self._costliest else ""
                yield Row(knob.label, knob.words_of(step), detail=saves)

    def observe(self, record: FrameRecord, refresh_period: float | None) -> GovernorDecision | None:
        if self._unprepared:
            self._prepare_some()
            return None
        if record.work_time is None or record.gpu_time is None:
            return None
        if record.quality is not self._present.quality:
            return None
        # Compiling and allocating are CPU time, and do not come again.
        if record.index < self._first_judged and record.gpu_time < _GPU_BOUND * record.cpu_time:
            return None
        governor = self._governor
        governor.refresh_period = refresh_period
        governor.cap_period = record.fps_cap and 1 / record.fps_cap
        self._costliest = max(self._costliest, record.work_time)
        self._take(FrameCost(record.visible_time, record.work_time, _parts_of(record)))
        if not governor.is_due:
            return None
        if self._unprepared is None and self._wants_survey() and not self._is_lone_shader:
            self._compile_time = max(_COMPILE_TIME, record.work_time / 2)
            self._unprepared = [(each, 0) for each in kinds_of_drawing(self._best, self._knobs)]
            return None
        if self._survey(record) and not governor.is_slow:  # It has been going by guesses.
            governor.change_to(governor.best_setting())
        return self._decide()

    def observe_unfinished(self, seconds: float) -> GovernorDecision | None:
        """The frame that is being drawn will take at least so long, in the scene's own pass."""
        self._take(FrameCost(seconds, seconds, {PassName.SCENE: seconds, CPU: 0.0}))
        decision = self._decide()
        self._governor.start_over()  # A forecast is too rough to learn from, or to show.
        return decision and replace(decision, fps=None)

    def _take(self, cost: FrameCost) -> None:
        governor = self._governor
        self._time += cost.frame
        is_needed = cost.work > governor.budget / 2 or self._present.quality is not self._best
        if (is_needed or governor.is_slow) and self._time >= self._knobs_due:
            self._find_knobs()
        governor.observe(cost)

    def _decide(self) -> GovernorDecision | None:
        governor = self._governor
        governor.decide()
        old = self._present.quality
        new = quality_at(self._best, self._knobs, governor.setting)
        if self._knobs and new is not old:
            self._present.choose_quality(new)
            self._first_judged = self._session.meter.index + 1
            repeat_at = self._last_stuck + _REPEAT_STUCK_AFTER
            self._may_say_stuck_at = min(self._may_say_stuck_at, repeat_at)
            return self._decision(self._changes(old), is_routine=not self._restarts(old))
        estimate = governor.estimate
        # Uneven frames can be slow to the governor at a mean that the user sees as fine.
        is_below_floor = estimate and estimate.frame * governor.min_fps > 1
        if governor.is_stuck and self._time >= self._may_say_stuck_at and is_below_floor:
            self._last_stuck = self._time
            self._may_say_stuck_at = math.inf
            return self._decision(self._why_stuck(), is_routine=False)
        return None

    def _find_knobs(self) -> None:
        instance = self._session.timeline.instance
        governor = self._governor
        self._knobs_due = self._time + _FIND_KNOBS_EVERY
        has_feedback = instance.scene._has_unsampled_buffers
        governor.patience = _PATIENCE_WITH_BUFFERS if has_feedback else _PATIENCE
        governor.least_rise = _WORTH_A_RESTART if instance.scene._restarts_when_scaled else 0.0
        knobs = knobs_of(instance, self._best, self._session.settings.scale is None)
        setting = _setting_of(knobs, self._present.quality)
        if knobs != self._knobs or setting != governor.setting:
            self._knobs = knobs
            plain = [Knob(each.guessed_losses(), each.shares, each.is_uneven) for each in knobs]
            levels = [_setting_of(knobs, level) for level in self._session.renderer.levels]
            governor.take_knobs(plain, setting, levels)
        self._present.choose_quality(quality_at(self._best, self._knobs, setting))

    @property
    def _is_lone_shader(self) -> bool:
        return self._session.scene._lone_shader is not None

    def _wanted_setting(self) -> Setting:
        return self._governor.best_setting() if self._governor.is_slow else self._governor.setting

    def _wants_survey(self) -> bool:
        """Whether the knobs need measuring, and that is safe."""
        is_known = self._surveyed is self._governor.costs
        if not self._knobs or self._governor.is_stuck or not can_survey(self._session):
            return False
        if is_known and not self._is_lone_shader:
            return False
        wanted = self._wanted_setting()
        is_held = is_known and abs(wanted[-1] - self._surveyed_step) < _TILES_HOLD
        return any(wanted) and not is_held

    def _prepare_some(self) -> None:
        """A software renderer may compile for seconds in all, so each frame does a part."""
        session = self._session
        end = session.clocks.now() + self._compile_time
        while self._unprepared and session.clocks.now() < end:
            quality, number = self._unprepared.pop(0)
            if session.timeline.prepare(quality, slice(number, number + 1)):
                self._unprepared.insert(0, (quality, number + 1))
        session.timeline.instance.painter.plan(session.timeline.frame)
        self._first_judged = session.meter.index + 1

    def _survey(self, record: FrameRecord) -> bool:
        """Measure the knobs out of sight if that is wanted. Returns whether it did."""
        if not self._wants_survey():
            return False
        governor = self._governor
        instance = self._session.timeline.instance
        wanted = self._wanted_setting()
        with doing(SURVEY):
            is_done = self._choose_tiles(wanted) or self._measure_knobs(record)
        if is_done:
            self._surveyed = governor.costs
            self._surveyed_step = wanted[-1]
            self._first_judged = self._session.meter.index + 1
            instance.painter.plan(self._session.timeline.frame)
        return is_done

    def _choose_tiles(self, setting: Setting) -> bool:
        shader = self._session.scene._lone_shader
        if not shader:
            return False
        # A `discard` or a depth of its own can make a driver shade every pixel before it tests it.
        if self._knobs[-1].can_have_tiles(setting[-1]) and not shader.traits.shapes_itself:
            survey = Survey(self._session, self._governor, self._best)
            self._knobs = survey.choose_tiles(self._knobs, setting)
        return True

    def _measure_knobs(self, record: FrameRecord) -> bool:
        has_hooks = self._session.timeline.instance.painter.hooks
        draws = record.counters.draws if has_hooks and record.counters else None
        if top := self._quick_top():
            Survey(self._session, self._governor, self._best).measure_knobs(self._knobs, top, draws)
        return top is not None

    def _quick_top(self) -> Setting | None:
        """The best setting of the built-in knobs, at a resolution at which it is quick to draw."""
        steps = zip(self._knobs, self._governor.setting, strict=True)
        top = tuple(step if knob.is_authored else 0 for knob, step in steps)
        steps_down = 2 * HALF_WIDTH if self._knobs[-1].kind is KnobKind.RESOLUTION else 0
        tops = [top, *(turned(top, len(top) - 1, step) for step in range(1, steps_down))]
        return next((n for n in tops if self._governor.costs.at(n) < _LONGEST_SURVEYED), None)

    def _changes(self, old: Quality) -> str:
        setting = self._governor.setting
        changed = turns(_setting_of(self._knobs, old), setting) or {len(setting) - 1: setting[-1]}
        words = ", ".join(self._knobs[place].text(step) for place, step in changed.items())
        return f"{words}, which restarts its buffers" if self._restarts(old) else words

    def _restarts(self, old: Quality) -> bool:
        is_scaled = old.resolution != self._present.quality.resolution
        return is_scaled and self._session.scene._restarts_when_scaled

    def _why_stuck(self) -> str:
        assert self._governor.estimate
        estimate = self._governor.estimate
        is_cpu_bound = estimate.parts.get(CPU, 0.0) > sum(estimate.parts.values()) / 2
        cause = "CPU-bound, so " if is_cpu_bound else ""
        pinned = " at this --scale" if self._session.settings.scale else ""
        if any(self._governor.setting):
            return f"{cause}no further step gains enough{pinned}"
        return f"{cause}lower quality does not help{pinned}"

    def _decision(self, reason: str, is_routine: bool) -> GovernorDecision:
        assert self._governor.estimate
        return GovernorDecision(1 / self._governor.estimate.frame, reason, is_routine)


def _setting_of(knobs: list[SceneKnob], quality: Quality) -> Setting:
    return tuple(knob.step_in(quality) for knob in knobs)


def _parts_of(record: FrameRecord) -> dict[str, float]:
    """Split a frame's time by pass. A frame's only pass may have no span of its own."""
    parts: dict[str, float] = {}
    rest = record.gpu_time or 0.0
    for span in record.spans:
        if span.parent is None and span.label.kind == "pass" and span.label not in _NOT_PASSES:
            seconds = span.gpu_time or 0.0
            part = part_of(span.label.name)
            parts[part] = parts.get(part, 0.0) + seconds
            rest -= seconds
    parts[REST if PassName.SCENE in parts else PassName.SCENE] = max(0.0, rest)
    parts[CPU] = record.cpu_time
    return parts
