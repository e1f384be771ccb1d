"""The governor on real scenes, in real time."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.harness import SANDBOX, print_table, run
from benchmarks.public_shaders import public_shaders
from sandbox.live.run import LiveRun
from sandbox.measure.timers import FinishTimer
from sandbox.quality.levels import LEVELS, Quality
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings

_GALLERY = (
    *("spinning_cube", "shadows", "water", "galaxy", "swarm", "particles"),
    *("tunnel", "raymarch", "rocket", "sprites", "breakout", "stress"),
)
_SIZE = (960, 540)
_MOMENT = 2.0
_BUDGET_USED = 0.87


@dataclass(frozen=True)
class _Outcome:
    quality: Quality
    frame_time: float


def shader_floor() -> None:
    rows = []
    for path in public_shaders():
        frames = _if_it_runs(path, "--quality", "ultra", "--frames", 2)
        frame_ms = 0 if frames is None else frames["frame_ms"].iloc[-1]
        if 125 <= frame_ms <= 1200:
            frames = _captured(path, "--duration", 5.5)
            later = frames[frames["time_s"] + frames["frame_ms"] / 1e3 > 1.5]
            fps = 1e3 / later["frame_ms"].mean()
            rows.append((path.name, round(frame_ms), round(fps, 1), later["scale"].median()))
    holding = sum(fps >= 29.5 for _, _, fps, _ in rows)
    title = f"{holding} of {len(rows)} shaders hold 30 FPS from 1.5 s on"
    print_table(title, ("shader", "ms at ultra", "FPS", "scale"), rows)


def buffer_floor() -> None:
    """A shader counts if it misses the floor in full, and holds it at an eighth of the width."""
    rows = []
    for path in public_shaders():
        frames = _if_it_runs(path, "--scale", 0.125, "--duration", 0.7)
        if frames is None or not frames["frame_ms"][3:].median() < 1e3 / 30:
            continue
        frames = _captured(path, "--duration", 6)
        later = frames[frames["time_s"] > 4]
        changes = _is_change(frames)
        if changes.any():
            fps = 1e3 / later["frame_ms"].mean()
            last = frames["time_s"][changes].max()
            rows.append(
                (path.name, round(fps, 1), later["scale"].median(), changes.sum(), round(last, 1))
            )
    holding = sum(row[1] >= 29.5 for row in rows)
    title = f"{holding} of {len(rows)} shaders with buffers hold 30 FPS from 4 s on"
    print_table(title, ("shader", "FPS", "scale", "changes", "the last at, s"), rows)


def calm() -> None:
    rows = []
    for busy, seconds in (0, 20), (0, 20), (0, 20), (1, 80), (1, 80):
        with _busy_processes(busy):
            frames = _captured("spinning_cube", "--duration", seconds)
        is_later = frames["time_s"] > 20
        changes = _is_change(frames)
        fps = 1e3 / frames["frame_ms"][frames["time_s"] > 5].mean()
        later = (changes & is_later).sum() if is_later.any() and busy else ""
        rows.append((busy, (changes & ~is_later).sum(), later, round(fps, 1)))
    headings = "busy processes", "changes in 20 s", "in the minute after", "FPS"
    print_table("The cube at 1280x720", headings, rows)


def losses() -> None:
    rows = []
    ratios = []
    for name in os.environ.get("GALLERY", " ".join(_GALLERY)).split():
        of_levels, of_governor, times = _compared(find_scene(name))
        ratios.append(of_governor / of_levels)
        rows.append((name, f"{of_levels:.4f}", f"{of_governor:.4f}", f"{ratios[-1]:.2f}", times))
    title = f"Mean FLIP error at the levels' frame times; median ratio {median(ratios):.2f}"
    headings = "", "five levels", "governor", "ratio", "its frame time over theirs"
    print_table(title, headings, rows)


def settled(path: Path, settings: Settings, seconds: float, at: float = _MOMENT) -> _Outcome:
    """The quality at which a live run ends, and its frame time there."""
    with Session(path, settings, "live") as session:
        session.start()
        session.seek(at)
        records = list(LiveRun(session).frames(duration=seconds))
    last = records[-1].quality
    return _Outcome(last, median(each.frame_time for each in records if each.quality is last))


def picture_at(path: Path, quality: Quality) -> np.ndarray:
    with Session(path, Settings(size=_SIZE, headless=True, quality="ultra"), "render") as session:
        session.start(FinishTimer)
        session.present.choose_quality(quality)
        session.seek(_MOMENT)
        return np.asarray(session.picture().convert("RGB"))


def pinned(path: Path, quality: Quality) -> _Outcome:
    return settled(path, Settings(size=_SIZE, hud="off", vsync=False, quality=quality.name), 1.5)


def governed(path: Path, frame_time: float) -> _Outcome:
    """It keeps some of its budget in hand, so for the same frame time it needs a larger one."""
    floor = _BUDGET_USED / frame_time
    return settled(path, Settings(size=_SIZE, hud="off", vsync=False, min_fps=floor), 4)


def flip_error(reference: np.ndarray, picture: np.ndarray) -> float:
    import flip_evaluator  # late, since the tests lack it

    return float(flip_evaluator.evaluate(reference / 255, picture / 255, "LDR")[1])


def _compared(path: Path) -> tuple[float, float, str]:
    reference = picture_at(path, LEVELS[-1])
    of_levels = []
    of_governor = []
    times = []
    for level in LEVELS[:-1]:
        theirs = pinned(path, level)
        ours = governed(path, theirs.frame_time)
        of_levels.append(flip_error(reference, picture_at(path, level)))
        of_governor.append(flip_error(reference, picture_at(path, ours.quality)))
        times.append(ours.frame_time / theirs.frame_time)
    return float(np.mean(of_levels)), float(np.mean(of_governor)), f"{np.mean(times):.2f}"


def _captured(*arguments: object) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "run.csv")
        run(*SANDBOX, *arguments, "--capture", capture)
        return pd.read_csv(capture, comment="#")


def _if_it_runs(*arguments: object) -> pd.DataFrame | None:
    """One shader that does not open must not end the benchmark."""
    try:
        return _captured(*arguments)
    except SystemExit as failure:
        print(failure)
        return None


def _is_change(frames: pd.DataFrame) -> "pd.Series[bool]":
    events = frames["events"].astype("string")
    return events.str.contains(r"governor: (?!.*does not help)", na=False).astype(bool)


@contextmanager
def _busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: 0"]))
            stack.callback(process.kill)
        yield
