"""What each OpenGL call costs, by the author's line."""

import ctypes
import re
import sys
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from sandbox.authored import Site, innermost_site
from sandbox.gpu.call_log import LOG
from sandbox.gpu.every_call import ErrorCheck, wrapping_calls
from sandbox.inspection.subject import Subject

READS = re.compile(
    r"\w+\.(read\w*|finish)|Query\.\w+"
    r"|gl(ReadPixels\w*|GetTexImage\w*|GetBufferSubData|Finish|GetQueryObject\w+)"
)

_WELL_SAMPLED = 5e-4  # of a frame, in one line
_CHECK_EVERY = 16  # calls, the library's error check is timed


@dataclass
class CallCost:
    """One function's calls from one line. Its figures are sums until `timed_calls` divides them."""

    call: str
    site: Site
    count: float = 0.0
    seconds: float = 0.0
    bytes: float = 0.0
    draws: float = 0.0
    vertices: float = 0.0
    objects: float = 0.0  # that it has made
    checking: float = 0.0  # the part of `seconds` that the library's error checks took
    digests: dict[int, int | None] = field(default_factory=dict)  # of its uploads, by frame
    times: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # by frame
    is_in_every_frame: bool = False

    @property
    def is_in_driver(self) -> bool:
        """Whether a sampler takes it for the driver's time, as it does moderngl's main module."""
        return not self.call.startswith(("gl", "Uniform."))

    @property
    def uploads_the_same(self) -> bool:
        """Whether it uploads the very same bytes in each frame."""
        digests = set(self.digests.values())
        return len(self.digests) > 1 and len(digests) == 1 and None not in digests


def timed_calls(subject: Subject, frames: int, seconds: float) -> list[CallCost]:
    """Means over so many frames, or fewer if the time is up. The costliest comes first.

    A call's time is its median, since a busy machine stops the program in some of the frames.
    """
    timer = _CallTimer(subject)
    with timer.timing():
        count = len(subject.frames(frames, seconds))
    if not count:
        return []
    costs = list(timer.costs.values())
    for cost in costs:
        cost.seconds = median_low(cost.times.values()) * len(cost.times)
        for name in "count", "seconds", "bytes", "draws", "vertices", "objects", "checking":
            setattr(cost, name, getattr(cost, name) / count)
        cost.is_in_every_frame = len(cost.times) >= count > 1
    return sorted(costs, key=lambda cost: -cost.seconds)


def limit_to_lines(calls: list[CallCost], lines: Mapping[Site, float]) -> None:
    """Timing thousands of calls slows them. They take no longer than their line does untimed."""
    timed: defaultdict[Site, float] = defaultdict(float)
    for call in calls:
        timed[call.site] += 0.0 if call.is_in_driver else call.seconds
    for call in calls:
        untimed = lines.get(call.site, 0.0)
        if _WELL_SAMPLED < untimed < timed[call.site] and not call.is_in_driver:
            call.seconds *= untimed / timed[call.site]
            call.checking *= untimed / timed[call.site]
    calls.sort(key=lambda call: -call.seconds)


class _CallTimer:
    """It times only the outermost call, so a library's own work is in that call's time."""

    def __init__(self, subject: Subject) -> None:
        self.costs: dict[tuple[str, Site], CallCost] = {}
        self._clock = subject.clocks.now
        self._meter = subject.meter
        self._thread = threading.get_ident()
        self._open: CallCost | None = None
        self._calls = 0
        self._finish = subject.finish if subject.driver.draws_on_cpu else None
        self._finished: set[object] = set()
        self._drawn_by: Site | None = None  # the line of the last draw, until that is finished
        self._is_in_primitive = False

    @contextmanager
    def timing(self) -> Iterator[None]:
        LOG.on_upload = self._add_upload
        try:
            with wrapping_calls(self._timed):
                yield
        finally:
            LOG.on_upload = None

    def _timed(self, name: str, function: Any, check: ErrorCheck | None) -> Any:
        clock = self._clock

        def call(*arguments: Any, **options: Any) -> Any:
            cost = self._start(name)
            if not cost:
                return function(*arguments, **options)
            before = LOG.draws, LOG.vertices, LOG.uploaded, LOG.ledger and LOG.ledger.alive
            started = clock()
            try:
                result = function(*arguments, **options)
                cost.times[self._meter.index] += clock() - started
                self._count(cost, before, check)
            finally:
                self._open = None
            return result

        return call

    def _start(self, name: str) -> CallCost | None:
        if self._open or self._meter.is_aside or threading.get_ident() != self._thread:
            return None
        site = innermost_site(sys._getframe(2))
        if not site:
            return None
        if (name, site) not in self.costs:
            self.costs[name, site] = CallCost(name, site)
        cost = self._open = self.costs[name, site]
        if self._drawn_by not in (None, site) and not READS.fullmatch(name):
            self._finish_drawing(site)
        return cost

    def _finish_drawing(self, site: Site) -> None:
        """A software renderer would do that work in whichever call first needs its result.

        Once in a frame for each two lines, since a wait after each of many draws would slow them.
        """
        step = self._meter.index, self._drawn_by, site
        if self._finish and not self._is_in_primitive and step not in self._finished:
            self._finished.add(step)
            self._drawn_by = None
            self._finish()

    def _count(self, cost: CallCost, before: Any, check: ErrorCheck | None) -> None:
        draws, vertices, uploaded, alive = before
        cost.count += 1
        cost.draws += LOG.draws - draws
        cost.vertices += LOG.vertices - vertices
        cost.bytes += LOG.uploaded - uploaded
        cost.objects += max(0, LOG.ledger.alive - alive) if LOG.ledger else 0
        if LOG.draws != draws or cost.call == "glEnd":
            self._drawn_by = cost.site
            self._is_in_primitive = cost.call == "glBegin"
        self._calls += 1
        if check and self._calls % _CHECK_EVERY == 0:
            with suppress(Exception):
                started = self._clock()
                check()
                cost.checking += _CHECK_EVERY * (self._clock() - started)

    def _add_upload(self, data: Any, size: int) -> None:
        if not (cost := self._open):
            return
        started = self._clock()
        so_far = cost.digests.get(self._meter.index, 0)
        found = _bytes_of(data, size)
        is_known = found is not None and so_far is not None
        cost.digests[self._meter.index] = zlib.crc32(found, so_far) if is_known else None  # type: ignore[arg-type]
        cost.times[self._meter.index] -= self._clock() - started


def _bytes_of(data: Any, size: int) -> bytes | None:
    """The bytes of an upload, or None if they cannot be had safely."""
    if isinstance(data, ctypes.c_void_p | ctypes._Pointer):
        address = ctypes.cast(data, ctypes.c_void_p).value or 0
        # A small one may be an offset into a buffer.
        return ctypes.string_at(address, size) if address >> 32 else None
    try:
        return bytes(memoryview(getattr(data, "_obj", data)))
    except (TypeError, ValueError, NotImplementedError):
        return None
