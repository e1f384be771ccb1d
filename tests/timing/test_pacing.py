import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmarks.pretend_window import FakeClock
from sandbox.measure.events import Hidden
from sandbox.timing.pacer import Pacer


def paced(rate, costs, mode="limit", oversleep=0.0):
    clock = FakeClock(tick=2e-6)
    clock.oversleep = oversleep
    pacer, starts = Pacer(clock.sleep, clock.clocks()), [clock()]
    pacer.configure(mode, rate)
    for cost in costs:
        clock.now += cost
        pacer.wait_until(pacer.next_deadline(starts[-1]))
        starts.append(clock())
    return np.diff(starts), clock


@pytest.mark.parametrize("rate", [0.5, 59.94, 60, 144])
def test_limit_is_even_and_does_not_drift(rate):
    intervals, _ = paced(rate, [0.001, 0.003] * 200, oversleep=0.0001)
    assert 1 / intervals.mean() == approx(rate, rel=1e-5)
    assert np.median(abs(intervals - 1 / rate)) < 5e-6


def test_no_burst_after_a_stall():
    intervals, _ = paced(60, [0.001] * 5 + [0.5] + [0.001] * 20)
    assert intervals[6:] == approx(1 / 60, abs=1e-5)


def test_small_delay_is_made_up_gently():
    intervals, _ = paced(60, [0.001] * 5 + [0.03] + [0.001] * 30)
    assert intervals.sum() == approx(36 / 60, abs=1e-4)


@given(st.sampled_from([30, 60, 144]), st.lists(st.floats(0, 0.08), min_size=1, max_size=30))
def test_no_load_makes_the_limiter_run_ahead(rate, costs):
    intervals, _ = paced(rate, costs)
    assert intervals.min() >= 0.9 / rate - 1e-9
    assert intervals.sum() >= len(costs) / rate - 1e-9


@pytest.mark.parametrize("oversleep", [0.00005, 0.001])
def test_spin_follows_the_measured_oversleep(oversleep):
    intervals, clock = paced(60, [0.0] * 1000, oversleep=oversleep)
    assert (clock.now - clock.slept) / 1000 < 0.1 * oversleep + 3e-5
    assert np.median(abs(intervals[200:] - 1 / 60)) < 1e-5


def test_timer_never_spins_and_merges_missed_ticks():
    intervals, clock = paced(50, [0.0] * 10 + [0.11] + [0.0] * 10, "timer", oversleep=0.0002)
    assert clock.now - clock.slept - 0.11 < 21 * 2e-5
    assert intervals[11:] == approx(0.02, abs=0.0003)


def test_timer_is_even_where_waiting_for_events_goes_by_a_coarse_tick():
    clock = FakeClock(tick=2e-6)

    def idle_as_on_windows(seconds):
        clock.now = math.ceil((clock.now + seconds) / 0.0156) * 0.0156

    pacer, starts = Pacer(idle_as_on_windows, clock.clocks()), [clock()]
    for rate in 144, 60, 10:
        pacer.configure("timer", rate)
        for _ in range(20):
            pacer.wait_until(pacer.next_deadline(starts[-1]))
            starts.append(clock())
        assert np.diff(starts[-20:]) == approx(1 / rate, abs=1e-4)


COUNTING = """
    def setup(self):
        self.steps, self.fixed, self.update_cost, self.fixed_cost = [], 0, None, None
    def update(self, dt):
        self.steps.append(dt)
        self.update_cost and self.update_cost()
    def fixed_update(self, dt):
        self.fixed += 1
        self.fixed_cost and self.fixed_cost()
"""


@pytest.mark.parametrize("draw", [0.001, 0.05, 0.6])
def test_skip_keeps_game_speed_in_equal_steps(play, scene, draw):
    player = play(scene(COUNTING), pacing="skip", time_scale=0.5)
    player.frame_cost = lambda: draw
    player.frames(3)
    records = player.seconds(6)
    assert set(player.scene.steps) == {0.5 / 60}
    real = records[-1].start - records[0].start
    assert records[-1].scene_time - records[0].scene_time == approx(0.5 * real, abs=0.01)
    assert {r.updates for r in records} == {max(1, round(draw * 60))}


def test_skip_draws_once_a_second_however_slow_update_is(play, scene, caplog):
    caplog.set_level("INFO")
    player = play(scene(COUNTING), pacing="skip")
    player.frame_cost = lambda: 0.3
    player.scene.update_cost = lambda: player.clock.sleep(0.05)
    assert max(r.frame_time for r in player.seconds(15)) < 1
    assert "update cannot keep up" in caplog.text


def test_slow_fixed_update_cannot_snowball(play, scene):
    player = play(scene(COUNTING))
    player.scene.fixed_cost = lambda: player.clock.sleep(0.03)
    records = player.seconds(5)
    assert max(r.frame_time for r in records) < 0.15
    assert re.match(r"dropped [1-9]\d* fixed steps", records[-1].events[0].text)


def test_skip_keeps_physics_that_there_is_time_for(play, scene):
    player = play(scene(COUNTING), pacing="skip")
    player.frame_cost, player.scene.fixed_cost = lambda: 0.6, lambda: player.clock.sleep(0.004)
    player.seconds(6)
    assert player.scene.fixed == len(player.scene.steps) > 250


@pytest.mark.parametrize(("pacing", "cost"), [("limit", 0.002), ("limit", 0.1), ("skip", 0.1)])
def test_every_hook_sees_a_press_once(play, scene, pacing, cost):
    hooks = "fixed_update", "update", "draw"
    body = "".join(f"def {h}(self, *_): self.seen += ['{h}'] * len(self.pressed)\n" for h in hooks)
    player = play(scene(body), pacing=pacing)
    player.frame_cost, player.scene.seen = lambda: cost, []
    player.frames(3)
    player.press("w")
    player.seconds(0.5)
    assert sorted(player.scene.seen) == sorted(hooks)


@pytest.mark.slow
def test_particles_end_the_same_with_and_without_skipping(play):
    def outcome(pacing, draw):
        player = play("particles", pacing=pacing, fps=60)
        player.frame_cost, states = lambda: draw, {}
        sim, step = player.scene, player.scene.fixed_update

        def watched(dt):
            step(dt)
            states[sim.steps] = sim.bounces, sim.sparks.positions.sum(), sim.ages.sum()

        sim.fixed_update = watched
        player.seconds(4)
        return states[150]

    smooth = outcome("limit", 0.001)
    assert smooth[0] > 100
    assert smooth == outcome("skip", 0.6) == outcome("limit", 0.11)


def test_minimised_window_draws_nothing_and_time_waits(play, scene):
    player = play(scene(COUNTING))
    player.frames(3)
    shown_at, player.display.hidden = player.clock.now + 30, True

    def idle(seconds):
        player.clock.sleep(seconds)
        player.display.hidden = player.clock.now < shown_at

    player.display.idle = idle
    (record,) = player.frames()
    assert (record.frame_time, record.visible_time) == approx((30.06, 0.01), abs=0.06)
    assert record.events == [Hidden(record.hidden_time)] and record.scene_time < 0.05
