"""One scene of the suite: warm up, run, score."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

from sandbox.analysis.bench_results import SceneResult
from sandbox.analysis.capture_reader import read_capture
from sandbox.analysis.capture_writer import CaptureWriter
from sandbox.analysis.statistics import block_means, figures_of
from sandbox.app.assembly import describe_run
from sandbox.app.blame import blaming
from sandbox.app.loop import FrameLoop
from sandbox.app.screenshots import save_png
from sandbox.app.settings import Settings
from sandbox.display.display import Display
from sandbox.outputs import replacing
from sandbox.timing.schedules import FixedSchedule, SpanSchedule

WARM_UP = 1.0
_PICTURE_SIZE = (480, 480)


class SkippedError(Exception):
    """The user pressed N or Esc."""


def measure_scene(
    loop: FrameLoop, name: str, settings: Settings, folder: Path, report: Callable[[float], None]
) -> SceneResult:
    host, duration = loop.host, settings.duration
    assert duration
    loop.on_input = lambda: _obey_keys(loop.display)
    loop.profiler.detailed = True
    report(0.0)
    step = _warm_up(loop, min(WARM_UP, duration / 2))
    capture_path, next_report = folder / f"{name}.csv", 0.0
    with (
        replacing(capture_path) as draft,
        closing(CaptureWriter(draft, describe_run(loop, settings))) as capture,
    ):
        loop.schedule = SpanSchedule(host.time, time.perf_counter, duration, step)
        for record in loop.frames(duration=duration):
            capture.write(record)
            if record.start >= next_report:
                next_report += 0.5
                report(record.start / duration)
        _obey_keys(loop.display)
    with blaming(host.file.path):
        own_score = host.scene.score()
        if own_score is not None and not math.isfinite(own_score := float(own_score)):
            raise ValueError(f"score() must return a finite number, not {own_score}")
    _save_picture(loop, folder / f"{name}.png")
    capture_read = read_capture(capture_path)
    figures = figures_of(capture_read)
    score = figures["frames"] if own_score is None else own_score
    return SceneResult(
        name, "done", score, own_score is not None, figures, block_means(capture_read)
    )


def _warm_up(loop: FrameLoop, seconds: float) -> float:
    """Bring scene time to exactly `seconds`, and return the frame time to expect."""
    host = loop.host
    loop.schedule = FixedSchedule(host.time, step=0.0, jump=True)
    *_, second_frame = loop.frames(count=2)  # The first one compiles shaders.
    schedule = loop.schedule = SpanSchedule(
        host.time, time.perf_counter, seconds, second_frame.frame_time
    )
    times = [record.visible_time for record in loop.frames(duration=seconds)]
    if schedule.covered < seconds:
        host.advance([seconds - schedule.covered])
    host.time.resync()
    return fmean(times[len(times) // 4 :])


def _save_picture(loop: FrameLoop, path: Path) -> None:
    """From a frame of its own, since reading pixels back would slow a measured one."""
    loop.keep_last_picture, loop.on_input = True, lambda: None
    for _ in loop.frames(count=1):
        if picture := loop.last_picture:
            picture.thumbnail(_PICTURE_SIZE)
            save_png(picture, path)


def _obey_keys(display: Display) -> None:
    if display.typed or display.closing:
        typed = set(display.typed)
        display.typed.clear()
        display.closing |= "escape" in typed
        if display.closing or "n" in typed:
            raise SkippedError
