"""Serving the window while the scene draws a frame that is slow, or whose cost is unknown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from sandbox.display.offscreen import Offscreen
from sandbox.hud.hud import REFRESH
from sandbox.live.frames.presenter import Presenter
from sandbox.measure.record import FrameRecord
from sandbox.runtime.session import Session

SLOW = 0.1  # A longer frame would be felt as a window that does not answer.
_NEARLY_SLOW = 0.06  # Below this, slicing stops. Above it, the next frame may well be slow.
_SLICE = 0.02
_LONGEST_LAST_FRAME = 1.0  # that is finished after Esc, if it is to be saved
_LEAST_BETWEEN_TURNS = 0.008
_WORTH_ABANDONING = 0.25  # Shorter frames finish, so that a slider shows pictures as it is dragged.


class Host(Protocol):
    """The run in which the frames are drawn."""

    def take_input(self) -> None:
        """Events, and saved files. It must not change the scene."""

    def is_frame_useless(self) -> bool: ...

    def is_frame_too_slow(self, seconds: float) -> bool:
        """Asked once, of a frame that will take about so long."""

    @property
    def ends_instance(self) -> bool:
        """The scene will not go on from this frame."""


class SlowFrames:
    """From `begin` to `end`, the scene draws offscreen and in slices. Between them, the window has
    its turns. Offscreen there is no window to serve, and the slices only keep each draw short.
    """

    def __init__(
        self, session: Session, presenter: Presenter, host: Host, on_turn: Callable[[], None]
    ) -> None:
        self.is_wanted = True  # for the next frame
        self.is_near = False  # The last frame was nearly slow, or slower.
        self.is_slow = False
        self._session = session
        self._display = session.display
        self._timeline = session.timeline
        self._slicer = session.renderer.slicer
        self._clock = session.clocks.now
        self._presenter = presenter
        self._hud = presenter.hud
        self._host = host
        self._on_turn = on_turn
        self._offscreen = Offscreen(session.display)
        self._is_unknown = True
        self._was_fast = False
        self._last_work = 0.0
        self._activity = ""
        self._was_judged = False
        self._expected = 0.0
        self._began = 0.0
        self._last_turn = 0.0
        self._last_shown = 0.0

    def invalidate(self) -> None:
        """Something may have changed what a frame costs. A scene that was fast stays in one piece,
        unless `forget_costs` is called too.
        """
        self._is_unknown = True
        self.is_wanted = True

    def forget_costs(self) -> None:
        """There is new code, which may take any time."""
        self._was_fast = False
        self._slicer.forget_costs()

    def observe(self, record: FrameRecord) -> None:
        """Slices cannot shorten Python, so one hitch there is no reason for them."""
        work = record.work_time or record.cpu_time
        self.is_near = work > _NEARLY_SLOW
        has_proved_slow = (record.gpu_time or 0.0) > SLOW or min(work, self._last_work) > SLOW
        if has_proved_slow and not self.is_wanted:
            self._slicer.forget_costs()  # They are from when it was fast.
        self.is_slow = self.is_near and (self.is_slow or has_proved_slow)
        self._last_work = work
        self._was_fast = not (self.is_near or self._is_unknown)
        self.is_wanted = self.is_slow or self._is_unknown

    def begin(self, activity: str = "drawing", is_urgent: bool = True) -> None:
        """The HUD names the `activity`. Unless it `is_urgent`, even a short frame is abandoned."""
        self._activity = activity
        self._was_judged = False
        self._expected = self._last_work if is_urgent else _WORTH_ABANDONING
        self._began = self._last_turn = self._last_shown = self._clock()
        has_same_quality = self._session.present.quality is self._timeline.frame.quality
        keeps_whole = self._was_fast and has_same_quality and is_urgent
        if self._display.windowed:
            self._offscreen.begin()
            self._slicer.start(self._take_turn, _SLICE, keeps_whole)
        else:
            self._slicer.start(self._take_unseen_turn, SLOW, keeps_whole)

    def end(self, is_finished: bool) -> None:
        """A finished picture is then on the screen."""
        self._slicer.stop()
        picture = self._offscreen.end()
        if picture and is_finished:
            self._presenter.put_on_screen(picture)
        self._hud.activity = ""
        if is_finished:
            self._is_unknown = False

    def prepare(self) -> None:
        """Compile for the first frame, which is sliced, and for showing its picture."""
        self.begin()
        self._slicer.stop()
        self._timeline.prepare(self._session.present.quality)
        self.end(is_finished=True)

    @contextmanager
    def serving_window(self) -> Iterator[None]:
        """The block counts as waiting, like the window's turns. A quicker frame would not have it,
        so the governor must not take it for work of the scene's.
        """
        self._display.ctx.finish()
        started = self._clock()
        with self._session.profiler.interlude():
            yield
        self._session.meter.add_wait(self._clock() - started)

    def _take_turn(self) -> None:
        self._on_turn()
        started = self._clock()
        if started - self._last_turn < _LEAST_BETWEEN_TURNS:
            return
        session = self._session
        with (
            session.profiler.interlude(),
            self._timeline.pace.of_user(),
            self._offscreen.on_window(),
        ):
            self._host.take_input()
            if self._must_show(started):
                self._hud.activity = f"{self._activity}, {self._slicer.progress:.0%}"
                self._presenter.show_again(is_mid_frame=True)
                self._last_shown = started
        if self._must_abandon(started):
            self._timeline.abandon_drawing(self._host.ends_instance)
        self._last_turn = self._clock()
        session.meter.add_wait(self._last_turn - started)

    def _take_unseen_turn(self) -> None:
        self._on_turn()
        if self._is_too_slow(self._clock()):
            self._timeline.abandon_drawing(ends_instance=False)

    def _must_show(self, now: float) -> bool:
        if self._display.hidden or self._display.closing or not self._presenter.can_show_again:
            return False
        if now - self._began < SLOW and not self._presenter.has_input:
            return False  # The new picture may well come first.
        return now - self._last_shown >= REFRESH or self._presenter.is_stale

    def _must_abandon(self, now: float) -> bool:
        length = max(self._expected, now - self._began)
        if self._display.closing:
            return length > (_LONGEST_LAST_FRAME if self._session.settings.screenshot else SLOW)
        if length < _WORTH_ABANDONING:
            return False
        return self._host.is_frame_useless() or self._is_too_slow(now)

    def _is_too_slow(self, now: float) -> bool:
        """Only a shader file says beforehand how many draws its frame has."""
        instance = self._timeline.instance
        is_one_draw = instance.scene._can_undo_draw and instance.scene.scalable
        if self._was_judged or not is_one_draw or now - self._began < _WORTH_ABANDONING:
            return False
        seconds = self._slicer.forecast
        if seconds < 2 * (now - self._began):  # It is half done.
            return False
        self._was_judged = True
        return self._host.is_frame_too_slow(seconds)
