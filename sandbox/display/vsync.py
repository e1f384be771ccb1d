"""Whether swaps really wait for the screen. A driver may ignore vsync, force it on, or lose it."""

from statistics import median
from typing import NamedTuple

from sandbox.display.display import Display
from sandbox.display.offscreen import KeptPicture
from sandbox.timing.clocks import Clocks
from sandbox.timing.refresh import SAME_RATE, fitted_period

_QUEUED = 3  # swaps, which a driver may accept before it makes us wait
_TIMED = 7  # swaps after those
_FASTEST_SCREEN = 500  # Hz
_QUICK = 170  # Hz
_TIMED_IF_QUICK = 40
_STEADY = 0.7  # the share of those that must be on time
_NEAR_REPORTED = 0.2  # A compositor may report 60 Hz and deliver 52.
_LATENESSES = 0.5, 0.25  # Two, since on a busy machine a swap may speed up by as much as one.
_TRIES = 3
_CLOSE = 0.1  # of the usual time
_ENOUGH_ON_TIME = 3  # swaps. On a busy machine, the others miss their refresh.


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
        clocks: Clocks,
        keep_picture: bool = False,
    ) -> None:
        """With `keep_picture`, it shows what is in the back buffer, and leaves it there."""
        self._window = window
        self._clock = clocks.now
        self._sleep = clocks.sleep
        # What a swap leaves in the back buffer is undefined.
        picture = KeptPicture(window)
        if keep_picture:
            picture.keep()
        self._paint = picture.show

    def measure(self, try_vsync: bool) -> Vsync:
        times = self._timed(False)
        free = _period_of(times)
        if self._is_credible(free, vsync=False) and (forced := self._forced_period(times)):
            return Vsync(forced, True, 0.0)
        found = Vsync(None, False, free)
        if not try_vsync:
            return found
        synced = _period_of(self._timed(True))
        if found.is_a_wait(synced) and self._is_the_screens(synced, free):
            return found._replace(period=synced)
        return found

    def last_of_a_few_swaps(self) -> float:
        """A quick look, which costs next to nothing while vsync does not work."""
        return self._swaps(_QUEUED + 1)[-1]

    def _is_the_screens(self, period: float, free: float) -> bool:
        """Swaps also get slow when the machine gets busy. Only a wait shrinks when we come late."""
        if self._is_reported(period):
            return True
        spare = period - free
        return self._is_credible(period, vsync=True) and all(
            self._held_although_late(True, period, period, lateness * spare)
            for lateness in _LATENESSES
        )

    def _is_reported(self, period: float) -> bool:
        reported = self._window.refresh_rate
        return bool(reported and abs(period * reported - 1) < _NEAR_REPORTED)

    def _is_credible(self, period: float, vsync: bool) -> bool:
        """A few quick swaps can pass every test by chance, but many of them take little time."""
        if period > 1 / _QUICK or self._is_reported(period):
            return True
        if period < 1 / _FASTEST_SCREEN:
            return False
        times = self._timed(vsync, count=_TIMED_IF_QUICK)
        return sum(abs(each / period - 1) < _CLOSE for each in times) > _STEADY * len(times)

    def _forced_period(self, times: list[float]) -> float | None:
        """A large window is slow to copy too, but only a wait shrinks when we come late."""
        free = _period_of(times)
        pooled = list(times)
        for lateness in _LATENESSES:
            usual = median(pooled)
            late = self._held_although_late(False, usual, free, lateness * usual)
            if not late:
                return None
            pooled += late
        return free if abs(free / median(pooled) - 1) < SAME_RATE else median(pooled)

    def _held_although_late(
        self, vsync: bool, usual: float, fit: float, pause: float
    ) -> list[float] | None:
        """The swaps' times, if they are as long as before."""
        for _ in range(_TRIES):
            times = self._timed(vsync, pause)
            on_time = sum(abs(each / usual - 1) < _CLOSE for each in times)
            if on_time >= _ENOUGH_ON_TIME or abs(_period_of(times) / fit - 1) < _CLOSE:
                return times
            if min(times) > (1 + _CLOSE) * usual:  # Otherwise the system may have held us up.
                break
        return None

    def _timed(self, vsync: bool, pause: float = 0.0, count: int = _TIMED) -> list[float]:
        asked = self._window.vsync
        self._window.set_vsync(vsync)
        times = self._swaps(_QUEUED + count, pause)[_QUEUED:]
        self._window.set_vsync(asked)
        return times

    def _swaps(self, count: int, pause: float = 0.0) -> list[float]:
        """Time some swaps, each up to the end of its wait, wherever the driver puts that."""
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


def _period_of(times: list[float]) -> float:
    """A few swaps that the system held up can pull the fitted line far from the rest."""
    usual = median(times)
    fit = fitted_period(times, usual)
    steady = sum(abs(each / usual - 1) < SAME_RATE for each in times) > len(times) / 2
    if fit is None or (steady and abs(fit / usual - 1) > SAME_RATE):
        return usual
    return fit
