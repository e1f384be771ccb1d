"""The sweep's table. FEATURES may name some of its rows, as in FEATURES=Labels,Chain."""

import os
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import PEERS, print_table, stamps_of
from benchmarks.sweep import features
from benchmarks.sweep.plain import SIZE, Frame, Plain
from sandbox import Watch
from sandbox.commands.scripting.session import ScriptSession
from sandbox.display.window import Window
from sandbox.gpu.software_renderer import threads_spread
from sandbox.live.run import LiveRun
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.render.exposure import Shots, pictures

_TIME_EACH = 0.6
_WARMING = 0.4
_WARMING_FRAMES = 3
_LEAST_FRAMES = 5


class Row(NamedTuple):
    scene: type[features.Feature]
    counts: tuple[int, int]
    plain: Callable[[Plain], Frame] | None  # None for raylib's text


ROWS = (
    Row(features.Alike, (20, 2000), Plain.instances),
    Row(features.Many, (20, 20_000), Plain.instances),
    Row(features.OwnUniforms, (20, 2000), Plain.own_uniforms),
    Row(features.OwnMeshes, (20, 2000), Plain.own_meshes),
    Row(features.OwnBoth, (20, 2000), Plain.own_meshes),
    Row(features.ChangingUniforms, (20, 2000), Plain.own_uniforms),
    Row(features.Uploads, (20, 2000), Plain.uploads),
    Row(features.Translucent, (20, 2000), Plain.sorted_instances),
    Row(features.Clear, (20, 500), Plain.own_meshes),
    Row(features.Sparks, (20, 2000), Plain.instances),
    Row(features.Lit, (20, 2000), Plain.shadowed_instances),
    Row(features.Colors, (20, 2000), Plain.assigned),
    Row(features.Positions, (20, 2000), Plain.assigned),
    Row(features.Rotations, (20, 2000), Plain.matrices),
    Row(features.Matrices, (20, 2000), Plain.matrices),
    Row(features.Blinking, (20, 2000), Plain.assigned),
    Row(features.Bodies, (20, 2000), Plain.assigned),
    Row(features.Adding, (20, 2000), Plain.assigned),
    Row(features.Chain, (30, 3000), Plain.chain),
    Row(features.Animated, (2, 100), Plain.standing),
    Row(features.Labels, (2, 200), None),
    Row(features.ChangingMesh, (100, 40_000), Plain.changing_mesh),
    Row(features.ChangingTexture, (1024, 1024**2), Plain.changing_texture),
    Row(features.Draws, (2, 200), Plain.draws),
    Row(features.Shadertoy, (2, 200), Plain.draws),
    Row(features.Sounds, (1, 4), Plain.spectra),
    Row(features.Passes, (1, 20), Plain.passes),
    Row(features.Effects, (1, 20), Plain.effects),
    Row(features.Sections, (2, 200), Plain.sections),
)


def sweep() -> None:
    wanted = os.environ.get("FEATURES")
    rows = [row for row in ROWS if not wanted or row.scene.__name__ in wanted.split(",")]
    headings = (
        "",
        "count",
        "live",
        "`render`",
        "`Session`",
        "without us",
        "that under `Watch`",
        "live, over without",
    )
    lines = (_line(row, count) for row in rows for count in row.counts)
    print_table("The median frame at 64x64 and medium, ms", headings, lines)


def _line(row: Row, count: int) -> tuple[object, ...]:
    with redirect_stdout(None):
        times = [way(row.scene, count) for way in (_live, _render, _script)]
        times += _plain(row.plain, count) if row.plain else [_raylib_text(count)]
    cells = [f"{1e3 * time:.2f}" for time in times] + [""] * (5 - len(times))
    return row.scene.__name__, f"{count:,}", *cells, f"{times[0] / times[3]:.1f}"


def _settings(count: int) -> Settings:
    params = {"count": str(count)}
    return Settings(size=SIZE, quality="medium", hud="off", headless=True, params=params)


def _live(scene: type[features.Feature], count: int) -> float:
    with Session(Path(features.__file__), _settings(count), "live", scene) as session:
        session.start(can_seek=True)
        frames = LiveRun(session).frames(duration=_TIME_EACH + _WARMING)
        times = [record.frame_time for record in frames]
        return median(times[min(_WARMING_FRAMES, len(times) // 2) :])


def _render(scene: type[features.Feature], count: int) -> float:
    with Session(Path(features.__file__), _settings(count), "render", scene) as session:
        shots = pictures(session, Shots(0.0, 60.0, 10**9), lambda *_: None)
        with closing(shots):  # type: ignore[type-var]
            return _median_time(lambda: next(shots))


def _script(scene: type[features.Feature], count: int) -> float:
    with ScriptSession(scene, size=SIZE, quality="medium", params={"count": count}) as session:
        return _median_time(session.step)


def _plain(prepare: Callable[[Plain], Frame], count: int) -> list[float]:
    """Alone, and watched."""
    with closing(Window(SIZE, "plain")) as display, threads_spread(display.ctx):
        plain = Plain(display.ctx, count)
        frame = prepare(plain)

        def whole_frame(end: Frame) -> None:
            plain.target.clear()
            frame()
            end()
            display.ctx.finish()

        alone = _median_time(partial(whole_frame, lambda: None))
        with Watch(hud="off") as watch:
            return [alone, _median_time(partial(whole_frame, watch.frame))]


def _raylib_text(count: int) -> float:
    stamps = stamps_of(*PEERS, "labels", "raylib", _TIME_EACH, count)["stamps"]
    return float(median(b - a for a, b in pairwise(stamps)))


def _median_time(frame: Frame) -> float:
    for _ in range(_WARMING_FRAMES):
        frame()
    times: list[float] = []
    end = time.perf_counter() + _TIME_EACH
    while (start := time.perf_counter()) < end or len(times) < _LEAST_FRAMES:
        frame()
        times.append(time.perf_counter() - start)
    return median(times)
