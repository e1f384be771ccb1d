"""A model of a screen and its driver: when a frame is shown, and when the program may go on."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class PretendScreen:
    hz: float = 59.94
    jitter: float = 0.0  # The wait ends up to this many seconds late.
    queue: int = 0  # frames accepted before any wait
    forced: bool = False  # Vsync cannot be turned off.
    changes: Sequence[tuple[float, float]] = ()  # from this second on, this rate; 0: vsync is lost
    seed: int = 0
    vsync: bool = False

    def __post_init__(self) -> None:
        self.released = 0.0  # when the wait that follows the last swap ends
        self._shown = 0.0
        self._random = random.Random(self.seed)

    def rate(self, now: float) -> float:
        return next((hz for start, hz in reversed(self.changes) if start <= now), self.hz)

    def reported(self, now: float) -> int:
        return round(self.rate(now) or self.hz)

    def swap(self, now: float) -> float:
        """Take a frame, and return when it is shown."""
        hz = self.rate(now)
        if not (hz and (self.vsync or self.forced)):
            self.released = self._shown = now
        else:
            self._shown = (math.floor(max(now, self._shown) * hz + 1e-4) + 1) / hz
            self.released = self._shown - self.queue / hz + self._random.uniform(0, self.jitter)
        return self._shown
