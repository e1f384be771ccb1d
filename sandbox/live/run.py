"""A live run: the frame loop with the controls and the HUD around it."""

import logging
import sys
from collections.abc import Callable, Iterator

from PIL import Image

from sandbox.gpu.software_renderer import draws_on_cpu, is_llvmpipe, rendering_clock
from sandbox.hud.hud import MESSAGE_TIME, Hud
from sandbox.hud.timing_panel import Status
from sandbox.input.recording import RecordingWriter
from sandbox.live.camera import CameraControl
from sandbox.live.control import Control, Keymap, is_always_ours
from sandbox.live.controls import Controls
from sandbox.live.editing import LiveEditor
from sandbox.live.heat import HeatControl
from sandbox.live.pacing import PacingControl
from sandbox.live.panel_key import PanelKey
from sandbox.live.playback import PlaybackControl
from sandbox.live.quality import QualityControl
from sandbox.live.screen import Screen
from sandbox.live.timeline import Timeline
from sandbox.live.window import HudControl, WindowControl
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Event, GovernorDecision, KeyAction, Priced, Reloaded, format_fps
from sandbox.measure.hitches import HitchWatch
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL
from sandbox.runtime.assembly import Runtime
from sandbox.runtime.loop import FrameHooks, FrameLoop
from sandbox.runtime.replay import Replay, header_of
from sandbox.runtime.settings import Settings
from sandbox.streams import output_is_unread
from sandbox.timing.pacer import Pacer
from sandbox.timing.schedules import LiveSchedule

log = logging.getLogger(__name__)


