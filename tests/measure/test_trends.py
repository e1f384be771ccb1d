"""What counts as growth, on a fake clock."""

import random
from collections import deque

import pytest

from sandbox.authored import Site
from sandbox.gpu.call_log import MB, Ledger, ObjectOrigin, Tally
from sandbox.measure.analysis.run_summary import answer_lines, growth_lines
from sandbox.measure.sampler import Sample
from sandbox.measure.summary import MeanFrame
from sandbox.measure.trends import Growth, Trends
from tests.support import record

pytestmark = pytest.mark.own_driver

MAKER = Site("spawn", "game.py", 8, 5)
MOVER = Site("move", "game.py", 22, 20)
LIMITER = Site("main", "game.py", 40, 30)


def sampled(parts_at, seconds=10, seed=0, alive=lambda t: 5, memory=lambda t: 0):
    """`parts_at(time)` gives each site of a frame with its seconds. All but the limiter run."""
    rng = random.Random(seed)
    samples = deque(maxlen=2000)
    tally = Tally()
    trends = Trends(samples, Ledger(by_origin={ObjectOrigin("texture", MAKER): tally}))
    trends.memory = lambda: 100 * MB + memory(now)
    now = last = used = frames = 0
    due = 0.002
    while now < seconds:
        for site, length in parts_at(now):
            end = now + length
            while due < end:
                used += (site != LIMITER) * (due - now)
                samples.append(Sample(due, due - last, 0.0, used, [site], False, [], site))
                now, last, used, due = due, due, 0, due + rng.uniform(0.002, 0.0035)
            used += (site != LIMITER) * (end - now)
            now = end
        frames += 1
        tally.alive = int(alive(now))
        tally.made = max(tally.made, tally.alive)
        tally.bytes = tally.alive * MB
        if now >= trends.due:
            trends.mark(now, frames)
    return trends


def run(cost=lambda t: 0.002, steady=0.0, **more):
    def parts_at(now):
        busy = cost(now)
        wait = max(0.0, 1 / 60 - busy - steady)
        return (MOVER, busy), (MOVER._replace(line=23), steady), (LIMITER, wait)

    return sampled(parts_at, **more)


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
    (slow,) = run(memory=lambda t: 0.5 * MB * t, seconds=20).growth()
    assert slow.per_second == pytest.approx(0.5 * MB)
    assert run(memory=lambda t: 0.2 * MB * t, seconds=20).growth() == []
    both = run(alive=lambda t: 5 * t, memory=lambda t: 5 * MB * t).growth()
    assert [each.kind for each in both] == ["texture"]


def test_a_limiter_beside_little_of_the_authors_work_is_no_cost():
    trends = sampled(lambda t: [(MOVER, 0.0002), (None, 0.005), (LIMITER, 0.0115)])
    assert [site for site, _ in trends.waits()] == [LIMITER]
    assert LIMITER not in dict(trends.lines())


@pytest.mark.parametrize("work", [0.006, 0.01, 0.014])
def test_a_limiter_is_waiting_and_no_cost(work):
    trends = run(cost=lambda t: work)
    assert trends.lines() == [(MOVER, pytest.approx(work, 0.05))]
    assert trends.waits()[0] == (LIMITER, pytest.approx(1 / 60 - work, 0.15))


def test_work_before_a_limiter_is_neither_its_cost_nor_its_growth():
    trends = run(cost=lambda t: 0.006 + 0.0008 * t)
    assert [site for site, _ in trends.lines()] == [MOVER]
    assert [each.site for each in trends.growth()] == [MOVER]


def test_a_line_that_waits_for_a_core_is_no_limiter():
    samples = deque(Sample(n / 100, 0.01, 0.007, 0.002, [], False, [], MOVER) for n in range(1, 11))
    trends = Trends(samples, None)
    trends.mark(0.0, 0)
    trends.mark(0.1, 1)
    assert (trends.lines(), trends.waits()) == ([(MOVER, pytest.approx(0.02))], [])


def test_the_work_just_after_a_wait_gets_its_time():
    lines = dict(sampled(lambda t: [(MAKER, 0.002), (MOVER, 0.008), (LIMITER, 0.006)]).lines())
    assert lines == pytest.approx({MAKER: 0.002, MOVER: 0.008}, rel=0.1)


def test_the_chance_of_few_samples_is_no_slowdown():
    parts = [(MOVER._replace(line=n, first_line=n), 0.004) for n in range(12)]
    assert [seed for seed in range(100) if sampled(lambda t: parts, 3, seed).growth()] == []


def test_no_growth_is_left_out_of_a_summary():
    growth = [Growth("texture", MAKER, 1.0, f"leak {n}") for n in range(12)]
    assert list(growth_lines(growth)) == [f"Growth: leak {n}." for n in range(12)]


@pytest.mark.parametrize(("swap", "said"), [(0.012, 1), (0.001, 0)])
def test_a_slow_swap_is_named(swap, said):
    mean = MeanFrame()
    mean.add(record(frame_time=0.034, cpu_time=0.016, present_time=swap))
    lines = list(answer_lines("game", mean, run(), []))
    assert sum(f"{swap * 1e3:.1f} ms  in the swap" in line for line in lines) == said
