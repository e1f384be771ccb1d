"""A live run: the frame loop with the controls and the HUD around it."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator

from PIL import Image

from sandbox.gpu.software_renderer import is_llvmpipe, rendering_clock
from sandbox.hud.hud import MESSAGE_TIME, Hud
from sandbox.hud.timing_panel import Status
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
from sandbox.live.scrubber import Scrubber
from sandbox.live.window import HudControl, WindowControl
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Event, GovernorDecision, KeyAction, Priced, Reloaded, format_fps
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL
from sandbox.runtime.frame import Frame
from sandbox.runtime.loop import FrameHooks
from sandbox.runtime.session import Session
from sandbox.streams import output_is_unread
from sandbox.timing.pacer import Pacer
from sandbox.timing.schedules import LiveSchedule

log = logging.getLogger(__name__)


class LiveRun(FrameHooks):
    """Runs a session that has started, once. Unless that is a replay, it is the frames' source."""

    def __init__(self, session: Session) -> None:
        self.last_picture: Image.Image | None = None  # kept only for `--screenshot`
        self._session = session
        self._display = session.display
        self._timeline = session.timeline
        self._profiler = session.profiler
        self._meter = session.meter
        self._settings = session.settings
        self._replay = session.replay
        self._pacer = Pacer(self._display.idle, session.clocks)
        self._schedule = LiveSchedule(self._timeline.time, self._pacer, session.clocks.now)
        self.spoilt: str | None = None  # why the picture is wrong, if the driver has spoilt it
        self._prepare_at = 1  # the frame before which the quality levels are prepared
        self._bare_picture: Callable[[], None] | None = None  # draws it again
        ctx = self._display.ctx
        self._price = EditPrice(rendering_clock(ctx, session.clocks) if is_llvmpipe(ctx) else None)
        self.hud = Hud(ctx, self.status, self._help, self._settings.font)
        self._screen = Screen(self._display, self._meter, session.clocks, self._announce)
        self._make_controls()
        self._timeline.prepare([session.present.quality])

    def _make_controls(self) -> None:
        session = self._session
        announce = self._announce
        self._pacing = PacingControl(self._display, self._screen, self._pacer, self._settings)
        self.quality = QualityControl(session, announce)
        self.scrubber = Scrubber(session, announce)
        self._playback = PlaybackControl(
            self._timeline, self.scrubber, self._schedule, self._pacer, self._meter, announce
        )
        self._editor = LiveEditor(session, self._after_reload, self._after_change, announce)
        self._camera = CameraControl(self._timeline)
        self._heat = HeatControl(session, self.quality.start_over)
        self._window = WindowControl(
            self._display, session.file.name, self._screen.measure_again, announce
        )
        hud = HudControl(self.hud, self._profiler, self._settings, self._display.windowed)
        steering = self._pacing, self.quality, self._playback, self.scrubber, self._editor
        self._panel = PanelKey(session, Controls(*steering, hud, announce))
        watching = hud, self._panel, self._heat, self._window
        self._controls: list[Control] = [*steering, self._camera, *watching]
        with_keys = watching if self._replay else self._controls  # Nothing may steer a replay.
        self._bindings = [binding for control in with_keys for binding in control.bindings()]
        keymap = Keymap(self._bindings, announce, self._has_controls)
        self.input_handlers = [self._panel.handle, keymap.handle]
        if not self._replay:
            self.input_handlers += [self._camera.handle, session.present.input.handle]

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        replay = self._replay
        loop = self._session.loop(replay or self, self, self._pacer)
        records = loop.frames(count, duration, (lambda: replay.is_at_end) if replay else None)
        try:
            for record in self._session.with_causes(records):
                self._observe(record)
                yield record
            if not self.spoilt:
                self._check_drawing()
        finally:
            self._window.close()
            self._panel.close()

    def next_frames(self) -> Iterable[Frame]:
        steps = self._schedule.steps()
        if self.scrubber.has_the_frame:
            return ()
        frame = self._session.present.frame([], steps)
        if self._camera.has_input:
            frame.steering = self._camera.take_steering()
        return (frame,)

    def status(self) -> Status:
        """What the full HUD says."""
        budget = self._pacer.period or 1 / self._settings.min_fps
        rows = [row for control in self._controls for row in control.rows() if row.value]
        return Status(self._timeline.file.name, budget, rows, self._editor.scene_rows())

    def before_frame(self) -> None:
        if self._meter.index == self._prepare_at:
            self._check_drawing()
            self._finish_loading()
        if panel := self._panel.shown:
            panel.lay_out(self._timeline.time.real_delta)
        if not self._replay:
            self._editor.follow()
        elif self._display.windowed and not self._settings.fps:
            self._pacing.keep_up_with(self._replay.usual_frame_time)
        self.scrubber.follow()
        if self._heat.map:
            self._heat.map.start_frame(self._timeline.instance.stage.size)

    def draw_overlay(self) -> None:
        if self._heat.map:
            self._heat.draw()
        elif self._panel.shown:
            self._panel.shown.draw_buffer()
        if self._settings.screenshot:  # With the HUD off, it is to show the scene alone.
            has_notice = self.hud.mode == "off" and self.hud.has_message and not self.hud.error
            self._bare_picture = self._display.keep_picture() if has_notice else None
        if not (self._replay or self.scrubber.has_the_frame):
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
        self.hud.error = self._editor.error or self.spoilt
        self.hud.covered = self._panel.shown.WIDTH if self._panel.shown else 0.0
        self.hud.draw(self._display.size, self._display.scale)

    def before_present(self, last: bool) -> None:
        if self._screen.wants_probe:
            self._screen.probe()
            self._pacing.apply()
        if self._window.is_saving:
            self._window.save_screenshots()
        if last and self._settings.screenshot:
            if self._bare_picture:
                self._bare_picture()
            self.last_picture = self._display.read()

    def _has_controls(self) -> bool:
        return self._timeline.instance.scene.controls is not False

    def _help(self) -> list[tuple[str, str]]:
        every_key = self._has_controls()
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
            self._timeline.prepare(self._session.renderer.levels)
            self._session.renderer.loop_limit.take_failure()  # Nobody saw those pictures.
            if self._meter.index == 1:
                self._meter.leave_out_loading()
                self._pacer.resync()

    def _after_change(self) -> None:
        self.quality.start_over()
        self._price.forget()

    def _after_reload(self) -> None:
        self.quality.start_over()
        self._prepare_at = self._meter.index + 1
        self._session.renderer.loop_limit.take_failure()  # That was the old code's.

    def _observe(self, record: FrameRecord) -> None:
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
            if self._meter.index > self._prepare_at:
                self._check_drawing()
        if self._heat.map or self._session.renderer.after_pass or self.scrubber.is_slow:
            self.quality.start_over()  # These frames do not cost what the scene does.
            return
        if not self.hud.error and (price := self._price.observe(record)):
            self._announce(price)
        if self.quality.automatic and not self._price.files:
            self.quality.observe(record, self._screen.period)

    def _check_drawing(self) -> None:
        failure = self._session.renderer.loop_limit.take_failure()
        if failure:
            failure = failure.replace(f"{self._timeline.file.path.parent}{os.sep}", "")
        if failure and failure != self.spoilt:
            log.error("%s", failure)
        self.spoilt = failure

    def _show_rate(self, fps: str) -> None:
        self._display.set_title(f"{self._timeline.file.name} - {fps}")
        if not self._display.windowed:
            print(fps, flush=True)
            if output_is_unread():  # `head` has seen enough.
                self._display.ask_to_close()
