"""How a real window answers while its frames are slow, seen from outside."""

import json
import random
import subprocess
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil

from benchmarks.desk import Desk, open_desk
from benchmarks.harness import SANDBOX, SCENES, print_table, run

_SHADER = SCENES / "heavy.glsl"
_UNDER_HELP = (1200, 14, 16)  # a few pixels that the key help covers
# Chosen by GALLIUM_DRIVER, zink never puts its pictures on an X screen.
_ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}
_PINNED = ("--quality", "medium")
_KEYS = 200


def slow_frames() -> None:
    columns = [_figures({}), _figures(_ZINK)]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    print_table("A slow shader at 1280x720", ("", "llvmpipe", "zink"), rows)


def _figures(driver: dict[str, str]) -> dict[str, str]:
    with open_desk(driver) as desk:
        rounds = round(40 / _plain_frame_time(desk, 40))  # for a frame of 1 s
        delays = 1e3 * np.percentile(_key_delays(desk, 5 * rounds), [50, 99])
        quitting = max(_time_to_quit(desk, 20 * rounds, after) for after in (3, 4, 5))
        ratios = [
            _live_frame_time(desk, rounds) / _plain_frame_time(desk, rounds) for _ in range(3)
        ]
        return {
            "key to pixels at 5 s a frame, median and p99": "{:.0f} and {:.0f} ms".format(*delays),
            "Esc at 20 s a frame, worst of 3": f"{quitting:.2f} s",
            "added to a frame of 1 s, with the full HUD": f"{median(ratios) - 1:+.1%}",
            "CPU once a paused picture is sharp": f"{_paused_cpu(desk, rounds):.1%} of a core",
        }


def _plain_frame_time(desk: Desk, rounds: int) -> float:
    """`bench` draws each frame in one piece, with no HUD."""
    with tempfile.TemporaryDirectory() as folder:
        options = "--set", f"rounds={rounds}", "--size", "1280x720", "--duration", 5, "-o", folder
        run(*SANDBOX, "bench", _SHADER, *options, *_PINNED, env=desk.env)
        results = json.loads(Path(folder, "results.json").read_text("utf-8"))
    return float(results["scenes"][0]["p50_ms"]) / 1e3


def _live_frame_time(desk: Desk, rounds: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "live.csv")
        with _running(desk, rounds, *_PINNED, "--frames", 7, "--capture", capture) as app:
            app.wait()
        return float(pd.read_csv(capture, comment="#")["frame_ms"][2:].median()) / 1e3


def _key_delays(desk: Desk, rounds: int) -> list[float]:
    delays = []
    with _running(desk, rounds, *_PINNED):
        time.sleep(9)  # The first picture would change those pixels too.
        for _ in range(_KEYS):
            time.sleep(random.uniform(0.05, 0.2))
            before = desk.row(*_UNDER_HELP)
            pressed = time.perf_counter()
            desk.press("F1")
            while desk.row(*_UNDER_HELP) == before:
                if time.perf_counter() > pressed + 30:
                    raise SystemExit("F1 changed nothing in 30 s")
                time.sleep(0.001)
            delays.append(time.perf_counter() - pressed)
    return delays


def _time_to_quit(desk: Desk, rounds: int, after: float) -> float:
    with _running(desk, rounds, *_PINNED) as app:
        time.sleep(after)
        pressed = time.perf_counter()
        desk.press("Escape")
        app.wait()
        return time.perf_counter() - pressed


def _paused_cpu(desk: Desk, rounds: int) -> float:
    with _running(desk, rounds, "--quality", "minimum") as app:
        time.sleep(4)
        desk.press("space")
        time.sleep(5)
        return psutil.Process(app.pid).cpu_percent(interval=10) / 100


def _running(
    desk: Desk, rounds: int, *options: object
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    return desk.running(_SHADER, "--set", f"rounds={rounds}", *options)
