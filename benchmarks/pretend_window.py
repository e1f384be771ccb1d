"""Live runs in no real time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.pretend_screen import PretendScreen
from sandbox.display.headless import Headless
from sandbox.sizes import Size
from sandbox.timing.clocks import Clocks, Job


class FakeClock:
    """Each reading takes `tick` seconds, so that a spin ends.

    The process is always busy, and a software renderer works only in `render`. A repeating job
    runs on the caller's thread, whenever a reading or a sleep gets to its time.
    """

    def __init__(self, now: float = 0.0, tick: float = 1e-7) -> None:
        self.now = now
        self.tick = tick
        self.oversleep = 0.0
        self.slept = 0.0
        self._rendered = 0.0
        self._job: Job | None = None
        self._due = math.inf

    def __call__(self) -> float:
        self.now += self.tick
        if self.now >= self._due:
            self._run_job()
        return self.now

    def sleep(self, seconds: float) -> None:
        end = self.now + seconds + self.oversleep
        self.slept += seconds + self.oversleep
        while self._due < end:
            self.now = max(self.now, self._due)
            self._run_job()
        self.now = max(self.now, end)

    def render(self, seconds: float) -> None:
        self._rendered += seconds
        self.sleep(seconds)

    def clocks(self) -> Clocks:
        return Clocks(
            now=self,
            sleep=self.sleep,
            thread_time=lambda: self.now,
            process_time=lambda: self.now,
            clock_of_threads=lambda threads: lambda: self._rendered,
            repeating=self._repeating,
        )

    @contextmanager
    def _repeating(self, job: Job) -> Iterator[None]:
        self._job = job
        self._due = self.now
        try:
            yield
        finally:
            self._due = math.inf

    def _run_job(self) -> None:
        assert self._job
        self._due = math.inf  # The job reads this clock too.
        pause = self._job()
        self._due = self.now + pause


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
