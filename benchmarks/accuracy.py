"""Whether the sandbox's figures agree with outside witnesses and known answers."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.harness import PROGRAMS, SANDBOX, SCENES, print_table, run
from sandbox import bundled
from sandbox.display.headless import Headless
from sandbox.graphics.compiler import compile_stages, read_stages
from sandbox.sources import Sources
from sandbox.world.arrays import Floats

_HEAVY = 40
_START_UP = 60  # rows of MangoHud's log: its own start, and the swaps that probe for vsync


def mangohud() -> None:
    scene = ("spinning_cube", "--quality", "medium", "--no-vsync", "--duration", 10)
    program = (PROGRAMS / "timed_triangle.py", 10)
    cases: dict[str, tuple[tuple[object, ...], tuple[object, ...]]] = {
        "a scene, uncapped": ((), scene),
        "a scene, --fps 50": (("--fps", 50), scene),
        "watch, uncapped": (("watch",), program),
        "watch, --fps 50": (("watch", "--fps", 50), program),
    }
    rows = []
    for label, (options, subject) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            capture = Path(folder, "own", "own.csv")
            capture.parent.mkdir()
            config = f"output_folder={folder},autostart_log=2,log_duration=6,log_interval=0"
            env = {**os.environ, "MANGOHUD_CONFIG": config}
            run("mangohud", "--dlsym", *SANDBOX, *options, "--capture", capture, *subject, env=env)
            (log,) = (p for p in Path(folder).glob("*.csv") if "summary" not in p.name)
            # Its times are in µs up to 0.6.8, so use `fps`.
            theirs = 1e3 / pd.read_csv(log, skiprows=2)["fps"].to_numpy()[_START_UP:]
            ours = _same_frames(pd.read_csv(capture, comment="#")["frame_ms"].to_numpy(), theirs)
        own_fps, their_fps = 1e3 / ours.mean(), 1e3 / theirs.mean()
        rows.append(
            (label, f"{own_fps:.2f}", f"{their_fps:.2f}", f"{own_fps / their_fps - 1:+.3%}")
        )
    print_table("Average FPS of the same frames", ("", "sandbox", "MangoHud", "difference"), rows)


def _same_frames(ours: Floats, theirs: Floats) -> Floats:
    """MangoHud logs a part of the run. Which part is told by correlation, which ignores scale."""
    parts = np.lib.stride_tricks.sliding_window_view(ours, len(theirs))
    return np.asarray(max(parts, key=lambda part: np.corrcoef(part, theirs)[0, 1]))


def gpu_time() -> None:
    """The best of five rounds each: in some, the system runs the renderer's threads on one core."""
    reported, true, query = np.min([(_reported_ms(), *_bare_draw_ms()) for _ in range(5)], axis=0)
    times = {"true": true, "gpu_ms": reported, "raw timer query": query}
    rows = [(name, f"{ms:.1f}", f"{ms / true - 1:+.1%}") for name, ms in times.items()]
    print_table("A heavy shader at 1280x720", ("", "ms", "error"), rows)


def _reported_ms() -> float:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "heavy.csv")
        scene = (SCENES / "passes.py", "--set", "passes=1", "--set", f"load={_HEAVY}")
        options = ("--headless", "--quality", "medium", "--hud", "off", "--frames", 20)
        run(*SANDBOX, *scene, *options, "--capture", capture)
        return float(pd.read_csv(capture, comment="#")["gpu_ms"].median())


def _bare_draw_ms() -> tuple[float, float]:
    """With plain moderngl: from the draw until a pixel of it has been read back, and by a query."""
    path = bundled.SHADERS / "stress.frag"
    with closing(Headless((1280, 720))) as display:
        program = compile_stages(display.ctx, read_stages(path, Sources(path.parent)), path)
        program["u_load"] = _HEAVY
        triangle, query = display.ctx.vertex_array(program, []), display.ctx.query(time=True)
        times = []
        for _ in range(20):
            started = time.perf_counter()
            with query:
                triangle.render(vertices=3)
            display.screen.read(viewport=(0, 0, 1, 1))
            times.append((1e3 * (time.perf_counter() - started), query.elapsed / 1e6))
    return median(true for true, _ in times), median(queried for _, queried in times)
