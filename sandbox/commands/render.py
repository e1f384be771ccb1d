"""`sandbox render`: pictures on a fixed clock, the same on any machine."""

import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PIL import Image

from sandbox.commands.options import Parser, add_scene_options, settings_from
from sandbox.commands.printing import progress_bar
from sandbox.errors import InputError
from sandbox.formats import video
from sandbox.loading.catalog import find_scene
from sandbox.measure.timers import FinishTimer
from sandbox.outputs import check_not_input, check_output, replacing
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.session import Session
from sandbox.runtime.settings import MAX_START, Settings, check_range

Progress = Callable[[float], None]  # the share that is done

SUFFIXES = (".png", ".gif", ".mp4")
STILL_FPS = 60.0
VIDEO_FPS = 30.0
VIDEO_DURATION = 4.0
_UNSEEN_SHARE = 1 / 100  # what an unseen frame costs of a drawn one, for the progress bar


@dataclass(frozen=True)
class Shots:
    """The moments to take pictures of."""

    first: float
    fps: float
    count: int


def add_arguments(parser: Parser) -> None:
    parser.option("scene", metavar="SCENE", about="a path or a name")
    parser.option(
        "-o", "--output", type=Path, required=True, metavar="FILE", about=".png, .gif or .mp4"
    )
    parser.number("--at", "SECONDS", "the first frame's time (0; for a PNG of a replay, its end)")
    parser.number("--duration", "SECONDS", "of a video (4, or the whole replay)")
    parser.number("--frames", "N", "of a video, in place of --duration", int)
    parser.number("--fps", "N", "steps a second (30 for a video, 60 for a PNG)")
    add_scene_options(parser, "ultra")


def main(options: Namespace) -> int:
    settings, path = settings_from(options), find_scene(options.scene)
    with progress_bar(f"rendering {path.stem}") as progress:
        render(path, options.output, settings, options.at, progress)
    print(f"Wrote {options.output}")
    return 0


def render(
    path: Path, output: Path, settings: Settings, at: float | None, progress: Progress
) -> None:
    check_range("--at", at, 0, MAX_START)
    kind = output.suffix.lower()
    settings = replace(settings, headless=True, undoes_governor=True)
    if kind != ".png" and settings.recorded_size == "resized":  # A video has one size.
        settings = replace(settings, recorded_size="stretched")
    with Session(path, settings, "render") as session:
        mention_inputs(path, settings)
        sources = session.file.sources
        check_output(output, SUFFIXES, sources.stamps)
        shots = _still(session, at) if kind == ".png" else _video(session, at or 0.0)
        if kind == ".gif":
            video.check_gif(settings.size, shots.fps, shots.count)
        elif kind == ".mp4":
            video.check_mp4(settings.size)
        frames = pictures(session, shots, progress)
        with replacing(output) as draft:
            if kind == ".gif":
                video.write_gif(frames, draft, shots.fps)
            elif kind == ".mp4":
                video.write_mp4(frames, draft, shots.fps, settings.size)
            else:
                next(frames).save(draft)
            session.close()  # If `teardown` fails, so does the command, and the old file stays.
            check_not_input(output, sources.stamps)  # Only now are its textures known.


def pictures(session: Session, shots: Shots, progress: Progress) -> Iterator[Image.Image]:
    """Starts the session. There are fewer if a replayed game ends before the last."""
    session.start(FinishTimer, step=1 / shots.fps)
    share = 1 if session.timeline.instance.scene.feedback else _UNSEEN_SHARE
    lead_in = shots.first * shots.fps * share  # in drawn frames
    whole = lead_in + shots.count
    with session.drawing_in_slices():
        session.seek(shots.first, lambda seconds: progress(seconds * shots.fps * share / whole))
    for number in range(shots.count):
        with session.drawing_in_slices():
            session.seek(shots.first + number / shots.fps)
        with session.drawing_in_slices(partial(_report, progress, lead_in + number, whole)):
            picture = session.picture()
        yield picture
        progress((lead_in + number + 1) / whole)
        if session.timeline.has_ended:
            return


def _report(progress: Progress, frames_done: float, frames: float, share_of_next: float) -> None:
    progress((frames_done + share_of_next) / frames)


def _still(session: Session, at: float | None) -> Shots:
    settings = session.settings
    if settings.duration or settings.frames:
        raise InputError("a PNG is one frame: choose it with --at, or write a .gif or an .mp4")
    if settings.replay and settings.fps:
        raise InputError("--fps cannot go with a PNG of a replay, which has the recorded steps")
    if at is None:
        at = session.recording.length().seconds if session.recording else 0.0
    return Shots(at, settings.fps or STILL_FPS, 1)


def _video(session: Session, at: float) -> Shots:
    settings = session.settings
    fps = settings.fps or VIDEO_FPS
    if settings.frames:
        count = settings.frames
    elif settings.duration or not session.recording:
        count = round(fps * (settings.duration or VIDEO_DURATION))
    else:
        count = math.ceil(fps * (session.recording.length().seconds - at)) + 1
    return Shots(at, fps, max(1, count))
