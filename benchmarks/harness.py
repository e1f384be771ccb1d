"""Running the sandbox and the peers as processes, and printing tables."""

import json
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

SCENES = Path(__file__).parent / "scenes"
SANDBOX = (sys.executable, "-m", "sandbox")
PEERS = (sys.executable, "-m", "benchmarks.peers")


def run(*command: object, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def stamps_of(*command: object) -> Any:
    """The line of JSON with a run's `stamps` and `cpu` readings."""
    return json.loads(next(line for line in run(*command).splitlines() if line.startswith("{")))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for docs/benchmarks.md."""
    print(f"\n{title}\n")
    for row in chain((headings, ["---"] * len(headings)), rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
