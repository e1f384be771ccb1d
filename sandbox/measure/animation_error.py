"""How far the motion on screen is from even."""

from sandbox.measure.record import FrameRecord
from sandbox.timing.smoothing import JITTER, PhaseLock


class AnimationError:
    """A frame's step of scene time less its step of display time, as PresentMon has it.

    OpenGL does not say when a frame was shown. While swaps end on refreshes, it is inferred.
    """

    def __init__(self) -> None:
        self._lock = PhaseLock()
        self._presented: float | None = None
        self._landed = False

    def of(self, record: FrameRecord, refresh_period: float | None) -> float | None:
        before = self._presented
        self._presented = record.presented
        landed_before = self._landed
        self._landed = False
        if before is None or refresh_period is None:
            return None
        refreshes = self._lock.add(record.presented - before, refresh_period)
        self._landed = self._lock.locked and abs(self._lock.offset) < JITTER
        if not (self._landed and landed_before and record.step):
            return None
        return record.step - refreshes * refresh_period
