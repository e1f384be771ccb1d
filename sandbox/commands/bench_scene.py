"""One scene of the suite, in its own process: warm up, run, score."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from PIL.PngImagePlugin import PngInfo

from sandbox.analysis.bench_results import PICTURE_MARK
from sandbox.analysis.capture_writer import CaptureWriter
from sandbox.commands.worker import Channel
from sandbox.display.display import Display
from sandbox.display.headless import Headless
from sandbox.display.vsync import forced_rate
from sandbox.errors import SceneError
from sandbox.gpu.timers import GpuTimer
from sandbox.graphics.timer_check import best_timer_type
from sandbox.loading.blame import blaming
from sandbox.loading.loader import open_scene
from sandbox.outputs import replacing
from sandbox.runtime.assembly import describe_run, open_display, running
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.settings import Settings
from sandbox.timing.record import Size
from sandbox.timing.schedules import FixedSchedule, SpanSchedule

log = logging.getLogger(__name__)

WARM_UP = 1.0
_PICTURE_SIZE = (480, 480)


class Machine(NamedTuple):
    """What the first scene found. The others go by it."""

    renderer: str
    size: Size
    windowed: bool
    timer_type: type[GpuTimer]


class Measured(NamedTuple):
    own_score: float | None
    size: Size


class _StoppedError(Exception):
    """The user pressed N or Esc."""


def run_scene(
    channel: Channel,
    path: Path,
    settings: Settings,
    title: str,
    files: list[Path],
    machine: Machine | None,
) -> Measured | Literal["skipped", "cancelled"]:
    """Sends a `Machine`, then the share that is done. `files` are the capture and the picture."""
    if machine and not machine.windowed:
        settings = _offscreen(settings, machine.size)
    with closing(_open_unsynced(settings, title)) as display:
        timer_type = machine.timer_type if machine else best_timer_type(display.ctx)
        channel.send(Machine(display.renderer, display.size, display.windowed, timer_type))
        file = open_scene(path, settings.params)
        try:
            with running(file, display, settings, "bench", timer_type(display.ctx)) as loop:
                measured = _measure(loop, settings, files[0], channel.send)
                _save_picture(loop, files[1])
        except _StoppedError:
            return "cancelled" if display.closing else "skipped"
    return measured


def _open_unsynced(settings: Settings, title: str) -> Display:
    display = open_display(settings, title)
    if not (display.windowed and (rate := forced_rate(display))):
        return display
    log.warning("The driver forces vsync on (%.0f Hz), so this is measured offscreen.", rate)
    display.close()
    return Headless(display.size)


def _offscreen(settings: Settings, size: Size) -> Settings:
    return replace(settings, size=size, headless=True, fullscreen=False, monitor=None, mode=None)


def _measure(
    loop: FrameLoop, settings: Settings, capture_path: Path, report: Callable[[float], None]
) -> Measured:
    host, duration = loop.host, settings.duration
    assert duration
    loop.on_input = lambda: _obey_keys(loop.display)
    loop.profiler.detailed = True
    step = _warm_up(loop, min(WARM_UP, duration / 2))
    size, next_report = loop.display.size, 0.0
    with closing(CaptureWriter(capture_path, describe_run(loop, settings))) as capture:
        loop.fill_pipeline()
        loop.schedule = SpanSchedule(host.time, time.perf_counter, duration, step)
        for record in loop.frames(duration=duration):
            capture.write(record)
            if record.size != size:
                raise SceneError("the window changed size while it was being measured")
            if record.start >= next_report:
                next_report += 0.5
                report(record.start / duration)
    _obey_keys(loop.display)
    with blaming(host.file.path):
        own_score = host.scene.score()
        if own_score is not None and not math.isfinite(own_score := float(own_score)):
            raise ValueError(f"score() must return a finite number, not {own_score}")
    return Measured(own_score, size)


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
            mark = PngInfo()
            mark.add_text(*PICTURE_MARK)
            with replacing(path) as draft:
                picture.save(draft, pnginfo=mark)


def _obey_keys(display: Display) -> None:
    if display.typed or display.closing:
        typed = set(display.typed)
        display.typed.clear()
        display.closing |= "escape" in typed
        if display.closing or "n" in typed:
            raise _StoppedError
