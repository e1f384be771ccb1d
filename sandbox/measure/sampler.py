"""A thread that notes, every few milliseconds, where the frame loop's thread is."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from opcode import opmap
from types import FrameType
from typing import NamedTuple

import moderngl

from sandbox.authored import Site, authored_stack, frames_of_threads

_LONGEST_SLEEP = 0.1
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


class Sampler:
    def __init__(
        self, next_due: Callable[[float], float], switch_interval: float, kept: int | None = None
    ) -> None:
        """`next_due(now)` is when to look again. Running Python yields to it within
        `switch_interval`.
        """
        self.samples: deque[Sample] = deque(maxlen=kept)
        self._next_due = next_due
        self._switch_interval = switch_interval
        self._watched = threading.get_ident()
        self._running = False
        self._last = (0.0, 0.0, 0.0)  # its time, the process's CPU time, and when the next is due

    @contextmanager
    def running(self) -> Iterator[None]:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(min(usual, self._switch_interval))
        thread = threading.Thread(target=self._run, name="sandbox sampler", daemon=True)
        self._running, now = True, time.perf_counter()
        self._last = now, time.process_time(), self._next_due(now)
        thread.start()
        try:
            yield
        finally:
            self._running = False
            thread.join()
            sys.setswitchinterval(usual)

    def pending(self) -> Sample:
        """The time that the next sample will stand for, so far, with no stack."""
        (last, used, due), now = self._last, time.perf_counter()
        return Sample(now, now - last, now - due, time.process_time() - used, [], False, [])

    def _run(self) -> None:
        own = threading.get_ident()
        while self._running:
            last, used, due = self._last
            time.sleep(max(0.0, due - last))
            with frames_of_threads() as frames:
                now, process_time = time.perf_counter(), time.process_time()
                in_driver = frames[self._watched].f_code.co_filename == moderngl.__file__
                stack = _stack_of(frames.pop(self._watched))
                del frames[own]
                elsewhere = [s for f in frames.values() for s in authored_stack(f, False)[:1]]
            self._last = now, process_time, min(self._next_due(now), now + _LONGEST_SLEEP)
            self.samples.append(
                Sample(now, now - last, now - due, process_time - used, stack, in_driver, elsewhere)
            )


def _stack_of(frame: FrameType) -> list[Site]:
    """Python yields only at calls and loops. A function that is just being entered has used no
    time yet: that went into its caller, on some earlier line.
    """
    if frame.f_code.co_code[frame.f_lasti] != _ENTERING:
        return authored_stack(frame)
    stack = authored_stack(frame.f_back)
    return [site.whole_function for site in stack[:1]] + stack[1:]
