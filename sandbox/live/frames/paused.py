"""The paused state, in which the window rests, and the pictures at the best quality."""

from sandbox.display.input.events import Button, InputEvent, InputKind, Key, Move, Wheel
from sandbox.live.control import is_always_ours
from sandbox.live.controls import Controls
from sandbox.live.editing import LONGEST_BETWEEN_LOOKS
from sandbox.live.frames.presenter import Presenter
from sandbox.live.frames.slow_frames import Host, SlowFrames
from sandbox.quality.levels import Quality
from sandbox.runtime.session import Session
from sandbox.runtime.timeline import Drawing

_AWAKE_FOR = 0.25  # after a change, since the next step of a drag is likely to follow
_PANEL_PERIOD = 1 / 60


class Pause:
    """While the user has paused it, a scene draws ordinary frames only if something changes.

    Then it draws one at the best quality, which is in no figure, and after that none.
    """

    def __init__(
        self,
        session: Session,
        controls: Controls,
        presenter: Presenter,
        slow: SlowFrames,
        host: Host,
    ) -> None:
        self.is_drawing = False  # a picture of its own
        self._session = session
        self._display = session.display
        self._timeline = session.timeline
        self._clock = session.clocks.now
        self._controls = controls
        self._edits = controls.edits
        self._price = controls.price
        self._presenter = presenter
        self._screenshots = presenter.screenshots
        self._slow = slow
        self._host = host
        self._input_frame: object = None  # the last frame, if the scene has had input since
        self._awake_until = 0.0
        self._choices: int | None = None  # of a quality level, as of the start of the pause

    @property
    def is_paused(self) -> bool:
        """Offscreen, nobody could wake it."""
        return self._controls.playback.is_paused_by_user and self._display.windowed

    @property
    def is_picture_useless(self) -> bool:
        """Whether the picture that it is drawing is no longer wanted."""
        return not self._screenshots.wants_picture and (not self.is_paused or self._has_change())

    def handle(self, event: InputEvent) -> bool:
        """Note the input that reaches the scene, and keep none from it."""
        kind = _kind_of(event, is_dragging=bool(self._session.present.input.mouse.buttons))
        if self.is_paused and kind and self._timeline.instance.notices(kind):
            self._input_frame = self._timeline.frame
        return False

    def is_due(self) -> bool:
        """Whether a break should come before the next frame."""
        if not self.is_paused:
            self._choices = None
            return self._screenshots.wants_picture and self._needs_own_screenshot()
        if self._choices is None:
            self._choices = self._controls.quality.choices
        return self._needs_own_screenshot() or self._may_rest()

    def take(self, end: float) -> None:
        """Until the scene is to draw an ordinary frame. If the run ends first, it is `closing`."""
        while not self._display.closing and self.is_due():
            if self._needs_own_screenshot():
                self._draw(self._session.best_quality, "drawing the screenshot")
            elif self._presenter.quality is not self._resting_quality():
                self._draw(self._resting_quality(), "sharpening")
            elif self._presenter.wants_probe_frame:
                self._draw(self._resting_quality(), "probing", is_same_moment=True)
            else:
                self._wait(end)

    def _needs_own_screenshot(self) -> bool:
        """Otherwise the next ordinary frame will do."""
        session = self._session
        if not self._screenshots.wants_picture or session.replay or self._edits.waiting:
            return False
        is_better = session.present.quality is not session.best_quality
        return (is_better or self.is_paused) and self._presenter.is_ready_to_wait

    def _may_rest(self) -> bool:
        if self._has_change():
            self._awake_until = self._clock() + _AWAKE_FOR
            return False
        if self._timeline.drawing is Drawing.ABANDONED or not self._presenter.can_show_again:
            return False
        return self._slow.is_slow or self._clock() >= self._awake_until

    def _has_change(self) -> bool:
        timeline = self._timeline
        if self._controls.camera.is_moving or self._controls.scrubber.target is not None:
            self._price.forget()  # Another view has another cost.
            return True
        is_pricing = bool(self._price.files) and not self._controls.editor.error
        return (
            is_pricing
            or bool(self._edits.waiting)
            or timeline.time.has_step
            or timeline.frame is self._input_frame
            or timeline.frame.size != self._display.size
            or self._presenter.wants_other_buffer
        )

    def _resting_quality(self) -> Quality:
        """A level that was picked during the pause is there to be looked at."""
        is_picked = self._choices != self._controls.quality.choices
        if self._presenter.heat.map or (is_picked and not self._controls.quality.automatic):
            return self._session.present.quality
        return self._session.best_quality

    def _draw(self, quality: Quality, activity: str, is_same_moment: bool = False) -> None:
        timeline = self._timeline
        frame = self._session.present.frame([timeline.time.fixed_clock_update(0.0)])
        frame.quality = quality
        self.is_drawing = True
        self._session.renderer.slicer.forget_costs()
        self._slow.begin(activity, is_urgent=False)
        timeline.play(frame)
        self._presenter.start_picture(is_same_moment)
        timeline.draw()
        self.is_drawing = False
        is_finished = timeline.drawing is Drawing.DONE
        self._slow.end(is_finished)
        if not is_finished:
            self._presenter.drop_picture()
            return
        self._presenter.use_picture()
        self._presenter.finish_picture(keep=True)
        if timeline.has_ended:
            self._display.ask_to_close()
        self._show()

    def _wait(self, end: float) -> None:
        now = self._clock()
        if now >= end:
            self._display.ask_to_close()
            return
        period = _PANEL_PERIOD if self._presenter.is_stale else LONGEST_BETWEEN_LOOKS
        self._session.meter.next_start = now + LONGEST_BETWEEN_LOOKS
        self._display.idle(min(period, end - now))
        self._host.take_input()
        if self._presenter.is_stale:
            self._show()

    def _show(self) -> None:
        if not (self._display.hidden or self._display.closing):
            self._presenter.show_again(is_mid_frame=False)


def _kind_of(event: InputEvent, is_dragging: bool) -> InputKind | None:
    """None for the keys that are plainly meant for the sandbox."""
    match event:
        case Key(_, name, "press" | "release") if not (name == "space" or is_always_ours(name)):
            return "keys"
        case Move():
            return "buttons" if is_dragging else "pointer"
        case Button() | Wheel():
            return "buttons"
    return None
