"""Files of moving pictures: when each frame starts, and their pixels from any frame on."""

import subprocess
import warnings
from array import array
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from io import BytesIO
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageSequence

from sandbox.errors import InputError
from sandbox.formats.images import load_image
from sandbox.media.ffmpeg import lower_priority, output_of, reading
from sandbox.sizes import Size, format_size
from sandbox.sources import Stamp, stamp_of

Frames = Generator[bytes, None, None]  # RGBA, the bottom row first

_PIPE_BYTES = 1 << 20
_COARSEST_TICK = 0.001
# A seek lands a few frames off, so they are read from the start.
_SEEKING_ROUGHLY = (".avi", ".ogv")
_ALPHA_DECODERS = {"vp8": ("-c:v", "libvpx"), "vp9": ("-c:v", "libvpx-vp9")}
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


class _Packets(NamedTuple):
    times: Sequence[float]
    last_length: float
    tick: float  # to which the times are rounded
    decoder: tuple[str, ...]  # ffmpeg's options, where its usual one would lose the alpha


@lru_cache(maxsize=8)
def _video(path: Path, _stamp: Stamp) -> Clip:
    picture = ["-map", "0:v:0", "-frames:v", "1", "-compression_level", "0"]
    picture += ["-c:v", "png", "-f", "image2pipe", "-"]
    packets = _packets(path)
    first = output_of([*reading(path, *packets.decoder), *picture], path, "video")
    with Image.open(BytesIO(first)) as image:
        size = image.size
        has_holes = image.has_transparency_data
    # Matroska rounds 1/15 s up to 0.067, and that frame must still be there at 1/15.
    early = min(packets.tick, _COARSEST_TICK) / 2
    starts = array("d", (max(0.0, each - packets.times[0] - early) for each in packets.times))
    duration = packets.times[-1] - packets.times[0] + packets.last_length
    return Clip(size, starts, duration, has_holes, partial(_video_frames, path, size, packets))


def _packets(path: Path) -> _Packets:
    """Undecoded. A phone's or a screen's frames are not evenly spaced."""
    listing = ["-map", "0:v:0", "-c", "copy", "-f", "framecrc", "-"]
    text = output_of([*reading(path), *listing], path, "video").decode(errors="replace")
    lines = text.splitlines()
    header = {line.split()[0]: line.split()[-1] for line in lines if line.startswith("#")}
    tick = float(Fraction(header["#tb"]))
    packets = []
    for line in lines:
        if not line.startswith("#"):
            _, decoded_at, shown_at, length = map(int, line.split(",")[:4])
            packets.append((decoded_at if shown_at < _NO_TIME else shown_at, length))
    packets = sorted(packet for packet in packets if packet[0] >= 0)  # The others were cut away.
    if not packets:
        raise InputError(f"{path} has no video in it")
    usual = (packets[-1][0] - packets[0][0]) / max(1, len(packets) - 1)
    times = array("d", (time * tick for time, _ in packets))
    has_side_data = ", S=" in text  # WebM keeps the alpha there.
    decoder = _ALPHA_DECODERS.get(header.get("#codec_id", ""), ()) if has_side_data else ()
    return _Packets(times, tick * (packets[-1][1] or usual or 1), tick, decoder)


def _video_frames(path: Path, size: Size, packets: _Packets, first: int) -> Frames:
    options = list(packets.decoder)
    filters = "vflip"
    if first and path.suffix.lower() in _SEEKING_ROUGHLY:
        filters = f"trim=start_frame={first},{filters}"
    elif first:
        options += ["-ss", f"{(packets.times[first - 1] + packets.times[first]) / 2:.6f}"]
    command = [*reading(path, *options), "-map", "0:v:0", "-fps_mode", "passthrough"]
    command += ["-vf", filters, "-s", format_size(size), "-pix_fmt", "rgba", "-f", "rawvideo", "-"]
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
