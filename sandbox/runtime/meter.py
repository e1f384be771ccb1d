"""The stopwatch of the frame loop."""

from sandbox.display.display import Display
from sandbox.runtime.host import SceneHost
from sandbox.timing.record import FrameRecord
from sandbox.timing.time_source import Clock


class FrameMeter:
    """One frame ends at the very reading that starts the next, so no time goes uncounted."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.events: list[str] = []
        self.start_run()

    def start_run(self) -> None:
        self.index = 0
        self.origin = self._clock()
        self._start_frame(self.origin)

    def leave_out_loading(self) -> None:
        """Start this frame again, as if the time since its start had not passed."""
        now = self._clock()
        self.events.append(f"left out {now - self.frame_start:.3f} s of loading")
        self.origin += now - self.frame_start
        self._start_frame(now)

    def add_stall(self, seconds: float, overlapped: bool) -> None:
        """Standing still for the GPU is waiting if queries time it, and otherwise its GPU time."""
        if overlapped:
            self.waited += seconds
        else:
            self._on_gpu += seconds

    def end_frame(
        self, host: SceneHost, display: Display, updates: int, fps_cap: float | None
    ) -> FrameRecord:
        now = self._clock()
        frame_time = now - self.frame_start
        record = FrameRecord(
            self.index,
            self.frame_start - self.origin,
            frame_time,
            max(0.0, frame_time - self.waited - self._on_gpu),
            self.waited,
            host.time.elapsed,
            host.stage.quality.level,
            display.vsync,
            updates,
            host.renderer.size,
            fps_cap,
            self.events,
            self.hidden,
        )
        self.index += 1
        self.events = []
        self._start_frame(now)
        return record

    def _start_frame(self, now: float) -> None:
        self.frame_start = now
        self.waited = self.hidden = self._on_gpu = 0.0
