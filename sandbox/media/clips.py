"""Files of moving pictures: when each frame starts, and their pixels from any frame on."""

import subprocess
import warnings
from array import array
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from itertools import accumulate, count
from pathlib import Path

from PIL import Image, ImageSequence

from sandbox.errors import InputError
from sandbox.formats.images import decode_image, load_image
from sandbox.media.ffmpeg import lower_priority, output_of, reading
from sandbox.sizes import Size, format_size
from sandbox.sources import Stamp, stamp_of

Frames = Generator[bytes, None, None]  # RGBA, the bottom row first

_PIPE_BYTES = 1 << 20
_NO_TIME = -(1 << 62)  # ffmpeg writes a number below this for a time that it does not know.
_LEAST_DELAY = 0.02
_DEFAULT_DELAY = 0.1  # Browsers use this in place of a delay that is too short.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, Image.DecompressionBombError)


@dataclass(frozen=True)
class Clip:
    size: Size
    starts: Sequence[float]  # of its frames, from 0
    duration: float
    has_holes: bool
    frames_from: Callable[[int], Frames]


def open_video(path: Path) -> Clip:
    return _video(path, stamp_of(path))


def open_animation(path: Path) -> Clip | None:
    """None for a still picture."""
    return _animation(path, stamp_of(path))


@lru_cache(maxsize=8)
def _video(path: Path, _stamp: Stamp) -> Clip:
    picture = ["-map", "0:v:0", "-frames:v", "1", "-c:v", "bmp", "-f", "image2pipe", "-"]
    first = decode_image(output_of([*reading(path), *picture], path, "video"), str(path))
    size = first.shape[1], first.shape[0]
    times, last_length = _frame_times(path)
    starts = array("d", (each - times[0] for each in times))
    frames_from = partial(_video_frames, path, size, times)
    return Clip(size, starts, starts[-1] + last_length, False, frames_from)


def _frame_times(path: Path) -> tuple[Sequence[float], float]:
    """From its packets, undecoded: a phone's or a screen's frames are not evenly spaced."""
    listing = ["-map", "0:v:0", "-c", "copy", "-f", "framecrc", "-"]
    output = output_of([*reading(path), *listing], path, "video")
    lines = output.decode(errors="replace").splitlines()
    tick = next(float(Fraction(line.split()[-1])) for line in lines if line.startswith("#tb"))
    packets = []
    for line in lines:
        if not line.startswith("#"):
            _, decoded_at, shown_at, length = map(int, line.split(",")[:4])
            packets.append((decoded_at if shown_at < _NO_TIME else shown_at, length))
    packets = sorted(packet for packet in packets if packet[0] >= 0)  # The others were cut away.
    if not packets:
        raise InputError(f"{path} has no video in it")
    first_start, _ = packets[0]
    last_start, last_length = packets[-1]
    mean_length = (last_start - first_start) / max(1, len(packets) - 1)
    times = array("d", (start * tick for start, _ in packets))
    return times, tick * (last_length or mean_length or 1)


def _video_frames(path: Path, size: Size, times: Sequence[float], first: int) -> Frames:
    start = ["-ss", f"{(times[first - 1] + times[first]) / 2:.6f}"] if first else []
    command = [*reading(path, *start), "-map", "0:v:0", "-fps_mode", "passthrough", "-vf", "vflip"]
    command += ["-s", format_size(size), "-pix_fmt", "rgba", "-f", "rawvideo", "-"]
    wanted = 4 * size[0] * size[1]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=_PIPE_BYTES
    ) as decoder:
        assert decoder.stdout
        lower_priority(decoder)
        try:
            while len(pixels := decoder.stdout.read(wanted)) == wanted:
                yield pixels
        finally:
            decoder.kill()


@lru_cache(maxsize=8)
def _animation(path: Path, _stamp: Stamp) -> Clip | None:
    height, width, _ = load_image(path).shape
    delays = []
    has_holes = False
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            for frame in ImageSequence.Iterator(image):
                frame.load()
                delay = frame.info.get("duration", 0) / 1e3
                delays.append(delay if delay >= _LEAST_DELAY else _DEFAULT_DELAY)
                has_holes |= frame.has_transparency_data
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut off ({error})") from None
    if len(delays) < 2:
        return None
    *starts, duration = accumulate(delays, initial=0.0)
    size = width, height
    return Clip(size, starts, duration, has_holes, partial(_animation_frames, path, size))


def _animation_frames(path: Path, size: Size, first: int) -> Frames:
    with suppress(*_DAMAGE), Image.open(path) as image:  # It may be in the middle of a save.
        for number in count(first):
            image.seek(number)
            yield image.convert("RGBA").crop((0, 0, *size)).tobytes("raw", "RGBA", 0, -1)
