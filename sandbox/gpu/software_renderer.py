"""llvmpipe's threads: where they run, what they have used, and when a GL call waits for them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import moderngl

from sandbox.gpu.driver import Driver, driver_of
from sandbox.timing.clocks import Clock, Clocks

_UNEVEN = 1.25  # The busiest thread may work this many times as long as their mean.
_TOO_SHORT = 2e-4
_LONG_WAIT = 0.004


def _threads() -> dict[int, int]:
    """llvmpipe's, on Linux: the system's id of each, and its number in its pool."""
    found = {}
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            if match := re.match(rb"llvmpipe-(\d+)", name.read_bytes()):
                found[int(name.parent.name)] = int(match[1])
    return found


def spread_threads() -> list[int]:
    """Give each of llvmpipe's threads a core of its own, if it has one for every core.

    Otherwise Linux stacks them on one core for seconds at a time. Frames then take up to twice as
    long, and 20 µs more of Python can be enough to set that off. Returns those that were free to
    move before.
    """
    moved = []
    if sys.platform == "linux":
        threads = _threads()
        cores = sorted(os.sched_getaffinity(0))
        if len(set(threads.values())) == len(cores):
            with suppress(OSError):  # Some containers forbid it.
                for thread, number in threads.items():
                    if len(os.sched_getaffinity(thread)) > 1:
                        os.sched_setaffinity(thread, [cores[number]])
                        moved.append(thread)
    return moved


@contextmanager
def threads_spread(ctx: moderngl.Context) -> Iterator[None]:
    """`spread_threads` for the length of the block. On other drivers it does nothing."""
    moved = []
    if driver_of(ctx).draws_in_threads:
        # Each thread names itself when it first runs, and a clear needs them all.
        ctx.framebuffer(ctx.renderbuffer((1, 1))).clear()
        ctx.finish()
        moved = spread_threads()
    try:
        yield
    finally:
        if sys.platform == "linux":
            for thread in moved:
                with suppress(OSError):  # It has ended.
                    os.sched_setaffinity(thread, os.sched_getaffinity(0))


def rendering_clock(driver: Driver, clocks: Clocks) -> Clock | None:
    """The CPU time of llvmpipe's threads, if they draw for that driver."""
    threads = list(_threads()) if driver.draws_on_cpu else []
    return clocks.clock_of_threads(threads) if threads else None


@dataclass(slots=True)
class _Reading:
    now: float
    thread_time: float
    rendering: float


class StallWatch:
    """A stall is time in which this thread did not run and llvmpipe's did.

    That tells it from a sleep, and from a wait for the GIL. Elsewhere there is none to see.
    """

    def __init__(self, rendering: Clock | None, clocks: Clocks, may_sleep: bool) -> None:
        """On a busy machine, llvmpipe's threads also wait for a core, so a stall may be twice their
        time. If this thread `may_sleep` in a limiter, that allowance would take in the sleep.
        """
        self._most = _UNEVEN / len(_threads()) if rendering and may_sleep else 2
        self._now = clocks.now
        self._thread_time = clocks.thread_time
        self._rendering = rendering
        self._started: _Reading | None = None
        self._last_start: _Reading | None = None  # as of the last `stop`

    def start(self) -> None:
        if self._rendering:
            self._started = _Reading(self._now(), self._thread_time(), self._rendering())

    def stop(self) -> float:
        """The seconds stalled since `start`."""
        start = self._last_start = self._started
        self._started = None
        if not (start and self._rendering):
            return 0.0
        wall = self._now() - start.now
        if wall < _TOO_SHORT:
            return 0.0
        not_running = wall - (self._thread_time() - start.thread_time)
        return max(0.0, min(not_running, self._most * (self._rendering() - start.rendering)))

    def idle_part(self, wait: float) -> float:
        """Of a wait for llvmpipe that began at `stop`: the time in which it plainly had no work,
        as when another thread had the GIL.
        """
        start = self._last_start
        if wait < _LONG_WAIT or not (start and self._rendering):
            return 0.0
        busy = self._thread_time() - start.thread_time + 4 * (self._rendering() - start.rendering)
        return max(0.0, min(wait, self._now() - start.now) - busy - _LONG_WAIT / 2)
