"""`tune` on heavy public shaders, with `compare` and NVIDIA's FLIP as the judges."""

import json
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from benchmarks.governed import flip_error
from benchmarks.harness import SANDBOX, print_table, run
from benchmarks.public_shaders import each_result, frame_time, single_tab, started
from sandbox.errors import SandboxError

_SIZE = (1280, 720)
_SMALL = (320, 180)
_FRAME_TIMES = (0.1, 1.3)  # at the full size
_MOMENTS = (1.9, 9.4)  # `tune` looks at neither.


@dataclass(frozen=True)
class _Tuned:
    seconds: float
    advised: float = 0.0
    confirmed: float = 0.0
    error: float = 0.0


def tuning() -> None:
    results = list(each_result(_tuned, 24))
    rows = [(path.name, *(f"{n:.3f}" for n in astuple(each))) for path, each in results]
    print_table("tune", ("", "seconds", "advised saving", "by compare", "FLIP error"), rows)
    tuned = [each for _, each in results]
    good = sum(e.confirmed >= 0.3 and e.error < 0.03 and e.seconds <= 60 for e in tuned)
    print(f"{good} of {len(tuned)} are 30% cheaper, with an error under 0.03, within a minute.")
    advised = [each for each in tuned if each.advised]
    near = sum(abs(each.advised - each.confirmed) <= 0.1 for each in advised)
    print(f"compare confirms {near} of {len(advised)} savings within 10 points.")


def _tuned(path: Path) -> _Tuned | None:
    if not (single_tab(path) and _is_heavy(path)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"tuned{path.suffix}")
        before = time.perf_counter()
        advice = json.loads(run(*SANDBOX, "tune", path, "-o", copy, "--json"))
        seconds = time.perf_counter() - before
        if not advice["changes"]:
            return _Tuned(seconds)
        ratio = json.loads(run(*SANDBOX, "compare", path, copy, "--duration", 1, "--json"))["ratio"]
        errors = [flip_error(_picture(path, at), _picture(copy, at)) for at in _MOMENTS]
    return _Tuned(seconds, advice["saving"], 1 - ratio, max(errors))


def _is_heavy(path: Path) -> bool:
    try:
        with started(path, _SMALL, _MOMENTS[0]) as session:
            seconds = frame_time(session, 1) * (_SIZE[0] / _SMALL[0]) ** 2
    except SandboxError:
        return False
    return _FRAME_TIMES[0] < seconds < _FRAME_TIMES[1]


def _picture(path: Path, at: float) -> np.ndarray:
    with started(path, _SIZE, at) as session:
        return np.asarray(session.picture().convert("RGB"))
