"""Seeing when llvmpipe makes a GL call wait, as when a pass needs an earlier result."""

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


def rendering_clock() -> Clock | None:
    """The CPU time of llvmpipe's threads, if it has any."""
    clocks = []
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            if name.read_bytes().startswith(b"llvmpipe"):
                # Linux's id for the CPU clock of a thread that Python did not start.
                clocks.append(~int(name.parent.name) << 3 | 6)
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
        if since is None or (wall := time.perf_counter() - since[0]) < _TOO_SHORT:
            return 0.0
        assert self._rendering
        not_running = wall - (time.thread_time() - since[1])
        # Twice, because on a busy machine its threads also wait for a core.
        return max(0.0, min(not_running, 2 * (self._rendering() - since[2])))

    def idle_part(self, wait: float) -> float:
        """Of a wait for llvmpipe that began at `stop`: the time in which it plainly had no work,
        as when another thread had the GIL.
        """
        since = self._stopped
        if wait < _LONG_WAIT or since is None:
            return 0.0
        assert self._rendering
        busy = time.thread_time() - since[1] + 4 * (self._rendering() - since[2])
        return max(0.0, min(wait, time.perf_counter() - since[0]) - busy - _LONG_WAIT / 2)
