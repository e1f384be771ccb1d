"""The file of a recorded run. It is written and read a line at a time, so it has no size limit.

After the header, a line is either a list of the frames up to one picture, or an object with the
digests of files that the scene has read. docs/replay.md describes the format.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from sandbox.display.input.state import NO_INPUT, Snapshot
from sandbox.errors import InputError, cannot_read
from sandbox.outputs import StreamedFile, check_replaceable
from sandbox.quality.levels import LEVELS, Lowered, lowering
from sandbox.runtime.frame import Frame, SetUp, Steering
from sandbox.runtime.recording_1 import Level, Seconds, Side, StoredUpdate, frames_of_format_1
from sandbox.sources import Sources, check_not_pointer
from sandbox.timing.clocks import Clock
from sandbox.timing.time_source import Update
from sandbox.world.camera import CameraMoves

log = logging.getLogger(__name__)

VERSION = 3

_FORMAT = "sandbox recording"
_OPENING = f'{{"format":"{_FORMAT}"'.encode()
_LONGEST_HEADER = 10_000_000
_BOM = b"\xef\xbb\xbf"
_BLANK = b" \t\r\n\0"  # A crash can leave zeros at the end of a file.


class Header(Struct, kw_only=True):
    format: str = _FORMAT
    format_version: int = VERSION
    scene: str
    digest: str  # of the scene's file
    size: tuple[Side, Side]
    level: Level
    params: dict[str, Any]
    seed: Annotated[int, Meta(ge=0)]  # of Python's and numpy's global generators
    view: CameraMoves | None = None  # the saved one that the run began with


class _StoredFrame(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The size, the quality and the input are left out while they go on as before."""

    updates: list[StoredUpdate] = []
    size: tuple[Side, Side] | UnsetType = UNSET
    level: Level | UnsetType = UNSET
    lowered: tuple[Lowered, ...] = ()  # from that level
    input: Snapshot | UnsetType = UNSET
    date: Seconds | None = None
    drawn: bool = True
    params: dict[str, Any] | None = None
    set_up: SetUp | None = None
    jump_to: Seconds | None = None
    steering: Steering | None = None
    view: CameraMoves | None = None


class _Files(Struct):
    files: dict[str, str]  # digests, by their paths from the scene's folder


@dataclass(frozen=True)
class Length:
    pictures: int
    seconds: float


_fields_of = attrgetter(*Update.__slots__)
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(list[_StoredFrame] | _Files).decode


def digest_of(path: Path) -> str:
    """A file's digest, whatever its line endings. Empty if there is no such file."""
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            for line in file:
                digest.update(line.replace(b"\r\n", b"\n"))
    except OSError:
        return ""
    return digest.hexdigest()[:16]


def check_recording_replaceable(path: Path) -> None:
    def is_recording(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(_OPENING)) == _OPENING

    check_replaceable(path, is_recording, "a recording")


def seconds_of(picture: list[Frame]) -> float:
    """The real time since the picture before, less stalls."""
    updates = picture[-1].updates
    return updates[0].unscaled_delta if updates else 0.0


class RecordingWriter:
    """Takes each frame as it starts to play, and writes it once its picture has been drawn."""

    def __init__(self, path: Path, header: Header, sources: Sources, clock: Clock) -> None:
        opening = _encode(header).decode() + "\n"
        self._file = StreamedFile(path, opening, check_recording_replaceable)
        self._sources = sources
        self._clock = clock
        self._frames: list[Frame] = []
        self._last = _opening_frame(header)

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)

    def end_picture(self) -> None:
        if read := self._sources.take_newly_read():
            self._write(_Files({self._name_of(path): digest_of(path) for path in sorted(read)}))
        self._write([self._stored(frame) for frame in self._frames])
        self._frames.clear()

    def close(self) -> None:
        if self._frames and self._frames[-1].is_drawn:  # The scene failed in it: worth having.
            self.end_picture()
        self._file.close()

    def _write(self, line: object) -> None:
        self._file.write(_encode(line).decode() + "\n", self._clock())

    def _name_of(self, path: Path) -> str:
        try:
            name = Path(os.path.relpath(path, self._sources.folder)).as_posix()
        except ValueError:  # It is on another of Windows' drives.
            name = path.as_posix()
        return name.encode(errors="replace").decode()

    def _stored(self, frame: Frame) -> _StoredFrame:
        last = self._last
        self._last = frame
        is_same_quality = frame.quality is last.quality
        is_same_input = frame.input == last.input.at_rest()
        return _StoredFrame(
            updates=[_fields_of(update) for update in frame.updates],
            size=UNSET if frame.size == last.size else frame.size,
            level=UNSET if is_same_quality else frame.quality.preset,
            lowered=() if is_same_quality else frame.quality.lowered,
            input=UNSET if is_same_input else frame.input,
            date=frame.date,
            drawn=frame.is_drawn,
            params=dict(frame.params) if frame.params else None,
            set_up=frame.set_up,
            jump_to=frame.jump_to,
            steering=frame.steering,
            view=frame.view,
        )


