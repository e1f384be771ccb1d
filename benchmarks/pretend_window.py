"""Live runs in no real time."""

from benchmarks.pretend_screen import PretendScreen
from sandbox.display.headless import Headless
from sandbox.sizes import Size


class FakeClock:
    """Each reading takes `tick` seconds, so that a spin ends."""

    def __init__(self, now: float = 0.0, tick: float = 1e-7) -> None:
        self.now, self.tick, self.oversleep, self.slept = now, tick, 0.0, 0.0

    def __call__(self) -> float:
        self.now += self.tick
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds + self.oversleep
        self.slept += seconds + self.oversleep


class PretendWindow(Headless):
    """A real offscreen context, shown on a pretend screen by a fake clock."""

    windowed = True

    def __init__(self, size: Size, screen: PretendScreen, clock: FakeClock) -> None:
        super().__init__(size)
        self.shown = 0.0  # when the last frame is
        self.work = 1e-4  # what the next frame costs, just before its swap
        self._pretend = screen
        self._clock = clock

    @property
    def refresh_rate(self) -> float:
        return self._pretend.reported(self._clock.now)

    def set_vsync(self, on: bool) -> None:
        self.vsync = self._pretend.vsync = on

    def present(self) -> None:
        self._clock.now += self.work
        self.shown = self._pretend.swap(self._clock.now)
        self._clock.now = max(self._clock.now, self._pretend.released)

    def idle(self, seconds: float) -> bool:
        self._clock.sleep(seconds)
        return False
