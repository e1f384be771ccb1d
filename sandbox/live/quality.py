"""The governor in a live run: which frames it sees, and its decisions in words."""

from collections import deque

from sandbox.display.display import Display
from sandbox.hud.timing_panel import Row
from sandbox.live.control import Announce, Binding, Control
from sandbox.runtime.host import SceneHost
from sandbox.runtime.meter import FrameMeter
from sandbox.runtime.settings import Settings, format_size
from sandbox.scene.param import format_value, params_of
from sandbox.timing.events import GovernorDecision
from sandbox.timing.fps_counter import format_fps
from sandbox.timing.governor import QualityGovernor
from sandbox.timing.record import FrameRecord
from sandbox.world.quality import Quality


class QualityControl(Control):
    def __init__(
        self,
        host: SceneHost,
        display: Display,
        meter: FrameMeter,
        settings: Settings,
        announce: Announce,
    ) -> None:
        self.automatic = settings.quality == "auto"
        self.last_decision = ""
        self._host = host
        self._display = display
        self._meter = meter
        self._announce = announce
        self._levels = host.levels
        self._floor = settings.min_fps
        self._governor = QualityGovernor(len(self._levels), self._floor)
        self._recent: deque[FrameRecord] = deque(maxlen=6)
        self._size = display.size
        self._said_futile = self._was_on_cpu = False
        self.start_over()

    def bindings(self) -> list[Binding]:
        return [
            Binding("Q", "one quality level down, pinned", {"q": self._step_down}),
            Binding("G", "governor on or off", {"g": self._toggle_governor}),
        ]

    def rows(self) -> list[Row]:
        quality = f"{self._text}, {format_size(self._host.stage.size)}"
        return [Row("quality", quality), Row("governor", self.last_decision)]

    @property
    def _text(self) -> str:
        return f"{self._host.quality.name}, {'auto' if self.automatic else 'pinned'}"

    def start_over(self) -> None:
        """Forget the levels' costs, and look away from the frames that load the change."""
        self._governor.restart(self._levels.index(self._host.quality))
        self._first_judged = self._meter.index + 2

    def _step_down(self) -> str:
        self.automatic, self.last_decision = False, ""
        self._host.quality = self._levels[self._levels.index(self._host.quality) - 1]
        return f"quality {self._text}"

    def _toggle_governor(self) -> str:
        self.automatic, self.last_decision = not self.automatic, ""
        self.start_over()
        return f"governor {'on' if self.automatic else 'off'}"

    def observe(self, record: FrameRecord, target_rate: float | None) -> None:
        old, governor = self._host.quality, self._governor
        if record.size != self._size:
            self._size = record.size
            self.start_over()
        stale = record.index < self._first_judged or record.quality != old.level
        if stale or record.hidden_time or self._host.held:
            return
        self._recent.append(record)
        on_cpu = any(frame.cpu_time > (frame.gpu_time or 0) for frame in self._recent)
        if governor.futile and self._was_on_cpu and not on_cpu:  # Now lower quality may help.
            governor.restart(governor.level)
        # A cap or a screen below the floor is the user's choice, and no fault of the scene's.
        governor.min_fps = min(self._floor, target_rate or self._floor)
        governor.observe(record.frame_time, self._work_time(record))
        new = self._host.quality = self._levels[governor.level]
        if new is not old:
            reason = self._explain(old, new)
        elif governor.futile and not self._said_futile:
            self._was_on_cpu = on_cpu
            reason = f"{'CPU-bound, so ' if on_cpu else ''}lower quality does not help"
        else:
            return
        self._said_futile = new is old
        self.last_decision = f"{format_fps(self._recent_fps())}: {reason}"
        self._announce(GovernorDecision(new.level, self._recent_fps(), reason))

    def _work_time(self, record: FrameRecord) -> float | None:
        """Work that just misses a refresh costs the whole of the next: 21 ms at 50 Hz is 25 FPS."""
        work, frame = record.work_time, record.frame_time
        missed = self._display.synced and frame * self._governor.min_fps > 1.1
        return frame if missed and work is not None and work > 0.45 * frame else work

    def _recent_fps(self) -> float:
        """Of the second slowest recent frame: the governor too needs two slow ones to act."""
        level = self._recent[-1].quality
        times = sorted(record.frame_time for record in self._recent if record.quality == level)
        return 1 / times[-2:][0]

    def _explain(self, old: Quality, new: Quality) -> str:
        scene, posts = self._host.scene, self._host.stage.posts
        if new.level > old.level and self._recent_fps() < 0.97 * self._governor.min_fps:
            return f"{old.name} was no faster, back to {new.name}"
        low, high = sorted((old.level, new.level))
        switched = "on" if new.level > old.level else "off"
        changes = [
            f"{name} {format_value(param.by_quality[new.level])}"
            for name, param in params_of(type(scene)).items()
            if param.by_quality and name not in self._host.stage.params.given
            if param.by_quality[new.level] != param.by_quality[old.level]
        ]
        if scene.scalable and old.resolution != new.resolution:
            changes.insert(0, f"{new.resolution:.0%} resolution")
        if (scene.bloom and old.effects != new.effects) or any(
            low < lowest <= high for _, lowest in posts
        ):
            changes.insert(0, f"effects {switched}")
        if scene.antialias and old.samples != new.samples:
            changes.insert(0, f"antialiasing {switched}")
        return ", ".join(changes[:2] or [f"{new.filtering} textures"]) + f" ({new.name})"
