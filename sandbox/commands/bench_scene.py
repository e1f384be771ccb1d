"""One scene of the suite, in its own process: warm up, run, score."""

import json
import logging
import math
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
from sandbox.display.vsync import VsyncProbe
from sandbox.errors import SceneError
from sandbox.formats.images import save_png
from sandbox.gpu.software_renderer import draws_on_cpu
from sandbox.graphics.timer_check import best_timer_type
from sandbox.input.events import InputEvent, pressed_key
from sandbox.loading.blame import blaming
from sandbox.loading.loader import freeze_libraries
from sandbox.measure.hitches import HitchWatch
from sandbox.measure.timers import GpuTimer
from sandbox.runtime.assembly import Runtime, describe_run, open_display, running
from sandbox.runtime.loop import FrameHooks, FrameLoop
from sandbox.runtime.replay import Replay, open_with
from sandbox.runtime.seeking import run_for
from sandbox.runtime.settings import Settings
from sandbox.sizes import Size
from sandbox.timing.clocks import system_clocks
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
    params: dict[str, object]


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
        freeze_libraries(path)
        try:
            if settings.replay:
                _rehearse(path, display, settings, timer_type)
            file = open_with(path, settings)
            with running(file, display, settings, "bench", timer_type) as runtime:
                measured = _measure(runtime, settings, files[0], channel.send)
                _save_picture(runtime, files[1])
        except _StoppedError:
            return "cancelled" if display.closing else "skipped"
    return measured


def _open_unsynced(settings: Settings, title: str) -> Display:
    display = open_display(settings, title)
    if not (
        display.windowed and VsyncProbe(display, system_clocks()).measure(try_vsync=False).forced
    ):
        return display
    log.warning("The driver forces vsync on, so this is measured offscreen.")
    display.close()
    return Headless(display.size)


def _offscreen(settings: Settings, size: Size) -> Settings:
    return replace(settings, size=size, headless=True, fullscreen=False, monitor=None, mode=None)


class _BenchKeys(FrameHooks):
    """N and Esc. The scene gets no input, so that no stray key can steer it."""

    def __init__(self, display: Display) -> None:
        self.input_handlers = (self._handle,)
        self._display = display

    def before_frame(self) -> None:
        if self._display.closing:
            raise _StoppedError

    def _handle(self, event: InputEvent) -> bool:
        if (key := pressed_key(event)) == "escape":
            self._display.ask_to_close()
        elif key == "n":
            raise _StoppedError
        return True


def _measure(
    runtime: Runtime, settings: Settings, capture_path: Path, report: Callable[[float], None]
) -> Measured:
    display, host, profiler, meter, clocks = runtime
    duration, keys = settings.duration or 0.0, _BenchKeys(display)
    profiler.detailed, params = True, json.loads(json.dumps(host.file.chosen))  # as it is stored
    replay = Replay(host, display, settings) if settings.replay else None
    step = 0.0 if replay else _warm_up(runtime, keys, min(WARM_UP, duration / 2))
    size, next_report = display.size, 0.0
    hitches = HitchWatch(meter, clocks, draws_on_cpu(display.ctx))
    capture = CaptureWriter(capture_path, describe_run(runtime, settings))
    with closing(capture), hitches.watching():
        if profiler.timer.overlaps_cpu and not replay:
            # Or the first frame would have no GPU work to wait for.
            profiler.begin_frame()
            host.draw()
            profiler.end_frame()
        span = SpanSchedule(host.time, clocks.now, duration, step, host.fixed_steps.longest_delta)
        loop = FrameLoop(runtime, replay or span, keys)
        count = replay and replay.frames_by(duration or math.inf)
        for record in loop.frames(count) if count else loop.frames(duration=duration):
            hitches.explain(record)
            capture.write(record)
            if record.size != size:
                raise SceneError("the window changed size while it was being measured")
            if record.start >= next_report:
                next_report += 0.5
                report(record.index / count if count else record.start / duration)
    keys.before_frame()
    with blaming(host.file.path):
        own_score = host.scene.score()
        if own_score is not None and not math.isfinite(own_score := float(own_score)):
            raise ValueError(f"score() must return a finite number, not {own_score}")
    return Measured(own_score, size, params)


def _rehearse(path: Path, display: Display, settings: Settings, timer_type: type[GpuTimer]) -> None:
    """A replay is measured from its first frame, so it warms up in an instance of its own."""
    with running(open_with(path, settings), display, settings, "bench", timer_type) as runtime:
        replay = Replay(runtime.host, display, settings)
        list(FrameLoop(runtime, replay, _BenchKeys(display)).frames(replay.frames_left, WARM_UP))


def _warm_up(runtime: Runtime, keys: _BenchKeys, seconds: float) -> float:
    """Bring scene time to exactly `seconds`, and return the frame time to expect."""
    host = runtime.host
    run_for(host, 0)
    # The first frame compiles shaders.
    *_, second = FrameLoop(runtime, FixedSchedule(host.time, 0.0), keys).frames(count=2)

    def longest() -> float:
        return min(host.fixed_steps.longest_delta(), max(0.0, seconds - schedule.covered))

    schedule = SpanSchedule(host.time, runtime.clocks.now, seconds, second.frame_time, longest)
    records = list(FrameLoop(runtime, schedule, keys).frames(duration=seconds))
    times = [record.visible_time for record in records if record.step] or [second.frame_time]
    run_for(host, max(0.0, seconds - schedule.covered))
    return fmean(times[len(times) // 4 :])


def _save_picture(runtime: Runtime, path: Path) -> None:
    """From a drawing of its own, since reading pixels back would slow a measured frame."""
    runtime.host.draw()
    picture, mark = runtime.display.read(), PngInfo()
    picture.thumbnail(_PICTURE_SIZE)
    mark.add_text(*PICTURE_MARK)
    save_png(picture, path, pnginfo=mark)
