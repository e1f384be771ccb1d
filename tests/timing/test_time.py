import math
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmarks.pretend_window import FakeClock
from sandbox import Node, Spin, TimeSource
from sandbox.measure.summary import FpsCounter, RunSummary
from sandbox.quality.levels import LEVELS
from sandbox.timing.fixed_steps import FixedSteps
from sandbox.timing.schedules import SpanSchedule, steps_over
from sandbox.timing.time_source import Update
from tests.support import record


def steps_taken(fixed_steps, delta, step=lambda _: None):
    update = Update(delta, 1.0, False, delta, delta)
    fixed_steps.run(update, step)
    return update.fixed_steps


def deltas(gaps, start=100.0):
    source = TimeSource(iter(accumulate(gaps, initial=start)).__next__)
    assert source.tick() == 0
    return [source.tick() for _ in gaps], source


def test_first_tick_after_loading_is_zero():
    source = TimeSource(iter([0, 0.1, 9, 9.1]).__next__)
    source.tick(), source.tick(), source.resync()
    assert [source.tick(), source.tick()] == approx([0, 0.1])


def test_5000_fps_on_a_millisecond_clock_loses_no_time():
    gaps = [0, 0, 0, 0, 0.001] * 1000
    counter = FpsCounter()
    assert [counter.count(gap) for gap in gaps].count(True) == 1
    assert counter.fps == approx(5000)
    assert deltas(gaps)[1].elapsed == approx(1)


def test_uneven_frames_count_as_frames_over_time():
    counter = FpsCounter()
    for gap in [0.001, 0.004] * 200:
        counter.count(gap)
    assert counter.fps == approx(400)


def test_counter_changes_once_a_second_without_drift():
    counter = FpsCounter()
    assert sum(counter.count(0.07) for _ in range(1001)) == 70


@pytest.mark.parametrize("gap", [0.5, 2.0])
def test_steady_slow_frames_keep_their_speed(gap):
    assert deltas([gap] * 4)[0] == approx([0.25, gap, gap, gap])


@pytest.mark.parametrize("gap", [5, 3600])
def test_lone_gap_is_limited_but_measured(gap):
    seen, source = deltas([0.01, gap])
    assert (seen[-1], source.real_delta) == approx((0.25, gap))


def test_clock_that_steps_back():
    assert deltas([0.1, -50, 0.1])[0] == approx([0.1, 0, 0.1])


def test_changes_of_scale_cause_no_jump():
    clock = FakeClock(tick=0)
    source = TimeSource(clock)
    source.tick()
    for source.scale in 1, 0.5, 2, 0:
        for _ in range(100):
            clock.now += 0.01
            assert source.tick() == approx(0.01 * source.scale)
    assert source.elapsed == approx(3.5)


@pytest.mark.parametrize("scale", [-1, math.nan, math.inf])
def test_impossible_scale_is_refused(scale):
    with pytest.raises(ValueError, match="time scale"):
        TimeSource().scale = scale


def test_pause_and_single_step():
    source = TimeSource(FakeClock(tick=0.1))
    source.tick(), source.step()
    assert [source.tick(), source.tick()] == [1 / 60, 0]
    assert source.real_delta == approx(0.1)


def test_motion_is_as_smooth_after_a_week():
    node = Node(spin=Spin(degrees_per_second=45))
    node.advance(7 * 86400)
    angles = []
    for delta in deltas([0.0002] * 50, start=7 * 86400)[0]:
        node.advance(delta)
        angles.append(math.degrees(math.atan2(-node.matrix[0, 2], node.matrix[0, 0])))
    assert np.diff(angles) == approx(0.009, rel=1e-5)


@given(st.lists(st.floats(-10, 4000), max_size=40))
def test_any_clock_gives_bounded_forward_deltas(gaps):
    seen, source = deltas(gaps)
    for delta, gap, before in zip(seen, gaps, [0, *gaps], strict=False):
        assert delta == approx(min(max(gap, 0), max(0.25, 2 * before), 5), abs=1e-6)
    assert source.elapsed == approx(sum(seen))


