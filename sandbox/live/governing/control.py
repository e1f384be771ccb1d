"""The quality keys and HUD rows, and the choice between a pinned level and the governor."""

import logging

from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Binding, Control, Edits
from sandbox.live.governing.scene_governor import SceneGovernor
from sandbox.measure.events import GovernorDecision
from sandbox.measure.record import FrameRecord
from sandbox.quality.levels import LEVELS, Quality
from sandbox.runtime.session import Session
from sandbox.sizes import format_size

log = logging.getLogger(__name__)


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
        self._announce = announce
        self._levels = [level.at_scale(settings.scale) for level in session.renderer.levels]
        self.governor = SceneGovernor(session, self._levels[-1])
        self._present.choose_quality(self._present.quality.at_scale(settings.scale))
        if settings.scale and not self._timeline.instance.scene.scalable:
            log.warning("--scale has no effect, since this scene has `scalable = False`.")
        self._size = session.display.size

    def bindings(self) -> list[Binding]:
        return [
            Binding("Q", "one quality level down, pinned", {"q": self._step_down}),
            Binding("G", "governor on or off", {"g": self._toggle_governor}),
        ]

    def rows(self) -> list[Row]:
        stage = self._timeline.instance.stage
        size = f", {format_size(stage.size)}"
        scale = self._session.settings.scale
        rows = [Row("quality", self._describe(stage.quality), detail=size)]
        if scale:
            rows.append(Row("resolution", f"{scale:.0%}, pinned"))
        if self.automatic:
            rows += self.governor.rows()
        if not stage.quality.lowered:
            rows.append(Row("governor", self.last_decision, minor=True))
        return rows

    def name_of(self, quality: Quality) -> str:
        """The name of its level, or "lowered" if the governor has turned a knob."""
        return LEVELS[quality.preset].name if quality in self._levels else "lowered"

    def _describe(self, quality: Quality) -> str:
        name = self.name_of(quality)
        return f"{name}, {'auto' if self.automatic else 'pinned'}"

    def _step_down(self) -> str:
        present = self._wanted or self._present.quality
        # The grade of a lowered quality is already a step down from it.
        place = present.preset - 1 if present in self._levels else present.grade
        return self.choose(self.name_of(self._levels[place]))

    def choose(self, name: str) -> str:
        """Pin the level of that name, or hand over to the governor for "auto"."""
        self.automatic = name == "auto"
        self.last_decision = ""
        if self.automatic:
            self.governor.start_over()
        else:
            self.choices += 1
            level = self._session.renderer.level_named(name)
            self._wanted = level.at_scale(self._session.settings.scale)
            self._edits.add(self._take_level)
        return f"quality {self._describe(self._wanted or self._present.quality)}"

    def _take_level(self) -> None:
        if self._wanted:
            self._timeline.prepare(self._wanted)
            self._present.choose_quality(self._wanted)
            self._wanted = None
            self.governor.start_over()

    def _toggle_governor(self) -> str:
        self.automatic = not self.automatic
        self.last_decision = ""
        self.governor.start_over()
        return f"governor {'on' if self.automatic else 'off'}"

    def observe(self, record: FrameRecord, refresh_period: float | None) -> None:
        if record.size != self._size:
            self._size = record.size
            self.governor.start_over()
        if not self._timeline.failure:
            self._say(self.governor.observe(record, refresh_period))

    def gives_up_frame(self, seconds: float) -> bool:
        """The frame that is being drawn will take about so long. Is a cheaper one to replace it?"""
        before = self._present.quality
        if self.automatic and self._timeline.frame.quality is before:
            self._say(self.governor.observe_unfinished(seconds))
        return self._present.quality is not before

    def _say(self, decision: GovernorDecision | None) -> None:
        if decision:
            self.last_decision = decision.explanation
            self._announce(decision)
