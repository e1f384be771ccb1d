"""`sandbox SCENE`."""

from argparse import Namespace

from sandbox.cli.arguments import settings_from
from sandbox.commands.run import run_scene
from sandbox.loading.catalog import find_scene
from sandbox.timing.summary import FrameTimes, RunSummary
from sandbox.world.quality import LEVELS


def run_command(options: Namespace) -> int:
    settings, path, summary = settings_from(options), find_scene(options.scene), RunSummary()
    try:
        run_scene(path, settings, summary)
    finally:
        levels = sorted(summary.by_level.items(), reverse=True)
        if len(levels) == 1:
            print(f"{path.stem} at {LEVELS[levels[0][0]].name}: {_in_words(levels[0][1])}")
        elif levels:
            print(f"{path.stem}: {_in_words(summary.overall())}")
            for level, times in levels:
                print(f"  at {LEVELS[level].name}: {_in_words(times)}")
    return 0


def _in_words(times: FrameTimes) -> str:
    tail = times.tail()
    return (
        f"{times.frames} frames in {times.seconds:.2f} s, average {times.average_fps:.1f} FPS, "
        f"1% low {tail.low_1_percent_fps:.1f}, p99 {tail.p99 * 1e3:.2f} ms"
    )
