"""Whether vsync really blocks. Drivers may accept it and ignore it."""

import time
from statistics import median

from sandbox.display.display import Display

_SWAPS = 8


def measure_vsync(window: Display) -> float | None:
    """The rate at which empty swaps complete with vsync on, or None if it makes no difference.

    Slow frames look the same either way, so the swaps must be empty.
    """
    asked = window.vsync
    free, synced = (_swap_time(window, on) for on in (False, True))
    window.set_vsync(asked)
    return 1 / synced if blocks(free, synced, window.refresh_rate) else None


def blocks(free: float, synced: float, refresh_rate: float | None) -> bool:
    # A large window is slow to copy with or without it, and a driver may force it on for both.
    return synced > 1.5 * free + 0.001 or abs(synced * (refresh_rate or 0) - 1) < 0.05


def _swap_time(window: Display, vsync: bool) -> float:
    window.set_vsync(vsync)
    times = []
    for _ in range(_SWAPS):
        window.screen.clear()  # What a swap leaves in the back buffer is undefined.
        started = time.perf_counter()
        window.present()
        window.ctx.finish()  # A driver may queue swaps, and block only later.
        times.append(time.perf_counter() - started)
    return median(times[2:])
