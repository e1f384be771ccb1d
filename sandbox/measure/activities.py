"""Timing the things that are known to cause hitches: collections, uploads, compiles, reloads."""

import gc
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from sandbox.authored import Site, calling_site
from sandbox.timing.time_source import Clock

COLLECTION, RELOAD = "garbage collection", "reload"
FIRST_USE = "first use of "

_WORTH_A_SITE = 0.001  # Finding the author's line takes some microseconds.
_UNTIMED = nullcontext()


@dataclass(slots=True)
class Activity:
    name: str
    start: float
    end: float = 0.0
    paused: float = 0.0  # for collections
    site: Site | None = None
    thread: str | None = None  # None for the frame loop's

    @property
    def seconds(self) -> float:
        return self.end - self.start - self.paused


class ActivityLog:
    """An activity takes in those inside it, all but the collections that merely fall there."""

    def __init__(self, clock: Clock) -> None:
        self.finished: deque[Activity] = deque(maxlen=10_000)
        self._clock = clock
        self._thread = threading.get_ident()
        self._open: Activity | None = None
        self._collecting_since = 0.0

    @contextmanager
    def listening(self) -> Iterator[None]:
        global _log
        before, _log = _log, self
        gc.callbacks.append(self._on_collection)
        try:
            yield
        finally:
            gc.callbacks.remove(self._on_collection)
            _log = before

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        activity, self._open = self._open, None
        assert activity
        activity.end = self._clock()
        if activity.seconds > _WORTH_A_SITE:
            activity.site = calling_site()
        self.finished.append(activity)

    def start(self, name: str) -> AbstractContextManager[None]:
        if self._open or threading.get_ident() != self._thread:
            return _UNTIMED
        self._open = Activity(name, self._clock())
        return self

    def add(self, name: str, start: float) -> None:
        self.finished.append(Activity(name, start, self._clock()))

    def _on_collection(self, phase: str, _details: object) -> None:
        if phase == "start":
            self._collecting_since = self._clock()
            return
        if self._open and self._open.name.startswith(RELOAD):  # It collects on purpose.
            return
        collection = Activity(COLLECTION, self._collecting_since, self._clock())
        if threading.get_ident() != self._thread:  # It stops every thread all the same.
            collection.thread = threading.current_thread().name
        if self._open:
            self._open.paused += collection.seconds
        self.finished.append(collection)


_log: ActivityLog | None = None


def doing(name: str) -> AbstractContextManager[None]:
    """If the block causes a hitch, this is the cause's name."""
    return _log.start(name) if _log else _UNTIMED


def was_doing(name: str, since: float) -> None:
    """The same after the fact, for what is too frequent to be worth a `with`."""
    if _log:
        _log.add(name, since)
