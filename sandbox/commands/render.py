"""`sandbox render`: pictures on a fixed clock, the same on any machine."""

from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from PIL import Image

from sandbox.commands import video
from sandbox.display.headless import Headless
from sandbox.errors import InputError
from sandbox.loading.loader import SceneFile, open_scene
from sandbox.outputs import check_not_input, check_output, replacing
from sandbox.runtime.assembly import running
from sandbox.runtime.settings import Settings, check_range
from sandbox.scene.scene import overrides
from sandbox.timing.schedules import FixedSchedule

Progress = Callable[[float], None]  # the share that is done

SUFFIXES = (".png", ".gif", ".mp4")
STILL_FPS, VIDEO_FPS, VIDEO_DURATION = 60.0, 30.0, 4.0
MAX_START = 1e9
_UNDRAWN_BATCH = 600


def render(path: Path, output: Path, settings: Settings, at: float, progress: Progress) -> None:
    check_range("--at", at, 0, MAX_START)
    file = open_scene(path, settings.params)
    check_output(output, SUFFIXES, file.sources.stamps)
    kind = output.suffix.lower()
    fps = settings.fps or (STILL_FPS if kind == ".png" else VIDEO_FPS)
    count = settings.frames or max(1, round(fps * (settings.duration or VIDEO_DURATION)))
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
        running(file, display, settings, "render") as loop,
    ):
        scene = loop.host.scene
        stepwise = scene.feedback or overrides(scene, "update") or overrides(scene, "fixed_update")
        schedule = loop.schedule = FixedSchedule(loop.host.time, 1 / fps, at, jump=not stepwise)
        unseen = schedule.lead_in
        if not scene.feedback:
            for done in range(0, unseen, _UNDRAWN_BATCH):
                loop.host.advance(schedule.steps(min(_UNDRAWN_BATCH, unseen - done)))
                progress(done / (unseen + _UNDRAWN_BATCH * count))
            unseen = 0
        for record in loop.frames(unseen + count):
            progress((record.index + 1) / (unseen + count))
            if record.index >= unseen:
                yield display.read()
