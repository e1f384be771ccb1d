"""The files that ffmpeg writes: an MP4, with its sound, and OpenEXR."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from sandbox.assets.media.ffmpeg import ffmpeg
from sandbox.assets.media.pcm import SAMPLE_RATE, Cursor, SampleSource
from sandbox.errors import InputError
from sandbox.sizes import Size, format_size
from sandbox.world.arrays import Pixels

USUAL_CRF = 16
_SRGB = "colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv"


def check_mp4(size: Size) -> None:
    if size[0] % 2 or size[1] % 2:
        raise InputError(f"an MP4 needs an even width and height, not {format_size(size)}")
    ffmpeg("MP4")


def write_mp4(pictures: Iterable[Pixels], path: Path, fps: float, size: Size, crf: int) -> None:
    command = [
        *ffmpeg("MP4"),
        *f"-xerror -f rawvideo -pix_fmt rgb24 -s {format_size(size)} -r {fps} -i -".split(),
        *("-vf", f"scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,setparams={_SRGB}"),
        *("-c:v", "libx264", "-crf", str(crf), "-movflags", "+faststart", f"file:{path}"),
    ]
    _run(command, (picture.tobytes() for picture in pictures))


class Soundtrack:
    """What is heard during a video's frames, gathered in a file until the pictures are done."""

    def __init__(self, file: Path, fps: float) -> None:
        self._file = file
        self._fps = fps
        self._cursor = Cursor()
        self._frames = 0

    def add_frame(self, tracks: Sequence[SampleSource], seconds: float, speed: float) -> None:
        """Add the sound of one frame, which starts at that scene time."""
        start = round(self._frames * SAMPLE_RATE / self._fps)
        self._frames += 1
        count = round(self._frames * SAMPLE_RATE / self._fps) - start
        if count and (tracks or self._file.exists()):
            samples = self._cursor.take(tracks, seconds, speed, count)
            with self._file.open("ab") as file:
                file.truncate(start * samples[0].nbytes)  # Silence, if the first sound came late.
                file.write(samples.astype("<f4").tobytes())

    def add_to(self, video: Path) -> None:
        if not self._file.exists():
            return
        silent = video.rename(self._file.with_name("silent.mp4"))
        sound = f"-f f32le -ar {SAMPLE_RATE} -ac 2".split()
        inputs = ["-i", f"file:{silent}", *sound, "-i", f"file:{self._file}"]
        codecs = "-c:v copy -c:a aac -b:a 256k -movflags +faststart".split()  # noqa: SIM905
        _run([*ffmpeg("MP4"), *inputs, *codecs, f"file:{video}"], ())


def write_exr(picture: Pixels, path: Path) -> None:
    """Write an OpenEXR file of half floats."""
    height, width, channels = picture.shape
    layout = "gbrapf32le" if channels == 4 else "gbrpf32le"
    planes = picture.transpose(2, 0, 1)[[1, 2, 0, 3][:channels]]
    command = [
        *ffmpeg("EXR"),
        *f"-f rawvideo -pix_fmt {layout} -s {width}x{height} -i -".split(),
        *("-c:v", "exr", "-format", "half", "-compression", "zip16"),
        *("-f", "image2pipe", f"file:{path}"),
    ]
    _run(command, [np.ascontiguousarray(planes, "<f4").tobytes()])


def _run(command: list[str], chunks: Iterable[bytes]) -> None:
    """Feed ffmpeg ourselves, since imageio-ffmpeg's writer does not tell when it has failed."""
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors)
        assert process.stdin
        try:
            # If ffmpeg has failed, the pipe is broken, which on Windows is a plain OSError.
            with suppress(OSError), process.stdin:
                for chunk in chunks:
                    process.stdin.write(chunk)
            process.wait()
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            errors.seek(0)
            raise OSError(f"ffmpeg failed: {errors.read().decode(errors='replace').strip()}")
