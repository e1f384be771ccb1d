"""When the next frame may start."""

import math
from collections.abc import Callable
from typing import Literal

from sandbox.timing.clocks import Clocks
from sandbox.timing.latency import LateStart

Pacing = Literal["limit", "skip", "timer", "latency"]
PACINGS: tuple[Pacing, ...] = ("limit", "skip", "timer", "latency")

MAX_DEBT = 0.03  # Later than this is a stall, which is forgiven instead of caught up.
SHORTEST_INTERVAL = 0.9  # of a period, while catching up
LONGEST_SLEEP = 0.05  # Longer waits listen to the window, to stay responsive.
MIN_SPIN = 20e-6
MAX_SPIN = 2e-3
BUSY_SHARE = 0.033  # of a period: what waking and spinning may typically take
WAKING_COST = 200e-6


class _Oversleep:
    """A running quantile: a `rise` of 1.02 finds the median, and 1.2 the 90th percentile."""

    def __init__(self, rise: float) -> None:
        self.value = 200e-6
        self._rise = rise

    def add(self, seconds: float) -> None:
        factor = self._rise if seconds > self.value else 0.98
        self.value = min(MAX_SPIN, max(MIN_SPIN, self.value * factor))


class Pacer:
    """Starts frames on absolute deadlines, `rate` a second; with no rate it never waits.

    `idle(seconds)` waits for window events, at most that long, and returns True to give up.
    """

    def __init__(
        self,
        idle: Callable[[float], bool],
        clocks: Clocks,
    ) -> None:
        self.mode: Pacing = "limit"
        self.rate: float | None = None
        self.period: float | None = None  # what holds frames back: the limiter or the screen
        self.starts_late = False  # Under `latency` pacing, while swaps wait for the screen.
        self._idle = idle
        self._clock = clocks.now
        self._sleep = clocks.sleep
        self._ideal_start: float | None = None
        self._screen_period = 0.0
        self._late_start = LateStart()
        self._held_back = 0.0  # by how much this frame's start was
        self._alarm: float | None = None  # when the last sleep was to end
        self._spin_end = -math.inf
        self._typical = _Oversleep(1.02)
        self._rare = _Oversleep(1.2)

    def configure(self, mode: Pacing, rate: float | None) -> None:
        self.mode = mode
        self.rate = rate
        self.resync()

    def follow_screen(self, period: float | None) -> None:
        """Take the screen's `period`, if swaps wait for it. Call this after `configure`."""
        self.period = max(period or 0, 1 / self.rate) if self.rate else period
        self.starts_late = self.mode == "latency" and period is not None
        self._screen_period = period or 0.0

    def resync(self) -> None:
        self._ideal_start = None
        self._held_back = 0.0
        self._late_start.resync()

    def next_deadline(self, frame_start: float) -> float:
        """When the frame after the one begun at `frame_start` is due. Call it once a frame."""
        if self.rate is None:
            return frame_start
        frame_start -= self._held_back
        self._held_back = 0.0
        if self._ideal_start is None or frame_start - self._ideal_start > MAX_DEBT:
            self._ideal_start = frame_start
        self._ideal_start += 1 / self.rate
        return max(self._ideal_start, frame_start + SHORTEST_INTERVAL / self.rate)

    def late_deadline(self, deadline: float, work: float) -> float:
        """The late start, asked for just after the swap's wait. The frame took `work`."""
        now = self._clock()
        earliest = max(now, deadline)
        self._late_start.add(work, now, self._screen_period)
        late = self._late_start.start(earliest, self._screen_period)
        self._held_back = late - earliest
        return late

    def wait_until(self, deadline: float) -> float:
        """Returns the seconds waited."""
        started = self._clock()
        self.sleep_until(deadline)
        return self.finish_wait() - started

    def sleep_until(self, deadline: float) -> None:
        """Wake a little early. Work that is done before `finish_wait` then costs no evenness."""
        clock = self._clock
        self._spin_end = -math.inf
        self._alarm = None
        # On Windows, a wait for events goes by a 15.6 ms tick, so a sleep must end every wait.
        while (remaining := deadline - clock()) > LONGEST_SLEEP:
            if self._idle(min(remaining - LONGEST_SLEEP / 2, LONGEST_SLEEP)):
                return
        if self.mode == "timer":
            self._sleep(max(0.0, remaining))
            return
        self._spin_end = deadline
        # Enough for nearly every oversleep, unless the rare ones would take much of each frame.
        affordable = max(50e-6, BUSY_SHARE / (self.rate or 1) - WAKING_COST)
        spin = min(self._rare.value, self._typical.value + affordable)
        if remaining > spin:
            self._alarm = deadline - spin
            self._sleep(remaining - spin)

    def finish_wait(self) -> float:
        """Spin until the deadline of the last `sleep_until`. Returns the clock's last reading."""
        clock = self._clock
        if self._alarm is not None:
            oversleep = clock() - self._alarm
            self._typical.add(oversleep)
            self._rare.add(oversleep)
        end = self._spin_end
        while (now := clock()) < end:
            pass
        return now
