"""The one frame loop. The window, `render`, `bench`, `compare` and the tests all consume it."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence

from sandbox.input.events import Handler
from sandbox.measure.events import QueriesDistrusted
from sandbox.measure.meter import FrameMeter
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import PRESENT, UPDATE, was_doing
from sandbox.runtime.instance import Equipment
from sandbox.runtime.sources import Source
from sandbox.runtime.timeline import Timeline
from sandbox.timing.pacer import Pacer

log = logging.getLogger(__name__)

_POLL_EVERY = 0.001  # at most; no keyboard or ordinary mouse reports more often
_HIDDEN_POLL = 0.1


class FrameHooks:
    """Where a consumer takes part in each frame. As it stands, it ignores all input."""

    input_handlers: Sequence[Handler] = ()

    def before_frame(self) -> None:
        """Nothing is being timed yet, so the scene may be reloaded."""

    def draw_overlay(self) -> None:
        """The scene's picture is on the screen's framebuffer."""

    def before_present(self, last: bool) -> None:
        """The picture is complete, and can be read."""


class FrameLoop:
    """Plays a source's frames on the timeline, shows them and times them."""

    def __init__(
        self,
        equipment: Equipment,
        timeline: Timeline,
        meter: FrameMeter,
        source: Source,
        hooks: FrameHooks,
        pacer: Pacer,
    ) -> None:
        self._display = equipment.display
        self._profiler = equipment.profiler
        self._clock = equipment.clock
        self._timeline = timeline
        self._meter = meter
        self._source = source
        self._hooks = hooks
        self._pacer = pacer
        self._next_poll = -math.inf

    def frames(
        self,
        count: int | None = None,
        duration: float | None = None,
        until: Callable[[], bool] | None = None,
    ) -> Iterator[FrameRecord]:
        """Run until a limit is reached, the scene ends or the display closes.

        It yields each frame's record: a frame late under a cap or with timer queries.
        """
        try:
            yield from self._run(count or math.inf, (duration or math.inf) - 1e-6, until)
        except (Exception, KeyboardInterrupt):
            yield from self._profiler.completed(drain=True)  # The frames before it did happen.
            raise

    def _run(
        self, count: float, duration: float, until: Callable[[], bool] | None
    ) -> Iterator[FrameRecord]:
        hooks = self._hooks
        meter = self._meter
        profiler = self._profiler
        meter.start_run()
        last = False
        while not last:
            self._take_input(duration)
            hooks.before_frame()
            profiler.begin_frame()
            if profiler.detailed:
                with profiler.section(UPDATE):
                    self._update()
            else:
                self._update()
            profiler.timer.start_drawing()
            self._timeline.draw()
            hooks.draw_overlay()
            meter.add_stall(profiler.end_frame(), profiler.timer.overlaps_cpu)
            deadline = self._pacer.next_deadline(meter.frame_start)
            last = self._is_last(count, duration, deadline) or (until is not None and until())
            hooks.before_present(last)
            self._present()
            # Given time to spare, consumers run in it, and cannot make a frame start unevenly.
            if early := self._clock() < deadline:
                yield from profiler.completed()
                self._wait_until(deadline)
            self._end_frame()
            if last or not early:
                yield from profiler.completed(drain=last)

    def _update(self) -> None:
        for frame in self._source.next_frames():
            self._timeline.play(frame)

    def _take_input(self, duration: float) -> None:
        display = self._display
        if self._meter.frame_start >= self._next_poll:
            self._poll()
        if display.hidden:
            self._wait_until_shown(self._meter.origin + duration)
        if display.input:
            display.input.dispatch(self._hooks.input_handlers)

    def _poll(self) -> None:
        self._next_poll = self._clock() + _POLL_EVERY
        self._display.poll()
        if self._clock() > self._next_poll:  # as while a window is dragged on Windows
            was_doing("window events", self._next_poll - _POLL_EVERY)

    def _wait_until_shown(self, end: float) -> None:
        """Nothing is drawn and scene time stands still."""
        display, started = self._display, self._clock()
        while display.hidden and (now := self._clock()) < end:
            self._meter.next_start = now + _HIDDEN_POLL
            if display.idle(_HIDDEN_POLL):
                break
        self._meter.add_hidden(self._clock() - started)
        self._timeline.time.resync()
        self._pacer.resync()

    def _is_last(self, count: float, duration: float, deadline: float) -> bool:
        late = max(deadline, self._clock()) - self._meter.origin >= duration
        is_over = self._display.closing or self._timeline.has_ended
        return late or is_over or self._meter.index + 1 >= count

    def _present(self) -> None:
        display, profiler, started = self._display, self._profiler, self._clock()
        display.present()
        if display.synced:
            display.wait_for_back_buffer()
        if waits := display.synced or profiler.timer.overlaps_cpu:
            profiler.catch_up(display.synced)
        ended = self._clock()
        self._meter.add_present(started, ended, waits, display.synced)
        # With nothing to wait for, it is work.
        if profiler.detailed and display.windowed and not waits:
            profiler.add_cpu_span(PRESENT, started, ended)

    def _wait_until(self, deadline: float) -> None:
        self._meter.next_start = deadline
        # A poll after a sleep takes uneven time, so the next frame's is done before the deadline.
        self._meter.add_wait(self._pacer.wait_until(deadline, on_waking=self._poll))

    def _end_frame(self) -> None:
        meter = self._meter
        frame = self._timeline.frame
        step = 0.0
        for update in frame.updates:
            if update.scale and not update.paused:
                step += update.seconds
        record = meter.end_frame(
            self._timeline.time.elapsed,
            frame.quality.level,
            self._display.vsync,
            len(frame.updates),
            frame.size,
            self._pacer.rate,
            step,
        )
        self._profiler.submit(record, meter.origin)
        if self._profiler.doubts_queries:
            self._profiler.give_up_queries()
            meter.note(event := QueriesDistrusted())
            log.warning("%s", event.text)
