"""Going to any moment of a live run, and looping a range."""

import math
from dataclasses import replace

from sandbox.errors import SandboxError
from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Control, Edits
from sandbox.measure.events import Remark
from sandbox.measure.spans import doing
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session
from sandbox.runtime.sources import SceneTime
from sandbox.sizes import Interval
from sandbox.world.camera import CameraMoves

_TIME_SLICE = 0.04  # of replaying, between two pictures


class Scrubber(Control):
    """It seeks a slice at a time, before a frame, so that the window stays responsive.

    That frame then shows how far it has got, and the real clock does not move the scene.
    """

    def __init__(self, session: Session, edits: Edits, announce: Announce) -> None:
        self.target: float | None = None  # while it is on its way there
        self.loop: Interval | None = None
        self.is_slow = False  # It has needed more than one frame.
        self.has_the_frame = False
        self.is_seeking = False  # right now, and so it has the speed and the pause
        self._session = session
        self._time = session.timeline.time
        self._announce = announce
        self._invalidate = edits.invalidate
        self._start = 0.0  # of the way to the target
        self._furthest = 0.0
        self._is_dragged = False
        self._view = CameraMoves()  # the user's, which a seek leaves as it is

    @property
    def length(self) -> float:
        """A round number past the furthest that the scene has been."""
        self._furthest = max(self._furthest, self._time.elapsed, *(self.loop or ()))
        return 10.0 * 2.0 ** math.ceil(math.log2(max(1.0, self._furthest / 10 - 1e-6)))

    @property
    def progress(self) -> float:
        way = (self.target or 0.0) - self._start
        return min(1.0, max(0.0, (self._time.elapsed - self._start) / way)) if way else 1.0

    def rows(self) -> list[Row]:
        going = "" if self.target is None else f"{self.target:.1f} s, {self.progress:.0%}"
        looping = "{:.1f} to {:.1f} s".format(*self.loop) if self.loop else ""
        return [Row("going to", going), Row("loop", looping)]

    def go_to(self, seconds: float, is_dragged: bool = False) -> None:
        """A drag keeps to the frames that were played, so that it can go on from each."""
        if self.target is None:
            self._start = self._time.elapsed
            self._view = replace(self._session.stage.camera.moves)
        self._furthest = max(self._furthest, self._time.elapsed)
        self.target = max(0.0, seconds)
        self._is_dragged = is_dragged
        self._invalidate()

    def step_by(self, seconds: float) -> None:
        self.go_to((self._time.elapsed if self.target is None else self.target) + seconds)
        self._time.paused = True

    def set_loop(self, loop: Interval | None) -> None:
        self.loop = loop
        self._invalidate()

    def claim_frame(self) -> None:
        """Decide whether the next frame is a seek's. Call it before the plan is made."""
        time = self._time
        if self.loop and self.target is None and not time.paused and time.elapsed >= self.loop[1]:
            self.go_to(self.loop[0])
        self.has_the_frame = self.target is not None

    def add_to(self, plan: Plan) -> None:
        plan.is_stale |= self.has_the_frame or bool(self.loop)
        if self.has_the_frame:
            plan.before_update.append(self._follow)

    def _follow(self) -> None:
        assert self.target is not None
        with doing("the timeline"):
            arrived = self._seek_for_a_while(self.target)
        if self.target < self._start:  # To go back, it has started again.
            self._start = 0.0
        self.is_slow = not arrived
        if arrived:
            self._session.timeline.look_from(self._view)
            self.target = None

    def _seek_for_a_while(self, target: float) -> bool:
        session = self._session
        clock = session.clocks.now
        give_up_at = clock() + _TIME_SLICE
        track = SceneTime(session.timeline, session.fixed_clock, self._is_dragged)
        was_paused = self._time.paused
        self._time.paused = False
        self.is_seeking = True
        try:
            return session.timeline.seek(track, target, lambda: clock() > give_up_at)
        except SandboxError as error:  # Its `setup` failed this time, so it stays as it was.
            self._announce(Remark(str(error).splitlines()[0]))
            self.loop = None
            return True
        finally:
            self.is_seeking = False
            self._time.paused = was_paused
