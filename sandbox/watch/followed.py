"""Measuring the frames of one window of a program, and showing them on it."""

import ctypes
import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from statistics import median

from sandbox.gpu.call_log import LOG, Counters
from sandbox.gpu.gl import DRAW_FRAMEBUFFER_BINDING, VIEWPORT
from sandbox.measure.events import Idle, QueriesDistrusted
from sandbox.measure.hitches import HitchWatch
from sandbox.measure.meter import FrameMeter
from sandbox.measure.profiler import Profiler
from sandbox.measure.record import HITCH_FRAMES, HITCH_MARGIN, FrameRecord, time_lost
from sandbox.measure.spans import HUD, Label, was_doing
from sandbox.measure.trends import process_memory
from sandbox.quality.levels import UNGRADED
from sandbox.timing.clocks import Clocks
from sandbox.timing.pacer import Pacer
from sandbox.watch.context import ForeignContext
from sandbox.watch.gpu_lines import GpuLines
from sandbox.watch.overlay.overlay import Overlay
from sandbox.watch.surface import Surface
from sandbox.watch.timers import timer_for

SWAPS_TO_TAKE_OVER = 4  # of another window, with none of the followed one between

_IDLE = 0.25  # A longer wait for events is never part of a frame.
_SHAPE_EVERY = 0.1
_NOTICEABLE = 0.001  # Work of ours that takes longer must not be blamed on the program.


