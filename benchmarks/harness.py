"""Running the sandbox and the peers as processes, and printing tables."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from sandbox.live.run import LiveRun
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings

SCENES = Path(__file__).parent / "scenes"
PROGRAMS = Path(__file__).parent / "programs"
SANDBOX = (sys.executable, "-m", "sandbox")
PEERS = (sys.executable, "-m", "benchmarks.peers")


def run(*command: object, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def stamps_of(*command: object, env: Mapping[str, str] | None = None) -> Any:
    """The line of JSON that a run prints, as with its `stamps` and `cpu` readings."""
    lines = run(*command, env=env).splitlines()
    return json.loads(next(line for line in lines if line.startswith("{")))


@contextmanager
def live_run(path: Path, settings: Settings) -> Iterator[LiveRun]:
    """In this process."""
    with Session(path, settings, "live") as session:
        session.start(FinishTimer, can_seek=True)
        yield LiveRun(session)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for docs/benchmarks.md."""
    print(f"\n{title}\n")
    for row in chain((headings, ["---"] * len(headings)), rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
