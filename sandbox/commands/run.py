"""`sandbox SCENE`: a live run, with its outputs."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path

from sandbox.analysis.capture_writer import CaptureWriter, check_capture_replaceable
from sandbox.analysis.trace_writer import TraceWriter, check_trace_replaceable
from sandbox.errors import HookStopped, SceneError
from sandbox.formats.images import save_png
from sandbox.hud.glyphs import load_font
from sandbox.live.run import LiveRun
from sandbox.live.stuck import StuckWatch
from sandbox.loading.loader import SceneFile, SceneType
from sandbox.measure.summary import RunSummary
from sandbox.outputs import check_not_input, check_output
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.interrupts import ending_gently
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.sources import SETTLE_TIME

log = logging.getLogger(__name__)

NO_DISPLAY_DURATION = 3.0


def run_scene(
    path: Path, settings: Settings, summary: RunSummary, scene_type: SceneType | None = None
) -> None:
    """Frames go into `summary` as they come, so that it holds them however the run ends."""
    with Session(path, settings, "live", scene_type) as session, ExitStack() as stack:
        file = session.file
        mention_inputs(path, settings)
        _check_outputs(file, settings)
        load_font(settings.font, 12)
        display = session.display
        stuck = StuckWatch(display, file.sources)
        stack.enter_context(stuck.watching())
        stack.push(lambda _kind, error, _: session.close_after(error))  # `teardown` is watched too.
        _start(session)
        _check_outputs(file, settings)  # Now its textures are known too.
        live = LiveRun(session)
        if display.windowed and not settings.replay:
            session.timeline.survive_failures()
        writers = _open_writers(session, stack)
        stack.callback(_save_screenshot, live, file, settings)
        with ending_gently(display.ask_to_close):
            for record in live.frames(settings.frames, _duration(session)):
                summary.add(record)
                stuck.frames += 1
                for writer in writers:
                    writer.write(record)
        if session.timeline.failure:
            raise SceneError(f"{file.name} ended while held by the error above")


def _start(session: Session) -> None:
    """A save that stops a stuck `setup` gets a try of its own."""
    sources = session.file.sources
    while True:
        try:
            session.start(can_seek=True)
        except SceneError as error:
            if session.display.closing or not isinstance(error.__cause__, HookStopped):
                raise
        else:
            return
        while sources.any_saved() and not sources.changed():
            time.sleep(SETTLE_TIME)
        session.load_again()


def _duration(session: Session) -> float | None:
    """A run that was meant for a window, and has none, must not go on for ever."""
    settings = session.settings
    if session.display.windowed or settings.headless:
        return settings.duration
    log.warning("Add --screenshot FILE.png to see the last frame.")
    has_end = settings.duration or settings.frames or settings.replay
    return settings.duration if has_end else NO_DISPLAY_DURATION


def _open_writers(session: Session, stack: ExitStack) -> list[CaptureWriter | TraceWriter]:
    settings = session.settings
    writers: list[CaptureWriter | TraceWriter] = []
    if settings.capture:
        writers.append(CaptureWriter(settings.capture, session.describe()))
    if settings.trace:
        writers.append(TraceWriter(settings.trace, session.describe()))
    for writer in writers:
        stack.callback(writer.close)
    return writers


def _check_outputs(file: SceneFile, settings: Settings) -> None:
    if settings.capture:
        check_output(settings.capture, (".csv",), file.sources.stamps)
        check_capture_replaceable(settings.capture)
    if settings.record:
        from sandbox.runtime.recording import check_recording_replaceable  # slow to import

        check_output(settings.record, (".jsonl",), file.sources.stamps)
        check_recording_replaceable(settings.record)
    if settings.trace:
        check_output(settings.trace, (".json",), file.sources.stamps)
        check_trace_replaceable(settings.trace)
    if settings.screenshot:
        check_output(settings.screenshot, (".png",), file.sources.stamps)


def _save_screenshot(live: LiveRun, file: SceneFile, settings: Settings) -> None:
    if settings.screenshot and live.last_picture:
        check_not_input(settings.screenshot, file.sources.stamps)
        save_png(live.last_picture, settings.screenshot)
