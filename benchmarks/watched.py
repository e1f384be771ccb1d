"""`watch`: other people's programs, causes in each library, and its cost beside MangoHud's."""

import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median
from subprocess import DEVNULL

import numpy as np
from PIL import Image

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
_OUTCOMES = ("the same, with the HUD", "the same, and says why it has none", "different")
_PANEL, _COUNTER = (290, 300), (170, 30)  # the corners that the HUD may cover
_PATIENCE = 12
_ONLY_FPS = "fps_only"


def watched_examples() -> None:
    """Other people's programs cannot be kept here, so EXAMPLES names a folder with a folder of them
    for each library. It takes COUNT of each that draw the same twice when run alone.
    """
    if not (root := os.environ.get("EXAMPLES")):
        print("\nThis benchmark needs EXAMPLES, a folder of folders of programs.")
        return
    rows = []
    for library in sorted(Path(root).iterdir()):
        paths = sorted(library.rglob("*.py"))
        random.Random(SEED).shuffle(paths)
        outcomes = filter(None, (_watch_example(path, place) for place, path in enumerate(paths)))
        found = Counter(islice(outcomes, int(os.environ.get("COUNT", 10))))
        rows.append((library.name, *(found[outcome] for outcome in _OUTCOMES)))
    print_table("Examples under `watch`", ("", *_OUTCOMES), rows)


def _watch_example(path: Path, place: int) -> str | None:
    backend = ("glfw", "pygame2", "pyglet")[place % 3]
    env = os.environ | {"MODERNGL_WINDOW": backend, "SDL_AUDIODRIVER": "dummy"}
    alone, _ = _shown((sys.executable,), path, env)
    if alone is None or not np.array_equal(alone, _shown((sys.executable,), path, env)[0]):  # type: ignore[arg-type]
        return None
    watched, said = _shown(WATCH, path, env)
    outcome = "different"
    if watched is not None and watched.shape == alone.shape and "watching is off" not in said:
        changed = (watched != alone).any(axis=2)
        has_hud = changed[-_COUNTER[1] :, -_COUNTER[0] :].any()
        changed[: _PANEL[1], : _PANEL[0]] = False
        changed[-_COUNTER[1] :, -_COUNTER[0] :] = False
        if not changed.any() and has_hud != ("there is no HUD" in said):
            outcome = _OUTCOMES[0] if has_hud else _OUTCOMES[1]
    print(f"{path.name}: {outcome}", said[-400:] if outcome == "different" else "", flush=True)
    return outcome


def _shown(
    command: tuple[str, ...], example: Path, env: dict[str, str]
) -> tuple[np.ndarray | None, str]:
    """The window's picture, if it got that far, and what went to standard error."""
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "shown.png")
        whole = [*command, str(PROGRAMS / "on_steady_time.py"), str(example), str(picture)]
        with Path(folder, "said").open("w+") as said:
            process = subprocess.Popen(
                whole, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=said, start_new_session=True
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE)
            with suppress(ProcessLookupError):  # A process that it left would keep its window open.
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            said.seek(0)
            return np.array(Image.open(picture)) if picture.exists() else None, said.read()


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
    """The program times its own frames. The ways to run it take turns."""
    commands = {
        "alone": (sys.executable,),
        "MangoHud, only FPS": ("mangohud", "--dlsym", sys.executable),
        "watch --hud off": (*WATCH, "--hud", "off"),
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
