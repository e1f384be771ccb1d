"""Measuring the inside of a shader: first by counts, and then by its clock."""

from collections.abc import Mapping

import numpy as np

from sandbox.glsl.syntax import Statement
from sandbox.glsl.taps import stopwatches
from sandbox.glsl.taps.counters import Counters
from sandbox.glsl.taps.tappable import CannotTapError
from sandbox.gpu.software_renderer import draws_on_cpu
from sandbox.inspection.attribution import Attribution, Readings
from sandbox.inspection.shader_costs import ShaderCosts, Summary
from sandbox.inspection.subjects import Subject
from sandbox.inspection.sums import Sample, Sums
from sandbox.inspection.tap import tapped_frame
from sandbox.runtime.session import Session

_MOST_PIXELS = 60_000  # of a sample
_LEAST_FRAGMENTS = 1000  # With fewer, the strips may have missed a small object.
_PLAIN_TIME = 0.05  # that the sampled pixels may take without a tap
_MOST_DRAWS = 12
_CLOCK_REPEATS = 3
# The price of the code that takes as long as a stopwatch's two readings. The GPU's is a guess.
_WATCH_ON_CPU = 450
_WATCH_ON_GPU = 80
_LONG, _MIDDLING = 6, 0.25  # the least prices of such statements, in stopwatches


def profile_shaders(
    session: Session, gpu_times: Mapping[Subject, float], use_clock: bool = True
) -> list[ShaderCosts]:
    """Of the scene as it stands, the costliest first. `gpu_times` are those of a frame."""
    use_clock &= stopwatches.EXTENSION in session.display.ctx.extensions
    found = []
    for subject, gpu_time in gpu_times.items():
        try:
            found.append(_measure(session, subject, gpu_time, use_clock))
        except CannotTapError as error:
            found.append(ShaderCosts(subject.name, gpu_time, problem=str(error)))
        finally:
            subject.shader.remove_tap()
    session.renderer.loop_limit.take_failure()  # Those were not the scene's own pictures.
    return sorted(found, key=lambda costs: -costs.gpu_time)


def _measure(session: Session, subject: Subject, gpu_time: float, use_clock: bool) -> ShaderCosts:
    counters = Counters(subject.code, draws_on_cpu(session.display.renderer))
    counts = _counted(session, subject, counters, gpu_time)
    timed = _timed(session, subject, counters, counts) if use_clock else None
    if timed:
        attribution, own = timed
    else:
        attribution = Attribution(counters, counts.in_step)
        own = attribution.prices
    summary = Summary(counters, attribution, own / (own.sum() or 1), counts.total / counts.total[0])
    return ShaderCosts(
        subject.name,
        gpu_time,
        "clock" if timed else "counts",
        use_clock,
        summary.lines(),
        summary.functions(),
        summary.loops(),
    )


def _counted(session: Session, subject: Subject, counters: Counters, gpu_time: float) -> Sums:
    width, height = session.display.size
    affordable = width * height * _PLAIN_TIME / max(gpu_time, _PLAIN_TIME)
    sample = Sample(min(_MOST_PIXELS, affordable), _MOST_DRAWS)
    counts = Sums(session, subject, counters.lines, counters.count, sample)
    _draw(session, counts)
    if counts.draws and counts.total[0] < min(_LEAST_FRAGMENTS, width * height):
        counts.sample = Sample(np.inf, _MOST_DRAWS)
        _draw(session, counts)
    if not counts.total[0]:
        raise CannotTapError("it shades no pixel in this frame")
    return counts


def _timed(
    session: Session, subject: Subject, counters: Counters, counts: Sums
) -> tuple[Attribution, np.ndarray] | None:
    """Also the time of each piece. None if no statement is long enough to time."""
    is_cpu = draws_on_cpu(session.display.renderer)
    watch = _WATCH_ON_CPU if is_cpu else _WATCH_ON_GPU
    expected = Attribution(counters, counts.in_step, runs_untaken=is_cpu)
    long_ones = expected.long_statements(_LONG * watch)
    if not (long_ones or expected.middling_statements(_MIDDLING * watch, long_ones)):
        return None
    long = _readings(session, subject, long_ones, counts.sample)
    attribution = Attribution(counters, counts.in_step, long.runs_untaken)
    middling = Readings()
    if middling_ones := attribution.middling_statements(_MIDDLING * watch, long_ones):
        middling = _readings(session, subject, middling_ones, counts.sample)
    own = attribution.own_times(long, middling, watch)
    return (attribution, own) if own.any() else None


def _readings(
    session: Session, subject: Subject, statements: list[Statement], sample: Sample
) -> Readings:
    lines = stopwatches.with_stopwatches(subject.code, statements)
    count = stopwatches.FIRST_STATEMENT + len(statements)
    clocks = Sums(session, subject, lines, count, sample, _CLOCK_REPEATS)
    _draw(session, clocks)
    ticks = clocks.in_step.tolist()
    groups = ticks[stopwatches.FRAGMENTS] or 1
    inside = ticks[stopwatches.EMPTY] / groups
    outside = ticks[stopwatches.AROUND_EMPTY] / groups - inside
    rest = ticks[stopwatches.REST] - inside * groups
    runs_untaken = ticks[stopwatches.AROUND_UNTAKEN] / groups > inside + outside
    times = ticks[stopwatches.FIRST_STATEMENT : count]
    return Readings(statements, times, rest, inside, outside, runs_untaken)


def _draw(session: Session, tap: Sums) -> None:
    with tapped_frame([tap]):
        session.draw_nearly_still()
