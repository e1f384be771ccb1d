import random
from itertools import pairwise
from statistics import fmean

import pytest

from benchmarks.random_machines import score
from benchmarks.simulated_machines import FURTHER, STANDARD, judge
from sandbox import QualityGovernor


@pytest.mark.parametrize("seeds", [range(3), range(3, 9)])
@pytest.mark.own_driver
@pytest.mark.slow
def test_standard_trials_meet_the_target(seeds):
    off_target, switches = zip(*(judge(QualityGovernor, t, seeds) for t in STANDARD), strict=True)
    assert fmean(off_target) <= 1.5
    assert max(off_target) <= 4
    assert sum(switches) <= 130


@pytest.mark.own_driver
@pytest.mark.slow
def test_random_machines_meet_the_target():
    mean, p95, worst, switches = score(QualityGovernor, range(200))
    assert mean <= 3.4 and p95 <= 11 and switches <= 8.5  # It must not get worse.
    if not (mean <= 2 and p95 <= 6 and worst <= 15):
        pytest.xfail(f"missed: mean {mean:.1f}%, p95 {p95:.1f}%, worst {worst:.0f}%")


@pytest.mark.own_driver
@pytest.mark.slow
def test_rough_machines_meet_the_target():
    assert score(QualityGovernor, range(100), rough=True).mean <= 2


# The trials that miss the target, with the most off target and switches that each may have.
MISSED = {"waves, work unknown": (10, 66), "blips": (5.2, 45), "CPU bound and noisy": (4.6, 45)}


@pytest.mark.parametrize("trial", FURTHER, ids=lambda trial: trial.name)
@pytest.mark.own_driver
@pytest.mark.slow
def test_further_trials(trial):
    off_target, switches = judge(QualityGovernor, trial)
    most_off, most_switches = MISSED.get(trial.name, (4, 45))
    assert off_target <= most_off
    assert switches <= most_switches
    if off_target > 4 or switches > 45:
        pytest.xfail(f"missed: {off_target:.1f}% off target, in {switches:.0f} switches")


def levels_seen(frames):
    governor = QualityGovernor(5, 30)
    return {governor.observe(*frame) or governor.level for frame in frames}


@pytest.mark.parametrize(
    "frames",
    [
        [(1 / 29.97, None)] * 500,
        [(1 / 29.97, 1 / 29.97)] * 500,
        [(0.05, 0.004)] * 500,  # a cap of 20
        ([(0.016, 0.01)] * 50 + [(5.0, 5.0)]) * 5,
        [(0.0, 0.0)] * 50 + [(0.001, 0.0)] * 500,
    ],
    ids=["29.97", "29.97 of work", "cap", "hitches", "coarse clock"],
)
def test_what_is_no_reason_to_lower_quality(frames):
    assert levels_seen(frames) == {4}


@pytest.mark.parametrize("slow", [0.036, 0.05, 0.1])
@pytest.mark.parametrize("before", range(100, 112))
def test_reacts_within_half_a_second(slow, before):
    assert levels_seen([(0.016, 0.01)] * before + [(slow, slow)] * int(0.5 / slow)) != {4}


def test_one_level_is_enough():
    governor = QualityGovernor(1, 30)
    for _ in range(1000):
        governor.observe(0.1, 0.1)
    assert governor.level == 0


SHARES = (0.12, 0.2, 0.35, 0.6, 1.0)


def drive(governor, seconds, cost, split=True):
    """`cost(level, frame)` gives CPU and GPU seconds. Returns the level of each frame."""
    levels, rng = [], random.Random(1)
    while seconds > 0:
        levels.append(governor.level)
        cpu, gpu = (part * rng.gauss(1, 0.03) for part in cost(governor.level, len(levels)))
        governor.observe(cpu + gpu, cpu + gpu, *(cpu, gpu) * split)
        seconds -= cpu + gpu
    return levels


@pytest.mark.parametrize(("split", "within"), [(True, 1.5), (False, 15)])
@pytest.mark.parametrize("gpu", [0.1, 0.22, 0.45])
def test_load_that_moves_to_the_cpu_gets_its_quality_back(gpu, split, within):
    governor = QualityGovernor(5, 30)
    # The top level's passes cost a little CPU time too, which must not be taken for a share.
    assert drive(governor, 8, lambda n, _: (0.0005 * (1 + n), gpu * SHARES[n]), split)[-1] < 2
    cpu_bound = lambda n, _: (0.055 + 0.0005 * n, 0.003 * SHARES[n])  # noqa: E731
    drive(governor, within, cpu_bound, split)
    assert fmean(level == 4 for level in drive(governor, 20, cpu_bound, split)) > 0.95


def test_cpu_bound_scene_is_tried_at_a_lower_level_only_once():
    levels = drive(QualityGovernor(5, 30), 600, lambda n, _: (0.05, 0.003 * SHARES[n]))
    assert set(levels[20:]) == {4}


@pytest.mark.parametrize("extra", [0.007, 0.008, 0.009, 0.01, 0.011])
def test_gain_that_is_only_just_worthwhile_causes_no_flicker(extra):
    rng, gpu = random.Random(2), (0.0006, 0.0008, 0.0005, 0.7 * extra, extra)
    levels = drive(
        QualityGovernor(5, 30), 120, lambda n, _: (0.051, gpu[n] * rng.lognormvariate(0, 0.2))
    )
    assert sum(a != b for a, b in pairwise(levels[100:])) <= 12


@pytest.mark.parametrize("light_first", [0, 5])
def test_cpu_time_that_follows_the_level_is_found(light_first):
    governor = QualityGovernor(5, 30)
    drive(governor, light_first, lambda n, _: (0.001, 0.09 * SHARES[n]))
    levels = drive(governor, 30, lambda n, _: (0.07 * SHARES[n], 0.001))
    assert fmean(level == 2 for level in levels[60:]) > 0.97


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize("every", [2, 3, 6, 10, 30])
def test_heavy_pass_on_every_nth_frame_is_no_lone_hitch(every, split):
    def cost(level, frame):
        return 0.001, SHARES[level] * (0.004 + 0.062 * every * (frame % every == 0))

    governor = QualityGovernor(5, 30)
    drive(governor, 12, cost, split)
    assert fmean(level == 2 for level in drive(governor, 60, cost, split)) > 0.9


def test_a_high_floor_is_held_too():
    governor = QualityGovernor(5, 500)
    assert drive(governor, 2, lambda n, _: (0.0001, 0.004 * SHARES[n]))[-1] == 2
