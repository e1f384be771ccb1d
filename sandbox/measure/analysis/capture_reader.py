"""Telling which tool wrote a capture, and reading it."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import pandas as pd

from sandbox.errors import InputError, cannot_read
from sandbox.measure.analysis.capture import Capture, is_frame
from sandbox.measure.analysis.other_captures import (
    read_capframex,
    read_fraps,
    read_mangohud,
    read_presentmon,
)
from sandbox.measure.analysis.own_captures import read_own
from sandbox.measure.analysis.table import CsvHeader, find_header
from sandbox.sources import check_size, read_json

Reader = Callable[[Path, TextIO, CsvHeader, str | None], Capture]

MAX_BYTES = 4_000_000_000
MAX_JSON_BYTES = 500_000_000

# The columns that give each layout away. Added ones, such as FPS, must not mislead: order matters.
_LAYOUTS: tuple[tuple[set[str], Reader], ...] = (
    ({"msbetweenpresents"}, read_presentmon),
    ({"application", "frametime"}, read_presentmon),
    ({"cpubusy", "cpuwait"}, read_presentmon),
    ({"framems", "times"}, read_own),
    ({"fps", "frametime"}, read_mangohud),
    ({"frame", "timems"}, read_fraps),
)


def is_capframex(path: Path) -> bool:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(20_000)
        return start.lstrip().startswith("{") and bool(re.search(r'"(Runs|Hash)"\s*:', start))
    return False


def read_capture(path: Path, process: str | None = None) -> Capture:
    if is_capframex(path):
        capture = read_capframex(path, read_json(path, MAX_JSON_BYTES, "a capture in JSON"))
    else:
        capture = _read_csv(path, process)
    usable = is_frame(capture.rows)
    if left_out := len(usable) - usable.sum():
        capture.rows = capture.rows[usable]
        capture.notes.append(f"left out, having no positive frame time: {left_out} of its rows")
    if capture.rows.empty:
        raise InputError(
            f"{path} has no frames: it has {capture.tool}'s columns, but no frame times"
        )
    return capture


def _read_csv(path: Path, process: str | None) -> Capture:
    try:
        check_size(path, MAX_BYTES, "a capture")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if "\0" in file.read(200):
                raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8")
            file.seek(0)
            header = find_header(file, lambda names: _reader_for(names) is not None)
            if header is None or (reader := _reader_for(set(header.names))) is None:
                raise InputError(
                    f"{path} has no frames: there is no column of frame times. A summary will not "
                    "do; give a per-frame CSV of the sandbox, PresentMon, MangoHud or Fraps"
                )
            return reader(path, file, header, process)
    except OSError as error:
        raise cannot_read(path, error) from None
    except pd.errors.ParserError as error:
        raise InputError(f"{path} is not valid CSV ({str(error).strip()})") from None


def _reader_for(names: set[str]) -> Reader | None:
    return next((reader for telling, reader in _LAYOUTS if telling <= names), None)
