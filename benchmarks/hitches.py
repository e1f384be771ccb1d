"""Whether planted hitches are named right, what watching costs, and the price of a save."""

import os
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, redirect_stdout
from itertools import islice
from pathlib import Path
from statistics import fmean, median
from types import SimpleNamespace
from typing import cast

import pandas as pd

from benchmarks import pretend_windows
from benchmarks.harness import SANDBOX, SCENES, live_run, print_table, stamps_of
from sandbox.measure.events import Priced
from sandbox.measure.hitches import HitchWatch
from sandbox.runtime.settings import Settings

SEED = int(os.environ.get("BENCHMARK_SEED", 7_400_000))  # Lower ones were used for tuning.
RIGHT = {
    **{kind: f"guilty_{kind} " for kind in ("python", "nested", "sleep", "numpy", "c_call")},
    "operator": "guilty_operator ",
    "collection": "garbage collection",
    "gpu": "GPU: mirror",
    "first_use": r".*first use of late\d+\.frag",
    "reload": r"reload of edited\.frag",
    "upload": "texture upload",
    "swap": "the swap",
    "system": "OS stall",
    "thread": "another thread: guilty_thread ",
}
# True of every plant, but not its name: its callers, or only where the time went.
_VAGUE = r"(plant|step|update|draw) \(|(CPU|GPU)(: (update|scene))?$|unknown"
ZINK = {"GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}
_CASES: dict[str, tuple[dict[str, str], tuple[str, ...]]] = {
    "uncapped": ({}, ()),
    "60 FPS cap": ({}, ("--fps", "60", "--set", "least_ms=36")),
    "12 ms of other work": ({}, ("--set", "work_ms=12", "--set", "least_ms=20")),
    "zink": (ZINK, ()),
}
_SHORT = ("--set", "least_ms=8")  # The ticks matter most where a hitch is about as long as one.
_WINDOWS = {"Windows' ticks": True, "the same with no finer clocks": False}


def hitches() -> None:
    by_kind: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_case: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for seed, (case, (env, options)) in enumerate(_CASES.items(), SEED):
        for kind, outcome, cause in judged_plants(seed, options, env):
            by_kind[kind][outcome] += 1
            by_case[case][outcome] += 1
            if outcome not in ("right", "no hitch"):
                print(f"{case}, {kind}: {outcome}: {cause}")
    outcomes = ("right", "vague", "innocent", "no hitch")
    total = sum(by_kind.values(), Counter[str]())
    counts = {**dict(sorted(by_kind.items())), **by_case, "all": total}
    rows = [(name, *(found[outcome] for outcome in outcomes)) for name, found in counts.items()]
    print_table("Planted hitches, by kind and by case", ("", *outcomes), rows)
    rows = []
    for seed, (case, has_fine_clocks) in enumerate(_WINDOWS.items(), SEED + len(_CASES)):
        with tempfile.TemporaryDirectory() as folder:
            env = pretend_windows.environment(Path(folder), has_fine_clocks)
            judged = list(judged_plants(seed, _SHORT, env))
        for kind, outcome, cause in judged:
            if outcome == "innocent":
                print(f"{case}, {kind}: {outcome}: {cause}")
        found = Counter(outcome for _, outcome, _ in judged)
        rows.append((case, *(found[outcome] for outcome in outcomes)))
    print_table("Hitches of 8 to 24 ms, with Windows' clocks imitated", ("", *outcomes), rows)


def judged_plants(
    seed: int, options: tuple[str, ...], env: dict[str, str]
) -> Iterator[tuple[str, str, str]]:
    plain = ("--size", "320x240", "--no-vsync", "--quality", "medium", "--set", f"seed={seed}")
    return judged_run(SANDBOX, (SCENES / "planted.py", *plain, *options), env, RIGHT)


def judged_run(
    command: Sequence[object],
    arguments: Sequence[object],
    env: dict[str, str],
    right: Mapping[str, str],
    first_frame: int = 0,
) -> Iterator[tuple[str, str, str]]:
    """Each plant's kind, how the worst hitch just after it was named, and that name.

    `first_frame` is the planter's number for the capture's first.
    """
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "planted.csv")
        output = stamps_of(*command, "--capture", capture, *arguments, env=os.environ | env)
        rows = pd.read_csv(capture, comment="#").dropna(subset="cause")
    rows["frame"] += first_frame
    for frame, kind in output["planted"]:
        after = rows[rows["frame"] >= frame]
        if kind == "reload":  # It comes when the save is seen, which may be many frames later.
            after = after[after["events"].astype(str).str.contains("reloaded")][:1]
        else:  # Another thread or process needs a moment, and a GPU may be a frame behind.
            after = after[after["frame"] <= frame + (8 if kind in ("system", "thread") else 2)]
        if after.empty:
            yield kind, "no hitch", ""
            continue
        cause = str(after["cause"].to_numpy()[after["frame_ms"].argmax()])
        is_true = re.match(_VAGUE, cause) or (kind, cause) == ("thread", "other threads")
        vague = "vague" if is_true else "innocent"
        yield kind, "right" if re.match(right[kind], cause) else vague, cause


def watching() -> None:
    """The cube benchmark's run. Blocks with and without the watch take turns in one process."""
    settings = Settings(size=(320, 240), vsync=False, hud="fps", quality="medium")
    times: defaultdict[bool, list[tuple[float, float]]] = defaultdict(list)
    with redirect_stdout(None), live_run(SCENES / "plain_cube.py", settings) as live:
        session = live._session
        watch = session.hitches
        ignoring = cast(
            "HitchWatch", SimpleNamespace(watching=nullcontext, explain=lambda record: None)
        )
        session.hitches = ignoring
        next(frames := live.frames())
        for block in range(120):
            watched = block % 4 in (1, 2)
            session.hitches = watch if watched else ignoring
            with session.hitches.watching():
                taken = [record.frame_time for record in islice(frames, 1000)][20:]
            times[watched].append((median(taken), fmean(taken)))
    off, on = ([median(column) for column in zip(*times[n], strict=True)] for n in (False, True))
    rows = [
        (name, f"{1e6 * a:.1f}", f"{1e6 * b:.1f}", f"{b / a - 1:+.1%}")
        for name, a, b in zip(("median frame", "mean frame"), off, on, strict=True)
    ]
    print_table("Watching for hitches, µs a frame", ("", "without", "with", "cost"), rows)


def prices() -> None:
    """Saves that change nothing, and saves that change a shader's work by a known share."""
    shader = """void mainImage(out vec4 color, vec2 pixel) {{
        for (int i = 0; i < {}; i++) pixel = sin(pixel.yx * {} + iTime);
        color = pixel.xyxy;
    }}"""
    noise, said = random.Random(SEED), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "edited.glsl")).write_text(shader.format(20, 1.5))
        with live_run(path, Settings(size=(320, 240), vsync=False, quality="medium")) as live:
            frames, rounds = live.frames(), 20
            for new in [20, 30, 30, 20] * 10:
                list(islice(frames, 300))
                path.write_text(shader.format(new, 1 + noise.random()))
                events = (event for record in islice(frames, 400) for event in record.events)
                found = [event.changes[0] for event in events if isinstance(event, Priced)]
                said[f"{rounds} to {new}" if new != rounds else "no change"].append(found)
                rounds = new
    rows = []
    for case, saves in said.items():
        shares = [change.after / change.before - 1 for found in saves for change in found]
        span = f"{min(shares):+.0%} to {max(shares):+.0%}" if shares else ""
        rows.append((case, len(saves), len(shares), span))
    print_table("The price of a save", ("rounds of the loop", "saves", "priced", "as"), rows)
