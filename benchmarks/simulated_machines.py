"""Machines and loads, simulated frame by frame, on which a quality governor is judged."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

FLOOR = 30.0
BUDGET = 1 / FLOOR
FIVE_LEVELS = (1.0, 1.6, 2.4, 3.6, 6.0)
TEN_LEVELS = tuple(1.15**step for step in range(10))

Load = Callable[[float], float]  # milliseconds a frame, by the second


class Governor(Protocol):
    @property
    def level(self) -> int: ...

    def observe(self, frame_time: float, work_time: float | None) -> None: ...


GovernorType = Callable[[int, float], Governor]


def steady(ms: float) -> Load:
    return lambda _: ms


def burst(calm: float, heavy: float, start: float = 30, end: float = 60) -> Load:
    return lambda second: heavy if start <= second < end else calm


def wave(middle: float, height: float, slowness: float) -> Load:
    return lambda second: middle + height * math.sin(second / slowness)


@dataclass(frozen=True)
class Trial:
    name: str
    gpu_ms: Load  # at the best level
    cpu_ms: Load | None = None  # 2 ms unless given
    ladder: Sequence[float] = FIVE_LEVELS  # each level's relative GPU cost
    refresh: float | None = None
    knows_work: bool = True
    noise: float = 0.04
    hitch_every: float = math.inf  # seconds between lone stalls of 0.2 s
    seconds: float = 120.0


STANDARD = [
    Trial("light", steady(8), refresh=60),
    Trial("heavy from the start", steady(90)),
    Trial("burst", burst(10, 80), refresh=60),
    Trial("burst, fine levels", burst(10, 70), ladder=TEN_LEVELS, refresh=60),
    Trial("burst, work unknown", burst(10, 80), refresh=60, knows_work=False),
    Trial("cliff between levels", steady(40), ladder=(1, 1.3, 1.6, 2, 4.4)),
    Trial("half rate at 59.94 Hz", steady(22), refresh=59.94),
    Trial("CPU bound", steady(3), cpu_ms=steady(42)),
    Trial("lone hitches", steady(12), refresh=60, hitch_every=7),
    Trial("thermal ramp", lambda second: 15 + 0.8 * second, ladder=TEN_LEVELS),
    Trial("waves", wave(50, 40, 6), refresh=144),
    Trial("too slow at any level", steady(400)),
    Trial("scaling down costs more", steady(110), ladder=(2.6, 2.9, 2.0, 4, 6)),
]

FURTHER = [
    Trial("cooling down", lambda second: 120 - 0.9 * second, ladder=TEN_LEVELS),
    Trial("short bursts", lambda second: 70 if second % 20 > 17 else 9, refresh=60),
    Trial("blips", lambda second: 120 if second % 15 > 14.5 else 9, refresh=60),
    Trial("CPU burst", steady(4), cpu_ms=burst(2, 45), refresh=60),
    Trial("CPU bound, then GPU bound", burst(3, 60, 50, 120), cpu_ms=burst(45, 2, 50, 120)),
    Trial("CPU bound, work unknown", steady(3), cpu_ms=steady(42), refresh=60, knows_work=False),
    Trial("CPU bound and noisy", steady(2), cpu_ms=steady(55), noise=0.1),
    Trial("half CPU, half GPU", steady(40), cpu_ms=steady(18)),
    Trial("heavy and noisy", steady(80), noise=0.12),
    Trial("heavy with hitches", steady(60), refresh=120, hitch_every=5),
    Trial("heavy, work unknown", steady(60), refresh=60, knows_work=False),
    Trial("no vsync, work unknown", burst(12, 100), knows_work=False),
    Trial("half rate, work unknown", steady(22), refresh=59.94, knows_work=False, hitch_every=9),
    Trial("waves, work unknown", wave(45, 35, 9), refresh=60, knows_work=False),
    Trial("equal upper levels", steady(50), ladder=(1, 2, 4, 4, 4)),
    Trial("costly antialiasing", burst(20, 150), ladder=(1.2, 1.5, 1, 3, 9), refresh=75),
    Trial("three levels", burst(15, 60, 20, 90), ladder=(1, 2, 4), refresh=165),
    Trial("hopeless, then light", burst(8, 300, 10, 70), refresh=60),
]


def right_level(costs: list[float]) -> int:
    """The best level inside 85% of the budget; else the cheapest, if it gains 15%; else the top."""
    top = len(costs) - 1
    for level in range(top, -1, -1):
        if costs[level] <= 0.85 * BUDGET:
            return level
    return costs.index(min(costs)) if min(costs) <= 0.85 * costs[top] else top


def simulate(governor_type: GovernorType, trial: Trial, seed: int) -> tuple[float, int]:
    """Percent of time off target (too blurry, or slow for nothing), and the level switches."""
    noise = random.Random(seed)
    governor = governor_type(len(trial.ladder), FLOOR)
    clock, off_target, switches, hitches = 0.0, 0.0, 0, 0
    while clock < trial.seconds:
        level = governor.level
        cpu = (trial.cpu_ms(clock) if trial.cpu_ms else 2.0) / 1e3
        gpu = trial.gpu_ms(clock) / 1e3 / trial.ladder[-1]
        costs = [cpu + gpu * rung for rung in trial.ladder]
        jitter = noise.lognormvariate(0, trial.noise)
        work, right = costs[level] * jitter, right_level(costs)
        wrong = level < right or (level > right and work > 1.005 * BUDGET)
        if clock >= (hitches + 1) * trial.hitch_every:
            work, hitches = work + 0.2, hitches + 1
        frame = math.ceil(work * trial.refresh) / trial.refresh if trial.refresh else work
        if getattr(governor, "sees_gpu", False):
            governor.observe(frame, (costs[level] - cpu) * jitter)
        else:
            governor.observe(frame, work if trial.knows_work else None)
        clock += frame
        off_target += frame if wrong else 0.0
        switches += governor.level != level
    return 100 * off_target / clock, switches


def judge(
    governor_type: GovernorType, trial: Trial, seeds: range = range(3)
) -> tuple[float, float]:
    off_target, switches = zip(*(simulate(governor_type, trial, s) for s in seeds), strict=True)
    return fmean(off_target), fmean(switches)
