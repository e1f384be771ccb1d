"""Time that stands still for one side of a comparison while the other side runs.

A side is suspended for half of the real time. By the system's clocks, work that its scene does ten
times a second would come twenty times in each second of its frames.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

_CLOCKS = ("perf_counter", "monotonic", "time")


class StoppableTime:
    """Once installed, Python's clocks, sleeps and timed waits in this process all go by it.

    `datetime.now()`, compiled libraries and other processes keep the system's time.
    """

    def __init__(self) -> None:
        self._system_ns = time.perf_counter_ns
        # The nanoseconds left out so far, and since when it has stood still, if it does. They are
        # one value, so that another thread never sees half of a change.
        self._state: tuple[int, int | None] = (0, None)

    def install(self) -> None:
        """Replace the clocks for the rest of the process. Call it before the scene is loaded."""
        sleep = wraps(time.sleep)(partial(self._wait_out, time.sleep))
        replacements: dict[Any, Any] = {time.sleep: sleep}
        for name in _CLOCKS:
            in_ns = self._clock(getattr(time, f"{name}_ns"))
            replacements[getattr(time, f"{name}_ns")] = in_ns
            replacements[getattr(time, name)] = lambda in_ns=in_ns: in_ns() / 1e9
        # As a class's attribute, Python's own clock takes no `self`, so ours must not either.
        by_identity = {id(old): staticmethod(new) for old, new in replacements.items()}
        for module in list(sys.modules.values()):  # Many have taken theirs with `from time import`.
            members = getattr(module, "__dict__", {})
            for name, value in list(members.items()):
                if id(value) in by_identity:
                    members[name] = by_identity[id(value)]
        # Events, queues, timers and futures all wait here.
        threading.Condition.wait = self._waiting(threading.Condition.wait)  # type: ignore[method-assign]

    @contextmanager
    def stopped(self) -> Iterator[None]:
        left_out, _ = self._state
        since = self._system_ns()
        self._state = left_out, since
        try:
            yield
        finally:
            self._state = left_out + self._system_ns() - since, None

    def _now_ns(self) -> int:
        left_out, since = self._state
        return (self._system_ns() if since is None else since) - left_out

    def _clock(self, system_clock: Callable[[], int]) -> Callable[[], int]:
        origin = system_clock() - self._now_ns()
        return lambda: origin + self._now_ns()

    def _wait_out(self, wait: Callable[[float], Any], seconds: float) -> Any:
        """Wait again for as long as time has stood still, unless `wait` says that it was woken."""
        end = self._now_ns() + seconds * 1e9
        is_woken = wait(seconds)
        while not is_woken and (left := end - self._now_ns()) > 0:
            is_woken = wait(left / 1e9)
        return is_woken

    def _waiting(self, wait: Callable[..., bool]) -> Any:
        @wraps(wait)
        def wait_by_own_time(condition: threading.Condition, timeout: float | None = None) -> Any:
            if timeout is None:
                return wait(condition)
            return self._wait_out(partial(wait, condition), timeout)

        return wait_by_own_time
