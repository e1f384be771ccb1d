"""Whether swaps really wait for the screen. A driver may ignore vsync, force it on, or lose it."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from sandbox.display.display import Display
from sandbox.timing.refresh import fitted_period
from sandbox.timing.time_source import Clock

_QUEUED, _TIMED = 3, 7  # swaps; a driver may accept a few before it makes us wait
_FASTEST_SCREEN = 500  # Hz


class Vsync(NamedTuple):
    period: float | None  # None if swaps do not wait, or if vsync was not tried
    forced: bool
    swap_time: float  # with nothing to wait for

    def is_a_wait(self, seconds: float) -> bool:
        return seconds > 1.5 * self.swap_time + 0.001


class VsyncProbe:
    """Times swaps that have no frame's work in them: slow frames look the same either way."""

    def __init__(
        self,
        window: Display,
        clock: Clock = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
        keep_picture: bool = False,
    ) -> None:
        """With `keep_picture`, it shows what is in the back buffer, and leaves it there."""
        self._window = window
        self._clock = clock
        self._sleep = sleep
        # What a swap leaves in the back buffer is undefined.
        self._paint = window.keep_picture() if keep_picture else window.screen.clear

    def measure(self, try_vsync: bool) -> Vsync:
        free = self._period(False)
        if free > 1 / _FASTEST_SCREEN and self._is_held_at(free):
            return Vsync(free, True, 0.0)
        found = Vsync(None, False, free)
        if try_vsync and found.is_a_wait(synced := self._period(True)):
            return found._replace(period=synced)
        return found

    def last_of_a_few_swaps(self) -> float:
        """A quick look, which costs next to nothing while vsync does not work."""
        return self._swaps(_QUEUED + 1)[-1]

    def _is_held_at(self, period: float) -> bool:
        """A large window is slow to copy too, but only a wait shrinks when we come late.

        Twice, since on a busy machine a copy may speed up by as much.
        """
        return all(
            abs(self._period(False, late * period) / period - 1) < 0.1 for late in (0.5, 0.25)
        )

    def _period(self, vsync: bool, pause: float = 0.0) -> float:
        asked = self._window.vsync
        self._window.set_vsync(vsync)
        times = self._swaps(_QUEUED + _TIMED, pause)[_QUEUED:]
        self._window.set_vsync(asked)
        return fitted_period(times, median(times)) or median(times)

    def _swaps(self, count: int, pause: float = 0.0) -> list[float]:
        """Each up to the end of its wait, wherever the driver puts that."""
        times = []
        for _ in range(count):
            started = self._clock()
            if pause:
                self._sleep(pause)
            self._window.present()
            self._paint()
            self._window.ctx.finish()
            times.append(self._clock() - started)
        return times
