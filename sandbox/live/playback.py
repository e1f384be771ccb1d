"""Pausing, stepping and the speed of scene time, and the time that is lost to a slow scene."""

from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Binding, Control
from sandbox.live.scrubber import Scrubber
from sandbox.measure.events import Remark
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session
from sandbox.runtime.settings import MAX_TIME_SCALE
from sandbox.timing.pacer import Pacer
from sandbox.timing.schedules import LiveSchedule
from sandbox.timing.time_source import STEP

_COMPLAIN_EVERY = 10.0


class PlaybackControl(Control):
    """It counts the frames and the time that were left out since the run began."""

    def __init__(
        self,
        session: Session,
        scrubber: Scrubber,
        schedule: LiveSchedule,
        pacer: Pacer,
        announce: Announce,
    ) -> None:
        self._timeline = session.timeline
        self._time = session.timeline.time
        self._scrubber = scrubber
        self._schedule = schedule
        self._pacer = pacer
        self._meter = session.meter
        self._announce = announce
        self._has_paused = False
        self.skipped = 0  # updates that were not drawn
        self._dropped = 0.0  # seconds of updates that there was no time for
        self._next_complaint = 0.0

    @property
    def is_paused_by_user(self) -> bool:
        """A scene that has paused its own time may go on moving, as a game's menu does."""
        if self._has_paused and not (self._time.paused or self._scrubber.is_seeking):
            self._has_paused = False
        return self._has_paused

    def bindings(self) -> list[Binding]:
        speeds = {"[": lambda: self._change_speed(0.5), "]": lambda: self._change_speed(2)}
        steps = {",": self.step_back, ".": self.step}
        return [
            Binding("Space", "pause", {"space": self.toggle_pause}),
            Binding(",  .", "one step back, one step on", steps, repeating=",."),
            Binding("[  ]", "half, double speed", speeds),
        ]

    def rows(self) -> list[Row]:
        time = self._time
        skipping = self.skipped or self._pacer.mode == "skip"
        state = "paused" if time.paused else ""
        return [
            Row("scene", "stopped by an error" if self._timeline.failure else state),
            Row("scene time", f"{time.elapsed:.1f} s", minor=not time.paused),
            Row("time scale", f"{time.scale:g}x", minor=time.scale == 1),
            Row("skipped frames", f"{self.skipped:,}" if skipping else ""),
            Row("time dropped", f"{self._dropped:.1f} s" if self._dropped else ""),
        ]

    def add_to(self, plan: Plan) -> None:
        may_drop = self._pacer.mode == "skip" or self._timeline.instance.has_physics
        if may_drop and not self._scrubber.has_the_frame:
            plan.after_drawing.append(self._note_dropped_time)

    def _note_dropped_time(self) -> None:
        steps = 0
        for update in self._timeline.frame.updates:
            steps += update.dropped_steps
        if not (steps or self._schedule.dropped):
            return
        self._dropped += steps * STEP + self._schedule.dropped
        if steps:
            event = Remark(f"dropped {steps} fixed steps: fixed_update cannot keep up")
        else:
            seconds = self._schedule.dropped
            event = Remark(f"dropped {seconds:.2f} s of updates: update cannot keep up")
        if self._meter.frame_start < self._next_complaint:
            self._meter.note(event)
        else:
            self._next_complaint = self._meter.frame_start + _COMPLAIN_EVERY
            self._announce(event)

    def toggle_pause(self) -> str:
        self._time.paused = not self._time.paused
        self._has_paused = self._time.paused
        return "paused" if self._time.paused else "resumed"

    def step_back(self) -> str:
        self._scrubber.step_by(-STEP * self._time.scale)
        self._has_paused = True
        return "one step back"

    def step(self) -> str:
        pacer = self._pacer
        seconds = 1 / pacer.rate if pacer.mode == "skip" and pacer.rate else STEP
        # After a rewind, it goes on through what was played, and not over it.
        if self._timeline.history.has_future or self._scrubber.target is not None:
            self._scrubber.step_by(seconds * self._time.scale)
        else:
            self._time.step(seconds)
        self._has_paused = True
        return "one step"

    def _change_speed(self, factor: float) -> str:
        return self.set_speed(self._time.scale * factor)

    def set_speed(self, speed: float) -> str:
        self._time.scale = min(MAX_TIME_SCALE, max(1 / MAX_TIME_SCALE, speed))
        return f"speed {self._time.scale:g}x"
