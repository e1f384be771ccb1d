"""Which lines make objects that are never freed, found by tracing Python's allocations."""

import gc
import pickle
import sys
import tracemalloc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import filterfalse, pairwise
from operator import truediv
from typing import Any

from sandbox.authored import Site, is_authored
from sandbox.inspection.subject import Subject
from sandbox.measure.trends import Growth, format_bytes
from sandbox.timing.time_source import STEP

LEAST_BYTES = 1024  # that a line keeps in each frame

_DEPTH = 12
_PERIODS = 4  # In the first, what is merely replaced seems to be new.
_FRAMES = 50  # of a period
_PATIENCE = 0.5, 3.0  # for a period, in the first look and in the second
_UNLISTED = dict, tuple  # The collector does not list one that holds only objects like Surfaces.
_STRAY_BLOCKS = 16  # Caches may free this many old blocks in any period.


class _Census:
    """Python's memory at one moment. Only what was made since tracing began has a line.

    Make it while tracing, and `count` it afterwards, since tracing would slow that twentyfold.
    """

    def __init__(self, frames: int) -> None:
        gc.collect()
        self.frames = frames  # since the one before
        self.untraced_blocks = sys.getallocatedblocks()
        self.blocks: Counter[Site] = Counter()
        self.sizes: Counter[Site] = Counter()
        # As one block, it leaves the next one's count of blocks alone.
        self._snapshot = pickle.dumps(tracemalloc.take_snapshot())
        for surface in _surfaces():
            if site := _site_of(tracemalloc.get_object_traceback(surface) or ()):
                self.sizes[site] += surface.get_pitch() * surface.get_height()

    def count(self) -> None:
        site_of = cache(_site_of)
        for trace in pickle.loads(self._snapshot).traces:
            is_block = trace.domain == 0  # numpy's data is traced too, but is no block of Python's.
            self.untraced_blocks -= is_block
            if trace.traceback[-1].filename != __file__ and (site := site_of(trace.traceback)):
                self.blocks[site] += is_block
                self.sizes[site] += trace.size


def kept_memory(subject: Subject, seconds: float) -> list[Growth]:
    """Tracing slows Python much, so it has frames of its own. `seconds` is for each period.

    What it finds in a few frames may be a pool that swells and shrinks, so it then looks longer.
    """
    found: list[Growth] = []
    for patience in _PATIENCE:
        tracemalloc.start(_DEPTH)
        try:
            censuses = [
                _Census(len(subject.frames(_FRAMES, max(seconds, patience))))
                for _ in range(_PERIODS)
            ]
        finally:
            tracemalloc.stop()
        if subject.is_over:
            break
        found = list(_rising(censuses))
        if not found or min(census.frames for census in censuses) >= _FRAMES:
            break
    return found


def _rising(censuses: list[_Census]) -> Iterator[Growth]:
    for census in censuses:
        census.count()
    pairs = list(pairwise(censuses))
    frames = [later.frames for _, later in pairs]
    queues = set.intersection(*(set(_queues(*pair)) for pair in pairs))
    for site, _ in censuses[-1].sizes.most_common():
        rises = [later.sizes[site] - earlier.sizes[site] for earlier, later in pairs]
        if min(map(truediv, rises, frames)) >= LEAST_BYTES and site not in queues:
            rate = sum(rises) / (sum(frames) * STEP)
            text = f"{site.place} makes {format_bytes(rate)} of objects a second that are kept"
            yield Growth("memory", site, rate, text)


def _surfaces() -> list[Any]:
    """pygame's Surfaces that have pixels of their own, which tracing does not see."""
    if not (pygame := sys.modules.get("pygame")):
        return []
    found: dict[int, Any] = {}
    holders = gc.get_objects()
    while holders:
        held = list(filterfalse(gc.is_tracked, gc.get_referents(*holders)))
        found |= {id(each): each for each in held if type(each) is pygame.Surface}
        holders = [each for each in held if type(each) in _UNLISTED]
    surfaces = []
    for surface in found.values():
        with suppress(pygame.error):  # That of a window that has closed has no pixels.
            if surface.get_parent() is None:
                surfaces.append(surface)
    return surfaces


def _queues(before: _Census, after: _Census) -> Iterator[Site]:
    """The lines that only seem to keep memory, since they free blocks from before the tracing."""
    freed = before.untraced_blocks - after.untraced_blocks - _STRAY_BLOCKS
    for site, gain in (after.blocks - before.blocks).most_common():
        if freed >= gain / 2:
            freed -= gain
            yield site


def _site_of(traceback: Sequence[tracemalloc.Frame]) -> Site | None:
    lines = (line for line in reversed(traceback) if is_authored(line.filename))
    return next((Site("", line.filename, line.lineno, line.lineno) for line in lines), None)
