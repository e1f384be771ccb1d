"""A video file as a clip. Each decoded frame goes by its own time, as it does in a browser."""

import logging
import math
import re
import subprocess
from array import array
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from PIL import Image

from sandbox.assets.media.ffmpeg import NoSuchStreamError, first_error, lower_priority, reading, run
from sandbox.assets.media.frame_sequence import Frames, FrameSequence
from sandbox.errors import InputError
from sandbox.sizes import Size, format_size
from sandbox.sources import Stamp, stamp_of

log = logging.getLogger(__name__)

_FIRST_VIDEO = "0:V:0"  # The capital leaves out a cover picture.
_PIPE_BYTES = 1 << 20
_COARSEST_TICK = 0.001
# After a seek their times may be wrong, so they are read from the start.
_SEEKING_ROUGHLY = (".avi", ".ogv")
_LEADS = (0.0, 1.0, 10.0, math.inf)  # A seek that lands too late is made again, so much earlier.
_ALPHA_DECODERS = {"vp8": ("-c:v", "libvpx"), "vp9": ("-c:v", "libvpx-vp9")}
_NO_TIME = -(1 << 62)  # ffmpeg writes a number below this for a time that it does not know.
_LEAST_HD_HEIGHT = 720


@dataclass(frozen=True)
class _Packets:
    """The video as it is stored. A packet may be empty, and then decodes to no frame."""

    times: Sequence[float]
    last_length: float
    tick: float  # to which the times are rounded
    decoder: tuple[str, ...]  # ffmpeg's options, where its usual one would lose the alpha
    height: int


@dataclass(frozen=True)
class _Video:
    path: Path
    packets: _Packets
    size: Size
    delay: float  # of the decoded frames' times, after the packets'
    filters: str

    def frames_from(self, first: int) -> Frames:
        for lead in _LEADS:
            start = self._border(first) - lead
            with closing(self._decoded(start)) as decoded:
                upcoming = next(decoded, None)
                if start <= 0 or (upcoming and upcoming[0] < self._border(first + 1)):
                    yield from self._in_their_places(first, upcoming, decoded)
                    return

    def _in_their_places(
        self,
        first: int,
        upcoming: tuple[float, bytes] | None,
        decoded: Generator[tuple[float, bytes], None, None],
    ) -> Frames:
        for place in range(first, len(self.packets.times)):
            pixels = None
            upcoming = upcoming or next(decoded, None)
            while upcoming and upcoming[0] < self._border(place + 1):
                time, pixels = upcoming
                upcoming = None if time >= self._border(place) else next(decoded, None)
            yield pixels

    def _border(self, place: int) -> float:
        """The time halfway between that frame and the one before, as the decoder counts time."""
        times = self.packets.times
        if not 0 < place < len(times):
            return math.inf if place else -math.inf
        return (times[place - 1] + times[place]) / 2 + self.delay

    def _decoded(self, start: float) -> Generator[tuple[float, bytes], None, None]:
        """The frames from that time on, each with its own."""
        options = list(self.packets.decoder)
        filters = self.filters
        origin = 0.0
        if start > 0 and self.path.suffix.lower() in _SEEKING_ROUGHLY:
            filters = f"trim=start={start:.6f},{filters}"
        elif start > 0:
            options += ["-ss", f"{start:.6f}"]
            origin = start
        command = [*reading(self.path, *options), "-loglevel", "quiet", "-map", _FIRST_VIDEO]
        command += ["-fps_mode", "passthrough", "-enc_time_base", "1/1000000"]
        command += ["-stats_enc_pre", "pipe:2", "-stats_enc_pre_fmt", "{pts}"]
        command += ["-vf", filters, "-s", format_size(self.size), "-pix_fmt", "rgba"]
        command += ["-f", "rawvideo", "-flush_packets", "1", "-"]
        wanted = 4 * self.size[0] * self.size[1]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=_PIPE_BYTES
        ) as decoder:
            assert decoder.stdout
            assert decoder.stderr
            lower_priority(decoder)
            times = (int(line) / 1e6 for line in decoder.stderr if re.fullmatch(rb"-?\d+\s*", line))
            try:
                for time in times:
                    if len(pixels := decoder.stdout.read(wanted)) < wanted:
                        return
                    yield origin + time, pixels
            finally:
                decoder.kill()


def open_video(path: Path) -> FrameSequence:
    return _opened(path, stamp_of(path))


def lacks_pictures(path: Path) -> bool:
    """WebM and MP4 also hold music alone. A damaged file is left for `open_video` to name."""
    try:
        open_video(path)
    except InputError as error:
        return isinstance(error, NoSuchStreamError)
    return False


@lru_cache(maxsize=8)
def _opened(path: Path, _stamp: Stamp) -> FrameSequence:
    packets = _packets(path)
    command = [*reading(path, *packets.decoder), "-loglevel", "level+info", "-map", _FIRST_VIDEO]
    command += ["-vf", "showinfo=checksum=0", "-frames:v", "1", "-compression_level", "0"]
    first = run([*command, "-c:v", "png", "-f", "image2pipe", "-"], path, "video")
    with Image.open(BytesIO(first.stdout)) as image:
        size = image.size
        has_holes = image.has_transparency_data
    shown_at = re.search(rb"pts_time:(-?[\d.]+)", first.stderr)
    delay = float(shown_at[1]) - packets.times[0] if shown_at else 0.0
    filters = "vflip"
    if b"color_space:unknown" in first.stderr and packets.height >= _LEAST_HD_HEIGHT:
        filters = "setparams=colorspace=bt709,vflip"  # ffmpeg would take the matrix of SD.
    # Matroska rounds 1/15 s up to 0.067, and that frame must still be there at 1/15.
    early = min(packets.tick, _COARSEST_TICK) / 2
    starts = array("d", (max(0.0, each - packets.times[0] - early) for each in packets.times))
    duration = packets.times[-1] - packets.times[0] + packets.last_length
    video = _Video(path, packets, size, delay, filters)
    return FrameSequence(size, starts, duration, has_holes, video.frames_from)


def _packets(path: Path) -> _Packets:
    """List the packets without decoding them.

    A phone's or a screen's frames are unevenly spaced.
    """
    listing = [
        "-loglevel",
        "level+warning",
        "-map",
        _FIRST_VIDEO,
        "-c",
        "copy",
        "-f",
        "framecrc",
        "-",
    ]
    done = run([*reading(path), *listing], path, "video")
    text = done.stdout.decode(errors="replace")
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
    is_partial = b"Packet corrupt" in done.stderr
    if error := first_error(done.stderr) or ("a packet is not whole" if is_partial else ""):
        message = "%s is cut off or damaged (%s). What can be read of it lasts %.1f s."
        log.warning(message, path.name, error, times[-1] - times[0])
    has_side_data = ", S=" in text  # WebM keeps the alpha there.
    decoder = _ALPHA_DECODERS.get(header.get("#codec_id", ""), ()) if has_side_data else ()
    height = int(header.get("#dimensions", "0x0").partition("x")[2])
    return _Packets(times, tick * (packets[-1][1] or usual or 1), tick, decoder, height)
