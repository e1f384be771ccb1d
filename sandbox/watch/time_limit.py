"""Ending a watched program after `--duration`."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sandbox.authored import main_thread_site
from sandbox.runtime.interrupts import interrupt_main_thread
from sandbox.watch.surface import Surface
from sandbox.watch.watcher import Watcher

T = TypeVar("T")

_TIME_TO_CLOSE = 2.0
_TIME_TO_ANSWER = 10.0
_LONGEST_LOADING = 30.0
_LOOK_EVERY = 0.25


class TimeLimit:
    """Stands between the libraries and a watcher. The time counts from the first swap.

    When it is up, the measuring stops and the program is asked to close its window. If it draws on
    all the same, its swap raises `SystemExit`. A program that no longer swaps is interrupted.
    """

    def __init__(self, watcher: Watcher, seconds: float) -> None:
        self._watcher = watcher
        self._seconds = seconds
        self._end = time.perf_counter() + seconds + _LONGEST_LOADING
        self._surface: Surface | None = None  # the last to swap
        self._wake: Callable[[], object] | None = None  # while the program waits for events
        self._has_asked = False
        threading.Thread(target=self._keep_time, name="sandbox time limit", daemon=True).start()

    def swap(self, surface: Surface, swap: Callable[[], T]) -> T | None:
        result = self._watcher.swap(surface, swap)
        if not self._surface:
            self._end = time.perf_counter() + self._seconds
        self._surface = surface
        self._check()
        return result

    def wait_for_events(self, wait: Callable[[], T], wake: Callable[[], object]) -> T:
        self._wake = wake
        try:
            result = self._watcher.wait_for_events(wait, wake)
        finally:
            self._wake = None
        self._check()
        return result

    def before_callback(self) -> None:
        self._watcher.before_callback()

    def _check(self) -> None:
        over = time.perf_counter() - self._end
        if over < 0 or not self._surface:
            return
        if not self._has_asked:
            self._has_asked = True
            self._end += over
            self._watcher.guarded(self._watcher.stop)
            with suppress(Exception):
                self._surface.ask_to_close()
        elif over > _TIME_TO_CLOSE:
            sys.exit(0)

    def _keep_time(self) -> None:
        """Watch the limit from another thread, for a program that is not drawing."""
        while True:
            time.sleep(_LOOK_EVERY)
            if time.perf_counter() < self._end:
                continue
            is_stuck = time.perf_counter() > self._end + _TIME_TO_ANSWER and not self._has_asked
            if is_stuck or not self._surface:
                place = main_thread_site()
                where = f" in {place}" if place else ""
                self._watcher.say(f"--duration is over, so the program is interrupted{where}")
                interrupt_main_thread()
                return
            if wake := self._wake:
                with suppress(Exception):
                    wake()
