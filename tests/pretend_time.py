"""Puts the worker processes of `bench` and `compare` on a fake clock, which only a sleep moves."""

import os
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
_TICK = 2e-5  # A frame reads the clock about 20 times, so an empty one takes some time too.


def environment(folder):
    (folder / "sitecustomize.py").write_text("from tests.pretend_time import install\ninstall()")
    return {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}


def install():
    if "bench" in sys.argv:  # What the host steals is not on this clock, so no run is repeated.
        from sandbox.tools.bench import suite

        suite._stolen_time = lambda: 0.0
    if "--multiprocessing-fork" not in sys.argv:
        return
    from benchmarks.pretend_window import FakeClock
    from sandbox.timing import clocks

    clock, sleep = FakeClock(tick=_TICK), time.sleep

    def pretend_sleep(seconds):
        is_main = threading.current_thread() is threading.main_thread()
        (clock.sleep if is_main else sleep)(seconds)

    time.sleep = pretend_sleep
    clocks.system_clocks = clock.clocks
    from sandbox.tools.compare.stoppable_time import StoppableTime

    StoppableTime.install = lambda self: None  # This clock stands still by itself.
