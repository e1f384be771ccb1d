"""Going to any moment of a live run, and looping a range."""

import math

from sandbox.errors import SandboxError
from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Control
from sandbox.measure.events import Remark
from sandbox.measure.spans import doing
from sandbox.runtime.host import SceneHost
from sandbox.runtime.seeking import go_to
from sandbox.timing.clocks import Clock

_TIME_SLICE = 0.04  # of replaying, between two frames


class Timeline(Control):
    def __init__(self, host: SceneHost, clock: Clock, announce: Announce) -> None:
        self.target: float | None = None  # while it is on its way there
        self.loop: tuple[float, float] | None = None
        self._host = host
        self._clock = clock
        self._announce = announce
        self._from = self._furthest = 0.0
        self._was_paused = False
        self.is_slow = False  # It has needed more than one frame.

    @property
    def length(self) -> float:
        """A round number past the furthest that the scene has been."""
        self._furthest = max(self._furthest, self._host.time.elapsed, *(self.loop or ()))
        return 10.0 * 2.0 ** math.ceil(math.log2(max(1.0, self._furthest / 10 - 1e-6)))

    @property
    def progress(self) -> float:
        way = (self.target or 0.0) - self._from
        return min(1.0, max(0.0, (self._host.time.elapsed - self._from) / way)) if way else 1.0

    @property
    def paused(self) -> bool:
        """As it will be once it has arrived."""
        return self._host.time.paused if self.target is None else self._was_paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._was_paused = paused
        self._host.time.paused = paused or self.target is not None

    def rows(self) -> list[Row]:
        going = "" if self.target is None else f"{self.target:.1f} s, {self.progress:.0%}"
        looping = "{:.1f} to {:.1f} s".format(*self.loop) if self.loop else ""
        return [Row("going to", going), Row("loop", looping)]

    def go_to(self, seconds: float) -> None:
        if self.target is None:
            self._was_paused, self._from = self._host.time.paused, self._host.time.elapsed
        self._furthest = max(self._furthest, self._host.time.elapsed)
        self.target, self._host.time.paused = max(0.0, seconds), True

    def step_by(self, seconds: float) -> None:
        self.go_to((self._host.time.elapsed if self.target is None else self.target) + seconds)
        self.paused = True

    def follow(self) -> None:
        """Before a frame. It replays for a moment only, so that the window stays responsive."""
        host, time = self._host, self._host.time
        if self.loop and self.target is None and not time.paused and time.elapsed >= self.loop[1]:
            self.go_to(self.loop[0])
        if (target := self.target) is None:
            return
        with doing("the timeline"):
            try:
                give_up_at = self._clock() + _TIME_SLICE
                arrived = go_to(host, target, lambda: self._clock() > give_up_at)
                self._from *= self._from <= target  # To go back, it has started again.
            except SandboxError as error:  # Its `setup` failed this time, so it stays as it was.
                self._announce(Remark(str(error).splitlines()[0]))
                self.loop, arrived = None, True
        self.is_slow = not arrived
        if arrived:
            self.target, time.paused = None, self._was_paused
