"""The one frame loop. The window, `render`, `bench`, `compare` and the tests all consume it."""

import logging
import math
from collections.abc import Callable, Iterator

from PIL import Image

from sandbox.display.display import Display
from sandbox.gpu.gl import release, take_garbage
from sandbox.gpu.profiler import Profiler
from sandbox.runtime.host import SceneHost
from sandbox.runtime.meter import FrameMeter
from sandbox.sources import active_sources
from sandbox.timing.pacer import Pacer
from sandbox.timing.record import FrameRecord
from sandbox.timing.schedules import LiveSchedule, Schedule
from sandbox.timing.time_source import Clock

log = logging.getLogger(__name__)

FALSE_QUERIES = "GPU timer queries gave readings that cannot be true; timing to finish() instead"
_HIDDEN_POLL = 0.1


class FrameLoop:
    def __init__(
        self, display: Display, host: SceneHost, profiler: Profiler, pacer: Pacer, clock: Clock
    ) -> None:
        self.display = display
        self.host = host
        self.profiler = profiler
        self.pacer = pacer
        self.meter = FrameMeter(clock)
        self.schedule: Schedule = LiveSchedule(host.time, pacer, clock)
        self.on_input: Callable[[], None] = lambda: None
        self.overlay: Callable[[], None] | None = None
        self.vsync_blocks = False
        self.keep_last_picture = False
        self.last_picture: Image.Image | None = None
        self._clock = clock

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        """Run until a limit is reached or the display closes, yielding each frame's record.

        Under a cap a record comes one frame late, and with timer queries one more.
        """
        try:
            yield from self._run(count or math.inf, (duration or math.inf) - 1e-6)
        except (Exception, KeyboardInterrupt):
            yield from self.profiler.completed(drain=True)  # The frames before it did happen.
            raise

    def fill_pipeline(self) -> None:
        """Give the GPU a frame to be busy with, or the next would have none to wait for."""
        if self.profiler.timer.overlaps_cpu:
            self.profiler.begin_frame()
            self.host.draw()
            self.profiler.end_frame()

    def _run(self, count_limit: float, time_limit: float) -> Iterator[FrameRecord]:
        display, host, meter, profiler = self.display, self.host, self.meter, self.profiler
        active_sources.set(host.file.sources)
        meter.start_run()
        last = False
        while not last:
            display.poll()
            if display.hidden:
                self._wait_until_shown(meter.origin + time_limit)
            self.on_input()
            if profiler.give_up_false_queries():
                log.warning("%s", FALSE_QUERIES)
                meter.events.append(FALSE_QUERIES)
            profiler.begin_frame()
            with profiler.built_in("(update)"):
                updates = host.advance(self.schedule.steps())
            profiler.timer.start_drawing()
            host.draw()
            if self.overlay:
                self.overlay()
            meter.add_stall(profiler.end_frame(), profiler.timer.overlaps_cpu)
            deadline = self.pacer.next_deadline(meter.frame_start)
            late = max(deadline, self._clock()) - meter.origin >= time_limit
            last = late or display.closing or meter.index + 1 >= count_limit
            if last and self.keep_last_picture:
                self.last_picture = display.read()
            self._present()
            # Given time to spare, consumers run in it, and cannot make a frame start unevenly.
            if early := self._clock() < deadline:
                yield from profiler.completed()
                # A sleep leaves the caches cold, and the first poll after it takes uneven time.
                meter.waited += self.pacer.wait_until(deadline, on_waking=display.poll)
            profiler.submit(meter.end_frame(host, display, updates, self.pacer.rate), meter.origin)
            if last or not early:
                yield from profiler.completed(drain=last)

    def _present(self) -> None:
        display, overlapped = self.display, self.profiler.timer.overlaps_cpu
        if display.ctx.objects:
            release(take_garbage(display.ctx))
        started = self._clock()
        display.present()
        if self.vsync_blocks:
            display.wait_for_back_buffer()
        self.profiler.catch_up(self.vsync_blocks)
        if self.vsync_blocks or overlapped:
            self.meter.waited += self._clock() - started
        elif self.profiler.detailed and display.windowed:  # With nothing to wait for, it is work.
            self.profiler.add_cpu_span("(present)", started, self._clock())

    def _wait_until_shown(self, end: float) -> None:
        """Nothing is drawn and scene time stands still."""
        started = self._clock()
        while self.display.hidden and self._clock() < end and not self.display.idle(_HIDDEN_POLL):
            pass
        self.meter.hidden = self._clock() - started
        self.meter.waited += self.meter.hidden
        self.meter.events.append(f"hidden {self.meter.hidden:.6f} s")
        self.host.time.resync()
        self.pacer.resync()
