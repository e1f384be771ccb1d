"""Scene time: real time with stalls limited, then scaled."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sandbox.timing.clocks import Clock

STALL_LIMIT = 0.25
LONGEST_DELTA = 5.0
STEP = 1 / 60
WHOLE_STEP = 1e-6  # Nearer than this to a whole number of steps is rounding.
# Whole seconds, and within 0.002 of whole turns, so that `fract(t)` and `sin(t)` carry on.
SHADER_TIME_WRAP = 14_200.0


def shader_time(elapsed: float, live: bool) -> float:
    """After some hours a shader's float cannot tell milliseconds apart, and motion would judder."""
    return elapsed % SHADER_TIME_WRAP if live else elapsed


@dataclass(slots=True)
class Update:
    """How time moves for one call of a scene's `update`."""

    seconds: float  # before `scale`
    scale: float
    paused: bool  # With `seconds`, it is a single step.
    real_delta: float
    unscaled_delta: float
    fixed_steps: int | None = None  # that are due; None leaves that to `FixedSteps`
    dropped_steps: int = 0  # of those

    @property
    def delta(self) -> float:
        return self.seconds * self.scale


@dataclass(slots=True)
class Pace:
    """The part of a `TimeSource` that can change between two frames."""

    scale: float
    paused: bool
    real_delta: float
    unscaled_delta: float


class TimeSource:
    """Turns a clock into the deltas that move a scene.

    `real_delta` is the true time between the last two ticks. `unscaled_delta` is the same with
    a lone stall cut short and, in a live run, smoothed. `delta` is that times `scale`, and
    `elapsed` sums the deltas.
    """

    def __init__(self, clock: Clock = time.perf_counter) -> None:
        self.delta = 0.0
        self.real_delta = 0.0
        self.unscaled_delta = 0.0
        self.elapsed = 0.0
        self.steps_ahead: float | None = None  # how far `fixed_update` has gone past `elapsed`
        self.paused = False
        self._clock = clock
        self._scale = 1.0
        self._last: float | None = None
        self._limit = STALL_LIMIT
        self._single_step = 0.0
        self._summed = 0.0  # `elapsed`, unless that has been set since
        self._rounded_off = 0.0

    @property
    def blend(self) -> float:
        """How far `elapsed` lies between the last two fixed steps. 1 at a whole number of them."""
        ahead = self.steps_ahead
        if ahead is None:
            ahead = (WHOLE_STEP / 2 - self.elapsed / STEP) % 1
        return 1.0 if ahead < WHOLE_STEP else max(0.0, 1 - ahead)

    @property
    def scale(self) -> float:
        return self._scale

    @scale.setter
    def scale(self, value: float) -> None:
        if not 0 <= value < math.inf:
            raise ValueError(f"the time scale must be a finite number, 0 or more, not {value}")
        self._scale = float(value)

    @property
    def pace(self) -> Pace:
        return Pace(self._scale, self.paused, self.real_delta, self.unscaled_delta)

    @pace.setter
    def pace(self, pace: Pace) -> None:
        self._scale = pace.scale
        self.paused = pace.paused
        self.real_delta = pace.real_delta
        self.unscaled_delta = pace.unscaled_delta

    @property
    def has_step(self) -> bool:
        """A single step waits for the next tick."""
        return self._single_step > 0

    def tick(self) -> float:
        """Read the clock, advance scene time and return the scaled delta."""
        return self.apply(self.next_update(self.measure()))

    def measure(self) -> float:
        """Read the clock and return the unscaled delta, leaving scene time as it is."""
        now = self._clock()
        if self._last is None:
            self.real_delta = self.unscaled_delta = 0.0
        else:
            self.real_delta = max(0.0, now - self._last)
            self.unscaled_delta = min(self.real_delta, self._limit)
            # A second slow frame is a slow machine, not a stall, and must keep its speed.
            self._limit = min(LONGEST_DELTA, max(STALL_LIMIT, 2 * self.real_delta))
        self._last = now
        return self.unscaled_delta

    def next_update(self, seconds: float) -> Update:
        """The update for unscaled `seconds`, with no limit, at the present speed."""
        if self.paused:
            seconds = self._single_step
        self._single_step = 0.0
        paused = bool(self.paused)
        return Update(seconds, self._scale, paused, self.real_delta, self.unscaled_delta)

    def fixed_clock_update(self, seconds: float) -> Update:
        """The next update where there is no clock to read: `seconds` have passed."""
        self.real_delta = seconds
        self.unscaled_delta = seconds
        return self.next_update(seconds)

    def apply(self, update: Update) -> float:
        """Move scene time, and return the scaled delta."""
        self._scale = update.scale
        self.paused = update.paused
        self.real_delta = update.real_delta
        self.unscaled_delta = update.unscaled_delta
        self.delta = update.seconds * update.scale
        # With what rounding took from the last sum, 60 steps of 1/60 make 1 and not 0.999...
        before = self.elapsed
        step = self.delta + self._rounded_off if before == self._summed else self.delta
        if self.delta:
            self.elapsed = self._summed = before + step
            self._rounded_off = step - (self.elapsed - before)
        return self.delta

    def step(self, seconds: float = STEP) -> None:
        """Pause, but let the next tick advance by `seconds`."""
        self.paused = True
        self._single_step += seconds

    def resync(self) -> None:
        """Make the next delta 0: the time until then is loading, not part of the scene."""
        self._last = None


class ScenePace:
    """Keeps the speed and the pause that a scene has set apart from the user's.

    After a seek, the user's are back before the last frame is drawn. Its drawing hooks must still
    see those of their own frame, since they may move the scene on.
    """

    def __init__(self, time: TimeSource) -> None:
        self.scene_sets_speed = False
        self.scene_sets_pause = False
        self._time = time
        self._scenes = time.pace  # as the scene's hooks last left it
        self._users: Pace | None = None  # while it is set aside

    def keep(self) -> None:
        """Take the present pace as the one of the next drawing."""
        self._scenes = self._time.pace

    def note_hooks(self, before: Pace | Update) -> None:
        """See whether the hooks that have just run changed the speed or the pause."""
        self.scene_sets_speed |= self._time.scale != before.scale
        self.scene_sets_pause |= self._time.paused != before.paused

    @contextmanager
    def of_frame(self) -> Iterator[None]:
        """The block has the kept pace. Only what it changes in that outlasts it."""
        self._users = self._time.pace
        before = self._time.pace = self._scenes
        try:
            yield
        finally:
            users = self._users
            self._users = None
            self.keep()
            self.note_hooks(before)
            if self._scenes.scale != before.scale:
                users.scale = self._scenes.scale
            if self._scenes.paused != before.paused:
                users.paused = self._scenes.paused
            self._time.pace = users

    @contextmanager
    def of_user(self) -> Iterator[None]:
        """Between two slices of a drawing, the block has the user's pace, and may change it."""
        if self._users is None:
            yield
            return
        scenes = self._time.pace
        self._time.pace = self._users
        try:
            yield
        finally:
            self._users = self._time.pace
            self._time.pace = scenes
