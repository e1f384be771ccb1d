"""What keeps growing in a subject: GL objects, a function's time, or memory."""

import tracemalloc
from statistics import median

from sandbox.gpu.call_log import LOG
from sandbox.inspection.subject import Subject
from sandbox.measure.trends import Growth, Trends, process_memory
from sandbox.timing.time_source import STEP
from sandbox.tools.profile.kept_memory import LEAST_BYTES, kept_memory

_PERIODS = 12
_MOST_PERIODS = 24  # while frames are getting slower, which takes longer to tell from noise
_SLOWER = 1.05
_MOST_FRAMES = 50  # of a period
_SAMPLE_EVERY = 0.001
_SLOW_FRAME = 0.05  # Tracing could make such a frame take seconds, so it needs a reason.


def growth_in(subject: Subject, seconds: float) -> list[Growth]:
    """Find what grows in about so many seconds. Rates are by the subject's own clock."""
    period = seconds / _PERIODS
    started = subject.clocks.now()
    memory = process_memory()
    growth, frames = _follow_trends(subject, period)
    is_slow = subject.clocks.now() - started > _SLOW_FRAME * frames
    is_level = process_memory() - memory < LEAST_BYTES * frames
    if (is_slow and is_level) or tracemalloc.is_tracing():  # The author may be using it.
        return growth
    kept = kept_memory(subject, period)
    explained = sum(each.per_second for each in kept)
    return [each for each in growth if each.site or each.per_second > 2 * explained] + kept


def _follow_trends(subject: Subject, period: float) -> tuple[list[Growth], int]:
    """Also returns the number of frames that it has drawn."""
    sampler = subject.sampler(lambda now: now + _SAMPLE_EVERY)
    trends = Trends(sampler.samples, LOG.ledger, STEP)
    trends.memory = process_memory
    frames = 0
    times: list[float] = []  # of a usual frame in each period
    with sampler.running():
        while True:
            trends.mark(subject.clocks.now(), frames)
            sampler.samples.clear()  # They would pass for a leak.
            is_slowing = times and times[-1] > _SLOWER * times[0]
            if subject.is_over or len(times) >= (_MOST_PERIODS if is_slowing else _PERIODS):
                return trends.growth(), frames
            records = subject.frames(_MOST_FRAMES, period)
            frames += len(records)
            times.append(median([record.frame_time for record in records] or [0.0]))
