"""`sandbox SCENE`: a live run, with its outputs."""

import logging
import time
from contextlib import ExitStack, closing
from pathlib import Path

from sandbox.analysis.capture_writer import CaptureWriter, check_capture_replaceable
from sandbox.analysis.trace_writer import TraceWriter, check_trace_replaceable
from sandbox.display.display import Display
from sandbox.errors import HookStopped, SceneError
from sandbox.formats.images import save_png
from sandbox.graphics.timer_check import best_timer_type
from sandbox.hud.glyphs import load_font
from sandbox.input.recording import check_recording_replaceable
from sandbox.live.run import LiveRun
from sandbox.live.stuck import StuckWatch
from sandbox.loading.loader import SceneFile, SceneType
from sandbox.measure.summary import RunSummary
from sandbox.measure.timers import GpuTimer
from sandbox.outputs import check_not_input, check_output
from sandbox.runtime.assembly import Runtime, describe_run, mention_inputs, open_display, running
from sandbox.runtime.interrupts import ending_gently
from sandbox.runtime.replay import open_with
from sandbox.runtime.settings import Settings
from sandbox.sources import SETTLE_TIME

log = logging.getLogger(__name__)

NO_DISPLAY_DURATION = 3.0


def run_scene(
    path: Path, settings: Settings, summary: RunSummary, scene_type: SceneType | None = None
) -> None:
    """Frames go into `summary` as they come, so that it holds them however the run ends."""
    file = open_with(path, settings, scene_type)
    mention_inputs(path, settings)
    _check_outputs(file, settings)
    load_font(settings.font, 12)
    with ExitStack() as stack:
        display = stack.enter_context(closing(open_display(settings, file.name)))
        timer_type = best_timer_type(display.ctx)
        stuck = StuckWatch(display, file.sources)
        stack.enter_context(stuck.watching())
        runtime = _start(stack, file, display, settings, timer_type)
        _check_outputs(file, settings)  # Now its textures are known too.
        run = LiveRun(runtime, settings)
        duration = settings.duration
        if not (display.windowed or settings.headless):
            duration = duration or (
                None if settings.frames or settings.replay else NO_DISPLAY_DURATION
            )
            log.warning("Add --screenshot FILE.png to see the last frame.")
        header, writers = describe_run(runtime, settings), list[CaptureWriter | TraceWriter]()
        if settings.capture:
            writers.append(stack.enter_context(closing(CaptureWriter(settings.capture, header))))
        if settings.trace:
            writers.append(stack.enter_context(closing(TraceWriter(settings.trace, header))))
        stack.callback(_save_screenshot, run, file, settings)
        with ending_gently(display.ask_to_close):
            for record in run.frames(settings.frames, duration):
                summary.add(record)
                stuck.frames += 1
                for writer in writers:
                    writer.write(record)
        if runtime.host.held:
            raise SceneError(f"{file.name} ended while held by the error above")


def _start(
    stack: ExitStack,
    file: SceneFile,
    display: Display,
    settings: Settings,
    timer_type: type[GpuTimer],
) -> Runtime:
    """A save that stops a stuck `setup` gets a try of its own."""
    while True:
        try:
            return stack.enter_context(running(file, display, settings, "live", timer_type))
        except SceneError as error:
            if display.closing or not isinstance(error.__cause__, HookStopped):
                raise
        while file.sources.any_saved() and not file.sources.changed():
            time.sleep(SETTLE_TIME)
        file = file.loaded_again()


def _check_outputs(file: SceneFile, settings: Settings) -> None:
    if settings.capture:
        check_output(settings.capture, (".csv",), file.sources.stamps)
        check_capture_replaceable(settings.capture)
    if settings.record:
        check_output(settings.record, (".jsonl",), file.sources.stamps)
        check_recording_replaceable(settings.record)
    if settings.trace:
        check_output(settings.trace, (".json",), file.sources.stamps)
        check_trace_replaceable(settings.trace)
    if settings.screenshot:
        check_output(settings.screenshot, (".png",), file.sources.stamps)


def _save_screenshot(run: LiveRun, file: SceneFile, settings: Settings) -> None:
    if settings.screenshot and run.last_picture:
        check_not_input(settings.screenshot, file.sources.stamps)
        save_png(run.last_picture, settings.screenshot)
