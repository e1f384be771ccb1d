"""What counts as growth, on a fake clock."""

import random
from collections import deque

import pytest

from sandbox.authored import Site
from sandbox.gpu.call_log import MB, Ledger, ObjectOrigin, Tally
from sandbox.measure.sampler import Sample
from sandbox.measure.trends import Trends

pytestmark = pytest.mark.own_driver

MAKER = Site("spawn", "game.py", 8, 5)
MOVER = Site("move", "game.py", 22, 20)
LIMITER = Site("main", "game.py", 40, 30)


def run(
    alive=lambda t: 5,
    cost=lambda t: 0.002,
    memory=lambda t: 0,
    seconds=10,
    steady=0.0,
    missed=lambda t: 0.0,
):
    samples = deque(maxlen=2000)
    tally = Tally()
    trends = Trends(samples, Ledger(by_origin={ObjectOrigin("texture", MAKER): tally}))
    trends.memory = lambda: 100 * MB + memory(now)
    now = 0.0
    frames = 0
    while now < seconds:
        busy = cost(now)
        parts = [(MOVER, busy, busy), (MOVER._replace(line=23), steady, steady)]
        for site, spent, used in *parts, (LIMITER, max(0.0, 1 / 60 - busy - steady), missed(now)):
            now += spent
            samples.append(Sample(now, spent, 0.0, used, [site], False, [], site))
        frames += 1
        tally.alive = int(alive(now))
        tally.made = max(tally.made, tally.alive)
        tally.bytes = tally.alive * MB
        if now >= trends.due:
            trends.mark(now, frames)
    return trends


@pytest.mark.parametrize("seconds", [3, 10, 600])
def test_a_leak_is_named_with_its_rate(seconds):
    (growth,) = run(alive=lambda t: 60 * t, seconds=seconds).growth()
    assert growth.text == "game.py:8 makes 60 textures a second (60 MB) and frees none"


@pytest.mark.parametrize(
    "alive",
    [
        lambda t: 500 * min(t, 0.8),
        lambda t: 60 * min(t, 7),
        lambda t: 300 * (1 - 0.5**t),
        lambda t: 60 * (t % 3),
        lambda t: 100 * (t > 4) + 100 * (t > 9),
    ],
    ids=["loading", "a full cache", "a cache that levels off", "collected now and then", "levels"],
)
def test_what_is_no_leak(alive):
    assert run(alive=alive).growth() == []


def test_a_function_that_slows_down():
    (growth,) = run(cost=lambda t: 0.002 + 0.002 * t).growth()
    assert (growth.kind, growth.site) == ("time", MOVER)
    assert growth.per_second == pytest.approx(0.002, 0.1)


def test_the_line_that_grows_is_named_beside_a_costlier_one():
    (growth,) = run(cost=lambda t: 0.0004 * t, steady=0.006).growth()
    assert growth.site == MOVER


@pytest.mark.parametrize("seed", range(20))
def test_neither_noise_nor_one_step_is_a_slowdown(seed):
    rng = random.Random(seed)
    step = rng.uniform(0, 20)
    assert run(cost=lambda t: rng.uniform(0.002, 0.01) * (1 + (t > step))).growth() == []


def test_the_process_grows_only_by_what_gl_objects_do_not_explain():
    (growth,) = run(memory=lambda t: 5 * MB * t).growth()
    assert growth.text == "the process grows by 5 MB a second"
    both = run(alive=lambda t: 5 * t, memory=lambda t: 5 * MB * t).growth()
    assert [each.kind for each in both] == ["texture"]


def test_a_limiter_is_waiting_and_no_cost():
    trends = run(cost=lambda t: 0.004)
    assert trends.lines() == [(MOVER, pytest.approx(0.004))]
    assert trends.waits() == [(LIMITER, pytest.approx(1 / 60 - 0.004))]


def test_work_that_is_sampled_in_the_limiter_is_neither_its_cost_nor_its_growth():
    trends = run(missed=lambda t: 0.001 + 0.0003 * t)
    assert [site for site, _ in trends.lines()] == [MOVER]
    assert trends.growth() == []


def test_a_line_that_waits_for_a_core_is_no_limiter():
    samples = deque(Sample(n / 100, 0.01, 0.007, 0.002, [], False, [], MOVER) for n in range(1, 11))
    trends = Trends(samples, None)
    trends.mark(0.0, 0)
    trends.mark(0.1, 1)
    assert (trends.lines(), trends.waits()) == ([(MOVER, pytest.approx(0.02))], [])
