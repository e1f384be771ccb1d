"""`sandbox render`: pictures on a fixed clock, the same on any machine."""

import logging
import math
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

from PIL import Image

from sandbox.assets.media.ffmpeg import ffmpeg
from sandbox.assets.media.sound import Sound, open_sound
from sandbox.commands.options import Parser, add_scene_options, settings_from
from sandbox.commands.printing.tables import print_lines, progress_bar
from sandbox.errors import InputError
from sandbox.outputs import check_not_input, check_output, full_path, replacing
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Progress, Session
from sandbox.runtime.settings import MAX_START, Settings, check_range
from sandbox.tools.render.encoders import USUAL_CRF, Soundtrack, check_mp4, write_exr, write_mp4
from sandbox.tools.render.exposure import MOST_SAMPLES, Shots, pictures
from sandbox.tools.render.gif import check_gif, write_gif
from sandbox.tools.render.overlap import write_in_thread
from sandbox.tools.render.sequence import FileSequence, is_sequence
from sandbox.world.arrays import Pixels

log = logging.getLogger(__name__)

STILLS = (".png", ".exr")
SUFFIXES = (*STILLS, ".gif", ".mp4")
STILL_FPS = 60.0
VIDEO_FPS = 30.0
VIDEO_DURATION = 4.0
BLUR_SAMPLES = 16
_WORST_CRF = 51


@dataclass(frozen=True)
class RenderJob:
    """What was asked for, beside the settings of any run."""

    output: Path
    at: float | None = None
    samples: int | None = None
    motion_blur: float | None = None
    alpha: bool = False
    crf: int | None = None
    sound: Path | None = None

    @property
    def kind(self) -> str:
        return self.output.suffix.lower()

    def check(self) -> None:
        check_range("--at", self.at, 0, MAX_START)
        check_range("--samples", self.samples, 1, MOST_SAMPLES)
        check_range("--motion-blur", self.motion_blur, 0, 1)
        check_range("--crf", self.crf, 0, _WORST_CRF)
        if self.crf is not None and self.kind != ".mp4":
            raise InputError("--crf is the quality of an MP4")
        if self.sound and self.kind != ".mp4":
            raise InputError("--sound is the soundtrack of an MP4")
        if self.sound and not self.sound.is_file():
            raise InputError(f"there is no file {self.sound}")
        if self.motion_blur and self.samples == 1:
            raise InputError("--motion-blur needs more than one sample")
        if self.kind in (".gif", ".mp4") and (self.alpha or is_sequence(self.output)):
            what = "--alpha" if self.alpha else "a numbered sequence"
            raise InputError(f"{what} needs .png or .exr, as in -o frame%04d.png")


def add_arguments(parser: Parser) -> None:
    parser.scene()
    about = ".png, .exr, .gif, .mp4, or a sequence such as frame%%04d.png"
    parser.option("-o", "--output", type=full_path, required=True, metavar="FILE", about=about)
    parser.number("--at", "SECONDS", "the first frame's time (0; for a still of a replay, its end)")
    parser.number("--duration", "SECONDS", "of a video or a sequence (4, or the whole replay)")
    parser.number("--frames", "N", "in place of --duration", int)
    parser.number("--fps", "N", "steps a second (30; for a still, 60)")
    parser.number("--samples", "N", "a pixel, to smooth any edge (1; with --motion-blur, 16)", int)
    about = "blur over that share of a frame's interval (1)"
    parser.option("--motion-blur", type=float, nargs="?", const=1.0, metavar="SHARE", about=about)
    parser.switch("--alpha", "a transparent background, or a shader file's own alpha")
    parser.number("--crf", "N", f"an MP4's quality, from 0, the best, to 51 ({USUAL_CRF})", int)
    parser.option("--sound", type=full_path, metavar="FILE", about="a soundtrack for an MP4")
    add_scene_options(parser, "ultra")


