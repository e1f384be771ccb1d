"""How far the scene moves before each drawn frame: one unscaled step for each `update`."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

from sandbox.timing.clocks import Clock
from sandbox.timing.pacer import Pacer
from sandbox.timing.smoothing import DeltaSmoother
from sandbox.timing.time_source import TimeSource

LONGEST_UNDRAWN = 0.9  # Aims under a second, to leave room for a draw that runs long.
LEAST_CATCH_UP = 0.1


class LiveSchedule:
    """Follows the real clock: one smoothed step a frame, or equal steps under `skip` pacing."""

    def __init__(self, time: TimeSource, pacer: Pacer, clock: Clock) -> None:
        self._smoother = DeltaSmoother()
        self.dropped = 0.0  # seconds that `skip` could not catch up in this frame
        self._time = time
        self._pacer = pacer
        self._clock = clock
        self._owed = 0.0
        self._updating = 0.0

    def steps(self) -> Iterable[float]:
        seconds = self._time.measure()
        self.dropped = 0.0
        if self._pacer.mode != "skip" or self._pacer.rate is None:
            seconds = self._time.unscaled_delta = self._smoother.smooth(seconds, self._pacer.period)
            return (seconds,)
        step = 1 / self._pacer.rate
        return (step,) if self._time.paused else self._catch_up(seconds, step)

    def _catch_up(self, seconds: float, step: float) -> Iterator[float]:
        drawing = self._time.real_delta - self._updating
        budget = max(LEAST_CATCH_UP, LONGEST_UNDRAWN - drawing)
        self._owed += seconds
        # Rounding keeps a frame that is a hair early or late at exactly one step.
        due = max(1, round(self._owed / step))
        self._owed = max(-2 * step, self._owed - due * step)
        started = self._clock()
        for done in range(1, due + 1):
            yield step
            self._updating = self._clock() - started
            if self._updating * (done + 1) / done > budget:
                self.dropped = (due - done) * step
                return


def steps_over(seconds: float, step: float) -> Iterator[float]:
    """Whole steps and then the rest."""
    whole = math.floor(seconds / step + 1e-9)
    left = seconds - whole * step if whole else seconds  # 0 times an infinite step would be NaN.
    rest = [left] if left > 1e-9 else []
    return chain(repeat(step, whole), rest)


class SpanSchedule:
    """Covers `span` seconds of scene time in as many real ones, with one fixed step a frame.

    The step is the expected frame time, so every machine draws the same span. It is chosen anew
    only if the scene drifts more than `TOLERANCE` of the span away from the real clock. It is
    never 0, since a frame that stands still may skip its work.
    """

    TOLERANCE = 0.05

    def __init__(
        self,
        time: TimeSource,
        clock: Clock,
        span: float,
        step: float,
        longest: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self.step = step
        self.covered = 0.0
        self._time = time
        self._clock = clock
        self._span = span
        self._longest = longest
        self._start = self._planned_at = clock()
        self._frames = 0

    def steps(self) -> Iterable[float]:
        self._time.measure()
        now = self._clock()
        real_left = self._span - (now - self._start)
        scene_left = self._span - self.covered
        if self._frames > 1 and abs(real_left - scene_left) > self.TOLERANCE * self._span:
            frame_time = (now - self._planned_at) / self._frames
            self.step = max(scene_left / max(1.0, real_left / frame_time), frame_time / 4)
            self._planned_at = now
            self._frames = 0
        self._frames += 1
        step = min(self.step, self._longest())
        self.covered += step
        return (step,)
