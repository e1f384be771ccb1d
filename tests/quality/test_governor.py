import random
from itertools import count, pairwise
from statistics import fmean

import pytest

from benchmarks.pretend_screen import PretendScreen
from benchmarks.random_machines import score
from benchmarks.simulated_machines import FURTHER, STANDARD, judge
from sandbox import QualityGovernor
from tests.support import said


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
    assert mean <= 2 and p95 <= 6 and worst <= 15 and switches <= 8.5


@pytest.mark.parametrize("trial", FURTHER, ids=lambda trial: trial.name)
@pytest.mark.own_driver
@pytest.mark.slow
def test_further_trials(trial):
    off_target, switches = judge(QualityGovernor, trial)
    assert off_target <= 4
    assert switches <= 45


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


@pytest.mark.slow
def test_light_frames_that_wait_do_not_hide_heavy_ones(play):
    player, frames = play("spinning_cube", quality="auto", fps=60), count()
    player.frame_cost = lambda: 0.001
    player.gpu_cost = lambda: 0.16 * SHARES[player.quality.level] * (next(frames) % 6 == 0)
    player.seconds(6)
    assert len(player.seconds(4)) > 4 * 30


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


COSTS = (0.008, 0.014, 0.022, 0.04, 0.07)


@pytest.mark.parametrize("pacing", ["limit", "skip", "timer"])
def test_live_run_drops_explains_and_recovers(play, pacing):
    player = play("spinning_cube", quality="auto", fps=60, pacing=pacing)
    player.frame_cost, player.gpu_cost = lambda: 0.0, lambda: COSTS[player.quality.level]
    events = said(player.seconds(2))
    assert player.quality.name == "medium"
    assert "governor: 14 FPS: antialiasing off, effects off (medium)" in events
    player.gpu_cost = lambda: COSTS[player.quality.level] / 5
    player.seconds(2)
    assert player.quality.name == "ultra"


def test_cpu_bound_scene_keeps_its_quality_and_says_why(play):
    player = play("spinning_cube", quality="auto")
    player.frame_cost = lambda: 0.05
    player.seconds(3)
    assert player.quality.name == "ultra"
    assert player.run.quality.last_decision == "20 FPS: CPU-bound, so lower quality does not help"


def test_cpu_bound_scene_that_turns_gpu_bound_is_helped_at_once(play):
    player = play("spinning_cube", quality="auto")
    player.frame_cost = lambda: 0.06
    player.seconds(3)
    player.frame_cost = lambda: 0.001
    player.gpu_cost = lambda: COSTS[player.quality.level]
    player.seconds(1.5)
    assert player.quality.name == "medium"


def test_chosen_cap_below_the_floor_is_left_alone(play):
    player = play("spinning_cube", quality="auto", fps=20)
    player.frame_cost = lambda: 0.045
    assert {record.quality for record in player.seconds(3)} == {4}


def test_missed_refresh_counts_as_a_slow_frame(play):
    player = play("spinning_cube", quality="auto", screen=PretendScreen(50))
    player.frame_cost = lambda: 0.001
    player.gpu_cost = lambda: 0.021 if player.quality.level == 4 else 0.012
    player.seconds(2)
    assert player.quality.name == "high"


def test_level_that_the_gpu_lacks_is_passed_over(play, monkeypatch):
    from dataclasses import replace

    from sandbox.graphics import renderer

    *lower, ultra = renderer.LEVELS
    monkeypatch.setattr(renderer, "LEVELS", (*lower, replace(ultra, samples=1024)))
    player = play("spinning_cube", quality="ultra")
    assert [player.press("q")[-1].quality for _ in range(5)] == [2, 1, 0, 3, 2]


def test_scene_joins_in_with_parameters_and_effects(play, scene, write):
    write("red.frag", "out vec4 color; void main() { color = vec4(1, 0, 0, 1); }")
    body = """
        taps = Param(by_quality=(1, 2, 4, 8, 16))
        count = Param(by_quality=(1, 1, 1, 2, 2))
        def setup(self):
            self.made_with = self.count
            self.post("red.frag")
    """
    player = play(scene(body), quality="high")
    assert (player.centre(), player.scene.taps, player.scene.made_with) == ([255, 0, 0], 8, 2)
    player.press("q")
    assert (player.centre()[0] < 30, player.scene.taps, player.scene.made_with) == (True, 4, 1)
    player.press("=", "q")
    assert player.scene.taps == 6
