"""The quality keys, and the governor's decisions in words. The policy is all the governor's."""

from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Binding, Control, Edits
from sandbox.measure.events import GovernorDecision, format_fps
from sandbox.measure.record import FrameRecord
from sandbox.quality.governor import QualityGovernor
from sandbox.quality.levels import Quality
from sandbox.runtime.session import Session
from sandbox.scene.param import format_value, params_of
from sandbox.sizes import format_size


class QualityControl(Control):
    """Chooses the quality of the frames to come: by the governor while `automatic`."""

    def __init__(self, session: Session, edits: Edits, announce: Announce) -> None:
        settings = session.settings
        self.automatic = settings.quality == "auto" and not settings.replay
        self.last_decision = ""
        self.choices = 0  # how often the user has picked a level
        self._wanted: Quality | None = None  # while it waits among the edits
        self._edits = edits
        self._session = session
        self._timeline = session.timeline
        self._present = session.present
        self._meter = session.meter
        self._announce = announce
        self._levels = session.renderer.levels
        self._governor = QualityGovernor(len(self._levels), settings.min_fps)
        self._size = session.display.size
        self._said_stuck = False
        self.start_over()

    def bindings(self) -> list[Binding]:
        return [
            Binding("Q", "one quality level down, pinned", {"q": self._step_down}),
            Binding("G", "governor on or off", {"g": self._toggle_governor}),
        ]

    def rows(self) -> list[Row]:
        stage = self._timeline.instance.stage
        quality = f"{self._describe(stage.quality)}, {format_size(stage.size)}"
        return [Row("quality", quality), Row("governor", self.last_decision)]

    def _describe(self, quality: Quality) -> str:
        return f"{quality.name}, {'auto' if self.automatic else 'pinned'}"

    def start_over(self) -> None:
        """Forget the levels' costs, and look away from the frames that load the change."""
        self._governor.restart(self._levels.index(self._present.quality))
        self._first_judged = self._meter.index + 2

    def _step_down(self) -> str:
        place = self._levels.index(self._wanted or self._present.quality)
        return self.choose(self._levels[place - 1].name)

    def choose(self, name: str) -> str:
        """A level, or "auto"."""
        self.automatic, self.last_decision = name == "auto", ""
        if self.automatic:
            self.start_over()
        else:
            self.choices += 1
            self._wanted = self._session.renderer.level_named(name)
            self._edits.add(self._take_level)
        return f"quality {self._describe(self._wanted or self._present.quality)}"

    def _take_level(self) -> None:
        if self._wanted:
            self._present.choose_quality(self._wanted)
            self._wanted = None
            self.start_over()

    def _toggle_governor(self) -> str:
        self.automatic, self.last_decision = not self.automatic, ""
        self.start_over()
        return f"governor {'on' if self.automatic else 'off'}"

    def observe(self, record: FrameRecord, refresh_period: float | None) -> None:
        old, governor = self._present.quality, self._governor
        if record.size != self._size:
            self._size = record.size
            self.start_over()
        stale = record.index < self._first_judged or record.quality != old.level
        if stale or record.hidden_time or record.work_time is None or self._timeline.failure:
            return
        governor.refresh_period = refresh_period
        governor.cap_period = record.fps_cap and 1 / record.fps_cap
        governor.observe(record.frame_time, record.work_time, record.cpu_time, record.gpu_time)
        new = self._levels[governor.level]
        self._present.choose_quality(new)
        self._said_stuck &= governor.is_slow and new is old
        if not (reading := governor.reading):
            return
        if new is not old:
            reason = self._explain(old, new)
        elif governor.is_stuck and not self._said_stuck:
            self._said_stuck = True
            reason = "CPU-bound, so " * (reading.cpu > reading.gpu) + "lower quality does not help"
        else:
            return
        self.last_decision = f"{format_fps(1 / reading.frame)}: {reason}"
        self._announce(GovernorDecision(new.level, 1 / reading.frame, reason))

    def _explain(self, old: Quality, new: Quality) -> str:
        instance = self._timeline.instance
        was = instance.painter.look_at(old)
        now = instance.painter.look_at(new)
        if new.level > old.level and self._governor.is_slow:
            return f"{old.name} leaves no room either, trying {new.name}"
        switched = "on" if new.level > old.level else "off"
        changes = [
            f"{name} {format_value(param.by_quality[new.level])}"
            for name, param in params_of(type(instance.scene)).items()
            if param.by_quality and name not in instance.stage.params.given
            if param.by_quality[new.level] != param.by_quality[old.level]
        ]
        if was.resolution != now.resolution:
            changes.insert(0, f"{now.resolution:.0%} resolution")
        if (was.bloom, was.posts) != (now.bloom, now.posts):
            changes.insert(0, f"effects {switched}")
        if was.samples != now.samples:
            changes.insert(0, f"antialiasing {switched}")
        return ", ".join(changes[:2] or [f"{new.filtering} textures"]) + f" ({new.name})"