class FollowedWindow:
    """Its frames run from the end of one swap to the end of the next. It serves one context and
    the thread that made it, and a frame is `before_swap`, the swap, `after_swap`.

    The program's own waits cannot be seen one by one. So CPU time is the time in which its thread
    ran, and the rest is waiting, but for what the GPU took.
    """

    def __init__(
        self,
        surface: Surface,
        context: ForeignContext | None,
        overlay: Overlay | None,
        meter: FrameMeter,
        pacer: Pacer,
        clocks: Clocks,
    ) -> None:
        self.surface = surface
        self.context = context
        self.overlay = overlay
        self.thread = threading.get_ident()
        self.shape = surface.shape()
        self.profiler = Profiler(timer_for(context, clocks), clocks)
        self._meter = meter
        self._pacer = pacer
        self._clock = clocks.now
        self._thread_time = clocks.thread_time
        self._swap_is_work = context is None or context.driver.draws_on_cpu
        self._hitches = HitchWatch(meter, clocks, self._swap_is_work, hooks_only=False)
        self.trends = self._hitches.trends
        self.trends.memory = process_memory
        self.gpu_lines = GpuLines(self.profiler)
        self._counters: Counters | None = None
        self._closers = ExitStack()
        self._sections: list[tuple[Label, AbstractContextManager[None]]] = []  # the open ones
        self._interrupted: list[Label] = []  # those that the swap has closed, the innermost first
        self._wait_start: float | None = None  # on a clock that runs while the thread does not
        self._waited_for_events = 0.0  # in this frame
        self._event_waits: deque[float] = deque(maxlen=HITCH_FRAMES)  # of the frames before
        self._explains_after = math.inf  # the index of a frame
        self._has_sections = False
        self._shape_due = 0.0
        self._viewport = b""
        self._viewport_now = (ctypes.c_int * 4)()
        self._mark = 0.0  # the clock's reading where the time accounted for ends
        self._cpu_time_at_mark = 0.0  # the thread's CPU time there

    def start(self, finds_causes: bool = True) -> None:
        """The meter has just started a frame."""
        if finds_causes:
            # A limiter lets the first frame off early after the loading. It is no yardstick.
            self._explains_after = self._meter.index
            self._closers.enter_context(self._hitches.watching())
        self.profiler.begin_frame()
        self._take_blocked_time()
        self._meter.is_aside = False

    def close(self) -> list[FrameRecord]:
        """Returns the records that were still waiting for their GPU times."""
        self.gpu_lines.end_frame()
        with self._closers:
            return self._explained(self.profiler.completed(drain=True))

    def picture(self) -> int:
        """The framebuffer that has the frame's picture."""
        if self.context and self.shape.is_bound:
            return self.context.gl.integer(DRAW_FRAMEBUFFER_BINDING)
        return 0

    def is_at(self, surface: Surface) -> bool:
        """Whether a swap of that surface, here and now, ends a frame of this window."""
        if surface.window != self.surface.window or threading.get_ident() != self.thread:
            return False
        if self.context is None:
            return not surface.uses_opengl
        return surface.uses_opengl and self.context.is_current()

    @contextmanager
    def section(self, label: Label) -> Iterator[None]:
        """One that is open across a swap goes on in the next frame."""
        if threading.get_ident() != self.thread:
            with self.profiler.section(label):
                yield
            return
        self._has_sections = True
        self.gpu_lines.end_frame()
        self._open_section(label)
        try:
            yield
        finally:
            self._close_section()

    def begin_wait(self) -> None:
        """The program starts to wait for events."""
        self._meter.is_aside = True
        self._wait_start = self._clock() - self._thread_time()

    def end_wait(self) -> None:
        """A program that draws on demand waits far longer at some times than at others. One that
        uses the wait as its limiter waits alike in every frame.
        """
        if self._wait_start is None:
            return
        waited = self._clock() - self._thread_time() - self._wait_start
        self._meter.is_aside = False
        self._wait_start = None
        self._waited_for_events += waited
        if waited > HITCH_MARGIN:
            is_unusual = self._event_waits and time_lost(waited, median(self._event_waits))
            if waited > _IDLE or is_unusual:
                self._leave_out_idling()

    def leave_out_event_loop(self) -> None:
        """Leave out a long standstill in an event loop whose waits are hidden, as Qt's are."""
        waited = self._clock() - self._mark
        if waited <= _IDLE:
            return
        ran = self._thread_time() - self._cpu_time_at_mark
        if waited - ran > _IDLE and self._hitches.was_in_caller(self._mark):
            self._leave_out_idling()

    def _leave_out_idling(self) -> None:
        self._meter.leave_out_so_far(Idle)
        self._pacer.resync()
        self._take_blocked_time()

    def before_swap(self) -> None:
        profiler = self.profiler
        self._meter.is_aside = True
        # Without one counted call, its calls are made from C, where the log does not see them.
        is_counted = self.context and LOG.has_seen_calls and self.surface.is_counted
        self._counters = LOG.since(profiler.totals) if is_counted else None
        self.gpu_lines.end_frame()
        while self._sections:
            self._interrupted.append(self._close_section())
        started = self._clock()
        stalled = profiler.timer.stalled
        self._follow_shape(started)
        if self.overlay and profiler.detailed:
            with profiler.section(HUD):
                self.overlay.draw(self.shape)
        elif self.overlay:
            self.overlay.draw(self.shape)
        self._note_own_work(started + profiler.timer.stalled - stalled)
        on_gpu = profiler.end_frame()
        self._meter.add_stall(on_gpu, profiler.timer.overlaps_cpu)
        self._meter.add_blocked(max(0.0, self._take_blocked_time() - on_gpu))

    def after_swap(self, is_seen: bool) -> list[FrameRecord]:
        """Returns the records that are complete. Unless the swap `is_seen`, it is yet to come, and
        falls in the next frame.
        """
        meter = self._meter
        profiler = self.profiler
        started = self._mark
        may_wait_later = is_seen and not self._swap_is_work
        if may_wait_later and self.overlay and self.context and self.context.may_wait_after_swap:
            self.overlay.touch_back_buffer(self.shape)
        profiler.catch_up(may_wait_later)
        blocked = self._take_blocked_time()
        meter.add_present(started, self._mark, not self._swap_is_work, is_seen)
        if self._swap_is_work:
            meter.add_wait(blocked)
        if self._pacer.rate:
            meter.next_start = self._pacer.next_deadline(meter.frame_start)
            meter.add_wait(self._pacer.wait_until(meter.next_start))
            self._take_blocked_time()  # That wait is counted already.
        elapsed = meter.frame_start - meter.origin
        size = self.shape.size
        record = meter.end_frame(elapsed, UNGRADED, None, 1, size, self._pacer.rate, 0.0, None)
        record.counters = self._counters
        profiler.submit(record, meter.origin)
        records = self._explained(profiler.completed())
        if profiler.has_false_queries:
            records += self._explained(profiler.completed(drain=True))
            profiler.give_up_queries()
            meter.note(QueriesDistrusted())
        self._event_waits.append(self._waited_for_events)
        self._waited_for_events = 0.0
        profiler.begin_frame()
        while self._interrupted:
            self._open_section(self._interrupted.pop())
        return records

    def time_draws(self) -> None:
        """Time this frame's draws by line, unless the program's own sections would cross."""
        if not self._has_sections:
            self.gpu_lines.start_frame()

    def end_own_work(self) -> None:
        """The records have been written, and the program goes on."""
        self._note_own_work(self._meter.frame_start)
        self._meter.is_aside = False

    def _take_blocked_time(self) -> float:
        """For how long the thread has not run since this was last called."""
        now = self._clock()
        ran = self._thread_time()
        blocked = (now - self._mark) - (ran - self._cpu_time_at_mark)
        self._mark = now
        self._cpu_time_at_mark = ran
        return max(0.0, blocked)

    def _note_own_work(self, since: float) -> None:
        if self._clock() - since > _NOTICEABLE:
            was_doing("the sandbox's watching", since)

    def _follow_shape(self, now: float) -> None:
        """A new viewport is the first sign of a resize."""
        if self.context:
            self.context.gl.glGetIntegerv(VIEWPORT, self._viewport_now)
        viewport = bytes(self._viewport_now)
        if now >= self._shape_due or viewport != self._viewport:
            self._shape_due = now + _SHAPE_EVERY
            self._viewport = viewport
            shape = self.surface.shape()
            if min(shape.size) > 0:  # Windows reports 0x0 while minimised.
                self.shape = shape

    def _open_section(self, label: Label) -> None:
        section = self.profiler.section(label)
        section.__enter__()
        self._sections.append((label, section))

    def _close_section(self) -> Label:
        label, section = self._sections.pop()
        section.__exit__(None, None, None)
        return label

    def _explained(self, records: list[FrameRecord]) -> list[FrameRecord]:
        for record in records:
            if record.index > self._explains_after:
                self._hitches.explain(record)
        return records
