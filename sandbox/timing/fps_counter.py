"""The once-a-second frame rate."""


class FpsCounter:
    """Frames over the real time that they took; a mean of rates would flatter uneven frames."""

    def __init__(self) -> None:
        self.fps: float | None = None
        self._frames = 0
        self._seconds = 0.0
        self._due = 1.0

    def count(self, frame_time: float) -> bool:
        """Add a frame. True if `fps` has a new value."""
        self._frames += 1
        self._seconds += frame_time
        if self._seconds < self._due - 1e-9:
            return False
        self.fps = self._frames / self._seconds
        # What this second overran comes off the next, so that readings do not drift.
        overrun = self._seconds - self._due
        self._due = 1.0 - overrun if overrun < 0.25 else 1.0
        self._frames, self._seconds = 0, 0.0
        return True


def format_fps(fps: float | None) -> str:
    if fps is None:
        return "-- FPS"
    return f"{fps:.0f} FPS" if fps >= 9.95 else f"{fps:.1f} FPS"
