"""From a frame's update to its refresh: in a real window and in real time, on a pretend screen."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.harness import SCENES, print_table
from benchmarks.pretend_screen import PretendScreen
from sandbox.display.window import Window
from sandbox.live.run import LiveRun
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.timing.pacer import Pacing

_SECONDS = 30
_RATE = 60


class _SyncedWindow(Window):
    """Its swaps wait for a pretend screen."""

    def __init__(self, screen: PretendScreen) -> None:
        self.on_swap: Callable[[float], None] = lambda shown: None
        self._pretend = screen
        super().__init__((320, 240), "latency")

    def set_vsync(self, on: bool) -> None:
        self.vsync = on
        self._pretend.vsync = on

    def present(self) -> None:
        super().present()
        self.on_swap(self._pretend.swap(time.perf_counter()))
        time.sleep(max(0.0, self._pretend.released - time.perf_counter()))


def latency() -> None:
    rows = [(pacing, *_figures(pacing)) for pacing in ("limit", "latency")]
    headings = "--pacing", "update to refresh, median ms", "p99", "refreshes missed", "reported lag"
    print_table(f"A scene of 3 ms at {_RATE} Hz", headings, rows)


def _figures(pacing: Pacing) -> Sequence[str]:
    stamps, lags = _run(pacing)
    updates, refreshes = np.array(stamps[2 * _RATE :]).T
    ages = 1e3 * np.percentile(refreshes - updates, [50, 99])
    missed = 1 - (len(refreshes) - 1) / round((refreshes[-1] - refreshes[0]) * _RATE)
    return f"{ages[0]:.1f}", f"{ages[1]:.1f}", f"{missed:.2%}", f"{1e3 * np.median(lags):.1f}"


def _run(pacing: Pacing) -> tuple[list[tuple[float, float]], list[float]]:
    """The times of each frame's update and refresh, and the input lags that were reported."""
    settings = Settings(quality="medium", hud="fps", pacing=pacing)
    window = _SyncedWindow(PretendScreen(_RATE))
    stamps = []
    with Session(SCENES / "three_ms.py", settings, "live", display=window) as session:
        session.start(FinishTimer)
        scene = vars(session.timeline.instance.scene)
        window.on_swap = lambda shown: stamps.append((scene.get("updated", 0.0), shown))
        records = list(LiveRun(session).frames(duration=_SECONDS))
    return stamps, [record.input_lag or 0.0 for record in records]
