"""llvmpipe's threads: where they run, what they have used, and when a GL call waits for them."""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import moderngl

from sandbox.timing.time_source import Clock

_TOO_SHORT = 2e-4
_LONG_WAIT = 0.004


def is_llvmpipe(ctx: moderngl.Context) -> bool:
    """Directly, and not under another driver such as zink."""
    return str(ctx.info["GL_RENDERER"]).startswith("llvmpipe")


def draws_on_cpu(ctx: moderngl.Context) -> bool:
    return any(name in ctx.info["GL_RENDERER"] for name in ("llvmpipe", "softpipe"))


def wait_for_threads(ctx: moderngl.Context) -> None:
    """Each names itself when it first runs, and cannot be found before. A clear needs them all."""
    ctx.framebuffer(ctx.renderbuffer((1, 1))).clear()
    ctx.finish()


def _threads() -> dict[int, int]:
    """llvmpipe's, on Linux: the system's id of each, and its number in its pool."""
    found = {}
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            if match := re.match(rb"llvmpipe-(\d+)", name.read_bytes()):
                found[int(name.parent.name)] = int(match[1])
    return found


def spread_threads() -> None:
    """Give each of llvmpipe's threads a core of its own, if it has one for every core.

    Otherwise Linux stacks them on one core for seconds at a time. Frames then take up to twice as
    long, and 20 µs more of Python can be enough to set that off.
    """
    if sys.platform == "linux":
        threads, cores = _threads(), sorted(os.sched_getaffinity(0))
        if len(set(threads.values())) == len(cores):
            with suppress(OSError):  # Some containers forbid it.
                for thread, number in threads.items():
                    os.sched_setaffinity(thread, cores[number : number + 1])


def rendering_clock() -> Clock | None:
    """The CPU time of llvmpipe's threads, if it has any."""
    # Linux's id for the CPU clock of a thread that Python did not start.
    clocks = [~thread << 3 | 6 for thread in _threads()]
    return (lambda: sum(map(time.clock_gettime, clocks))) if clocks else None


class StallWatch:
    """A stall is time in which this thread did not run and llvmpipe's did.

    That tells it from a sleep, and from a wait for the GIL. Elsewhere there is none to see.
    """

    def __init__(self) -> None:
        self._rendering = rendering_clock()
        self._since: tuple[float, float, float] | None = None
        self._stopped: tuple[float, float, float] | None = None

    def start(self) -> None:
        if self._rendering:
            self._since = time.perf_counter(), time.thread_time(), self._rendering()

    def stop(self) -> float:
        """The seconds stalled since `start`."""
        since, self._stopped, self._since = self._since, self._since, None
        if not (since and self._rendering) or (wall := time.perf_counter() - since[0]) < _TOO_SHORT:
            return 0.0
        not_running = wall - (time.thread_time() - since[1])
        # Twice, because on a busy machine its threads also wait for a core.
        return max(0.0, min(not_running, 2 * (self._rendering() - since[2])))

    def idle_part(self, wait: float) -> float:
        """Of a wait for llvmpipe that began at `stop`: the time in which it plainly had no work,
        as when another thread had the GIL.
        """
        since = self._stopped
        if wait < _LONG_WAIT or not (since and self._rendering):
            return 0.0
        busy = time.thread_time() - since[1] + 4 * (self._rendering() - since[2])
        return max(0.0, min(wait, time.perf_counter() - since[0]) - busy - _LONG_WAIT / 2)
