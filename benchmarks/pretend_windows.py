"""Gives Python Windows' clocks, from the facts in Microsoft's and CPython's documents."""

import ctypes
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

TICK = 1 / 64
_CYCLES_A_SECOND = 2.9e9


def environment(folder: Path, has_fine_clocks: bool) -> dict[str, str]:
    """Variables that install them in every Python process."""
    code = f"from benchmarks.pretend_windows import install\ninstall({has_fine_clocks})"
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": f"{folder}{os.pathsep}{Path(__file__).parent.parent}"}


def install(has_fine_clocks: bool) -> None:
    """CPU time moves in ticks, and so does the wait for the GIL until `timeBeginPeriod`."""
    thread_time = time.thread_time
    process_time = time.process_time
    set_interval = sys.setswitchinterval
    state = SimpleNamespace(asked=sys.getswitchinterval(), period=TICK)

    def change(**changes: float) -> int:
        vars(state).update(changes)
        set_interval(max(state.asked, state.period))
        return 0

    pretended: dict[Any, dict[str, Any]] = {
        time: {"thread_time": _in_ticks(thread_time), "process_time": _in_ticks(process_time)},
        sys: {
            "setswitchinterval": lambda seconds: change(asked=seconds),
            "getswitchinterval": lambda: state.asked,
        },
    }
    if has_fine_clocks:
        kernel32 = SimpleNamespace(
            QueryThreadCycleTime=_in_cycles(thread_time),
            QueryProcessCycleTime=_in_cycles(process_time),
        )
        winmm = SimpleNamespace(
            timeBeginPeriod=lambda ms: change(period=ms / 1e3),
            timeEndPeriod=lambda ms: change(period=TICK),
        )
        pretended[ctypes] = {"windll": SimpleNamespace(kernel32=kernel32, winmm=winmm)}
    for module, members in pretended.items():
        vars(module).update(members)
    change()


def _in_ticks(clock: Callable[[], float]) -> Callable[[], float]:
    return lambda: math.floor(clock() / TICK) * TICK


def _in_cycles(clock: Callable[[], float]) -> Callable[[object, Any], int]:
    def query(_handle: object, count: Any) -> int:
        count.contents.value = round(clock() * _CYCLES_A_SECOND)
        return 1

    return query
