"""The governor, fitted to a running scene: frames go in, and qualities come out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.live.governing.loss_meter import LossMeter
from sandbox.live.governing.scene_knobs import (
    REST,
    SceneKnob,
    kinds_of_drawing,
    knobs_of,
    quality_at,
)
from sandbox.measure.events import GovernorDecision
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL, UPDATE, PassName
from sandbox.quality.governor import Governor
from sandbox.quality.knobs import Knob, Setting, turns
from sandbox.quality.levels import Quality
from sandbox.quality.load import CPU, FrameCost
from sandbox.runtime.session import Session

_FIND_KNOBS_EVERY = 0.5  # seconds. A scene may switch bloom on, or start to read a parameter.
_METER_REST = 5.0  # seconds. A scene that is only just at the floor must not be measured all along.
_REPEAT_STUCK_AFTER = 60.0  # seconds, and a change, before it says again that nothing helps
_NOT_PASSES = (UPDATE, HUD, PANEL)
_LOADING_FRAMES = 2  # after a save or a resize
_GPU_BOUND = 4  # With so many times more GPU time than CPU time, loading is no great part of it.


@dataclass(frozen=True)
class Saving:
    what: str
    seconds: float | None  # None if no frame that was seen bears it out


class SceneGovernor:
    """It sets the quality of the session's next frames. Until one is slow, it only keeps count."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._present = session.present
        self._best = session.renderer.levels[-1]
        self._governor = Governor([], session.settings.min_fps)
        self._knobs: list[SceneKnob] = []
        self._loss_meter = LossMeter(session)
        self._time = 0.0  # the sum of the frames that it has judged
        self._last_stuck = 0.0
        self._costliest = 0.0  # of the frames that were drawn to their end
        self.start_over()

    def start_over(self) -> None:
        """Expect another load from now on, but keep what has been learnt of the knobs."""
        self._governor.start_over()
        self._first_judged = self._session.meter.index + _LOADING_FRAMES
        self._knobs_due = self._time
        self._metering_due = self._time
        self._may_say_stuck_at = self._time
        self._loss_meter.stop()

    def invalidate(self) -> None:
        """Start over after a change of the scene's code, when each knob may do something else."""
        self._governor.invalidate()
        self._loss_meter.forget()
        self.start_over()

    def qualities_to_prepare(self) -> list[Quality]:
        return kinds_of_drawing(self._best, knobs_of(self._session.timeline.instance, self._best))

    def savings(self) -> Iterator[Saving]:
        """Yield what each lowered knob saves. No figure is given beyond the frames seen so far."""
        governor = self._governor
        for place, (knob, step) in enumerate(zip(self._knobs, governor.setting, strict=True)):
            if step:
                saving = governor.saving(place)
                is_known = 0 < saving <= self._costliest
                yield Saving(knob.text(step), saving if is_known else None)

    def observe(self, record: FrameRecord, refresh_period: float | None) -> GovernorDecision | None:
        if record.work_time is None or record.gpu_time is None:
            return None
        if record.quality is not self._present.quality:
            return None
        # Compiling and allocating are CPU time, and do not come again.
        if record.index < self._first_judged and record.gpu_time < _GPU_BOUND * record.cpu_time:
            return None
        self._governor.refresh_period = refresh_period
        self._governor.cap_period = record.fps_cap and 1 / record.fps_cap
        work = record.work_time
        if record.overlapped and self._loss_meter.is_running:  # It makes the CPU wait for the GPU.
            work = max(record.cpu_time, record.gpu_time)
        self._costliest = max(self._costliest, work)
        return self._judge(FrameCost(record.visible_time, work, _parts_of(record)))

    def observe_unfinished(self, seconds: float) -> GovernorDecision | None:
        """The frame that is being drawn will take about so long, all in the scene's own pass."""
        cost = FrameCost(seconds, seconds, {PassName.SCENE: seconds, CPU: 0.0})
        return self._judge(cost, is_drawing=True)

    def _judge(self, cost: FrameCost, is_drawing: bool = False) -> GovernorDecision | None:
        governor = self._governor
        self._time += cost.frame
        is_needed = cost.work > governor.budget / 2 or self._present.quality is not self._best
        if (is_needed or governor.is_slow) and self._time >= self._knobs_due:
            self._find_knobs()
        governor.observe(cost)
        if not is_drawing and not self._has_losses():
            return None
        old = governor.setting
        if governor.decide():
            self._present.choose_quality(quality_at(self._best, self._knobs, governor.setting))
            self._first_judged = self._session.meter.index + 1
            self._may_say_stuck_at = min(
                self._may_say_stuck_at, self._last_stuck + _REPEAT_STUCK_AFTER
            )
            return self._decision(self._changes(old, governor.setting))
        if governor.is_stuck and self._time >= self._may_say_stuck_at and self._is_below_floor():
            self._last_stuck = self._time
            self._may_say_stuck_at = math.inf
            return self._decision(self._why_stuck())
        return None

    def _find_knobs(self) -> None:
        self._knobs_due = self._time + _FIND_KNOBS_EVERY
        knobs = knobs_of(self._session.timeline.instance, self._best)
        setting = tuple(knob.step_in(self._present.quality) for knob in knobs)
        if knobs != self._knobs or setting != self._governor.setting:
            self._knobs = knobs
            plain = [Knob(self._loss_meter.losses_of(knob), knob.guesses) for knob in knobs]
            self._governor.take_knobs(plain, setting)
        self._present.choose_quality(quality_at(self._best, knobs, setting))

    def _has_losses(self) -> bool:
        """Measure the losses while there is a choice to make, and say if a decision may go on."""
        governor = self._governor
        meter = self._loss_meter
        if len(self._knobs) < 2:
            return True
        is_expected = governor.is_strained and self._time >= self._metering_due
        if (is_expected or governor.is_slow) and not governor.is_stuck:
            meter.start()
        if not (meter.is_running and governor.is_due):
            return True
        if governor.is_slow and not meter.has_frame:
            return False
        if meter.measure(self._knobs):
            governor.allow_trade()
        for own, governors in zip(self._knobs, governor.knobs, strict=True):
            governors.losses = meter.losses_of(own)
        if governor.is_stuck or not governor.is_slow:
            meter.stop()
            self._metering_due = self._time + _METER_REST
        return True

    def _is_below_floor(self) -> bool:
        """Uneven frames can be slow to the governor at a mean that the user sees as fine."""
        estimate = self._governor.estimate
        return estimate is not None and estimate.frame * self._governor.min_fps > 1

    def _changes(self, old: Setting, new: Setting) -> str:
        changed = turns(old, new)
        return ", ".join(self._knobs[place].text(step) for place, step in changed.items())

    def _why_stuck(self) -> str:
        assert self._governor.estimate
        estimate = self._governor.estimate
        is_cpu_bound = estimate.parts.get(CPU, 0.0) > sum(estimate.parts.values()) / 2
        cause = "CPU-bound, so " if is_cpu_bound else ""
        return f"{cause}lower quality does not help"

    def _decision(self, reason: str) -> GovernorDecision:
        assert self._governor.estimate
        return GovernorDecision(1 / self._governor.estimate.frame, reason)


def _parts_of(record: FrameRecord) -> dict[str, float]:
    """Split a frame's time by pass. A frame's only pass may have no span of its own."""
    parts: dict[str, float] = {}
    rest = record.gpu_time or 0.0
    for span in record.spans:
        if span.parent is None and span.label.kind == "pass" and span.label not in _NOT_PASSES:
            seconds = span.gpu_time or 0.0
            parts[span.label.name] = parts.get(span.label.name, 0.0) + seconds
            rest -= seconds
    parts[REST if PassName.SCENE in parts else PassName.SCENE] = max(0.0, rest)
    parts[CPU] = record.cpu_time
    return parts
