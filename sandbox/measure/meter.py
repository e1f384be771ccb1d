"""The stopwatch of the frame loop."""

import math
from collections.abc import Callable

from sandbox.measure.events import Event, LeftOut
from sandbox.measure.record import FrameRecord
from sandbox.quality.levels import Quality
from sandbox.sizes import Size
from sandbox.timing.clocks import Clocks


class FrameMeter:
    """One frame ends at the very reading that starts the next, so no time goes uncounted."""

    def __init__(self, clocks: Clocks) -> None:
        self.clock = clocks.now
        self.next_start = 0.0  # what the loop last waited for, under a cap or minimised
        self.is_aside = False  # A watched program is in its swap, or waits for events.
        self._thread_clock = clocks.thread_time
        self._events: list[Event] = []
        self._presented = 0.0  # These four are the last swap's part of the record.
        self._present_time = 0.0
        self._synced = False
        self._thread_time_used = 0.0
        self.frame_start = 0.0
        self._hidden = 0.0
        self._loaded = -math.inf  # when the loading that was left out ended
        self.start_run()

    def start_run(self) -> None:
        self.index = 0
        self.origin = self.clock()
        self._thread_time = self._thread_clock()
        self._start_frame(self.origin)

    def note(self, event: Event) -> None:
        """Stamp it, and put it in the record of the frame under way."""
        event.time = self.clock() - self.origin
        self._events.append(event)

    def leave_out_loading(self) -> None:
        """Start this frame again, as if the time since its start had not passed."""
        now = self.clock()
        self.origin += now - self.frame_start
        self._loaded = now
        self.note(LeftOut(now - self.frame_start))
        self._thread_time = self._thread_clock()
        self._start_frame(now)

    def add_wait(self, seconds: float) -> None:
        self._waited += seconds

    def add_blocked(self, seconds: float) -> None:
        """A watched program's own code was not running, as in its limiter."""
        self._waited += seconds
        self._blocked += seconds

    def leave_out_so_far(self, why: Callable[[float], Event]) -> None:
        """All of this frame's time until now becomes its `hidden_time`."""
        so_far = self.clock() - self.frame_start
        self.note(why(so_far - self._hidden))
        self._hidden = so_far
        self._waited = so_far
        self._blocked = 0.0
        self._on_gpu = 0.0
        self._thread_time = self._thread_clock()

    def add_stall(self, seconds: float, overlapped: bool) -> None:
        """Standing still for the GPU is waiting if queries time it, and otherwise its GPU time."""
        if overlapped:
            self._waited += seconds
        else:
            self._on_gpu += seconds

    def add_present(self, started: float, ended: float, is_wait: bool, synced: bool) -> None:
        thread_time = self._thread_clock()
        self._thread_time_used = thread_time - self._thread_time
        self._thread_time = thread_time
        self._presented = ended - self.origin
        self._present_time = ended - started
        self._synced = synced
        if is_wait:
            self._waited += ended - started

    def end_frame(
        self,
        scene_time: float,
        quality: Quality,
        vsync: bool | None,
        updates: int,
        size: Size,
        fps_cap: float | None,
        step: float,
        input_read: float | None,
    ) -> FrameRecord:
        """`input_read` is the clock's reading when the frame's input was taken in."""
        now = self.clock()
        frame_time = now - self.frame_start
        input_lag = None
        if input_read is not None:
            input_lag = self.origin + self._presented - max(input_read, self._loaded)
        record = FrameRecord(
            self.index,
            self.frame_start - self.origin,
            frame_time,
            max(0.0, frame_time - self._waited - self._on_gpu),
            self._waited,
            scene_time,
            quality,
            vsync,
            updates,
            size,
            fps_cap,
            step,
            self._presented,
            self._present_time,
            self._events,
            self._hidden,
            self._synced,
            self._thread_time_used,
            input_lag,
            self._blocked,
        )
        self._events = []
        self.index += 1
        self._start_frame(now)
        return record

    def prolong(self, record: FrameRecord, now: float) -> None:
        """The frame that has just ended has gone on waiting until now."""
        waited = now - self.frame_start
        self.frame_start = now
        record.frame_time += waited
        record.wait_time += waited

    def _start_frame(self, now: float) -> None:
        self.frame_start = now
        self._waited = 0.0
        self._blocked = 0.0
        self._hidden = 0.0
        self._on_gpu = 0.0
