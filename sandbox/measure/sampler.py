"""A thread that notes, every few milliseconds, where the frame loop's thread is."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from opcode import opmap
from types import FrameType
from typing import NamedTuple

from sandbox.authored import Frames, Site, authored_stack, read_frames
from sandbox.timing.clocks import Clocks

_LONGEST_SLEEP = 0.1
# Python that often lets go of the GIL for a moment is never made to yield within a longer time.
# Its samples would all fall on its few long calls.
PROMPT_SWITCH = 5e-5
_ENTERING = opmap["RESUME"]


class Sample(NamedTuple):
    """It stands for the time since the one before."""

    time: float
    seconds: float
    late: float  # A long call may hold the GIL, and the system may stop the whole process.
    process_time: float  # that all threads used
    stack: list[Site]  # the innermost first
    in_driver: bool
    elsewhere: list[Site]  # where the author's other threads were
    line: Site | None = None  # the author's innermost, unless the sandbox was at work inside it


class _ClockReadings(NamedTuple):
    time: float
    process_time: float
    next_due: float


class Sampler:
    """While it is running, it adds to `samples`. It watches the thread that made it."""

    def __init__(
        self,
        clocks: Clocks,
        next_due: Callable[[float], float],
        kept: int | None = None,
        hooks_only: bool = True,
    ) -> None:
        """`next_due(now)` is when to look again."""
        self.samples: deque[Sample] = deque(maxlen=kept)
        self.is_aside: Callable[[], bool] = lambda: False
        self.gil_tick = 0.0  # how much longer than asked running Python can keep it waiting
        self.threaded_switch = 0.001  # while the author has threads, which quick switching slows
        self._clocks = clocks
        self._next_due = next_due
        self._hooks_only = hooks_only
        self._watched = threading.get_ident()
        self._last = _ClockReadings(0.0, 0.0, 0.0)

    @contextmanager
    def running(self) -> Iterator[None]:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(self.threaded_switch)
        now = self._clocks.now()
        self._last = _ClockReadings(now, self._clocks.process_time(), now)
        job = partial(read_frames, self._take_sample)
        try:
            with self._clocks.fine_waits() as tick, self._clocks.repeating(job):
                self.gil_tick = max(0.0, tick, sys.getswitchinterval() - self.threaded_switch)
                yield
        finally:
            sys.setswitchinterval(usual)

    def pending(self) -> Sample:
        """The time that the next sample will stand for, so far, with no stack."""
        last = self._last
        now = self._clocks.now()
        used = self._clocks.process_time() - last.process_time
        return Sample(now, now - last.time, now - last.next_due, used, [], False, [])

    def _take_sample(self, frames: Frames) -> float:
        now = self._clocks.now()
        if self._watched not in frames:  # A watched program's loop was on a thread that ended.
            return _LONGEST_SLEEP
        is_aside = self.is_aside()
        in_driver = _is_in_driver(frames[self._watched])
        stack, line = _stack_of(frames.pop(self._watched), self._hooks_only)
        frames.pop(threading.get_ident(), None)
        elsewhere = [s for f in frames.values() for s in authored_stack(f, False)[:1]]
        sys.setswitchinterval(self.threaded_switch if elsewhere else PROMPT_SWITCH)
        process_time = self._clocks.process_time()  # On Windows this lets go of the GIL.
        last = self._last
        self._last = _ClockReadings(
            now, process_time, min(self._next_due(now), now + _LONGEST_SLEEP)
        )
        used = process_time - last.process_time
        late = now - last.next_due
        seconds = now - last.time
        line = None if is_aside else line
        self.samples.append(Sample(now, seconds, late, used, stack, in_driver, elsewhere, line))
        return max(0.0, self._last.next_due - now)


def _is_in_driver(frame: FrameType) -> bool:
    """After a compile, moderngl's compiled part calls back into its second module."""
    if frame.f_globals.get("__name__") == "_moderngl" and frame.f_back:
        frame = frame.f_back
    return frame.f_globals.get("__name__") == "moderngl"


def _stack_of(frame: FrameType, hooks_only: bool) -> tuple[list[Site], Site | None]:
    """Python yields only at calls and loops. A function that is just being entered has used no
    time yet: that went into its caller, perhaps on some earlier line.

    Over many samples the calling line is the likeliest, so that is returned too.
    """
    is_entering = frame.f_code.co_code[frame.f_lasti] == _ENTERING
    stack = authored_stack(frame.f_back if is_entering else frame, hooks_only)
    if not stack:
        return [], None
    return [stack[0].whole_function if is_entering else stack[0], *stack[1:]], stack[0]
