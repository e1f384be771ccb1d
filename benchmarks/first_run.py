"""How long the picture stands still in a first run, when the driver has no shader in its cache."""

import time
from statistics import median

import numpy as np

from benchmarks.desk import HEIGHT, WIDTH, Desk, open_desk
from benchmarks.harness import print_table

_ROUNDS = 5
_WATCHED = 6.0
_PATIENCE = 60.0
# These rows are clear of the HUD, and each scene has something that moves in them.
_ROWS = range(HEIGHT // 2 - 100, HEIGHT // 2 + 200, 20)


def first_run() -> None:
    rows = []
    for scene in "spinning_cube", "lamps":
        rounds = []
        for _ in range(_ROUNDS):
            with open_desk({"MESA_SHADER_CACHE_DISABLE": "true"}) as desk, desk.running(scene):
                gaps = np.diff(_changes(desk))
            rounds.append((gaps[0], gaps.max(), gaps[gaps > 0.25].sum()))
        rows.append((scene, *(f"{median(each):.2f}" for each in zip(*rounds, strict=True))))
    headings = "", "after the first frame", f"the longest in {_WATCHED:g} s", "all over 0.25 s"
    print_table("Seconds for which the picture stands still, at 1280x720", headings, rows)


def _changes(desk: Desk) -> list[float]:
    """The times at which the screen shows a new picture, from the first one on."""
    times: list[float] = []
    shown = _pixels(desk)
    end = time.perf_counter() + _PATIENCE
    while time.perf_counter() < end:
        time.sleep(0.005)
        if _pixels(desk) != shown:
            times.append(time.perf_counter())
            end = times[0] + _WATCHED
            time.sleep(0.015)  # The server may be in the middle of copying it.
            shown = _pixels(desk)
    return [*times, end]


def _pixels(desk: Desk) -> list[bytes]:
    return [desk.row(WIDTH // 3, y, WIDTH // 2) for y in _ROWS]
