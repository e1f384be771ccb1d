"""How evenly the scene moves on a pretend screen, beside the known ways to make a delta."""

import math
import random
from collections import deque
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from benchmarks.harness import print_table
from benchmarks.pretend_screen import PretendScreen
from benchmarks.pretend_window import FakeClock, PretendWindow
from sandbox.live.run import LiveRun
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.world.arrays import Floats

JITTER = 0.003
SEEDS = range(100, 105)  # The tests use 0 to 9.

Rule = Callable[[Sequence[float], float], list[float]]  # from raw deltas and the true period


def moving_average(deltas: Sequence[float], _period: float) -> list[float]:
    recent: deque[float] = deque(maxlen=256)
    smoothed = []
    for delta in deltas:
        recent.append(delta)
        smoothed.append(fmean(recent))
    return smoothed


def godot(deltas: Sequence[float], period: float) -> list[float]:
    """Whole periods, with the remainder carried. It is given the true period from the start."""
    left, smoothed = 0.0, []
    for delta in deltas:
        left += delta
        smoothed.append(max(1, math.floor(left / period)) * period)
        left -= smoothed[-1]
    return smoothed


RULES: dict[str, Rule] = {
    "raw delta": lambda deltas, _: list(deltas),
    "moving average": moving_average,
    "Godot's rule": godot,
}


def play(screen: PretendScreen, seconds: float, slow_every: float = math.inf) -> Floats:
    """A whole live run. A row is a frame's raw delta, our delta and its step of display time."""
    clock, settings = FakeClock(), Settings(size=(1, 1), quality="medium", hud="off")
    window, work, rows = PretendWindow(settings.size, screen, clock), random.Random(screen.seed), []
    path = find_scene("rocket")
    with Session(path, settings, "live", display=window, clocks=clock.clocks()) as session:
        session.start(FinishTimer)
        for node in list(session.timeline.instance.stage.root.children):
            node.remove()
        for record in LiveRun(session).frames(duration=seconds):
            time = session.timeline.time
            rows.append((time.real_delta, time.delta, window.shown))
            slow = (record.index + 1) % slow_every == 0
            window.work = work.uniform(0.0005, 0.002) + slow / screen.hz
    table = np.array(rows[2:])
    return np.column_stack([table[1:, :2], np.diff(table[:, 2])])


def _deltas(frames: Floats, hz: float) -> list[Floats]:
    raw = frames[:, 0].tolist()
    return [frames[:, 1], *(np.array(rule(raw, 1 / hz)) for rule in RULES.values())]


def smoothness() -> None:
    rows: list[Sequence[object]] = []
    for hz in 60, 75, 144:
        for queue in 0, 2:
            errors = []
            for seed in SEEDS:
                frames = play(PretendScreen(hz, JITTER, queue, seed=seed), 20)
                errors.append([abs(d - frames[:, 2])[hz:] for d in _deltas(frames, hz)])
            p95 = np.percentile(np.hstack(errors), 95, axis=1)
            label = f"animation error, p95: {hz} Hz" + ", queue of 2" * bool(queue)
            rows.append((label, *(f"{1e3 * error:.3f}" for error in p95)))
    frames = play(PretendScreen(59.94, JITTER, seed=SEEDS[0]), 3600, slow_every=500)
    deltas, missed = _deltas(frames, 59.94), np.flatnonzero(frames[:-1, 2] > 1.5 / 59.94)
    drifts = [abs((delta - frames[:, 0]).cumsum()).max() for delta in deltas]
    rows.append(("greatest drift in an hour at 59.94 Hz", *(f"{1e3 * d:.1f}" for d in drifts)))
    after = [abs(delta[missed + 1] - 2 / 59.94).mean() for delta in deltas]
    rows.append(("mean error in making up a missed refresh", *(f"{1e3 * e:.2f}" for e in after)))
    print_table("A swap that returns up to 3 ms late, in ms", ("", "sandbox", *RULES), rows)
