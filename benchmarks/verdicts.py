"""How often `compare` and the gate are right, where the answer is known."""

import json
import os
import subprocess
import tempfile
from collections import Counter, defaultdict
from itertools import starmap
from pathlib import Path

from benchmarks.harness import SANDBOX, SCENES, print_table, run

RUNS = int(os.environ.get("COUNT", 20))
_SMALL = ("--size", "320x180")
_UNEVEN = (SCENES / "uneven.py", *_SMALL)
_FAULTS = {"a slow stretch": "slow_ms=25", "freezes": "freeze_ms=400"}
_VERDICTS = ("no difference", "slower", "faster", "unclear")


def verdicts() -> None:
    passes = (SCENES / "passes.py", *_SMALL, "--set", "load=8", "--b", "passes=11")
    cases: dict[str, tuple[object, ...]] = {
        "spinning_cube against itself": ("spinning_cube",),
        "10 passes against 11": passes,
        **{name: (*_UNEVEN, "--b", fault) for name, fault in _FAULTS.items()},
    }

    def row(name: str, arguments: tuple[object, ...]) -> tuple[object, ...]:
        results = [json.loads(run(*SANDBOX, "compare", *arguments, "--json")) for _ in range(RUNS)]
        counts, ratios = Counter(r["verdict"] for r in results), [r["ratio"] for r in results]
        tally = (counts[verdict] for verdict in _VERDICTS)
        return (name, *tally, f"{min(ratios):.3f} to {max(ratios):.3f}")

    print_table(f"`compare`, {RUNS} runs", ("", *_VERDICTS, "ratios"), starmap(row, cases.items()))


def gate() -> None:
    """Each run has a baseline of its own."""
    bench = [*SANDBOX, "bench", *map(str, _UNEVEN), "--headless", "--duration", "3", "--overwrite"]
    statuses = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        base, new = (str(Path(folder, name)) for name in ("base", "new"))
        gated = [*bench, "-o", new, "--baseline", base, "--fail-over", "10"]
        for _ in range(RUNS):
            run(*bench, "-o", base)
            for name, fault in {"no change": "slow_ms=0", **_FAULTS}.items():
                done = subprocess.run([*gated, "--set", fault], capture_output=True, text=True)
                statuses[name].append((done.returncode, "10% slower" in done.stderr))
    rows = [
        (name, seen.count((0, False)), seen.count((1, True))) for name, seen in statuses.items()
    ]
    print_table(f"The gate at 10%, {RUNS} runs", ("", "passed", "failed as slower"), rows)
