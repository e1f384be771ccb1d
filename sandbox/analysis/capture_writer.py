"""Streaming frame records to a CSV file."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from sandbox.analysis.capture_format import (
    COLUMNS,
    VERSION,
    inert_event,
    inert_header,
    inert_section,
)
from sandbox.outputs import cannot_write, check_replaceable, replacing
from sandbox.timing.record import FrameRecord

FLUSH_EVERY = 0.25
_CAPTURE_START = re.compile(r"# format_version=\d+\n(#.*\n)*frame,time_s,frame_ms,")


def check_capture_replaceable(path: Path) -> None:
    check_replaceable(path, _is_capture, "a capture as the sandbox wrote it")


def _is_capture(path: Path) -> bool:
    """One that a spreadsheet has saved again does not count: it may hold its user's work."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_CAPTURE_START.match(file.read(1_000_000)))


class CaptureWriter:
    """An older capture of that name stays until there is a row to replace it with."""

    def __init__(self, path: Path, header: Mapping[str, str]) -> None:
        self._path = path
        pairs = {"format_version": str(VERSION), **header}.items()
        self._lines = [f"# {inert_header(key)}={inert_header(value)}\n" for key, value in pairs]
        self._lines.append(",".join(COLUMNS) + "\n")
        self._file: io.FileIO | None = None
        self._flushed_at = -FLUSH_EVERY

    def write(self, record: FrameRecord) -> None:
        self._lines.append(format_row(record))
        end = record.start + record.frame_time
        if end - self._flushed_at >= FLUSH_EVERY:
            self._flushed_at = end
            self._flush()

    def close(self) -> None:
        if self._file:
            with self._file:
                self._flush()

    def _flush(self) -> None:
        data, self._lines = "".join(self._lines).encode(errors="replace"), []
        try:
            if self._file is None:
                check_capture_replaceable(self._path)
                with replacing(self._path) as draft:
                    draft.write_bytes(data)
                self._file = io.FileIO(self._path, "a")
                return
            while data:  # A filling disk takes part of a write before it refuses.
                data = data[self._file.write(data) :]
        except OSError as error:
            raise cannot_write(self._path, error) from None


def format_row(record: FrameRecord) -> str:
    gpu = "" if record.gpu_time is None else f"{record.gpu_time * 1e3:.4f}"
    cap = f"{record.fps_cap:g}" if record.fps_cap else ""
    hidden = f"{record.hidden_time * 1e3:.4f}" if record.hidden_time else "0"
    error = "" if record.animation_error is None else f"{record.animation_error * 1e3:.4f}"
    events = "|".join(inert_event(event.text) for event in record.events)
    sections = "|".join(
        f"{inert_section(name)}={cpu * 1e3:.3f}/"
        + ("" if on_gpu is None else f"{on_gpu * 1e3:.3f}")
        for name, (cpu, on_gpu) in record.sections.items()
    )
    return (
        f"{record.index},{record.start:.7f},{record.frame_time * 1e3:.4f},"
        f"{record.cpu_time * 1e3:.4f},{gpu},{record.wait_time * 1e3:.4f},{record.scene_time:.7f},"
        f"{record.quality},{record.vsync:d},{record.updates},{record.size[0]},{record.size[1]},"
        f"{cap},{events},{sections},{hidden},{error}\n"
    )