def main(options: Namespace) -> int:
    settings = settings_from(options)
    path = find_scene(options.scene)
    job = RenderJob(**{each.name: getattr(options, each.name) for each in fields(RenderJob)})
    with progress_bar(f"rendering {path.stem}", with_time_left=True) as progress:
        lead_in = partial(progress, label=f"playing {path.stem} up to the first frame")
        renderer = render(path, job, settings, progress, lead_in)
    print_lines(f"Wrote {options.output}, drawn by {renderer}")
    return 0


def render(
    path: Path,
    job: RenderJob,
    settings: Settings,
    progress: Progress,
    lead_in: Progress = lambda share: None,
) -> str:
    """Write the job's output, and return the name of the renderer."""
    job.check()
    is_numbered = is_sequence(job.output)
    is_still = job.kind in STILLS and not is_numbered
    settings = replace(settings, headless=True, undoes_governor=True)
    if not is_still and settings.recorded_size == "resized":  # A video has one size.
        settings = replace(settings, recorded_size="stretched")
    with Session(path, settings, "render") as session, ExitStack() as finished:
        mention_inputs(path, settings)
        if job.sound:
            session.file.sources.track(job.sound.absolute())
        inputs = session.file.sources.stamps
        if not is_numbered:
            check_output(job.output, SUFFIXES, inputs)
        shots = _shots(session, job, is_still)
        if job.kind == ".exr":
            ffmpeg("EXR")
        frames = partial(pictures, session, shots, progress, lead_in=lead_in)
        if is_numbered:
            files = FileSequence(job.output, shots.count, STILLS, inputs)
            replaced = files.replaced
            write_in_thread(frames(), partial(files.write, save=_save_still, finished=finished))
        else:
            replaced = [job.output]
            draft = finished.enter_context(replacing(job.output))
            _write_one_file(session, job, shots, frames, draft)
        driver = session.display.driver
        if not driver.picture.ok:
            log.warning("The pictures are not to be trusted: %s.", driver.picture.text)
        session.close()  # If `teardown` fails, so does the command, and the old files stay.
        for each in replaced:
            check_not_input(each, inputs)  # Only now are its textures known.
    return driver.renderer


def _write_one_file(
    session: Session,
    job: RenderJob,
    shots: Shots,
    frames: Callable[..., Iterator[Pixels]],
    draft: Path,
) -> None:
    size = session.settings.size
    if job.kind in STILLS:
        _save_still(next(frames()), draft)
    elif job.kind == ".gif":
        check_gif(size, shots.fps, shots.count)
        write_in_thread(frames(), partial(write_gif, path=draft, fps=shots.fps))
    else:
        check_mp4(size)
        crf = USUAL_CRF if job.crf is None else job.crf
        write = partial(write_mp4, path=draft, fps=shots.fps, size=size, crf=crf)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=draft.parent) as folder:
            soundtrack = Soundtrack(Path(folder, "sound"), shots.fps)
            added = [open_sound(job.sound)] if job.sound else []
            write_in_thread(frames(partial(_listen, session, soundtrack, added)), write)
            soundtrack.add_to(draft)


def _listen(session: Session, soundtrack: Soundtrack, added: list[Sound]) -> None:
    time = session.timeline.time
    sounds = session.stage.assets.sounds + added
    soundtrack.add_frame(sounds, time.elapsed, 0.0 if time.paused else time.scale)


def _save_still(picture: Pixels, path: Path) -> None:
    if path.suffix == ".exr":
        write_exr(picture, path)
    else:
        Image.fromarray(picture).save(path)


def _shots(session: Session, job: RenderJob, is_still: bool) -> Shots:
    session.check_start(job.at or 0.0)
    return replace(
        _still(session, job.at) if is_still else _video(session, job.at or 0.0),
        samples=job.samples or (BLUR_SAMPLES if job.motion_blur else 1),
        shutter=job.motion_blur or 0.0,
        has_alpha=job.alpha,
        has_floats=job.kind == ".exr",
    )


def _still(session: Session, at: float | None) -> Shots:
    settings = session.settings
    if settings.duration or settings.frames:
        raise InputError(
            "a still is one frame: choose it with --at, or write a .gif, an .mp4 or frame%04d.png"
        )
    if settings.replay and settings.fps:
        raise InputError("--fps cannot go with a still of a replay, which has the recorded steps")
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
