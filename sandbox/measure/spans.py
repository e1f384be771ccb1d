"""The one kind of timed stretch, and the log of those that are known to cause hitches.

Code tells spans apart by their kind. Words are made from a label only to be shown or stored.
"""

import gc
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from sandbox.authored import Site, calling_site
from sandbox.timing.clocks import Clock

Kind = Literal[
    "pass",  # a built-in part of the frame
    "section",  # one of the author's
    "thread section",  # the same, beside the frame loop
    "draw",  # a single draw call
    "collection",
    "first use",  # of a shader
    "reload",
    "work",  # any other activity, such as an upload
]
Times = tuple[float, float | None]  # CPU and GPU seconds

UNTIMED = nullcontext()  # stands in for a section
IN_THREAD = " (thread)"  # ends the words for a thread section

_WORDS: dict[Kind, str] = {
    "pass": "({})",
    "thread section": "{}" + IN_THREAD,
    "first use": "first use of {}",
    "reload": "reload {}",
}
_WORTH_A_SITE = 0.001  # Finding the author's line takes some microseconds.
_MOST_KEPT = 10_000


class PassName(StrEnum):
    """The passes that the sandbox makes. An author's post effect has its shader's name."""

    LIGHTS = "lights"  # It places them, and draws their shadows.
    BEFORE_DRAW = "before draw"
    SCENE = "scene"
    ANTIALIAS = "antialias"
    BLOOM = "bloom"
    TONE_MAPPING = "tone mapping"
    UPSCALE = "upscale"
    TILES = "tiles"  # the parts of a coarse picture that are shaded again at full resolution


class Label(NamedTuple):
    """What a span was for. Spans with equal labels are summed."""

    kind: Kind
    name: str

    @property
    def text(self) -> str:
        return _WORDS.get(self.kind, "{}").format(self.name)


SURVEY = "measuring the quality knobs"  # These two are activities.
PREPARING = "compiling for another quality"
COLLECTION = Label("collection", "garbage collection")
UPDATE = Label("pass", "update")
HUD = Label("pass", "hud")
PANEL = Label("pass", "panel")
PRESENT = Label("pass", "present")


@dataclass(slots=True)
class Span:
    """A timed part of a frame. Its times include those of the spans inside it."""

    label: Label
    start: float  # from the first frame's start, once it is in a record
    end: float
    cpu_time: float = 0.0
    gpu_time: float | None = None
    parent: int | None = None  # the place, in its frame's spans, of the one that it is inside
    thread: str | None = None  # None for the frame loop's
    site: Site | None = None  # the author's line that led to it


def summed(spans: Iterable[Span]) -> dict[Label, Times]:
    """A sum has a GPU time only if each of its spans has one."""
    sums: dict[Label, Times] = {}
    for span in spans:
        cpu, gpu = sums.get(span.label, (0.0, 0.0))
        total = None if gpu is None or span.gpu_time is None else gpu + span.gpu_time
        sums[span.label] = (cpu + span.cpu_time, total)
    return sums


class ActivityLog:
    """While it is listening, collections and each `doing` block end up in `finished`.

    An activity takes in those inside it, all but the collections that merely fall there.
    """

    def __init__(self, clock: Clock) -> None:
        self.finished: deque[Span] = deque(maxlen=_MOST_KEPT)
        self._clock = clock
        self._thread = threading.get_ident()
        self._open: Span | None = None
        self._collecting_since = 0.0

    @contextmanager
    def listening(self) -> Iterator[None]:
        global _log
        before = _log
        _log = self
        gc.callbacks.append(self._on_collection)
        try:
            yield
        finally:
            gc.callbacks.remove(self._on_collection)
            _log = before

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        span = self._open
        assert span
        self._open = None
        span.end = self._clock()
        span.cpu_time += span.end - span.start
        if span.cpu_time > _WORTH_A_SITE:
            span.site = calling_site()
        self.finished.append(span)

    def start(self, kind: Kind, name: str) -> AbstractContextManager[None]:
        if self._open or threading.get_ident() != self._thread:
            return UNTIMED
        now = self._clock()
        self._open = Span(Label(kind, name), now, now)
        return self

    def add(self, label: Label, start: float) -> Span:
        now = self._clock()
        span = Span(label, start, now, now - start)
        self.finished.append(span)
        return span

    def _on_collection(self, phase: str, _details: object) -> None:
        if phase == "start":
            self._collecting_since = self._clock()
            return
        if self._open and self._open.label.kind == "reload":  # It collects on purpose.
            return
        collection = self.add(COLLECTION, self._collecting_since)
        if threading.get_ident() != self._thread:  # It stops every thread all the same.
            collection.thread = threading.current_thread().name
        if self._open:
            self._open.cpu_time -= collection.cpu_time


_log: ActivityLog | None = None


def doing(name: str, kind: Kind = "work") -> AbstractContextManager[None]:
    """If the block causes a hitch, this is the cause."""
    return _log.start(kind, name) if _log else UNTIMED


def was_doing(name: str, since: float) -> None:
    """Name a cause after the fact, for what is too frequent to be worth a `with`."""
    if _log:
        _log.add(Label("work", name), since)
