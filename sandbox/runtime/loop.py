"""The one frame loop. The window, `render`, `bench`, `compare` and the tests all consume it."""

import logging
import math
from collections.abc import Iterator, Sequence

from sandbox.input.events import Handler
from sandbox.measure.events import QueriesDistrusted
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import PRESENT, was_doing
from sandbox.runtime.assembly import Runtime
from sandbox.timing.pacer import Pacer
from sandbox.timing.schedules import Schedule

log = logging.getLogger(__name__)

_POLL_EVERY = 0.001  # at most; no keyboard or ordinary mouse reports more often
_HIDDEN_POLL = 0.1


class FrameHooks:
    """Where a consumer takes part in each frame. As it stands, it ignores all input."""

    input_handlers: Sequence[Handler] = ()

    def before_frame(self) -> None:
        """Nothing is being timed yet, so the scene may be reloaded."""

    def before_update(self) -> None:
        """The frame's delta is known."""

    def draw_overlay(self) -> None:
        """The scene's picture is on the screen's framebuffer."""

    def before_present(self, last: bool) -> None:
        """The picture is complete, and can be read."""


class FrameLoop:
    def __init__(
        self,
        runtime: Runtime,
        schedule: Schedule,
        hooks: FrameHooks | None = None,
        pacer: Pacer | None = None,
    ) -> None:
        self._display, self._host, self._profiler, self._meter, clocks = runtime
        self._clock = clocks.now
        self._schedule = schedule
        self._next_poll = -math.inf
        self._hooks = hooks or FrameHooks()
        self._pacer = pacer or Pacer(runtime.display.idle, clocks)

    def frames(
        self, count: int | None = None, duration: float | None = None
    ) -> Iterator[FrameRecord]:
        """Run until a limit is reached or the display closes, yielding each frame's record.

        Under a cap or with timer queries, a record comes a frame late.
        """
        try:
            yield from self._run(count or math.inf, (duration or math.inf) - 1e-6)
        except (Exception, KeyboardInterrupt):
            yield from self._profiler.completed(drain=True)  # The frames before it did happen.
            raise

    def _run(self, count: float, duration: float) -> Iterator[FrameRecord]:
        host, hooks, meter, profiler = self._host, self._hooks, self._meter, self._profiler
        meter.start_run()
        last = False
        while not last:
            self._take_input(duration)
            hooks.before_frame()
            profiler.begin_frame()
            steps = self._schedule.steps()
            hooks.before_update()
            updates = host.advance(steps)
            host.draw()
            hooks.draw_overlay()
            meter.add_stall(profiler.end_frame(), profiler.timer.overlaps_cpu)
            deadline = self._pacer.next_deadline(meter.frame_start)
            last = self._is_last(count, duration, deadline)
            hooks.before_present(last)
            self._present()
            # Given time to spare, consumers run in it, and cannot make a frame start unevenly.
            if early := self._clock() < deadline:
                yield from profiler.completed()
                self._wait_until(deadline)
            self._end_frame(updates)
            if last or not early:
                yield from profiler.completed(drain=last)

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
        self._host.time.resync()
        self._pacer.resync()

    def _is_last(self, count: float, duration: float, deadline: float) -> bool:
        late = max(deadline, self._clock()) - self._meter.origin >= duration
        return late or self._display.closing or self._meter.index + 1 >= count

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

    def _end_frame(self, updates: int) -> None:
        host, meter = self._host, self._meter
        record = meter.end_frame(
            host.time.elapsed,
            host.stage.quality.level,
            self._display.vsync,
            updates,
            host.size,
            self._pacer.rate,
            host.step,
        )
        self._profiler.submit(record, meter.origin)
        if self._profiler.doubts_queries:
            self._profiler.give_up_queries()
            meter.note(event := QueriesDistrusted())
            log.warning("%s", event.text)
