"""Machines and loads drawn at random, so that a governor cannot be fitted to a list of trials."""

import math
import random
from bisect import bisect
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, quantiles
from typing import NamedTuple

from benchmarks.simulated_machines import BUDGET, FLOOR, GovernorType, Load
from sandbox import QualityGovernor

SECONDS = 90.0
_HITCH = 0.2
_LATE_FRAMES = 3  # where CPU and GPU overlap


def _draw_load(rng: random.Random, least: float, most: float) -> Load:
    """Steps, a wave or a ramp between two costs, evenly on a logarithmic scale."""

    def cost() -> float:
        return math.exp(rng.uniform(math.log(least), math.log(most)))

    shape, first, second = rng.choice(["steps", "steps", "wave", "ramp"]), cost(), cost()
    if shape == "ramp":
        return lambda now: first * math.pow(second / first, now / SECONDS)
    if shape == "wave":
        speed, phase = math.tau / rng.uniform(15, 70), rng.uniform(0, math.tau)
        return lambda now: first * math.pow(second / first, (1 + math.sin(speed * now + phase)) / 2)
    ends = [rng.uniform(6, 40)]
    while ends[-1] < SECONDS:
        ends.append(ends[-1] + rng.uniform(6, 40))
    costs = [cost() for _ in ends]
    return lambda now: costs[bisect(ends, now)]


def _draw_shares(rng: random.Random) -> list[float]:
    """Some steps are free and some are cliffs. Upscaling may cost more than it saves."""
    shares = [1.0]
    while len(shares) < 5:
        shares.append(
            shares[-1] * rng.choice([1, 1.15, 1.4, 1.4, 1.9, 1.9, 3]) * rng.uniform(1, 1.1)
        )
    if rng.random() < 0.2:
        shares[1] = 1.15 * shares[2]
    return [share / max(shares) for share in shares]


@dataclass
class Machine:
    shares: list[float]
    gpu_ms: Load
    cpu_ms: Load
    overlaps: bool
    noise: float
    refresh: float | None
    hitch_every: float
    cpu_shares: Sequence[float] = (1.0,) * 5
    stolen: float = 0.0  # the seconds that other programs take out of one frame in three

    @classmethod
    def drawn(cls, rng: random.Random) -> "Machine":
        return cls(
            _draw_shares(rng),
            _draw_load(rng, 8, 220),
            _draw_load(rng, 1, rng.choice([6, 20, 70])),
            rng.random() < 0.5,
            rng.uniform(0.01, 0.08),
            rng.choice([None, 59.94, 60, 75, 120, 144]),
            rng.uniform(3, 12) if rng.random() < 1 / 3 else math.inf,
        )

    def roughened(self, rng: random.Random) -> "Machine":
        """As real ones are: the CPU's time may follow the level, or no time may."""
        rough = replace(self, stolen=rng.uniform(0.001, 0.008))
        (kind,) = rng.choices(["cpu follows", "none follows", "gpu follows"], [45, 15, 40])
        if kind == "cpu follows":
            rough.cpu_shares = sorted(_draw_shares(rng))
            rough.cpu_ms = _draw_load(rng, 15, 150)
            rough.gpu_ms = _draw_load(rng, 1, 12)
        elif kind == "none follows":
            rough.shares = [1.0] * len(self.shares)
        return rough

    def join(self, cpu: float, gpu: float) -> float:
        return max(cpu, gpu) if self.overlaps else cpu + gpu


class Score(NamedTuple):
    mean: float  # percent of time off target
    p95: float
    worst: float
    switches_a_minute: float


def simulate(
    governor_type: GovernorType, seed: int, whole_refreshes: bool, rough: bool = False
) -> tuple[float, int]:
    """Percent of time off target, and the level switches.

    With `whole_refreshes`, the budget is what keeps 30 FPS under vsync (26.7 ms at 75 Hz), and the
    sandbox's governor is told the refresh period, as in a live run.
    """
    rng = random.Random(seed)
    machine, governor, budget = Machine.drawn(rng), governor_type(5, FLOOR), BUDGET
    if rough:
        machine = machine.roughened(rng)
    if whole_refreshes and machine.refresh:
        budget = min(BUDGET, math.floor(1.05 * BUDGET * machine.refresh) / machine.refresh)
        if isinstance(governor, QualityGovernor):
            governor.refresh_period = 1 / machine.refresh
    now, off_target, switches, hitches = 0.0, 0.0, 0, 0
    unread: deque[tuple[int, float, float, float]] = deque()
    while now < SECONDS:
        level, cpu, gpu = governor.level, machine.cpu_ms(now) / 1e3, machine.gpu_ms(now) / 1e3
        costs = [
            machine.join(cpu * of_cpu + machine.stolen, gpu * of_gpu + machine.stolen)
            for of_cpu, of_gpu in zip(machine.cpu_shares, machine.shares, strict=True)
        ]
        cpu *= machine.cpu_shares[level] * rng.lognormvariate(0, machine.noise)
        gpu *= machine.shares[level] * rng.lognormvariate(0, machine.noise)
        wrong = _is_off_target(costs, level, machine.join(cpu, gpu), budget)
        if rough:
            cpu += machine.stolen * (rng.random() < 1 / 3)
            gpu += machine.stolen * (rng.random() < 1 / 3)
        if now >= (hitches + 1) * machine.hitch_every:
            cpu, hitches = cpu + _HITCH, hitches + 1
        frame = machine.join(cpu, gpu)
        frame = math.ceil(frame * machine.refresh) / machine.refresh if machine.refresh else frame
        now, off_target = now + frame, off_target + frame * wrong
        unread.append((level, frame, cpu, gpu))
        if len(unread) > _LATE_FRAMES * machine.overlaps:
            drawn_at, frame, cpu, gpu = unread.popleft()
            work = machine.join(cpu, gpu)
            if drawn_at == level and isinstance(governor, QualityGovernor):
                governor.observe(frame, work, cpu, gpu)
            elif drawn_at == level:
                governor.observe(frame, gpu if getattr(governor, "sees_gpu", False) else work)
        switches += governor.level != level
    return 100 * off_target / now, switches


def _is_off_target(costs: list[float], level: int, work: float, budget: float) -> bool:
    """Below a level that is plainly affordable, or slow where a lower one would gain 15%."""
    if min(costs[level + 1 :], default=math.inf) <= max(0.85 * budget, 1.02 * min(costs)):
        return True
    gain = min(costs[:level], default=math.inf) <= 0.85 * max(budget, costs[level])
    return gain and work > 1.005 * budget


def score(
    governor_type: GovernorType, seeds: range, whole_refreshes: bool = False, rough: bool = False
) -> Score:
    runs = (simulate(governor_type, seed, whole_refreshes, rough) for seed in seeds)
    off, switches = zip(*runs, strict=True)
    return Score(fmean(off), quantiles(off, n=20)[-1], max(off), fmean(switches) * 60 / SECONDS)
