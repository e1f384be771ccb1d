"""The one log of OpenGL calls, whichever library makes them.

It always counts draws, vertices, uploads and objects. A tool can also listen to each draw.
"""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sandbox.authored import Site, innermost_site

MB = 1 << 20


class Counters(NamedTuple):
    """What one frame gave OpenGL, and what was alive at its end."""

    draws: int
    vertices: int  # of all instances
    uploaded_bytes: int
    gpu_objects: int
    gpu_bytes: int


class LoggedDraw(NamedTuple):
    name: str
    owner: Any  # moderngl's vertex array or compute shader; None for a plain OpenGL call
    arguments: tuple[Any, ...] = ()
    # Only a plain call has these two.
    vertices: int | None = None  # None if only the driver knows
    repeat: Callable[[], object] | None = None  # makes it again, unseen by the log


class ObjectOrigin(NamedTuple):
    kind: str  # such as "texture"
    site: Site | None


@dataclass(slots=True)
class Tally:
    """The objects of one origin."""

    made: int = 0
    alive: int = 0
    bytes: int = 0


@dataclass(eq=False)
class Ledger:
    """The objects of one scene or program that are alive."""

    alive: int = 0
    bytes: int = 0
    by_origin: dict[ObjectOrigin, Tally] = field(default_factory=dict)


@dataclass(slots=True)
class _GlObject:
    ledger: Ledger
    tally: Tally
    parts: dict[Hashable, int]  # the bytes of each of its images or stores


DrawListener = Callable[[LoggedDraw], AbstractContextManager[object] | None]


class CallLog:
    """Its totals only rise, so a frame's counters are differences. New objects go into `ledger`.

    There is one for the process, since a plain OpenGL call does not say which context it is for.
    """

    def __init__(self) -> None:
        self.draws = 0
        self.vertices = 0
        self.uploaded = 0
        self.ledger: Ledger | None = None
        self.listeners: list[DrawListener] = []
        self.on_upload: Callable[[Any, int], None] | None = None  # given the data and its bytes
        self.on_copy: Callable[[], None] | None = None
        self.on_object: Callable[[], None] | None = None  # A context is current, and in use.
        self._objects: dict[Hashable, _GlObject] = {}

    @property
    def has_seen_calls(self) -> bool:
        return bool(self.draws or self.uploaded or (self.ledger and self.ledger.by_origin))

    def since(self, start: tuple[int, int, int]) -> Counters:
        """`start` holds the three totals as they were."""
        ledger = self.ledger or _NO_OBJECTS
        draws, vertices, uploaded = start
        return Counters(
            self.draws - draws,
            self.vertices - vertices,
            self.uploaded - uploaded,
            ledger.alive,
            ledger.bytes,
        )

    def upload(self, data: object, size: int) -> None:
        self.uploaded += size
        if self.on_upload:
            self.on_upload(data, size)

    def note_copy(self) -> None:
        """The sandbox is about to copy from the framebuffer that is bound for reading."""
        if self.on_copy:
            self.on_copy()

    def add_object(self, key: Hashable, kind: str) -> None:
        ledger = self.ledger
        if ledger is None or key in self._objects:
            return
        if self.on_object:
            self.on_object()
        origin = ObjectOrigin(kind, innermost_site(sys._getframe(1)))
        tally = ledger.by_origin.setdefault(origin, Tally())
        tally.made += 1
        tally.alive += 1
        ledger.alive += 1
        self._objects[key] = _GlObject(ledger, tally, {})

    def size_of(self, key: Hashable, part: Hashable = 0) -> int:
        found = self._objects.get(key)
        return found.parts.get(part, 0) if found else 0

    def set_size(self, key: Hashable, size: int, part: Hashable = 0) -> None:
        if found := self._objects.get(key):
            more = size - found.parts.get(part, 0)
            found.parts[part] = size
            found.tally.bytes += more
            found.ledger.bytes += more

    def remove_object(self, key: Hashable) -> None:
        if found := self._objects.pop(key, None):
            size = sum(found.parts.values())
            for totals in found.tally, found.ledger:
                totals.alive -= 1
                totals.bytes -= size

    def close(self, ledger: Ledger) -> None:
        """Forget a ledger's objects, because its context has gone."""
        self._objects = {k: each for k, each in self._objects.items() if each.ledger is not ledger}

    def heard(self, draw: LoggedDraw) -> ExitStack:
        """Make the draw inside what this returns."""
        with ExitStack() as stack:
            for listener in self.listeners:  # One may add another, which then hears this draw.
                if around := listener(draw):
                    stack.enter_context(around)
            return stack.pop_all()

    @contextmanager
    def listening(self, listener: DrawListener) -> Iterator[None]:
        """In the block, it is called before each draw and dispatch.

        If it returns a context manager, the draw is made inside that.
        """
        self.listeners.append(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)

    @contextmanager
    def counting_in(self, ledger: Ledger | None) -> Iterator[None]:
        before = self.ledger
        self.ledger = ledger
        try:
            yield
        finally:
            self.ledger = before

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """The block's calls are the sandbox's own doing, so they are in no counter."""
        before = self.draws, self.vertices, self.uploaded, self.ledger, self.on_upload
        self.ledger = self.on_upload = None
        try:
            yield
        finally:
            self.draws, self.vertices, self.uploaded, self.ledger, self.on_upload = before

    @contextmanager
    def unheard(self) -> Iterator[None]:
        """The block is not counted, and no listener hears of its draws."""
        listeners = self.listeners
        self.listeners = []
        try:
            with self.uncounted():
                yield
        finally:
            self.listeners = listeners


_NO_OBJECTS = Ledger()
LOG = CallLog()
