"""Whether swaps really wait for the screen. A driver may ignore vsync, or force it on."""

import time
from collections.abc import Callable
from statistics import median

from sandbox.display.display import Display

_QUEUED, _TIMED = 3, 6  # swaps; a driver may accept a few before it makes us wait
_FASTEST_SCREEN = 500  # Hz


def forced_rate(window: Display) -> float | None:
    """The rate of empty swaps with vsync off, if the screen holds them back all the same.

    A large window is slow to copy too, but only a wait for the screen shrinks when we come late.
    """
    free = _swap_time(window, False)
    if free < 1 / _FASTEST_SCREEN:
        return None
    late = _swap_time(window, False, lambda: time.sleep(0.4 * free))
    return 1 / free if late < 1.15 * free else None


def synced_rate(window: Display) -> float | None:
    """The rate of empty swaps with vsync on, or None if it makes no difference.

    Slow frames look the same either way, so the swaps must be empty.
    """
    free, synced = (_swap_time(window, on) for on in (False, True))
    return 1 / synced if synced > 1.5 * free + 0.001 else None


def _swap_time(window: Display, vsync: bool, pause: Callable[[], None] = lambda: None) -> float:
    """From the start of one frame to the start of the next, wherever the driver waits."""
    asked, times = window.vsync, []
    window.set_vsync(vsync)
    for _ in range(_QUEUED + _TIMED):
        started = time.perf_counter()
        window.screen.clear()  # What a swap leaves in the back buffer is undefined.
        window.ctx.finish()
        pause()
        window.present()
        times.append(time.perf_counter() - started)
    window.set_vsync(asked)
    return median(times[_QUEUED:])
