"""The one frame loop. The window, `render`, `bench`, `compare` and the tests all consume it."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sandbox.display.input.events import Handler
from sandbox.gpu.adapter import unwatched
from sandbox.gpu.call_log import LOG
from sandbox.gpu.errors import ErrorWatch
from sandbox.measure.events import Abandoned, Event, Hidden, Idle, QueriesDistrusted
from sandbox.measure.meter import FrameMeter
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import PRESENT, UNTIMED, UPDATE, was_doing
from sandbox.runtime.sources import Source
from sandbox.runtime.timeline import Drawing, Timeline
from sandbox.timing.pacer import Pacer

log = logging.getLogger(__name__)

_POLL_EVERY = 0.001  # at most; no keyboard or ordinary mouse reports more often
_HIDDEN_POLL = 0.1


@dataclass(slots=True)
class Plan:
    """The calls that the features in use want in each frame. The others are not asked."""

    before_update: list[Callable[[], None]] = field(default_factory=list)
    after_drawing: list[Callable[[], None]] = field(default_factory=list)  # before the HUD
    before_present: list[Callable[[], None]] = field(default_factory=list)
    observers: list[Callable[[FrameRecord], None]] = field(default_factory=list)
    keeps_picture: bool = False  # The window may need the picture again after its swap.
    is_sliced: bool = False  # The GPU has then finished the frame by its end.
    is_stale: bool = True  # The next frame needs a new plan.


class FrameHooks:
    """Where a consumer takes part in each frame. As it stands, it ignores all input."""

    input_handlers: Sequence[Handler] = ()
    plan = Plan()
    # The records of quicker frames come in batches, which takes half the time of one by one.
    longest_batch = 0.0

    def wants_break(self) -> bool:
        """Asked only while the plan is stale."""
        return False

    def take_break(self, end: float) -> None:
        """Wait between two frames, until the clock reads `end` at most. It is in no figure."""

    def before_frame(self) -> None:
        """Called while the plan is stale. Nothing is timed yet, so the scene may be reloaded."""

    def drop_frame(self) -> None:
        """The scene's drawing was abandoned, so there is nothing to show."""

    def draw_overlay(self) -> None:
        """The scene's picture is on the screen's framebuffer."""

    def before_last_present(self) -> None:
        """The run's last picture is complete, and can be read."""


