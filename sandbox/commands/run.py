"""`sandbox SCENE`: a live run, with its outputs."""

import argparse
import gc
import logging
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from sandbox import __version__
from sandbox.assets.images import save_png
from sandbox.commands.options import (
    Parser,
    add_measuring_options,
    add_scene_options,
    add_window_options,
    settings_from,
)
from sandbox.errors import HookStopped, SceneError
from sandbox.hud.glyphs import load_font
from sandbox.live.run import LiveRun
from sandbox.live.stuck import StuckWatch
from sandbox.measure.analysis.run_summary import bound_line, growth_lines, summary_lines
from sandbox.measure.analysis.writers import check_writers, open_writers
from sandbox.measure.summary import RunSummary
from sandbox.outputs import check_not_input, check_output, full_path
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.interrupts import ending_gently
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.loading.loader import SceneFile, SceneType
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.sources import SETTLE_TIME
from sandbox.streams import printable
from sandbox.timing.pacer import PACINGS

log = logging.getLogger(__name__)

NO_DISPLAY_DURATION = 3.0


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about=argparse.SUPPRESS)
    parser.option(
        "--version", action="version", version=__version__, about="show the version and exit"
    )
    add_scene_options(parser, "auto")
    add_window_options(parser)
    parser.option("--vsync", action=argparse.BooleanOptionalAction, about="(on)")
    add_measuring_options(parser)
    pacings = "limit: even frames (default); skip: skip draws to keep the update rate; "
    pacings += "timer: only sleep, to save power; latency: start late, for less input lag"
    parser.option("--pacing", choices=PACINGS, about=pacings)
    parser.number("--min-fps", "N", "below this, the governor lowers quality (30)")
    parser.number("--scale", "X", "pin the resolution to this share of the window's width")
    parser.option(
        "--font", type=full_path, metavar="FILE", about="a TrueType or OpenType font for the HUD"
    )
    parser.switch("--verbose", "also print the governor's steps, each level and every cause")
    parser.number("--frames", "N", "stop after this many frames", int)
    parser.option(
        "--record", type=full_path, metavar="FILE.jsonl", about="record the run, for --replay"
    )
    parser.option("--screenshot", type=full_path, metavar="FILE.png", about="save the last frame")


def main(options: Namespace) -> int:
    run_and_sum_up(find_scene(options.scene), settings_from(options))
    return 0


def run_and_sum_up(path: Path, settings: Settings, scene_type: SceneType | None = None) -> None:
    summary = RunSummary()
    # Our imports stay out of the scene's collections. What is frozen is never freed, so this
    # comes before the scene loads.
    gc.freeze()
    try:
        _run_scene(path, settings, summary, scene_type)
    finally:
        answer = [bound_line(path.stem, summary.mean)] if summary.by_level else []
        figures = summary_lines(path.stem, summary, settings.verbose)
        for line in *answer, *growth_lines(summary.growth), *figures:
            print(line)
        gc.unfreeze()  # A script goes on after it.


def _run_scene(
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
        live = LiveRun(session, stuck.note_progress)
        if display.windowed and not settings.replay:
            session.timeline.survives_failures = True
        writers = open_writers(settings.capture, settings.trace, session.describe, stack)
        stack.callback(_save_screenshot, live, file, settings)
        stack.callback(lambda: summary.growth.extend(session.hitches.trends.growth()))
        with ending_gently(display.ask_to_close):
            for record in live.frames(settings.frames, _duration(session)):
                summary.add(record)
                stuck.note_progress()
                for writer in writers:
                    writer.write(record)
        if not display.windowed:
            log.info("%s", printable(f"Drawn offscreen, by {display.renderer}."))
        if live.driver_error and settings.screenshot:
            raise SceneError(f"{settings.screenshot} shows a wrong picture, for the reason above")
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


def _check_outputs(file: SceneFile, settings: Settings) -> None:
    check_writers(settings.capture, settings.trace, file.sources.stamps)
    if settings.record:
        from sandbox.runtime.recording import check_recording_replaceable  # slow to import

        check_output(settings.record, (".jsonl",), file.sources.stamps)
        check_recording_replaceable(settings.record)
    check_output(settings.screenshot, (".png",), file.sources.stamps)


def _save_screenshot(live: LiveRun, file: SceneFile, settings: Settings) -> None:
    if settings.screenshot and live.last_picture:
        check_not_input(settings.screenshot, file.sources.stamps)
        save_png(live.last_picture, settings.screenshot)