@given(st.sampled_from([7, 30, 59.94, 60, 144, 5000]), st.integers(1, 5))
def test_fixed_steps_come_at_60_hz_at_any_frame_rate(fps, seconds):
    steps, frames = FixedSteps(FakeClock()), round(fps * seconds)
    assert sum(steps_taken(steps, 1 / fps) for _ in range(frames)) == math.ceil(
        frames / fps * 60 - 1e-6
    )


@pytest.mark.parametrize(("hz", "corrections"), [(60, 0), (59.94, 3), (60.06, 3), (30, 0)])
def test_fixed_steps_do_not_beat_against_the_screen(hz, corrections):
    starts = np.arange(3001) / hz + np.random.default_rng(0).uniform(-0.0005, 0.0005, 3001)
    steps = FixedSteps(FakeClock(), live=True)
    counts = np.array([steps_taken(steps, delta) for delta in np.diff(starts)])
    assert (counts != round(60 / hz)).sum() in (corrections, max(0, corrections - 1))
    assert counts.sum() == approx(60 * (starts[-1] - starts[0]), abs=1.1)


def test_second_stall_after_a_suspend_moves_the_scene_five_seconds():
    assert deltas([0.01, 3600, 3600])[0] == approx([0.01, 0.25, 5])


@given(st.floats(0, 20), st.sampled_from([1 / 10, 1 / 24, 1 / 59.94, 1 / 60, math.inf]))
def test_steps_land_on_their_end(seconds, step):
    steps = list(steps_over(seconds, step))
    assert sum(steps) == approx(seconds, abs=1e-8)
    assert set(steps[:-1]) <= {step} and max(steps, default=0) <= step


@pytest.mark.parametrize("costs", [(0.001, 0.001), (0.1, 0.1), (0.001, 0.03), (0.03, 0.002)])
def test_fast_and_slow_machines_cover_the_same_span(costs):
    clock = FakeClock(tick=0)
    schedule, steps = SpanSchedule(TimeSource(clock), clock, 5, costs[0]), []
    while clock.now < 5 - 1e-9:
        steps += schedule.steps()
        clock.now += costs[clock.now > 2]
    assert sum(steps) == approx(5, rel=0.05)
    assert costs[0] != costs[1] or steps == approx([costs[0]] * len(steps))


@given(st.lists(st.floats(1e-4, 5), min_size=1, max_size=400))
def test_streaming_summary_agrees_with_numpy(times):
    summary = RunSummary()
    for index, frame_time in enumerate(times):
        summary.add(record(index, frame_time, quality=LEVELS[index % 3]))
    worst = sorted(times)[-math.ceil(len(times) / 100) :]
    assert summary.overall().average_fps == approx(1 / np.mean(times))
    assert summary.overall().tail() == approx((np.percentile(times, 99), 1 / np.mean(worst)), 1e-3)


def test_a_span_never_stands_still_or_outruns_slow_physics():
    clock = FakeClock(tick=0)
    schedule, steps = SpanSchedule(TimeSource(clock), clock, 5, 0.0417), []
    while clock.now < 5:
        steps += schedule.steps()
        clock.now += 0.04
    assert min(steps) > 0.01
    physics, start = FixedSteps(clock), clock.now
    schedule, steps = SpanSchedule(TimeSource(clock), clock, 5, 0.05, physics.longest_delta), []
    while clock.now < start + 5:
        steps += schedule.steps()
        steps_taken(physics, steps[-1], lambda _: clock.sleep(0.025))
    assert max(steps) == 0.1


def test_summary_counts_a_slow_first_frame_as_the_report_does():
    summary = RunSummary()
    for index, frame_time in enumerate([0.05, 0.01, 0.01, 0.01]):
        summary.add(record(index, frame_time))
    summary.finish()
    (cause,) = summary.causes.costliest_first()
    assert (cause.name, cause.lost_time) == ("the first frame", approx(0.04, rel=0.01))


@pytest.mark.parametrize("fps", [24, 30, 60, 144])
def test_whole_seconds_of_fixed_steps_are_whole(fps):
    time = TimeSource()
    for second in range(1, 100):
        for _ in range(fps):
            time.apply(time.fixed_clock_update(1 / fps))
        assert time.elapsed == second
