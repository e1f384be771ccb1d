"""A live run: the frame loop with the controls and the HUD around it."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from PIL import Image

from sandbox.display.input.events import InputEvent, pressed_key
from sandbox.gpu.software_renderer import rendering_clock
from sandbox.hud.hud import MESSAGE_TIME, Hud
from sandbox.hud.timing_panel import Status
from sandbox.live.camera import CameraControl
from sandbox.live.control import Control, Edits, Keymap, is_always_ours
from sandbox.live.controls import Controls
from sandbox.live.editing import LiveEditor
from sandbox.live.frames.key_effect import KeyEffect
from sandbox.live.frames.paused import Pause
from sandbox.live.frames.presenter import Presenter
from sandbox.live.frames.slow_frames import SLOW, SlowFrames
from sandbox.live.governing.control import QualityControl
from sandbox.live.mouse_capture import MouseCapture
from sandbox.live.pacing import PacingControl
from sandbox.live.playback import PlaybackControl
from sandbox.live.screen import Screen
from sandbox.live.scrubber import Scrubber
from sandbox.live.states import State
from sandbox.live.window import HudControl, WindowControl
from sandbox.measure.edit_price import EditPrice
from sandbox.measure.events import Event, GovernorDecision, KeyAction, Priced, Reloaded, format_fps
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import UNTIMED
from sandbox.measure.trends import process_memory
from sandbox.runtime.frame import Frame
from sandbox.runtime.loop import FrameHooks, Plan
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
    """Runs a session that has started, once. Unless that is a replay, it is the frames' source.

    Input, a save, a slow frame or a change in the scene makes the plan stale. The next frame then
    takes the waiting edits, finds its state and asks the controls for a new plan.
    """

    longest_batch = 0.002

    def __init__(self, session: Session, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called between the slices of a slow frame."""
        self.last_picture: Image.Image | None = None  # kept only for `--screenshot`
        self.plan = Plan()
        self.state = State.SLICING
        self._planned_for: object = None
        self._session = session
        self._display = session.display
        self._timeline = session.timeline
        self._meter = session.meter
        self._clock = session.clocks.now
        self._settings = session.settings
        self._replay = session.replay
        self._pacer = Pacer(self._display.idle, session.clocks)
        self._schedule = LiveSchedule(self._timeline.time, self._pacer, self._clock)
        self._look_at: int | None = 1  # the frame before which new code's first picture is checked
        self._edits = Edits(self._invalidate)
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
        self._slow.prepare()
        ctx.finish()

    def _make_controls(self, on_progress: Callable[[], None]) -> None:
        session = self._session
        announce = self._announce
        edits = self._edits
        self._pacing = PacingControl(session, self._screen, self._pacer)
        self.quality = QualityControl(session, edits, announce)
        self.scrubber = Scrubber(session, edits, announce)
        self._playback = PlaybackControl(
            session, self.scrubber, self._schedule, self._pacer, announce
        )
        self._editor = LiveEditor(session, edits, self._after_reload, self._after_change, announce)
        self._camera = CameraControl(self._timeline)
        hud = HudControl(self.hud, session.profiler, self._settings)
        steering = self.quality, self._playback, self._pacing, self.scrubber, self._editor
        controls = Controls(*steering, hud, self._camera, edits, self._price, announce)
        presenter = self._presenter = Presenter(session, self.hud, controls)
        self._panel = presenter.panel
        self._slow = SlowFrames(session, presenter, self, on_progress)
        self._pause = Pause(session, controls, presenter, self._slow, self)
        self._key_effect = KeyEffect(session, self.hud)
        self._mouse = MouseCapture(session, self._needs_pointer, announce)
        window = WindowControl(self._display, self._screen.measure_again)
        watching = (
            hud,
            self._panel,
            presenter.heat,
            presenter.screenshots,
            window,
            presenter.troubles,
            self._key_effect,
        )
        self._controls: list[Control] = [*steering, self._camera, self._mouse, *watching]
        with_keys = watching if self._replay else self._controls  # Nothing may steer a replay.
        self._planners = [self._pacing, *watching] if self._replay else self._controls
        self._bindings = [binding for control in with_keys for binding in control.bindings()]
        keymap = Keymap(self._bindings, announce, self._has_controls)
        self.input_handlers = [
            self._note_input,
            presenter.handle,
            self._panel.handle,
            self._mouse.handle,
            keymap.handle,
        ]
        if not self._replay:
            to_scene = self._camera.handle, self._pause.handle, session.present.input.handle
            self.input_handlers += to_scene

    @property
    def driver_error(self) -> str | None:
        return self._presenter.driver_error

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        replay = self._replay
        loop = self._session.loop(replay or self, self, self._pacer)
        records = loop.frames(count, duration, (lambda: replay.is_at_end) if replay else None)
        try:
            with self._session.hitches.watching():
                for record in records:
                    self._session.hitches.explain(record)
                    self._observe(record)
                    yield record
            if not self.driver_error:
                self._check_drawing()
        finally:
            self._slow.end(is_finished=False)
            self._presenter.drop_picture()
            self._presenter.heat.close()
            self._presenter.troubles.close()
            self._presenter.screenshots.close()
            self._panel.close()
            if self._speaker:
                self._speaker.close()

    def next_frames(self) -> Iterable[Frame]:
        steps = self._schedule.steps()
        if self.state is State.SEEKING:
            return ()
        frame = self._session.present.frame([], steps)
        if self._camera.has_input:
            frame.steering = self._camera.take_steering()
        return (frame,)

    def status(self) -> Status:
        """What the HUD says of the run."""
        limit = self._pacing.limit
        limits = dict([limit] if limit else [])
        if self.quality.automatic:
            limits["governor"] = 1 / self._settings.min_fps
        return Status(
            self._timeline.file.name,
            limits,
            [row for control in self._controls for row in control.rows() if row.value],
            self._editor.scene_rows(),
            self._pacing.rate_rows(),
            limit[0] if limit else "",
            "F1: keys" if self._display.windowed else "",
        )

    def wants_break(self) -> bool:
        return self._pause.is_due()

    def take_break(self, end: float) -> None:
        self._pause.take(end)
        self._take_last_kept_picture()

    def before_frame(self) -> None:
        if self._meter.index == self._look_at and not self._display.closing:
            self._check_drawing()
            self._finish_loading()
        self._presenter.lay_out_panel()
        # The next frame may be slow, so the window must have a picture to show meanwhile.
        if self._edits.waiting and self._presenter.is_ready_to_wait:
            self._edits.make()
            self._slow.invalidate()
        self.scrubber.claim_frame()
        self._make_plan(is_sliced=self._slow.is_wanted)

    def drop_frame(self) -> None:
        self._slow.end(is_finished=False)
        self._presenter.drop_picture()
        self._take_last_kept_picture()

    def draw_overlay(self) -> None:
        timeline = self._timeline
        stage = timeline.instance.stage
        is_slow = self._clock() - self._meter.frame_start > SLOW and self._display.windowed
        # A GPU's copies of the picture cost next to nothing, and a wait for it would cost more.
        is_aside = (is_slow or self._slow.is_near) and not self._session.profiler.timer.overlaps_cpu
        if self.plan.is_sliced:
            with self._slow.serving_window() if is_aside else UNTIMED:
                self._slow.end(is_finished=True)
        # These are the ways in which a scene can change what its frames need.
        wants = stage.input.mouse.is_wanted, bool(stage.assets.sounds)
        scene = timeline.failure, timeline.time.paused, wants
        if self.plan.is_sliced or scene != self._planned_for:
            self._planned_for = scene
            self._make_plan(self.plan.is_sliced)
            self._invalidate()
        for call in self.plan.after_drawing:
            call()
        if is_aside:
            with self._slow.serving_window():
                self._presenter.finish_picture(keep=self.plan.keeps_picture or is_slow)
        else:
            self._presenter.finish_picture(keep=self.plan.keeps_picture or is_slow)
        self._presenter.draw()

    def before_last_present(self) -> None:
        if self._settings.screenshot and not self.last_picture:
            self.last_picture = self._presenter.read_for_file()

    def take_input(self) -> None:
        """Handle input while the loop does not: between slices, and in a break."""
        display = self._display
        display.poll()
        if not self.scrubber.is_seeking:
            display.input.dispatch(self.input_handlers)
        elif "escape" in map(pressed_key, display.input):
            display.ask_to_close()
        if not self._replay:
            self._editor.look_for_saves(self._clock())
            self._mouse.follow()
        self._presenter.screenshots.announce_saved()

    def is_frame_useless(self) -> bool:
        if self._pause.is_drawing:
            return self._pause.is_picture_useless
        if self._replay or self.scrubber.is_seeking:
            return False
        is_resized = self._timeline.frame.size != self._display.size
        return is_resized or bool(self._edits.waiting) or self.scrubber.target is not None

    def is_frame_too_slow(self, seconds: float) -> bool:
        is_held = self.scrubber.has_the_frame or self._pause.is_paused or self._pause.is_drawing
        if is_held or self._presenter.is_inspecting:
            return False
        is_given_up = self.quality.gives_up_frame(seconds)
        if is_given_up:
            self._price.forget()
        return is_given_up

    @property
    def ends_instance(self) -> bool:
        return self._display.closing or self._edits.end_instance

    def _invalidate(self) -> None:
        self.plan.is_stale = True

    def _note_input(self, _event: InputEvent) -> bool:
        self._invalidate()
        return False

    def _find_state(self, is_sliced: bool) -> State:
        if self.scrubber.has_the_frame:
            return State.SEEKING
        if self._pause.is_paused:
            return State.PAUSED
        if self._timeline.failure:
            return State.FAILED
        return State.SLICING if is_sliced else State.RUNNING

    def _make_plan(self, is_sliced: bool) -> None:
        state = self.state = self._find_state(is_sliced)
        may_be_slow = is_sliced or self._slow.is_near or bool(self._edits.waiting)
        plan = self.plan = Plan(is_sliced=is_sliced)
        plan.is_stale = may_be_slow or self._look_at is not None or state is not State.RUNNING
        plan.keeps_picture = may_be_slow or self._timeline.time.paused
        if is_sliced:
            plan.before_update.append(self._slow.begin)
        if self._speaker or self._timeline.instance.stage.assets.sounds:
            plan.before_present.append(self._cue_sound)
        for control in self._planners:
            control.add_to(plan)
        self._presenter.add_to(plan)
        plan.keeps_picture &= self._display.windowed
        if self._settings.screenshot and self.hud.messages:  # The file is to be without them.
            plan.keeps_picture = plan.is_stale = True

    def _take_last_kept_picture(self) -> None:
        """The run may end here, with no frame to follow."""
        presenter = self._presenter
        is_wanted = self._settings.screenshot and not self.last_picture
        if self._display.closing and is_wanted and presenter.can_show_again and presenter.quality:
            presenter.draw_kept()
            self.last_picture = presenter.read_for_file()

    def _cue_sound(self) -> None:
        if not self._speaker:
            from sandbox.live.speaker import Speaker  # late, for the sake of the start

            self._speaker = Speaker()
        timeline = self._timeline
        time = timeline.time
        is_audible = self.state in (State.RUNNING, State.SLICING) and not time.paused
        speed = time.scale if is_audible else 0.0
        sounds = timeline.instance.stage.assets.sounds
        self._speaker.cue(sounds, self._clock(), time.elapsed, speed)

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
        is_routine = isinstance(event, GovernorDecision) and event.is_routine
        if self._settings.verbose or not is_routine:
            log.info("%s", event.text)
        self._invalidate()
        self._meter.note(event)
        if isinstance(event, Reloaded):
            self._price.start(event.files, self._meter.index)
            self._slow.forget_costs()
        elif isinstance(event, KeyAction) and event.key not in _FREE_KEYS:
            self._price.forget()
            self._key_effect.start(event)

    def _is_news(self, decision: GovernorDecision) -> bool:
        """Otherwise the governor's row of the HUD is enough."""
        now = self._clock()
        last = self._decisions_said.get(decision.reason, -math.inf)
        self._decisions_said[decision.reason] = now
        return self.hud.mode != "off" and now - last > _REPEAT_REASON_AFTER

    def _finish_loading(self) -> None:
        """Do what was left until a frame is on screen. Only a window that is shown syncs."""
        self._look_at = None
        self._presenter.troubles.look_again()
        if self._meter.index > 1:
            return
        if self._slow.is_slow and self._display.windowed:
            self._presenter.draw_kept()
        self._screen.measure(keep_picture=self._slow.is_slow)
        self._pacing.apply()
        if self._display.windowed or self.quality.automatic or self.hud.has_panel:
            process_memory()  # Its first call imports a library, which would make a hitch.
            self._meter.leave_out_loading()
            self._timeline.time.resync()
            self._pacer.resync()

    def _after_change(self) -> None:
        self.quality.governor.start_over()
        self._price.forget()

    def _after_reload(self) -> None:
        self.quality.governor.invalidate()
        self._look_at = self._meter.index + 1
        self._session.renderer.loop_limit.take_failure()  # That was the old code's.

    def _observe(self, record: FrameRecord) -> None:
        self._slow.observe(record)
        if self._slow.is_near:
            self._invalidate()
        if self._meter.frame_start >= self._editor.next_check and not self._replay:
            self._editor.look_for_saves(self._meter.frame_start)
        if record.updates > 1:
            self._playback.skipped += record.updates - 1
        for observe in self.plan.observers:
            observe(record)
        self._key_effect.recent.append(record)
        if self.hud.observe(record):
            self._show_rate(format_fps(self.hud.counter.fps))
            if self._look_at is None:
                self._check_drawing()
        if self._presenter.is_inspecting or self.scrubber.is_slow:
            self.quality.governor.start_over()  # These frames do not cost what the scene does.
            self._price.forget()
            return
        self._presenter.heat.observe(record)
        if self._timeline.instance.keeps_state and self._timeline.time.paused != self._was_paused:
            self._price.forget()  # Its buffers and its physics stand still in a paused frame.
        self._was_paused = self._timeline.time.paused
        if not self.hud.error and (price := self._price.observe(record)):
            self._announce(price)
        if self.quality.automatic and not (self._price.files or self.state is State.PAUSED):
            self.quality.observe(record, self._screen.period)

    def _check_drawing(self) -> None:
        self._timeline.instance.check_numbers()
        failure = self._session.renderer.loop_limit.take_failure()
        if failure:
            failure = self._timeline.file.without_folder(failure)
        if failure and failure != self.driver_error:
            log.error("%s", failure)
        self._presenter.driver_error = failure
        self._invalidate()

    def _show_rate(self, fps: str) -> None:
        self._display.set_title(f"{self._timeline.file.name} - {fps}")
        if not self._display.windowed:
            print(fps, flush=True)
            if output_is_unread():  # `head` has seen enough.
                self._display.ask_to_close()
