"""A live run: the frame loop with the controls and the HUD around it."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from PIL import Image

from sandbox.display.input.events import pressed_key
from sandbox.gpu.software_renderer import rendering_clock
from sandbox.hud.hud import MESSAGE_TIME, REFRESH, Hud
from sandbox.hud.timing_panel import Status
from sandbox.live.camera import CameraControl
from sandbox.live.control import Control, Edits, Keymap, is_always_ours
from sandbox.live.controls import Controls
from sandbox.live.editing import LiveEditor
from sandbox.live.frames.overlay import Overlay
from sandbox.live.frames.rest import Rest
from sandbox.live.frames.slow_frames import SLOW, SlowFrames
from sandbox.live.governing.control import QualityControl
from sandbox.live.heat import HeatControl
from sandbox.live.mouse_capture import MouseCapture
from sandbox.live.pacing import PacingControl
from sandbox.live.panel_key import PanelKey
from sandbox.live.playback import PlaybackControl
from sandbox.live.screen import Screen
from sandbox.live.screenshots import Screenshots
from sandbox.live.scrubber import Scrubber
from sandbox.live.window import HudControl, WindowControl
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Event, GovernorDecision, KeyAction, Priced, Reloaded, format_fps
from sandbox.measure.record import FrameRecord
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import Frame
from sandbox.runtime.loop import FrameHooks
from sandbox.runtime.session import Session
from sandbox.streams import output_is_unread
from sandbox.timing.pacer import Pacer
from sandbox.timing.schedules import LiveSchedule

if TYPE_CHECKING:
    from sandbox.live.speaker import Speaker

log = logging.getLogger(__name__)

_FREE_KEYS = ("space", "f12")  # They leave the cost of a frame as it was.
_REPEAT_REASON_AFTER = 60.0


class LiveRun(FrameHooks):
    """Runs a session that has started, once. Unless that is a replay, it is the frames' source."""

    longest_batch = 0.002

    def __init__(self, session: Session, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called between the slices of a slow frame."""
        self.last_picture: Image.Image | None = None  # kept only for `--screenshot`
        self._session = session
        self._display = session.display
        self._timeline = session.timeline
        self._meter = session.meter
        self._clock = session.clocks.now
        self._settings = session.settings
        self._replay = session.replay
        self._pacer = Pacer(self._display.idle, session.clocks)
        self._schedule = LiveSchedule(self._timeline.time, self._pacer, self._clock)
        self._prepare_at: int | None = 1  # the frame before which the quality levels are prepared
        self._edits = Edits()
        self._was_paused = False
        self._speaker: Speaker | None = None
        self._decisions_said: dict[str, float] = {}  # when the governor last gave each reason
        ctx = self._display.ctx
        driver = self._display.driver
        rendering = rendering_clock(driver, session.clocks) if driver.draws_in_threads else None
        self._price = EditPrice(rendering)
        self.hud = Hud(ctx, self.status, self._help, self._clock, self._settings.font)
        self._screen = Screen(self._display, self._meter, session.clocks, self._announce)
        self._make_controls(on_progress)
        self._prepare_first_frame()

    def _make_controls(self, on_progress: Callable[[], None]) -> None:
        session = self._session
        announce = self._announce
        edits = self._edits
        self._pacing = PacingControl(self._display, self._screen, self._pacer, self._settings)
        self.quality = QualityControl(session, edits, announce)
        self.scrubber = Scrubber(session, announce)
        self._playback = PlaybackControl(
            self._timeline, self.scrubber, self._schedule, self._pacer, self._meter, announce
        )
        self._editor = LiveEditor(session, edits, self._after_reload, self._after_change, announce)
        self._camera = CameraControl(self._timeline)
        self._heat = HeatControl(session, edits, self.quality.start_over, announce)
        self._screenshots = Screenshots(self._display, session.folder / session.file.name, announce)
        window = WindowControl(self._display, self._screen.measure_again)
        hud = HudControl(self.hud, session.profiler, self._settings, self._display.windowed)
        steering = self.quality, self._playback, self._pacing, self.scrubber, self._editor
        controls = Controls(*steering, hud, announce)
        self._panel = PanelKey(session, controls)
        self._overlay = Overlay(
            session, self.hud, self._panel, self._heat, self._editor, self._screenshots
        )
        self._slow = SlowFrames(session, self._overlay, self.hud, self, on_progress)
        self._rest = Rest(
            session,
            controls,
            edits,
            self._camera,
            self._heat,
            self._screenshots,
            self._price,
            self._overlay,
            self._slow,
            self.take_input,
        )
        watching = hud, self._panel, self._heat, self._screenshots, window
        self._controls: list[Control] = [*steering, self._camera, *watching]
        with_keys = watching if self._replay else self._controls  # Nothing may steer a replay.
        self._bindings = [binding for control in with_keys for binding in control.bindings()]
        keymap = Keymap(self._bindings, announce, self._has_controls)
        self._mouse = MouseCapture(session, self._needs_pointer, announce)
        self.input_handlers = [
            self._overlay.handle,
            self._panel.handle,
            self._mouse.handle,
            keymap.handle,
        ]
        if not self._replay:
            to_scene = self._camera.handle, self._rest.handle, session.present.input.handle
            self.input_handlers += to_scene

    @property
    def spoilt(self) -> str | None:
        return self._overlay.spoilt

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
            self._slow.end(is_finished=False)
            self._screenshots.close()
            self._panel.close()
            if self._speaker:
                self._speaker.close()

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

    def wants_break(self) -> bool:
        return self._rest.is_due()

    def take_break(self, end: float) -> None:
        self._rest.take(end)
        self._take_last_kept_picture()

    def before_frame(self) -> None:
        if self._meter.index == self._prepare_at and not self._display.closing:
            self._check_drawing()
            self._finish_loading()
        self._follow_mouse()
        if self._panel.shown:
            self._overlay.lay_out_panel()
        # The next frame may be slow, so the window must have a picture to show meanwhile.
        if self._edits.waiting and self._overlay.is_ready_to_wait:
            self._edits.make()
            self._slow.doubt()
        if self._replay and self._display.windowed and not self._settings.fps:
            self._pacing.keep_up_with(self._replay.usual_frame_time)
        self.was_sliced = self._slow.is_wanted
        if self.was_sliced:
            self._slow.begin()
        self.scrubber.follow()
        self._overlay.start_picture()

    def drop_frame(self) -> None:
        self._slow.end(is_finished=False)
        self._overlay.drop_picture()
        self._take_last_kept_picture()

    def draw_overlay(self) -> None:
        if self.was_sliced:
            self._slow.end(is_finished=True)
        self._overlay.finish_picture(keep=self._may_show_again())
        if not (self._replay or self.scrubber.has_the_frame):
            self._playback.note_dropped_time()
        self._overlay.draw()

    def before_present(self, last: bool) -> None:
        if self._speaker or self._timeline.instance.stage.assets.sounds:
            self._cue_sound()
        if self._screen.wants_probe:
            self._screen.probe()
            self._pacing.apply()
        if self._screenshots.is_busy:
            if self._screenshots.wants_screen:
                self._screenshots.take_screen()
            self._screenshots.announce_saved()
        if last and self._settings.screenshot and not self.last_picture:
            self.last_picture = self._overlay.read_for_file()

    def take_input(self) -> None:
        """While the loop does not: between slices, and in a break."""
        display = self._display
        display.poll()
        if not self.scrubber.is_seeking:
            display.input.dispatch(self.input_handlers)
        elif "escape" in map(pressed_key, display.input):
            display.ask_to_close()
        if not self._replay:
            self._editor.look_for_saves(self._clock())
        self._follow_mouse()
        self._screenshots.announce_saved()

    def is_frame_useless(self) -> bool:
        if self._rest.is_drawing:
            return self._rest.is_picture_useless
        if self._replay or self.scrubber.is_seeking:
            return False
        is_resized = self._timeline.frame.size != self._display.size
        return is_resized or bool(self._edits.waiting) or self.scrubber.target is not None

    def is_frame_too_slow(self, seconds: float) -> bool:
        is_ordinary = not (self._rest.is_paused or self._rest.is_drawing)
        if not is_ordinary or self.scrubber.has_the_frame or self._overlay.is_inspecting:
            return False
        is_given_up = self.quality.gives_up_frame(seconds)
        if is_given_up:
            self._price.forget()
        return is_given_up

    @property
    def ends_instance(self) -> bool:
        return self._display.closing or self._edits.end_instance

    def _may_show_again(self) -> bool:
        """Whether the window may need this frame's picture after its swap."""
        if not self._display.windowed:
            return self._settings.screenshot is not None and self.hud.has_message
        return bool(
            self.was_sliced
            or self._slow.is_near
            or self._edits.waiting
            or self._panel.shown
            or self._screenshots.wants_picture
            or self._timeline.time.paused
            or (self._settings.screenshot and self.hud.has_message)
            or self._clock() - self._meter.frame_start > SLOW
        )

    def _take_last_kept_picture(self) -> None:
        """If the run ends here, with no frame to follow."""
        overlay = self._overlay
        is_wanted = self._settings.screenshot and not self.last_picture
        if self._display.closing and is_wanted and overlay.can_show_again and overlay.quality:
            overlay.restore_picture()
            overlay.draw()
            self.last_picture = overlay.read_for_file()

    def _prepare_first_frame(self) -> None:
        """For the target that it will have."""
        # Showing it compiles what puts a picture on the screen.
        self._prepare_offscreen([self._session.present.quality], is_shown=True)
        self._display.ctx.finish()

    def _prepare_offscreen(self, qualities: list[Quality], is_shown: bool) -> None:
        self._slow.begin()
        self._session.renderer.slicer.stop()
        self._timeline.prepare(qualities)
        self._slow.end(is_finished=is_shown)

    def _cue_sound(self) -> None:
        if not self._speaker:
            from sandbox.live.speaker import Speaker  # late, for the sake of the start

            self._speaker = Speaker()
        timeline = self._timeline
        time = timeline.time
        is_still = time.paused or timeline.failure or self.scrubber.has_the_frame
        sounds = timeline.instance.stage.assets.sounds
        self._speaker.cue(sounds, self._clock(), time.elapsed, 0.0 if is_still else time.scale)

    def _follow_mouse(self) -> None:
        is_wanted = self._timeline.instance.stage.input.mouse.is_wanted
        if (is_wanted or self._mouse.is_in_use) and not self._replay:
            self._mouse.follow()

    def _needs_pointer(self) -> bool:
        return bool(self._panel.shown or self._timeline.failure)

    def _has_controls(self) -> bool:
        return self._timeline.instance.scene.controls is not False

    def _help(self) -> list[tuple[str, str]]:
        every_key = self._has_controls()
        shown = (b for b in self._bindings if every_key or any(map(is_always_ours, b.actions)))
        return [(binding.label, binding.help) for binding in shown]

    def _announce(self, event: Event) -> None:
        if not isinstance(event, GovernorDecision) or self._is_news(event):
            self.hud.say(event.text, MESSAGE_TIME * (3 if isinstance(event, Priced) else 1))
        log.info("%s", event.text)
        self._meter.note(event)
        if isinstance(event, Reloaded):
            self._price.start(event.files, self._meter.index)
            self._slow.forget_costs()
        elif isinstance(event, KeyAction) and event.key not in _FREE_KEYS:
            self._price.forget()

    def _is_news(self, decision: GovernorDecision) -> bool:
        """Otherwise the governor's row of the HUD is enough."""
        now = self._clock()
        last = self._decisions_said.get(decision.reason, -math.inf)
        self._decisions_said[decision.reason] = now
        return self.hud.mode != "off" and now - last > _REPEAT_REASON_AFTER

    def _finish_loading(self) -> None:
        """Left until a frame is on screen, to show it sooner; and only a shown window syncs."""
        self._prepare_at = None
        is_first = self._meter.index == 1
        if is_first:
            if self._slow.is_slow and self._display.windowed:
                self._overlay.restore_picture()
                self._overlay.draw()
            self._screen.measure(keep_picture=self._slow.is_slow)
            self._pacing.apply()
        if self._display.windowed or self.quality.automatic:
            self._prepare_qualities()
            self._session.renderer.loop_limit.take_failure()  # Nobody saw those pictures.
            if is_first:
                self._meter.leave_out_loading()
                self._pacer.resync()

    def _prepare_qualities(self) -> None:
        """A software renderer may compile for seconds, so the window has turns in between."""
        is_windowed = self._display.windowed
        qualities = self.quality.to_prepare()
        last_turn = self._clock()
        for place, quality in enumerate(qualities):
            if quality.lowered and self._slow.is_slow and is_windowed:
                self._prepare_offscreen([quality], is_shown=False)
            self._timeline.prepare([quality])
            if self._clock() - last_turn > REFRESH and is_windowed:
                self._timeline.instance.painter.plan(self._timeline.frame)  # for the HUD's rows
                self.take_input()
                if self._display.closing:
                    break
                if self._overlay.can_show_again and not self._display.hidden:
                    self.hud.activity = f"compiling, {(place + 1) / len(qualities):.0%}"
                    self._overlay.show_again(is_mid_frame=True)
                last_turn = self._clock()
        self.hud.activity = ""

    def _after_change(self) -> None:
        self.quality.start_over()
        self._price.forget()

    def _after_reload(self) -> None:
        self.quality.start_over_with_new_code()
        self._prepare_at = self._meter.index + 1
        self._session.renderer.loop_limit.take_failure()  # That was the old code's.

    def _observe(self, record: FrameRecord) -> None:
        self._slow.observe(record)
        if not self._replay:
            self._editor.look_for_saves(self._meter.frame_start)
        if record.updates > 1:
            self._playback.note_skipped(record.updates - 1)
        if self._display.vsync or self._display.synced:
            period = self._screen.period
            rate = self._screen.monitor_rate
            self._screen.observe(record, paces=self._pacer.period == period)
            if (self._screen.period, self._screen.monitor_rate) != (period, rate):
                self._pacing.apply()
        if self.hud.observe(record):
            self._show_rate(format_fps(self.hud.counter.fps))
            if self._prepare_at is None:
                self._check_drawing()
        if self._overlay.is_inspecting or self.scrubber.is_slow:
            self.quality.start_over()  # These frames do not cost what the scene does.
            self._price.forget()
            return
        self._heat.observe(record)
        if self._timeline.instance.keeps_state and self._timeline.time.paused != self._was_paused:
            self._price.forget()  # Its buffers and its physics stand still in a paused frame.
        self._was_paused = self._timeline.time.paused
        if not self.hud.error and (price := self._price.observe(record)):
            self._announce(price)
        if self.quality.automatic and not (self._price.files or self._rest.is_paused):
            self.quality.observe(record, self._screen.period)

    def _check_drawing(self) -> None:
        self._timeline.instance.check_numbers()
        failure = self._session.renderer.loop_limit.take_failure()
        if failure:
            failure = self._timeline.file.without_folder(failure)
        if failure and failure != self.spoilt:
            log.error("%s", failure)
        self._overlay.spoilt = failure

    def _show_rate(self, fps: str) -> None:
        self._display.set_title(f"{self._timeline.file.name} - {fps}")
        if not self._display.windowed:
            print(fps, flush=True)
            if output_is_unread():  # `head` has seen enough.
                self._display.ask_to_close()
