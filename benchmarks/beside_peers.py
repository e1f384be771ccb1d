"""Frame cost and pacing. The contestants take turns, over several rounds."""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import PEERS, SANDBOX, SCENES, print_table, stamps_of
from benchmarks.peers import CROWDS, CUBES, LIMITERS

Commands = dict[str, tuple[object, ...]]

ROUNDS = 7
_SETTLING = 30  # frames left out at the start of each run
_SMALL = ("--size", "320x240", "--no-vsync", "--quality", "medium", "--duration", 2)


def cube() -> None:
    commands: Commands = {"sandbox": (*SANDBOX, SCENES / "plain_cube.py", *_SMALL, "--hud", "fps")}
    commands |= {name: (*PEERS, "cube", name, 2) for name in CUBES}
    _frame_times("A cube and FPS text", commands, "bare loop")


def crowd() -> None:
    ours = (*SANDBOX, SCENES / "crowd.py", *_SMALL, "--hud", "off")
    commands: Commands = {
        "sandbox, a node each": ours,
        "sandbox, add_many": (*ours, "--set", "many=1"),
    }
    commands |= {name: (*PEERS, "crowd", name, 2) for name in CROWDS}
    _frame_times("2,000 turning cubes", commands, "sandbox, add_many")


def capture_cost() -> None:
    """It has no window, so that it also runs on a driver that cannot show one."""
    plain = (*SANDBOX, SCENES / "plain_cube.py", *_SMALL, "--hud", "off", "--headless")
    with tempfile.TemporaryDirectory() as folder:
        commands: Commands = {
            "plain": plain,
            "--capture": (*plain, "--capture", Path(folder, "run.csv")),
        }
        _frame_times("A cube with no window", commands, "plain")


def _frame_times(job: str, commands: Commands, floor: str) -> None:
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for name, command in commands.items():
            stamps = stamps_of(*command)["stamps"]
            settled = stamps[min(_SETTLING, len(stamps) // 2) :]
            times[name].append(1e6 * np.median(np.diff(settled)))
    rows = [
        (name, f"{min(t):.0f}", f"{median(t):.0f}", f"{median(t) / median(times[floor]):.2f}")
        for name, t in times.items()
    ]
    print_table(f"{job} at 320x240, µs a frame", ("", "best round", "median", "ratio"), rows)


def pacing() -> None:
    ours = ("--size", "64x64", "--no-vsync", "--hud", "off", "--quality", "medium")
    rows = []
    for rate in 60, 144:
        commands: Commands = {
            "sandbox": (*SANDBOX, SCENES / "empty.py", *ours, "--fps", rate, "--duration", 4)
        }
        commands |= {name: (*PEERS, "limit", name, 4, rate) for name in LIMITERS}
        figures = defaultdict(list)
        for _ in range(ROUNDS):
            for name, command in commands.items():
                figures[name].append(_evenness(rate, **stamps_of(*command)))
        for name, rounds in figures.items():
            error, p50, p99, cpu = np.median(rounds, axis=0)
            rows.append((name, rate, f"{error:+.4f}%", f"{p50:.1f}", f"{p99:.0f}", f"{cpu:.1f}%"))
    headings = ("", "FPS", "rate error", "median interval error, µs", "p99, µs", "CPU")
    print_table("Empty frames under each limiter", headings, rows)


def _evenness(rate: int, stamps: list[float], cpu: list[float]) -> tuple[float, ...]:
    intervals = np.diff(stamps[_SETTLING:])
    errors = 1e6 * abs(intervals - 1 / rate)
    rate_error = 100 * (1 / intervals.mean() / rate - 1)
    return (
        rate_error,
        *np.percentile(errors, (50, 99)),
        100 * (cpu[-1] - cpu[_SETTLING]) / intervals.sum(),
    )
