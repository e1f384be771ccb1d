"""Measuring the inside of a shader: first by counts, and then by its clock."""

from collections.abc import Mapping

import numpy as np

from sandbox.glsl.instrumentation import stopwatches
from sandbox.glsl.instrumentation.counters import RunCounters
from sandbox.glsl.instrumentation.parsed_shader import CannotInstrumentError
from sandbox.glsl.parsing.syntax import Statement
from sandbox.gpu.driver import driver_of
from sandbox.inspection.attribution import Attribution, StopwatchTimes
from sandbox.inspection.instrument import instrumented_frame
from sandbox.inspection.shader_costs import CostSummary, ShaderCosts
from sandbox.inspection.shaders import InspectedShader
from sandbox.inspection.subject import Subject
from sandbox.inspection.sums import PixelSample, Sums

_MOST_PIXELS = 60_000  # of a sample
_LEAST_FRAGMENTS = 1000  # With fewer, the strips may have missed a small object.
_PLAIN_TIME = 0.05  # that the sampled pixels may take without an instrument
_MOST_DRAWS = 12
_CLOCK_REPEATS = 3
_WATCH = 450  # the price of the code that takes as long as a stopwatch's two readings
_LONG, _MEDIUM = 6, 0.25  # the least prices of such statements, in stopwatches
_NOTHING_TO_TIME = "no statement is long enough to time"


def profile_shaders(
    subject: Subject, gpu_times: Mapping[InspectedShader, float], use_clock: bool = True
) -> list[ShaderCosts]:
    """Profile the scene's shaders as they stand, the costliest first. `gpu_times` are per frame."""
    found = []
    for inspected, gpu_time in gpu_times.items():
        try:
            found.append(_measure(subject, inspected, gpu_time, use_clock))
        except CannotInstrumentError as error:
            found.append(ShaderCosts(inspected.name, gpu_time, problem=str(error)))
        finally:
            inspected.shader.detach_instrument()
    subject.check_drawing(is_ours=True)
    return sorted(found, key=lambda costs: -costs.gpu_time)


def _measure(
    subject: Subject, inspected: InspectedShader, gpu_time: float, use_clock: bool
) -> ShaderCosts:
    driver = driver_of(inspected.ctx)
    if not driver.picture.ok:
        raise CannotInstrumentError(driver.picture.text)
    counters = RunCounters(inspected.code, driver.prices.price_list)
    counts = _counted(subject, inspected, counters, gpu_time)
    costs = ShaderCosts(inspected.name, gpu_time)
    attribution = Attribution(counters, counts.in_step)
    own = attribution.prices
    if use_clock:
        try:
            attribution, own = _timed(subject, inspected, counters, counts)
            costs.method = "clock"
        except CannotInstrumentError as error:
            costs.why_counts = str(error)
    if not driver.prices.ok:
        costs.why_flat = driver.prices.text
    summary = CostSummary(
        counters, attribution, own / (own.sum() or 1), counts.total / counts.total[0]
    )
    costs.lines = summary.lines()
    costs.functions = summary.functions()
    costs.loops = summary.loops()
    return costs


def _counted(
    subject: Subject, inspected: InspectedShader, counters: RunCounters, gpu_time: float
) -> Sums:
    width, height = subject.size
    affordable = width * height * _PLAIN_TIME / max(gpu_time, _PLAIN_TIME)
    sample = PixelSample(min(_MOST_PIXELS, affordable), _MOST_DRAWS)
    counts = Sums(inspected, counters.lines, counters.count, sample)
    _draw(subject, counts)
    if counts.draws and counts.total[0] < min(_LEAST_FRAGMENTS, width * height):
        counts.sample = PixelSample(np.inf, _MOST_DRAWS)
        _draw(subject, counts)
    if not counts.total[0]:
        raise CannotInstrumentError("it shades no pixel in this frame")
    return counts


def _timed(
    subject: Subject, inspected: InspectedShader, counters: RunCounters, counts: Sums
) -> tuple[Attribution, np.ndarray]:
    """Time each piece by the shader clock. CannotInstrumentError says why that is impossible."""
    driver = driver_of(inspected.ctx)
    if not driver.clock.is_usable:
        raise CannotInstrumentError(driver.clock.text)
    expected = Attribution(counters, counts.in_step, runs_untaken=True)
    long_ones = expected.long_statements(_LONG * _WATCH)
    if not (long_ones or expected.medium_statements(_MEDIUM * _WATCH, long_ones)):
        raise CannotInstrumentError(_NOTHING_TO_TIME)
    long = _readings(subject, inspected, long_ones, counts.sample)
    attribution = Attribution(counters, counts.in_step, long.runs_untaken)
    medium = StopwatchTimes()
    if medium_ones := attribution.medium_statements(_MEDIUM * _WATCH, long_ones):
        medium = _readings(subject, inspected, medium_ones, counts.sample)
    own = attribution.own_times(long, medium, _WATCH)
    if not own.any():
        raise CannotInstrumentError(_NOTHING_TO_TIME)
    return attribution, own


def _readings(
    subject: Subject, inspected: InspectedShader, statements: list[Statement], sample: PixelSample
) -> StopwatchTimes:
    lines = stopwatches.with_stopwatches(inspected.code, statements)
    count = stopwatches.FIRST_STATEMENT + len(statements)
    clocks = Sums(inspected, lines, count, sample, _CLOCK_REPEATS)
    _draw(subject, clocks)
    ticks = clocks.in_step.tolist()
    groups = ticks[stopwatches.FRAGMENTS] or 1
    inside = ticks[stopwatches.EMPTY] / groups
    outside = ticks[stopwatches.AROUND_EMPTY] / groups - inside
    rest = ticks[stopwatches.REST] - inside * groups
    runs_untaken = ticks[stopwatches.AROUND_UNTAKEN] / groups > inside + outside
    times = ticks[stopwatches.FIRST_STATEMENT : count]
    return StopwatchTimes(statements, times, rest, inside, outside, runs_untaken)


def _draw(subject: Subject, instrument: Sums) -> None:
    with instrumented_frame([instrument]):
        subject.draw(is_moving=True)