class FrameLoop:
    """Plays a source's frames on the timeline, shows them and times them."""

    def __init__(
        self,
        errors: ErrorWatch,
        timeline: Timeline,
        meter: FrameMeter,
        source: Source,
        hooks: FrameHooks,
        pacer: Pacer,
    ) -> None:
        equipment = timeline.equipment
        self._display = equipment.display
        self._profiler = equipment.profiler
        self._clock = equipment.clock
        self._errors = errors
        self._timeline = timeline
        self._meter = meter
        self._source = source
        self._hooks = hooks
        self._pacer = pacer
        self._polled = -math.inf
        self._waiting: FrameRecord | None = None  # the last frame, until its wait is over
        self._counters = LOG.since(self._profiler.totals)

    def frames(
        self,
        count: int | None = None,
        duration: float | None = None,
        until: Callable[[], bool] | None = None,
    ) -> Iterator[FrameRecord]:
        """Run until a limit is reached, the scene ends or the display closes.

        It yields each frame's record: a frame late under a cap or with timer queries.
        """
        most_frames = count or math.inf
        duration = (duration or math.inf) - 1e-6
        display = self._display
        hooks = self._hooks
        meter = self._meter
        pacer = self._pacer
        profiler = self._profiler
        meter.start_run()
        handed_over = -math.inf
        last = False
        try:
            while not last:
                self._take_input(duration)
                if hooks.plan.is_stale and hooks.wants_break():
                    yield from profiler.completed(drain=True)
                    self._take_break(duration)
                input_read = self._polled
                if not self._draw_frame():
                    last = display.closing or self._clock() - meter.origin >= duration
                    yield from profiler.completed(drain=True)
                    continue
                deadline = pacer.next_deadline(meter.frame_start) if pacer.rate else -math.inf
                last = self._is_last(most_frames, duration, deadline) or bool(until and until())
                for call in hooks.plan.before_present:
                    call()
                if last:
                    hooks.before_last_present()
                if pacer.starts_late:
                    deadline = self._present_without_queue(deadline)
                else:
                    self._present()
                # With time to spare, consumers run in it, and cannot make a frame start unevenly.
                early = self._clock() < deadline
                if early:
                    yield from profiler.completed()
                    self._sleep_until(deadline)
                record = self._end_frame(input_read)
                if early:
                    self._waiting = record
                    if last or not self._is_steady():
                        self._finish_wait()
                if last or hooks.plan.is_sliced:
                    yield from profiler.completed(drain=True)
                elif not early and meter.frame_start >= handed_over + hooks.longest_batch:
                    handed_over = meter.frame_start
                    yield from profiler.completed()
        except (Exception, KeyboardInterrupt):
            yield from profiler.completed(drain=True)  # The frames before it did happen.
            raise

    def _draw_frame(self) -> bool:
        """Update and draw the scene, then the overlay. Returns False if that was abandoned."""
        hooks = self._hooks
        profiler = self._profiler
        timeline = self._timeline
        if hooks.plan.is_stale:
            hooks.before_frame()
        for call in hooks.plan.before_update:
            call()
        profiler.begin_frame()
        if self._waiting:
            self._finish_wait()
        with profiler.section(UPDATE) if profiler.detailed else UNTIMED:
            for frame in self._source.next_frames():
                timeline.play(frame)
        if profiler.timer.overlaps_cpu:
            profiler.timer.start_drawing()
        timeline.draw()
        if timeline.drawing is Drawing.ABANDONED:
            self._drop_frame()
            return False
        self._counters = LOG.since(profiler.totals)
        if self._errors.wants_frames:
            self._errors.end_frame()
        hooks.draw_overlay()
        self._meter.add_stall(profiler.end_frame(), profiler.timer.overlaps_cpu)
        return True

    def _take_input(self, duration: float) -> None:
        display = self._display
        if self._meter.frame_start >= self._polled + _POLL_EVERY:
            self._poll()
        if display.hidden:
            self._wait_until_shown(self._meter.origin + duration)
        if display.input:
            display.input.dispatch(self._hooks.input_handlers)

    def _poll(self) -> None:
        self._polled = self._clock()
        self._display.poll()
        if self._clock() > self._polled + _POLL_EVERY:  # as while a window is dragged on Windows
            was_doing("window events", self._polled)

    def _wait_until_shown(self, end: float) -> None:
        """Nothing is drawn and scene time stands still."""
        display = self._display
        while display.hidden and (now := self._clock()) < end:
            self._meter.next_start = now + _HIDDEN_POLL
            if display.idle(_HIDDEN_POLL):
                break
        self._start_again(Hidden)

    def _take_break(self, duration: float) -> None:
        self._hooks.take_break(self._meter.origin + duration)
        self._start_again(Idle)

    def _start_again(self, why: Callable[[float], Event]) -> None:
        """Begin timing afresh, after a wait that has taken in input to its end."""
        self._polled = self._clock()
        self._meter.leave_out_so_far(why)
        self._timeline.time.resync()
        self._pacer.resync()

    def _drop_frame(self) -> None:
        self._profiler.end_frame()
        self._hooks.drop_frame()
        self._meter.leave_out_so_far(Abandoned)
        self._poll()

    def _is_last(self, count: float, duration: float, deadline: float) -> bool:
        late = max(deadline, self._clock()) - self._meter.origin >= duration
        is_over = self._display.closing or self._timeline.has_ended
        return late or is_over or self._meter.index + 1 >= count

    def _present(self, wait_for_gpu: Callable[[], None] | None = None) -> None:
        display = self._display
        profiler = self._profiler
        started = self._clock()
        display.present()
        if display.synced:
            display.wait_for_back_buffer()
        if wait_for_gpu:
            wait_for_gpu()
        waits = display.synced or profiler.timer.overlaps_cpu
        if waits:
            profiler.catch_up(display.synced)
        ended = self._clock()
        self._meter.add_present(started, ended, waits, display.synced)
        # With nothing to wait for, it is work.
        if profiler.detailed and display.windowed and not waits:
            profiler.add_cpu_span(PRESENT, started, ended)

    def _present_without_queue(self, deadline: float) -> float:
        """No work is left on the GPU to delay the next frame. Returns when that is to start."""
        finish = unwatched(self._display.ctx.finish)
        started = self._clock()
        finish()
        finished = self._clock()
        self._meter.add_wait(finished - started)
        self._present(wait_for_gpu=finish)  # Drivers that queue frames wait there for the screen.
        return self._pacer.late_deadline(deadline, finished - self._meter.frame_start)

    def _sleep_until(self, deadline: float) -> None:
        """Code that runs after a sleep takes uneven time, so as much as can be is done before the
        deadline: the next frame's poll, this frame's record, and the start of the next.
        """
        self._meter.next_start = deadline
        started = self._clock()
        self._pacer.sleep_until(deadline)
        self._poll()
        self._meter.add_wait(self._clock() - started)

    def _is_steady(self) -> bool:
        """Whether the next frame has nothing to do before its updates."""
        plan = self._hooks.plan
        display = self._display
        return not (plan.is_stale or plan.before_update or display.input or display.hidden)

    def _finish_wait(self) -> None:
        record = self._waiting
        assert record
        self._waiting = None
        self._meter.prolong(record, self._pacer.finish_wait())

    def _end_frame(self, input_read: float) -> FrameRecord:
        meter = self._meter
        frame = self._timeline.frame
        step = 0.0
        for update in frame.updates:
            if update.scale and not update.paused:
                step += update.seconds
        record = meter.end_frame(
            self._timeline.time.elapsed,
            frame.quality,
            self._display.vsync,
            len(frame.updates),
            frame.size,
            self._pacer.rate,
            step,
            input_read if self._display.windowed else None,
        )
        record.counters = self._counters
        record.scale = self._timeline.instance.stage.size[0] / frame.size[0]
        self._profiler.submit(record, meter.origin)
        if self._profiler.has_false_queries:
            self._profiler.give_up_queries()
            event = QueriesDistrusted()
            meter.note(event)
            log.warning("%s", event.text)
        return record
