"""How a real window answers while its frames are slow, seen from outside."""

import json
import mmap
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import SANDBOX, SCENES, print_table, run

_SHADER = SCENES / "heavy.glsl"
_SIZE = (1280, 720)
# Chosen by GALLIUM_DRIVER, zink never puts its pictures on an X screen.
_ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}
_PINNED = ("--quality", "medium")
_KEYS = 200


class Desk:
    """A screen of its own, whose pixels can be read without asking the server, and a keyboard."""

    def __init__(self, env: dict[str, str], pixels: mmap.mmap, keys: subprocess.Popen[str]) -> None:
        self.env = env
        self._pixels = pixels
        self._keys = keys

    def press(self, key: str) -> None:
        assert self._keys.stdin
        self._keys.stdin.write(f"key --delay 0 {key}\n")
        self._keys.stdin.flush()

    def under_help(self) -> bytes:
        """A few pixels at the upper right, which the key help covers."""
        start = len(self._pixels) - 4 * _SIZE[0] * (_SIZE[1] - 14) + 4 * 1200
        return self._pixels[start : start + 64]

    @contextmanager
    def running(self, rounds: int, *options: object) -> Iterator[subprocess.Popen[bytes]]:
        command = *SANDBOX, _SHADER, "--set", f"rounds={rounds}", "--size", "1280x720", *options
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            list(map(str, command)), env=self.env, stdout=quiet, stderr=quiet
        ) as app:
            try:
                yield app
            finally:
                app.kill()


@contextmanager
def _desk(driver: dict[str, str]) -> Iterator[Desk]:
    with tempfile.TemporaryDirectory() as folder:
        command = "Xvfb", "-displayfd", "1", "-noreset", "-fbdir", folder
        screen = "-screen", "0", "1280x720x24"
        with subprocess.Popen(command + screen, stdout=subprocess.PIPE) as server:
            assert server.stdout
            env = {**os.environ, **driver, "DISPLAY": f":{int(server.stdout.readline())}"}
            typing = subprocess.Popen(["xdotool", "-"], stdin=subprocess.PIPE, text=True, env=env)
            try:
                with typing, Path(folder, "Xvfb_screen0").open("rb") as file:
                    yield Desk(env, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), typing)
            finally:
                server.terminate()


def slow_frames() -> None:
    columns = [_figures({}), _figures(_ZINK)]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    print_table("A slow shader at 1280x720", ("", "llvmpipe", "zink"), rows)


def _figures(driver: dict[str, str]) -> dict[str, str]:
    with _desk(driver) as desk:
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
        with desk.running(rounds, *_PINNED, "--frames", 7, "--capture", capture) as app:
            app.wait()
        return float(pd.read_csv(capture, comment="#")["frame_ms"][2:].median()) / 1e3


def _key_delays(desk: Desk, rounds: int) -> list[float]:
    delays = []
    with desk.running(rounds, *_PINNED):
        time.sleep(9)  # The first picture would change those pixels too.
        for _ in range(_KEYS):
            time.sleep(random.uniform(0.05, 0.2))
            before = desk.under_help()
            pressed = time.perf_counter()
            desk.press("F1")
            while desk.under_help() == before:
                if time.perf_counter() > pressed + 30:
                    raise SystemExit("F1 changed nothing in 30 s")
                time.sleep(0.001)
            delays.append(time.perf_counter() - pressed)
    return delays


def _time_to_quit(desk: Desk, rounds: int, after: float) -> float:
    with desk.running(rounds, *_PINNED) as app:
        time.sleep(after)
        pressed = time.perf_counter()
        desk.press("Escape")
        app.wait()
        return time.perf_counter() - pressed


def _paused_cpu(desk: Desk, rounds: int) -> float:
    with desk.running(rounds, "--quality", "minimum") as app:
        time.sleep(4)
        desk.press("space")
        time.sleep(5)
        return psutil.Process(app.pid).cpu_percent(interval=10) / 100
