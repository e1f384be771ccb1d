"""Windows' finer clocks. Its usual ones, and Python's wait for the GIL, go by a 15.6 ms tick."""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

TICK = 1 / 64

_THIS_PROCESS = ctypes.c_void_p(-1)
_THIS_THREAD = ctypes.c_void_p(-2)
_POWER_THROTTLING = 4
_IGNORING_TIMER_PERIOD = 4
_SPIN = 0.0003
_SPINS = 5


class CpuClocks(NamedTuple):
    thread_time: Callable[[], float]
    process_time: Callable[[], float]


def _library(name: str) -> Any:
    return getattr(ctypes.windll, name)  # type: ignore[attr-defined,unused-ignore]


@cache
def cycle_clocks() -> CpuClocks | None:
    """CPU time from the counts of cycles. None where they cannot be had."""
    try:
        kernel = _library("kernel32")
        thread_cycles = _counter(kernel.QueryThreadCycleTime, _THIS_THREAD)
        process_cycles = _counter(kernel.QueryProcessCycleTime, _THIS_PROCESS)
    except (AttributeError, OSError):
        return None
    # A spin that was interrupted counts too few.
    rate = max(_cycles_a_second(thread_cycles) for _ in range(_SPINS))
    if rate <= 0:
        return None
    return CpuClocks(lambda: thread_cycles() / rate, lambda: process_cycles() / rate)


@contextmanager
def fine_waits() -> Iterator[float]:
    """Asks for waits that end on time. It yields the tick that they still go by: 0 if it worked."""
    try:
        timers = _library("winmm")
        is_fine = timers.timeBeginPeriod(1) == 0
    except (AttributeError, OSError):
        is_fine = False
    if not is_fine:
        yield TICK
        return
    with suppress(AttributeError):  # Windows 11 would ignore it while the window is covered.
        state = (ctypes.c_uint32 * 3)(1, _IGNORING_TIMER_PERIOD, 0)  # a version, what, and off
        setting = _library("kernel32").SetProcessInformation
        setting(_THIS_PROCESS, _POWER_THROTTLING, state, ctypes.sizeof(state))
    try:
        yield 0.0
    finally:
        timers.timeEndPeriod(1)


def _counter(query: Callable[..., int], handle: ctypes.c_void_p) -> Callable[[], int]:
    def cycles() -> int:
        count = ctypes.c_uint64()
        query(handle, ctypes.pointer(count))
        return count.value

    return cycles


def _cycles_a_second(cycles: Callable[[], int]) -> float:
    started = time.perf_counter()
    first = cycles()
    while time.perf_counter() < started + _SPIN:
        pass
    used = cycles() - first
    return used / (time.perf_counter() - started)
