"""Measuring the inside of a shader: first by counts, and then by its clock."""

from collections.abc import Mapping

import numpy as np

from sandbox.glsl.taps import stopwatches
from sandbox.glsl.taps.counters import Counters
from sandbox.glsl.taps.tappable import CannotTapError
from sandbox.gpu.software_renderer import draws_on_cpu
from sandbox.inspection.attribution import Attribution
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
# The price of a statement that takes a few times as long as two readings of the clock.
_LONG_ON_CPU = 3000
_LONG_ON_GPU = 300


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
    counters = Counters(subject.code, draws_on_cpu(session.display.ctx))
    counts = _counted(session, subject, counters, gpu_time)
    attribution = Attribution(counters, counts.in_step)
    own = _timed(session, subject, attribution, counts.sample) if use_clock else attribution.prices
    summary = Summary(counters, attribution, own / (own.sum() or 1), counts.total / counts.total[0])
    return ShaderCosts(
        subject.name,
        gpu_time,
        "clock" if use_clock else "counts",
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
    session: Session, subject: Subject, attribution: Attribution, sample: Sample
) -> np.ndarray:
    timed = attribution.worth_timing(
        _LONG_ON_CPU if draws_on_cpu(session.display.ctx) else _LONG_ON_GPU
    )
    if not timed:  # It is all one short stretch.
        return attribution.prices
    lines = stopwatches.with_stopwatches(subject.code, timed)
    count = stopwatches.FIRST_STATEMENT + len(timed)
    clocks = Sums(session, subject, lines, count, sample, _CLOCK_REPEATS)
    _draw(session, clocks)
    ticks = clocks.in_step
    groups = ticks[stopwatches.FRAGMENTS] or 1
    inside = ticks[stopwatches.EMPTY] / groups
    outside = ticks[stopwatches.AROUND_EMPTY] / groups - inside
    rest = ticks[stopwatches.REST] - inside * groups
    times = np.append(ticks[stopwatches.FIRST_STATEMENT : count], rest)
    own = attribution.own_times(timed, times, inside, outside)
    return own if own.any() else attribution.prices


def _draw(session: Session, tap: Sums) -> None:
    with tapped_frame([tap]):
        session.draw_nearly_still()
