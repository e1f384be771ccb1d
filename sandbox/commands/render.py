"""`sandbox render`: pictures on a fixed clock, the same on any machine."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from PIL import Image

from sandbox.commands import video
from sandbox.display.headless import Headless
from sandbox.errors import InputError
from sandbox.input.recording import read_recording
from sandbox.loading.loader import SceneFile
from sandbox.outputs import check_not_input, check_output, replacing
from sandbox.runtime.assembly import mention_inputs, running
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.replay import Replay, open_with, start_at
from sandbox.runtime.settings import Settings, check_range

Progress = Callable[[float], None]  # the share that is done

SUFFIXES = (".png", ".gif", ".mp4")
STILL_FPS, VIDEO_FPS, VIDEO_DURATION = 60.0, 30.0, 4.0
MAX_START = 1e9
_UPDATE_SHARE = 1 / 600  # of a drawn frame's cost, for the progress bar


def render(
    path: Path, output: Path, settings: Settings, at: float | None, progress: Progress
) -> None:
    check_range("--at", at, 0, MAX_START)
    file = open_with(path, settings)
    mention_inputs(path, settings)
    check_output(output, SUFFIXES, file.sources.stamps)
    kind = output.suffix.lower()
    fps = settings.fps or (STILL_FPS if kind == ".png" else VIDEO_FPS)
    length = read_recording(settings.replay).times[-1] if settings.replay else None
    at = (length or 0.0) * (kind == ".png") if at is None else at
    usual = round(fps * VIDEO_DURATION) if length is None else math.ceil(fps * (length - at)) + 1
    count = settings.frames or max(
        1, round(fps * settings.duration) if settings.duration else usual
    )
    settings = settings if kind == ".png" else settings.at_one_size()
    if kind == ".png" and (settings.duration or settings.frames):
        raise InputError("a PNG is one frame: choose it with --at, or write a .gif or an .mp4")
    if kind == ".gif":
        video.check_gif(settings.size, fps, count)
    elif kind == ".mp4":
        video.check_mp4(settings.size)
    frames = pictures(file, settings, at, fps, 1 if kind == ".png" else count, progress)
    with replacing(output) as draft, closing(frames):
        if kind == ".gif":
            video.write_gif(frames, draft, fps)
        elif kind == ".mp4":
            video.write_mp4(frames, draft, fps, settings.size)
        else:
            (picture,) = frames
            picture.save(draft)
        check_not_input(output, file.sources.stamps)  # Only now are its textures known.


def pictures(
    file: SceneFile, settings: Settings, at: float, fps: float, count: int, progress: Progress
) -> Generator[Image.Image, None, None]:
    with (
        closing(Headless(settings.size)) as display,
        running(file, display, settings, "render") as runtime,
    ):
        host = runtime.host
        unseen = at * fps * (1 if host.scene.feedback else _UPDATE_SHARE)  # in frames
        whole = unseen + count
        schedule = start_at(
            host, display, settings, at, 1 / fps, lambda n: progress(n * unseen / whole)
        )
        frames = FrameLoop(runtime, schedule).frames()
        for number in range(count):
            if isinstance(schedule, Replay):
                schedule.play_to(at + number / fps)
            elif number:
                next(frames)
            if not host.is_drawn:
                host.draw()
            progress((unseen + number + 1) / whole)
            yield display.read()
