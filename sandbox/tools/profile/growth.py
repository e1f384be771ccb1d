"""What keeps growing in a subject: GL objects, a function's time, or Python's memory."""

import gc
import sys
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from sandbox.authored import Site, is_authored
from sandbox.gpu.call_log import LOG, MB
from sandbox.inspection.subject import Subject
from sandbox.measure.trends import Growth, Trends, format_bytes, process_memory
from sandbox.timing.time_source import STEP

_PERIODS = 12
_MOST_FRAMES = 50  # of a period, so that ten seconds of the subject's own time are seen at most
_SAMPLE_EVERY = 0.001
_TRACED_DEPTH = 12
_TRACED_PERIODS = 4  # In the first, what is merely replaced seems to be new.
_TRACED_PATIENCE = 0.5  # for a period, since a few frames cannot tell a queue from a leak
_STRAY_BLOCKS = 16  # Caches may free this many old blocks in any period.
_LEAST_BYTES = 1024  # that a line keeps in each frame
_LEAST_UNSEEN_RATE = 4 * MB  # The samples of a slow program can take a good part of that.
_SLOW_FRAME = 0.05  # Tracing could make such a frame take seconds, so it needs a reason.


def growth_in(subject: Subject, seconds: float) -> list[Growth]:
    """Find what grows in so many seconds. Rates are by the subject's own clock."""
    sampler = subject.sampler(lambda now: now + _SAMPLE_EVERY, _SAMPLE_EVERY)
    trends = Trends(sampler.samples, LOG.ledger, STEP)
    trends.memory = process_memory
    frames = 0
    started = subject.clocks.now()
    memory = process_memory()
    with sampler.running():
        for _ in range(_PERIODS):
            trends.mark(subject.clocks.now(), frames)
            if subject.is_over:
                break
            frames += len(subject.frames(_MOST_FRAMES, seconds / _PERIODS))
    is_slow = subject.clocks.now() - started > _SLOW_FRAME * frames
    found = [each for each in trends.growth() if each.site]
    if is_slow and process_memory() - memory < _LEAST_BYTES * frames:
        return found
    swelling = sum(each.per_second for each in trends.growth() if not each.site)
    if tracemalloc.is_tracing():  # The author is using it.
        return found
    tracemalloc.start(_TRACED_DEPTH)  # It slows Python much, so it has frames of its own.
    try:
        return [*found, *_kept_memory(subject, seconds / _PERIODS, swelling)]
    finally:
        tracemalloc.stop()


@dataclass
class _Census:
    """Python's memory at one moment. Only what was made since tracing began has a line."""

    untraced_blocks: int
    blocks: Counter[Site] = field(default_factory=Counter)
    sizes: Counter[Site] = field(default_factory=Counter)


def _take_census() -> _Census:
    gc.collect()
    census = _Census(sys.getallocatedblocks())
    site_of = cache(_site_of)
    for trace in tracemalloc.take_snapshot().traces:
        is_block = trace.domain == 0  # numpy's data is traced too, but is no block of Python's.
        census.untraced_blocks -= is_block
        if site := site_of(trace.traceback):
            census.blocks[site] += is_block
            census.sizes[site] += trace.size
    return census


def _queues(before: _Census, after: _Census) -> Iterator[Site]:
    """The lines that only seem to keep memory, since they free blocks from before the tracing."""
    freed = before.untraced_blocks - after.untraced_blocks - _STRAY_BLOCKS
    for site, gain in (after.blocks - before.blocks).most_common():
        if freed >= gain / 2:
            freed -= gain
            yield site


def _kept_memory(subject: Subject, seconds: float, swelling: float) -> Iterator[Growth]:
    """`swelling` is what the whole process gains in a second."""
    censuses = []
    frames = []
    for _ in range(_TRACED_PERIODS):
        frames.append(len(subject.frames(_MOST_FRAMES, max(seconds, _TRACED_PATIENCE))))
        if subject.is_over:
            return
        censuses.append(_take_census())
    queues = set.intersection(*(set(_queues(*pair)) for pair in pairwise(censuses)))
    rising = []
    unseen = swelling
    for site, _ in censuses[-1].sizes.most_common():
        rises = [later.sizes[site] - earlier.sizes[site] for earlier, later in pairwise(censuses)]
        least = min(rise / count for rise, count in zip(rises, frames[1:], strict=True))
        if least <= 0 or site in queues:
            continue
        rising.append(site)
        if least >= _LEAST_BYTES:
            rate = sum(rises) / (sum(frames[1:]) * STEP)
            unseen -= rate
            text = f"{site.place} makes {format_bytes(rate)} of objects a second that are kept"
            yield Growth("memory", site, rate, text)
    if unseen >= max(_LEAST_UNSEEN_RATE, swelling / 2):
        yield _kept_by_library(rising, unseen)


def _kept_by_library(rising: list[Site], rate: float) -> Growth:
    """Python sees only the few bytes of an object such as a Surface, and not its pixels."""
    kept: Counter[tuple[Site | None, str]] = Counter()
    for each in gc.get_referents(*gc.get_objects()):
        is_of_library = not str(type(each).__module__).startswith(("builtins", "sandbox"))
        if is_of_library and (made := tracemalloc.get_object_traceback(each)):
            kept[_site_of(made), type(each).__name__] += 1
    text = f"a library keeps {format_bytes(rate)} more memory each second"
    for (site, kind), count in kept.most_common():
        if site and site in rising and count >= _TRACED_PERIODS:
            return Growth("memory", site, rate, f"{site.place} keeps each new {kind}, and {text}")
    return Growth("memory", None, rate, text)


def _site_of(traceback: tracemalloc.Traceback) -> Site | None:
    lines = (line for line in reversed(traceback) if is_authored(line.filename))
    return next((Site("", line.filename, line.lineno, line.lineno) for line in lines), None)
