"""The file of a recorded run: all that reached the scene, frame by frame. See docs/replay.md."""

import json
import logging
import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sandbox.errors import InputError
from sandbox.outputs import StreamedFile, check_replaceable
from sandbox.sources import Stamp, check_size, stamp_of

log = logging.getLogger(__name__)

VERSION = 1
MAX_BYTES = 500_000_000

Call = list[Any]  # a name, then its arguments

_FORMAT = "sandbox recording"
_OPENING = f'{{"format":"{_FORMAT}"'
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Header(NamedTuple):
    scene: str
    digest: str  # of the scene's file
    size: tuple[int, int]
    level: int
    params: Mapping[str, Any]
    seed: int  # of Python's and numpy's global generators


class Update(NamedTuple):
    seconds: float  # by which scene time moved, before `scale`
    scale: float
    paused: bool
    real_delta: float
    unscaled_delta: float
    fixed_steps: int  # that were due
    dropped: int  # of those


class Recording(NamedTuple):
    path: Path
    header: Header
    frames: list[list[Call]]  # Each ends in an "advance", whose picture was presented.
    times: list[float]  # at each frame, less stalls


def check_recording_replaceable(path: Path) -> None:
    def is_recording(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(_OPENING)) == _OPENING.encode()

    check_replaceable(path, is_recording, "a recording")


class RecordingWriter:
    def __init__(self, path: Path, header: Header) -> None:
        opening = _encode({"format": _FORMAT, "format_version": VERSION, **header._asdict()})
        self._file = StreamedFile(path, opening + "\n", check_recording_replaceable)
        self.close = self._file.close

    def write(self, calls: list[Call], now: float) -> None:
        self._file.write(_encode(calls) + "\n", now)


def read_recording(path: Path) -> Recording:
    return _read(path, stamp_of(path))


@lru_cache(maxsize=1)
def _read(path: Path, _stamp: Stamp) -> Recording:
    try:
        check_size(path, MAX_BYTES, "a recording")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text[:100]:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    # A crash can leave zeros at the end of a file.
    lines = [pair for pair in enumerate(text.rstrip("\0").split("\n"), 1) if pair[1].strip()]
    header, frames = _header(path, lines[0][1] if lines else ""), []
    for number, line in lines[1:]:
        try:
            frames.append(_frame(line))
        except (ValueError, TypeError, LookupError, RecursionError):
            if number != lines[-1][0]:
                raise InputError(f"{path}:{number}: this frame is damaged") from None
            log.warning("%s is cut off after %d frames, and replays that far.", path, len(frames))
    if not frames:
        raise InputError(f"{path} has no frames")
    times, total = [], 0.0
    for *_, (_, updates) in frames:
        times.append(total := total + (updates[0].unscaled_delta if updates else 0.0))
    return Recording(path, header, frames, times)


def _header(path: Path, line: str) -> Header:
    try:
        fields = json.loads(line)
        if fields["format"] != _FORMAT:
            raise ValueError
        if (version := fields["format_version"]) != VERSION:
            raise InputError(f"{path} has recording format {version!r}; this reads {VERSION}")
        header = Header(*(fields[name] for name in Header._fields))
        if not _fits(header, (str, str, (_side, _side), _level, dict, int)):
            raise ValueError
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path} is not a recording; `--record FILE.jsonl` makes one") from None
    return header._replace(size=(header.size[0], header.size[1]))


def _frame(line: str) -> list[Call]:
    calls: list[Call] = json.loads(line)
    for call in calls:
        if not _fits(call[1:], _ARGUMENTS[call[0]]):
            raise ValueError
        if call[0] == "advance":
            call[1] = [Update(*fields) for fields in call[1]]
    if calls[-1][0] != "advance":
        raise ValueError
    return calls


def _fits(value: Any, shape: Any) -> bool:
    """A shape is a type, a test, a tuple of shapes, or a list of one shape for every member."""
    if isinstance(shape, tuple):
        return len(value) == len(shape) and all(map(_fits, value, shape))
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(member, shape[0]) for member in value)
    return isinstance(value, shape) if isinstance(shape, type) else bool(shape(value))


def _whole(low: int, high: int) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, int) and low <= value <= high


def _not_negative(value: Any) -> bool:
    return bool(0 <= value < math.inf)


_side, _level, _steps, _number = _whole(1, 16384), _whole(0, 4), _whole(0, 10**8), math.isfinite
_POINT = (_number, _number)
_ARGUMENTS = {
    "input": ([str], [str], _POINT, [str], bool, _POINT, _POINT, _POINT, _number),
    "advance": ([(_not_negative, _not_negative, bool, _number, _not_negative, _steps, _steps)],),
    "draw": (),
    "param": (str, object),
    "set up": (bool, bool),
    "jump": (_not_negative,),
    "steer": (_number,) * 6,
    "level": (_level,),
    "size": (_side, _side),
    "date": (_number,),
}
