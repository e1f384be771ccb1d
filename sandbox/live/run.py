"""A live run: the frame loop with keys, HUD, governor and reloading around it."""

import logging
from collections.abc import Iterator

from sandbox.hud.hud import Hud
from sandbox.live.control import key_actions
from sandbox.live.editing import LiveEditor
from sandbox.live.pacing import PacingControl
from sandbox.live.quality import QualityControl
from sandbox.live.screenshots import Screenshots
from sandbox.live.status import status_of
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.settings import Settings
from sandbox.streams import output_is_unread
from sandbox.timing.fps_counter import format_fps
from sandbox.timing.record import FrameRecord
from sandbox.timing.schedules import LiveSchedule
from sandbox.timing.time_source import STEP

log = logging.getLogger(__name__)

_COMPLAIN_EVERY = 10.0


class LiveRun:
    def __init__(self, loop: FrameLoop, settings: Settings) -> None:
        display, host = loop.display, loop.host
        self.loop = loop
        self.settings = settings
        self.skipped = 0  # passes of the loop that were not drawn
        self.dropped = 0.0  # seconds of updates that there was no time for
        self.pacing = PacingControl(loop, settings)
        self.quality = QualityControl(loop, settings)
        self.editor = LiveEditor(host, self._after_reload, self.quality.start_over)
        self.screenshots = Screenshots(display, host.file.name, self.announce)
        self.hud = Hud(display.ctx, lambda: status_of(self), settings.font)
        self.set_hud_mode(settings.hud)
        self._actions = key_actions(self)
        self._warm_up_at = 1
        self._next_complaint = 0.0
        host.warm_up([host.quality])
        host.holds_on_error = display.windowed
        loop.on_input, loop.overlay = self._take_input, self._draw_overlay

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        try:
            for record in self.loop.frames(count, duration):
                self._observe(record)
                yield record
        finally:
            self.screenshots.close()

    def announce(self, message: str, on_screen: bool = True) -> None:
        """Tell the HUD, the terminal and the capture."""
        if on_screen:
            self.hud.say(message)
        log.info("%s", message)
        self.loop.meter.events.append(message)

    def set_hud_mode(self, mode: str) -> None:
        self.hud.set_mode(mode)
        self.loop.profiler.detailed = mode == "full" or self.settings.capture is not None

    def _take_input(self) -> None:
        meter, typed = self.loop.meter, self.loop.display.typed
        if meter.index == self._warm_up_at:
            self._finish_loading()
        while typed:
            action = self._actions.get(typed.pop(0))
            if action and (message := action()):
                self.announce(message)
        if message := self.editor.follow():
            self.announce(message)

    def _finish_loading(self) -> None:
        """Left until a frame is on screen, to show it sooner; and only a shown window syncs."""
        loop, first = self.loop, self.loop.meter.index == 1
        self.pacing.measure_vsync()
        if loop.display.windowed or self.quality.automatic:
            loop.host.warm_up(loop.host.renderer.levels)
            if first:
                loop.meter.leave_out_loading()
                loop.pacer.resync()

    def _after_reload(self) -> None:
        self.quality.start_over()
        self._warm_up_at = self.loop.meter.index + 1

    def _draw_overlay(self) -> None:
        loop = self.loop
        self._note_dropped_time()
        self.hud.error = self.editor.error
        with loop.profiler.built_in("(hud)"):
            self.hud.draw(loop.display.size, loop.display.scale)
        if self.screenshots.busy:
            self.screenshots.after_drawing()

    def _note_dropped_time(self) -> None:
        schedule, steps = self.loop.schedule, self.loop.host.fixed_steps.dropped
        behind = schedule.dropped if isinstance(schedule, LiveSchedule) else 0.0
        if not (steps or behind):
            return
        self.dropped += steps * STEP + behind
        what = f"dropped {steps} fixed steps" if steps else f"dropped {behind:.2f} s of updates"
        if self.loop.meter.frame_start < self._next_complaint:
            self.loop.meter.events.append(what)
        else:
            self._next_complaint = self.loop.meter.frame_start + _COMPLAIN_EVERY
            self.announce(f"{what}: {'fixed_update' if steps else 'update'} cannot keep up")

    def _observe(self, record: FrameRecord) -> None:
        self.editor.look_for_saves(self.loop.meter.frame_start)
        if record.updates > 1:
            self.skipped += record.updates - 1
        if self.hud.observe(record):
            fps = format_fps(self.hud.counter.fps)
            self.loop.display.set_title(f"{self.loop.host.file.name} - {fps}")
            if not self.loop.display.windowed:
                print(fps, flush=True)
                self.loop.display.closing |= output_is_unread()  # `head` has seen enough.
        if self.quality.automatic and (
            why := self.quality.observe(record, self.pacing.target_rate)
        ):
            self.announce(f"governor: {why}", on_screen=self.hud.mode != "off")
