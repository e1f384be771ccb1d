"""What encoding adds to `render`, and what decoding does to a live run."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import SANDBOX, print_table, run
from sandbox.assets.media.ffmpeg import ffmpeg
from sandbox.commands.render import RenderJob, render
from sandbox.measure.analysis.capture_reader import read_capture
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.render.encoders import USUAL_CRF, write_mp4
from sandbox.tools.render.exposure import Shots, pictures
from sandbox.tools.render.gif import write_gif
from sandbox.world.arrays import Pixels

ROUNDS = 3
FPS = 30
FRAMES = 60
FILMS = (("rocket", (1280, 720)), ("tunnel", (640, 360)), ("breakout", (320, 180)))
SHOWING = """#iChannel0 "file://{}"
void mainImage(out vec4 c, vec2 p) {{ c = textureLod(iChannel0, p / iResolution.xy, 0.0); }}
"""


def encoding() -> None:
    headings = ("scene", "output", "drawing, s", "encoder, s", "render, s", "ratio")
    print_table(f"{FRAMES} frames at medium", headings, _encoding_rows())


def _encoding_rows() -> Iterator[tuple[str, ...]]:
    for name, size in FILMS:
        settings = Settings(size=size, headless=True, quality="medium", frames=FRAMES, fps=FPS)
        path = find_scene(name)
        drawn = _drawn(path, settings)
        drawing = _median_time(partial(_drawn, path, settings))
        with tempfile.TemporaryDirectory() as folder:
            mp4 = Path(folder, "a.mp4")
            gif = Path(folder, "a.gif")
            encoders = {
                mp4: partial(write_mp4, drawn, mp4, FPS, size, USUAL_CRF),
                gif: partial(write_gif, drawn, gif, FPS),
            }
            for output, encode in encoders.items():
                alone = _median_time(encode)
                whole = _median_time(partial(render, path, RenderJob(output), settings, _ignore))
                figures = drawing, alone, whole, whole / (drawing + alone)
                yield f"{name} {size[0]}x{size[1]}", output.suffix, *(f"{n:.2f}" for n in figures)


def _drawn(path: Path, settings: Settings) -> list[Pixels]:
    with Session(path, settings, "render") as session:
        return list(pictures(session, Shots(0.0, FPS, FRAMES), _ignore))


def _ignore(*_: object) -> None:
    pass


def _median_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def decoding() -> None:
    sources = {
        "still.png": "-f lavfi -i testsrc2=s=1920x1080 -frames:v 1",
        "720p.mp4": "-f lavfi -i testsrc2=s=1280x720:r=30:d=7 -pix_fmt yuv420p",
        "1080p.mp4": "-f lavfi -i testsrc2=s=1920x1080:r=30:d=7 -pix_fmt yuv420p",
        "moving.gif": "-f lavfi -i testsrc2=s=480x270:r=25:d=3",
        "hour.flac": "-f lavfi -i sine=d=3600",
    }
    headings = ("channel", "median frame, ms", "p99", "worst", "frames over 25 ms")
    rows = (_decoding_row(name, making) for name, making in sources.items())
    print_table("20 s at 60 FPS and 320x180", headings, rows)


def _decoding_row(name: str, making: str) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as folder:
        run(*ffmpeg("A benchmark"), *making.split(), Path(folder, name))
        shader = Path(folder, "show.glsl")
        shader.write_text(SHOWING.format(name))
        capture = Path(folder, "run.csv")
        options = "--headless", "--size", "320x180", "--quality", "medium", "--fps", 60
        run(*SANDBOX, shader, *options, "--duration", 20, "--capture", capture)
        frames = read_capture(capture).rows["frame_ms"].to_numpy()[2:]
    figures = np.percentile(frames, (50, 99, 100))
    return name, *(f"{n:.1f}" for n in figures), int((frames > 25).sum())
