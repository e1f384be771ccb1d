"""`sandbox SCENE`."""

import gc
from argparse import Namespace
from pathlib import Path

from sandbox.cli.arguments import settings_from
from sandbox.commands.run import run_scene
from sandbox.loading.catalog import find_scene
from sandbox.loading.loader import SceneType, freeze_libraries
from sandbox.measure.summary import CauseTotal, FrameTimes, RunSummary
from sandbox.quality.levels import LEVELS
from sandbox.runtime.settings import Settings
from sandbox.streams import printable

_MOST_CAUSES = 8


def run_command(options: Namespace) -> int:
    run_and_sum_up(find_scene(options.scene), settings_from(options))
    return 0


def run_and_sum_up(path: Path, settings: Settings, scene_type: SceneType | None = None) -> None:
    summary = RunSummary()
    freeze_libraries(path)
    try:
        run_scene(path, settings, summary, scene_type)
    finally:
        levels = sorted(summary.by_level.items(), reverse=True)
        if len(levels) == 1:
            print(f"{path.stem} at {LEVELS[levels[0][0]].name}: {_in_words(levels[0][1])}")
        elif levels:
            print(f"{path.stem}: {_in_words(summary.overall())}")
            for level, times in levels:
                print(f"  at {LEVELS[level].name}: {_in_words(times)}")
        summary.finish()
        _print_causes(summary.causes.costliest_first())
        gc.unfreeze()  # A script goes on after it.


def _in_words(times: FrameTimes) -> str:
    tail = times.tail()
    return (
        f"{times.frames} frames in {times.seconds:.2f} s, average {times.average_fps:.1f} FPS, "
        f"1% low {tail.low_1_percent_fps:.1f}, p99 {tail.p99 * 1e3:.2f} ms"
    )


def _print_causes(totals: list[CauseTotal]) -> None:
    if totals:
        print(f"Hitches: {sum(total.hitches for total in totals)}. Time lost, by cause:")
    for total in totals[:_MOST_CAUSES]:
        how_often = f"in {total.hitches}, worst {total.worst * 1e3:.0f} ms"
        print(printable(f"  {total.name} {total.lost_time * 1e3:.0f} ms {how_often}"))
    if rest := totals[_MOST_CAUSES:]:
        print(f"  {len(rest)} more causes {sum(total.lost_time for total in rest) * 1e3:.0f} ms")