class LiveRun(FrameHooks):
    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        display, host, profiler, meter, clocks = runtime
        clock = clocks.now
        self._display, self._host, self._profiler, self._meter = display, host, profiler, meter
        self._settings = settings
        self._pacer = pacer = Pacer(display.idle, clocks)
        self._warm_up_at = 1
        self._hitches = HitchWatch(meter, clocks, draws_on_cpu(display.ctx))
        self._price = EditPrice(
            rendering_clock(display.ctx, clocks) if is_llvmpipe(display.ctx) else None
        )
        self.last_picture: Image.Image | None = None  # kept only for `--screenshot`
        self._bare_picture: Callable[[], None] | None = None  # draws it again
        self.hud = Hud(display.ctx, self.status, self._help, settings.font)
        self._screen = Screen(display, meter, clocks, self._announce)
        self._pacing = PacingControl(display, self._screen, pacer, settings)
        self._schedule = schedule = LiveSchedule(host.time, pacer, clock)
        self.quality = QualityControl(host, display, meter, settings, self._announce)
        self._timeline = timeline = Timeline(host, clock, self._announce)
        self._playback = PlaybackControl(host, timeline, schedule, pacer, meter, self._announce)
        self._editor = LiveEditor(host, self._after_reload, self._after_change, self._announce)
        self._camera = CameraControl(host)
        self._heat = HeatControl(host, display, self.quality.start_over)
        self._window = WindowControl(
            display, host.file.name, self._screen.measure_again, self._announce
        )
        hud = HudControl(self.hud, profiler, settings, display.windowed)
        main = self._pacing, self.quality, self._playback, timeline, self._editor
        self._panel = PanelKey(host, display, Controls(*main, hud, self._announce), settings.font)
        watching = hud, self._panel, self._heat, self._window
        self._controls: list[Control] = [*main, self._camera, *watching]
        self._replay = Replay(host, display, settings) if settings.replay else None
        self._recorder = None
        if settings.record:
            self._recorder, host.calls = RecordingWriter(settings.record, header_of(host)), []
        # Nothing may steer a replay.
        self._bindings = [
            b for c in (watching if self._replay else self._controls) for b in c.bindings()
        ]
        keymap = Keymap(self._bindings, self._announce, lambda: host.scene.controls is not False)
        steering = () if self._replay else (self._camera.handle, host.input.handle)
        self.input_handlers = self._panel.handle, keymap.handle, *steering
        self._loop = FrameLoop(runtime, self._replay or schedule, self, pacer)
        host.warm_up([host.quality])
        host.holds_on_error = display.windowed and not self._replay

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        if self._replay:
            count = min(count or sys.maxsize, self._replay.frames_left)
        try:
            with self._hitches.watching():
                for record in self._loop.frames(count, duration):
                    self._observe(record)
                    yield record
        finally:
            self._window.close()
            self._panel.close()
            if self._recorder:
                self._record()  # If the scene failed, that frame is worth having.
                self._recorder.close()

    def status(self) -> Status:
        """What the full HUD says."""
        budget = self._pacer.period or 1 / self._settings.min_fps
        rows = [row for control in self._controls for row in control.rows() if row.value]
        return Status(self._host.file.name, budget, rows, self._editor.scene_rows())

    def before_frame(self) -> None:
        if self._meter.index == self._warm_up_at:
            self._finish_loading()
        if panel := self._panel.shown:
            panel.lay_out(self._host.time.real_delta)
        if not self._replay:
            self._editor.follow()
        elif self._display.windowed and not self._settings.fps:
            self._pacing.keep_up_with(self._replay.usual_frame_time)
        if self._timeline.loop or self._timeline.target is not None:
            self._timeline.follow()

    def before_update(self) -> None:
        if self._camera.has_input:
            self._camera.steer()
        if self._heat.map:
            self._heat.map.start_frame(self._host.stage.size)

    def draw_overlay(self) -> None:
        if self._heat.map:
            self._heat.draw()
        elif self._panel.shown:
            self._panel.shown.draw_buffer()
        if self._settings.screenshot:  # With the HUD off, it is to show the scene alone.
            has_notice = self.hud.mode == "off" and self.hud.has_message and not self.hud.error
            self._bare_picture = self._display.keep_picture() if has_notice else None
        if (self._host.fixed_steps.dropped or self._schedule.dropped) and not self._replay:
            self._playback.note_dropped_time()
        if self._profiler.detailed or self.hud.has_message:  # It must not count as a save's price.
            with self._profiler.section(HUD):
                self._draw_hud()
        else:
            self._draw_hud()
        if self._panel.shown:
            with self._profiler.section(PANEL):
                self._panel.shown.backend.draw()

    def _draw_hud(self) -> None:
        self.hud.error = self._editor.error
        self.hud.covered = self._panel.shown.WIDTH if self._panel.shown else 0.0
        self.hud.draw(self._display.size, self._display.scale)

    def before_present(self, last: bool) -> None:
        if self._recorder:
            self._record()
        if self._screen.wants_probe:
            self._screen.probe()
            self._pacing.apply()
        if self._window.is_saving:
            self._window.save_screenshots()
        if last and self._settings.screenshot:
            if self._bare_picture:
                self._bare_picture()
            self.last_picture = self._display.read()

    def _record(self) -> None:
        calls = self._host.calls
        if self._recorder and calls and calls[-1][0] == "advance":
            self._recorder.write(calls, self._meter.frame_start - self._meter.origin)
            calls.clear()

    def _help(self) -> list[tuple[str, str]]:
        every_key = self._host.scene.controls is not False
        shown = (b for b in self._bindings if every_key or any(map(is_always_ours, b.actions)))
        return [(binding.label, binding.help) for binding in shown]

    def _announce(self, event: Event) -> None:
        if self.hud.mode != "off" or not isinstance(event, GovernorDecision):
            self.hud.say(event.text, MESSAGE_TIME * (3 if isinstance(event, Priced) else 1))
        log.info("%s", event.text)
        self._meter.note(event)
        if isinstance(event, Reloaded):
            self._price.start(event.files, self._meter.index)
        elif isinstance(event, KeyAction):
            self._price.forget()

    def _finish_loading(self) -> None:
        """Left until a frame is on screen, to show it sooner; and only a shown window syncs."""
        if self._meter.index == 1:
            self._screen.measure()
            self._pacing.apply()
        if self._display.windowed or self.quality.automatic:
            self._host.warm_up(self._host.levels)
            if self._meter.index == 1:
                self._meter.leave_out_loading()
                self._pacer.resync()

    def _after_change(self) -> None:
        self.quality.start_over()
        self._price.forget()

    def _after_reload(self) -> None:
        self.quality.start_over()
        self._warm_up_at = self._meter.index + 1

    def _observe(self, record: FrameRecord) -> None:
        self._hitches.explain(record)
        self._editor.look_for_saves(self._meter.frame_start)
        if record.updates > 1:
            self._playback.note_skipped(record.updates - 1)
        if self._display.vsync or self._display.synced:
            period, rate = self._screen.period, self._screen.monitor_rate
            self._screen.observe(record, paces=self._pacer.period == period)
            if (self._screen.period, self._screen.monitor_rate) != (period, rate):
                self._pacing.apply()
        if self.hud.observe(record):
            self._show_rate(format_fps(self.hud.counter.fps))
        if self._heat.map or self._host.renderer.after_pass or self._timeline.is_slow:
            self.quality.start_over()  # These frames do not cost what the scene does.
            return
        if not self.hud.error and (price := self._price.observe(record)):
            self._announce(price)
        if self.quality.automatic and not self._price.files:
            self.quality.observe(record, self._screen.period)

    def _show_rate(self, fps: str) -> None:
        self._display.set_title(f"{self._host.file.name} - {fps}")
        if not self._display.windowed:
            print(fps, flush=True)
            if output_is_unread():  # `head` has seen enough.
                self._display.ask_to_close()