class Recording:
    """Opening one reads only its header. A damaged line is found when it is reached."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_known_to_be_cut = False
        with self._opened() as file:
            self.header = _header(path, _first_line(file)[1])

    @property
    def opening(self) -> Frame:
        """The conditions in which the scene was set up."""
        return _opening_frame(self.header)

    def pictures(self) -> Iterator[list[Frame]]:
        """Yield the frames up to each picture. There is at least one picture."""
        frames_of: Callable[[bytes, Frame], list[Frame]]
        frames_of = frames_of_format_1 if self.header.format_version == 1 else _frames_of
        last = self.opening
        count = 0
        lines = self._lines()
        for number, line in lines:
            try:
                frames = frames_of(line, last)
            except (ValueError, RecursionError, msgspec.MsgspecError):
                if next(lines, None):
                    raise InputError(f"{self.path}:{number}: this frame is damaged") from None
                self._warn_of_cut(count)
                break
            if frames:
                last = frames[-1].afterwards()
                count += 1
                yield frames
        if not count:
            raise InputError(f"{self.path} has no frames")

    def length(self) -> Length:
        """It reads the whole file."""
        pictures = 0
        seconds = 0.0
        for picture in self.pictures():
            pictures += 1
            seconds += seconds_of(picture)
        return Length(pictures, seconds)

    def digests(self) -> dict[str, list[str]]:
        """The digests that each of the scene's files had during the run, in order."""
        found: dict[str, list[str]] = {}
        for _, line in self._lines():
            if line.startswith(b"{"):
                try:
                    files = msgspec.json.decode(line, type=_Files).files
                except (ValueError, msgspec.MsgspecError):  # `pictures` reports it.
                    continue
                for name, digest in files.items():
                    found.setdefault(name, []).append(digest)
        return found

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """The lines after the header that hold something, with their numbers."""
        with self._opened() as file:
            header_number, _ = _first_line(file)
            for number, line in enumerate(file, header_number + 1):
                if content := line.strip(_BLANK):
                    yield number, content

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            raise cannot_read(self.path, error) from None

    def _warn_of_cut(self, pictures: int) -> None:
        if pictures and not self._is_known_to_be_cut:
            self._is_known_to_be_cut = True
            log.warning("%s is cut off after %d frames, and replays that far.", self.path, pictures)


def _first_line(file: IO[bytes]) -> tuple[int, bytes]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_HEADER), b""), 1):
        if content := line.removeprefix(_BOM).strip():
            return number, content
    return 0, b""


def _header(path: Path, line: bytes) -> Header:
    if b"\0" in line[:100]:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    try:
        fields = msgspec.json.decode(line, type=dict)
        if fields.get("format") == _FORMAT:
            if (version := fields.get("format_version")) not in range(1, VERSION + 1):
                reads = f"this reads up to {VERSION}"
                raise InputError(f"{path} has recording format {version!r}; {reads}")
            return msgspec.convert(fields, Header)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        check_not_pointer(path)
    raise InputError(f"{path} is not a recording; `--record FILE.jsonl` makes one")


def _opening_frame(header: Header) -> Frame:
    return Frame(header.size, LEVELS[header.level], NO_INPUT, [], is_drawn=False)


def _frames_of(line: bytes, last: Frame) -> list[Frame]:
    stored_frames = _decode(line)
    if isinstance(stored_frames, _Files):
        return []
    frames = []
    for stored in stored_frames:
        last = Frame(
            last.size if stored.size is UNSET else stored.size,
            last.quality if stored.level is UNSET else lowering(stored.level, stored.lowered),
            last.input.at_rest() if stored.input is UNSET else stored.input,
            [Update(*fields) for fields in stored.updates],
            stored.date,
            is_drawn=stored.drawn,
            params=stored.params,
            set_up=stored.set_up,
            jump_to=stored.jump_to,
            steering=stored.steering,
            view=stored.view,
        )
        frames.append(last)
    return frames
