"""Following the screen through a live run: its rate, and whether vsync works."""

import math
from collections import deque

from sandbox.display.display import Display
from sandbox.display.vsync import Vsync, VsyncProbe
from sandbox.live.control import Announce
from sandbox.measure.animation_error import AnimationError
from sandbox.measure.events import VsyncChanged
from sandbox.measure.meter import FrameMeter
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import doing
from sandbox.timing.clocks import Clocks
from sandbox.timing.refresh import SAME_RATE, RefreshPeriod

DEFAULT_RATE = 60.0
_CHECK_EVERY = 1.0
_SLOW_SWAPS = 20  # in a row, which hint that vsync has begun to work
_ERRORS_SHOWN = 120
_PROBING = "measuring vsync"


class Screen:
    """Frames refine the period for free. It measures again, with a few swaps of the same picture,
    only when they contradict it or the monitor changes.
    """

    def __init__(
        self,
        display: Display,
        meter: FrameMeter,
        clocks: Clocks,
        announce: Announce,
    ) -> None:
        self.monitor_rate = display.refresh_rate or DEFAULT_RATE  # as the system reports it
        self.wants_probe = False
        self._display = display
        self._meter = meter
        self._clocks = clocks
        self._announce = announce
        self._measured: Vsync | None = None
        self._refresh: RefreshPeriod | None = None
        self._tried = False  # The last measurement had vsync on.
        self._has_worked = False  # in any measurement
        self._due = False  # The next probe is to be a full measurement.
        self._next_check = _CHECK_EVERY
        self._wants_quick_probe = False
        self._slow_swaps = 0
        self._slow_swaps_needed = _SLOW_SWAPS
        self._presented = 0.0
        self._animation = AnimationError()
        self._errors: deque[float | None] = deque(maxlen=_ERRORS_SHOWN)

    @property
    def period(self) -> float | None:
        """The screen's, while swaps wait for it."""
        return self._refresh.seconds if self._refresh and self._display.synced else None

    @property
    def is_ignored(self) -> bool:
        return self._display.vsync and self._tried and not self._refresh

    @property
    def animation_error(self) -> float | None:
        """The 95th percentile of its size, if most recent frames have one."""
        errors = sorted(abs(error) for error in self._errors if error is not None)
        known = len(errors) > len(self._errors) / 2
        return errors[math.ceil(0.95 * len(errors)) - 1] if known else None

    def measure(self, keep_picture: bool = False) -> None:
        display = self._display
        old = self._refresh
        if not display.windowed:
            return
        probe = VsyncProbe(display, self._clocks, keep_picture)
        with doing(_PROBING):
            found = self._measured = probe.measure(try_vsync=display.vsync)
        self._refresh = RefreshPeriod(found.period) if found.period else None
        if old and self._refresh and _is_same(old.seconds, found.period):  # a false alarm
            self._refresh = RefreshPeriod(old.seconds, 4 * old.patience)
        self._tried = display.vsync or found.forced
        self._has_worked |= bool(found.period)
        self._due = False
        self._slow_swaps = 0
        self._set_synced()

    def measure_again(self) -> None:
        """Measure the refresh rate again with the next picture."""
        self._due = self.wants_probe = True

    def observe(self, record: FrameRecord, paces: bool) -> None:
        """Take a frame and fill in its animation error. `paces`: no limiter is slower."""
        if not self._measured:
            return
        interval = record.presented - self._presented
        self._presented = record.presented
        if self._refresh and self._display.synced:
            held = min(record.present_time, record.frame_time - (record.work_time or 0))
            self._refresh.add(interval, held, paces)
            self._due |= self._refresh.is_stale
            record.animation_error = self._animation.of(record, self._refresh.seconds)
        elif self.is_ignored:
            if self._measured.is_a_wait(record.present_time):
                self._slow_swaps += 1
            else:
                self._slow_swaps = 0
            if self._slow_swaps == self._slow_swaps_needed:
                self._due = True
                self._slow_swaps_needed *= 4
        self._errors.append(record.animation_error)
        if record.start >= self._next_check:
            self._next_check = record.start + _CHECK_EVERY
            rate = self._display.refresh_rate or DEFAULT_RATE
            self._due |= rate != self.monitor_rate
            self.monitor_rate = rate
            # Under the limiter, a driver that queues frames would never show that vsync is back.
            self._wants_quick_probe = self.is_ignored and self._has_worked
        self.wants_probe = self._due or self._wants_quick_probe

    def probe(self) -> None:
        """Try whether swaps wait. The back buffer must hold a finished picture."""
        self.wants_probe = False
        if not self._measured:
            return
        started = self._clocks.now()
        before = self.period
        if self._wants_quick_probe and not self._due:
            probe = VsyncProbe(self._display, self._clocks, keep_picture=True)
            with doing(_PROBING):
                self._due = self._measured.is_a_wait(probe.last_of_a_few_swaps())
        if self._due:
            self.measure(keep_picture=True)
        self._wants_quick_probe = False
        self._meter.add_wait(self._clocks.now() - started)
        if not _is_same(before, self.period):
            self._announce(VsyncChanged(self.period and 1 / self.period))

    def set_vsync(self, on: bool) -> None:
        self._display.set_vsync(on)
        if on and self._measured and not self._tried:
            self.measure()
        self._set_synced()
        self._errors.clear()

    def _set_synced(self) -> None:
        forced = self._measured is not None and self._measured.forced
        self._display.synced = bool(self._refresh) and (forced or self._display.vsync)


def _is_same(period: float | None, other: float | None) -> bool:
    return abs(period / other - 1) < SAME_RATE if period and other else period == other
