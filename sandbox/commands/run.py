"""`sandbox SCENE`: a live run, with its outputs."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path

from sandbox.analysis.capture_writer import CaptureWriter, check_capture_replaceable
from sandbox.errors import SceneError
from sandbox.formats.images import save_png
from sandbox.graphics.timer_check import best_timer_type
from sandbox.hud.glyphs import load_font
from sandbox.live.run import LiveRun
from sandbox.loading.loader import SceneFile, open_scene
from sandbox.outputs import check_not_input, check_output
from sandbox.runtime.assembly import describe_run, open_display, running
from sandbox.runtime.interrupts import ending_gently
from sandbox.runtime.settings import Settings
from sandbox.timing.summary import RunSummary

log = logging.getLogger(__name__)

NO_DISPLAY_DURATION = 3.0


def run_scene(path: Path, settings: Settings, summary: RunSummary) -> None:
    """Frames go into `summary` as they come, so that it holds them however the run ends."""
    file = open_scene(path, settings.params)
    _check_outputs(file, settings)
    load_font(settings.font, 12)
    with ExitStack() as stack:
        display = stack.enter_context(closing(open_display(settings, file.name)))
        timer_type = best_timer_type(display.ctx)
        runtime = stack.enter_context(running(file, display, settings, "live", timer_type))
        _check_outputs(file, settings)  # Now its textures are known too.
        run = LiveRun(runtime, settings)
        duration = settings.duration
        if not (display.windowed or settings.headless):
            duration = duration or (None if settings.frames else NO_DISPLAY_DURATION)
            log.warning("Add --screenshot FILE.png to see the last frame.")
        capture = None
        if settings.capture:
            capture = CaptureWriter(settings.capture, describe_run(runtime, settings))
            stack.callback(capture.close)
        stack.callback(_save_screenshot, run, file, settings)
        with ending_gently(display.ask_to_close):
            for record in run.frames(settings.frames, duration):
                summary.add(record)
                if capture:
                    capture.write(record)
        if runtime.host.held:
            raise SceneError(f"{file.name} ended while held by the error above")


def _check_outputs(file: SceneFile, settings: Settings) -> None:
    if settings.capture:
        check_output(settings.capture, (".csv",), file.sources.stamps)
        check_capture_replaceable(settings.capture)
    if settings.screenshot:
        check_output(settings.screenshot, (".png",), file.sources.stamps)


def _save_screenshot(run: LiveRun, file: SceneFile, settings: Settings) -> None:
    if settings.screenshot and run.last_picture:
        check_not_input(settings.screenshot, file.sources.stamps)
        save_png(run.last_picture, settings.screenshot)
