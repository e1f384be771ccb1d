"""What keeps growing in a subject: GL objects, a function's time, or Python's memory."""

import gc
import tracemalloc
from collections import Counter
from itertools import pairwise

from sandbox.authored import Site, is_authored
from sandbox.gpu.call_log import LOG
from sandbox.inspection.subject import Subject
from sandbox.measure.trends import Growth, Trends, format_bytes, process_memory
from sandbox.timing.time_source import STEP

_PERIODS = 12
_MOST_FRAMES = 50  # of a period, so that ten seconds of the subject's own time are seen at most
_SAMPLE_EVERY = 0.001
_TRACED_DEPTH = 12
_TRACED_PERIODS = 4  # In the first, what is merely replaced seems to be new.
_LEAST_BYTES = 1024  # that a line keeps in each frame
_SLOW_FRAME = 0.05  # Tracing could make such a frame take seconds, so it needs a reason.


def growth_in(subject: Subject, seconds: float) -> list[Growth]:
    """Find what grows in so many seconds. Rates are by the subject's own clock."""
    sampler = subject.sampler(lambda now: now + _SAMPLE_EVERY, _SAMPLE_EVERY)
    trends = Trends(sampler.samples, LOG.ledger, STEP)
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
    if is_slow and process_memory() - memory < _LEAST_BYTES * frames:
        return list(trends.growth())
    return [*trends.growth(), *_kept_memory(subject, seconds / _PERIODS)]


def _kept_memory(subject: Subject, seconds: float) -> list[Growth]:
    """Tracing slows Python several times over, so it has frames of its own."""
    if tracemalloc.is_tracing():  # The author is using it.
        return []
    levels: list[Counter[Site]] = []
    frames = []
    tracemalloc.start(_TRACED_DEPTH)
    try:
        while len(levels) < _TRACED_PERIODS and not subject.is_over:
            frames.append(len(subject.frames(_MOST_FRAMES, seconds)))
            levels.append(_held_by_line())
    finally:
        tracemalloc.stop()
    if len(levels) < _TRACED_PERIODS or subject.is_over:
        return []
    found = []
    for site, _ in levels[-1].most_common():
        rises = [after[site] - before[site] for before, after in pairwise(levels)]
        if all(rise >= _LEAST_BYTES * count for rise, count in zip(rises, frames[1:], strict=True)):
            rate = sum(rises) / (sum(frames[1:]) * STEP)
            text = f"{site.place} keeps {format_bytes(rate)} more memory each second"
            found.append(Growth("memory", site, rate, text))
    return found


def _held_by_line() -> Counter[Site]:
    gc.collect()
    held: Counter[Site] = Counter()
    for each in tracemalloc.take_snapshot().statistics("traceback"):
        line = next((n for n in reversed(each.traceback) if is_authored(n.filename)), None)
        if line:
            held[Site("", line.filename, line.lineno, line.lineno)] += each.size
    return held
