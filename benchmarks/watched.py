"""`watch`: its causes in each library, and what it adds to a frame beside MangoHud."""

import os
import sys
from collections import Counter
from statistics import median

from benchmarks.harness import PROGRAMS, SANDBOX, print_table, stamps_of
from benchmarks.hitches import RIGHT, SEED, ZINK, judged_run

WATCH = (*SANDBOX, "watch")
# There are no passes to name, and no upload of ours.
RIGHT_WHEN_WATCHED = RIGHT | {"gpu": "GPU$", "upload": "guilty_upload "}
_LIBRARIES = (
    *("glfw", "pygame", "pygame-surface", "pyglet", "arcade"),
    *("window-glfw", "window-pygame", "window-pyglet"),
)
_PLANTS = 33
_ROUNDS, _SECONDS = 7, 2
_ONLY_FPS = "fps_only"


def watched_hitches() -> None:
    cases: dict[str, tuple[str, dict[str, str]]] = {name: (name, {}) for name in _LIBRARIES}
    cases["glfw on zink"] = "glfw", ZINK
    outcomes = ("right", "vague", "innocent", "no hitch")
    rows = []
    for seed, (case, (library, env)) in enumerate(cases.items(), SEED):
        program = (PROGRAMS / "planted_program.py", library, seed, _PLANTS)
        judged = list(judged_run(WATCH, program, env, RIGHT_WHEN_WATCHED, first_frame=1))
        for kind, outcome, cause in judged:
            if outcome in ("vague", "innocent"):
                print(f"{case}, {kind}: {outcome}: {cause}")
        found = Counter(outcome for _, outcome, _ in judged)
        rows.append((case, *(found[outcome] for outcome in outcomes)))
    print_table("Planted hitches in watched programs", ("", *outcomes), rows)


def watch_cost() -> None:
    """The program times its own frames. The four ways to run it take turns."""
    commands = {
        "alone": (sys.executable,),
        "MangoHud, only FPS": ("mangohud", "--dlsym", sys.executable),
        "watch --hud fps": (*WATCH, "--hud", "fps"),
        "watch": WATCH,
    }
    env = os.environ | {"MANGOHUD_CONFIG": _ONLY_FPS}
    means: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(_ROUNDS):
        for name, command in commands.items():
            times = stamps_of(*command, PROGRAMS / "timed_triangle.py", _SECONDS, env=env)
            means[name].append(1e6 * times["mean"])
    alone = median(means["alone"])
    rows = [(name, f"{median(m):.0f}", f"{median(m) - alone:.0f}") for name, m in means.items()]
    print_table("A watched frame at 320x240, µs", ("", "mean", "added"), rows)
