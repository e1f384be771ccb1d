"""`--pacing latency`, and the input lag that is reported."""

import random

import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from tests.support import cli, read_capture_rows

PERIOD = 1 / 60


def played(play, scene, seconds, work, screen=None, **options):
    """Each frame's time from its update to its refresh, the refreshes, and the records."""
    options = {"pacing": "latency", "size": (1, 1)} | options
    player = play(scene("pass"), screen=screen or PretendScreen(60), **options)
    updates = []
    refreshes = []
    swap = player.display.present

    def present():
        swap()
        if len(refreshes) < len(updates):
            refreshes.append(player.display.shown)

    player.display.present = present
    player.frame_cost = lambda: updates.append(player.clock.now) or work(len(updates))
    records = list(player.run.frames(duration=seconds))
    return np.subtract(refreshes, updates)[10:], np.array(refreshes[10:]), records[10:]


def missed(refreshes, period=PERIOD):
    return (np.diff(refreshes) > 1.5 * period).mean()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_3_ms_scene_is_under_6_ms_old_at_its_refresh(play, scene, seed):
    rng = random.Random(seed)
    screen = PretendScreen(60, jitter=0.0005, seed=seed)
    ages, refreshes, _ = played(play, scene, 20, lambda _: rng.uniform(0.0027, 0.0033), screen)
    assert np.median(ages) < 0.006 and missed(refreshes) < 0.005


def test_the_other_modes_start_at_once(play, scene):
    ages, _, records = played(play, scene, 2, lambda _: 0.003, pacing="limit")
    assert np.median(ages) == approx(PERIOD, abs=0.0005)
    assert [record.input_lag for record in records] == approx(ages, abs=0.0005)


def test_the_reported_lag_is_the_true_one(play, scene):
    ages, _, records = played(play, scene, 2, lambda _: 0.003)
    assert np.median([record.input_lag for record in records]) == approx(np.median(ages), abs=3e-4)


@pytest.mark.parametrize("hitch", [0.012, 0.2])
@pytest.mark.parametrize("frames", [1, 5])
@pytest.mark.slow
def test_it_comes_back_after_a_hitch(play, scene, hitch, frames):
    ages, _, _ = played(play, scene, 7, lambda n: hitch if 100 <= n < 100 + frames else 0.003)
    assert ages[250:].max() < 0.0065


def test_a_scene_that_grows_is_started_sooner(play, scene):
    ages, refreshes, _ = played(play, scene, 6, lambda n: 0.003 if n < 100 else 0.011)
    assert missed(refreshes[100:]) == 0 and ages[-1] < 0.0145


def test_a_scene_that_fills_the_period_loses_nothing(play, scene):
    _, refreshes, _ = played(play, scene, 4, lambda _: 0.016)
    assert missed(refreshes) == 0


def test_under_a_cap_it_holds_the_rate_and_the_lag(play, scene):
    ages, refreshes, _ = played(play, scene, 6, lambda _: 0.003, fps=30)
    assert np.median(ages) < 0.006 and np.diff(refreshes) == approx(2 * PERIOD)


def test_under_a_cap_alone_input_is_read_just_before_the_work(play, scene):
    _, _, records = played(play, scene, 2, lambda _: 0.003, fps=30, vsync=False)
    assert max(record.input_lag for record in records) < 0.0045


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_capture_has_the_lag_only_in_a_window(window):
    options = "spinning_cube", "--size", "64x48", "--frames", 5, "--capture", "c.csv"
    window(*options).finish(key=None)
    rows = read_capture_rows("c.csv")
    assert (rows["input_lag_ms"] > 0).all()
    cli(*options, "--headless")
    assert read_capture_rows("c.csv")["input_lag_ms"].isna().all()
