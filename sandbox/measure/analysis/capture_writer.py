"""Streaming frame records to a CSV file."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from sandbox.gpu.call_log import MB, Counters
from sandbox.measure.analysis.capture_format import (
    COLUMNS,
    VERSION,
    inert_event,
    inert_header,
    inert_section,
)
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import Label, summed
from sandbox.outputs import StreamedFile, check_replaceable, starts_with

_ROW = "%d,%.7f,%.4f,%.4f,%s,%.4f,%.7f,%s,%s,%d,%d,%d,%s,%s,%s,%s,%s,%s,%s,%.4g,%s\n"
# A capture that a spreadsheet has saved again does not match: it may hold its user's work.
_is_capture = starts_with(r"# format_version=\d+\n(#.*\n)*frame,time_s,frame_ms,")


def check_capture_replaceable(path: Path) -> None:
    check_replaceable(path, _is_capture, "a capture as the sandbox wrote it")


class CaptureWriter:
    """Writes a row for each record. The last rows reach the file only with `close`."""

    def __init__(self, path: Path, header: Mapping[str, str]) -> None:
        pairs = {"format_version": str(VERSION), **header}.items()
        lines = [f"# {inert_header(key)}={inert_header(value)}\n" for key, value in pairs]
        opening = "".join(lines) + ",".join(COLUMNS) + "\n"
        self._file = StreamedFile(path, opening, check_capture_replaceable)
        self.close = self._file.close

    def write(self, record: FrameRecord) -> None:
        self._file.write(format_row(record), record.start + record.frame_time)


def format_row(record: FrameRecord) -> str:
    grade = record.quality.stored_grade
    cause = record.cause and f"{inert_event(record.cause.name)},{record.cause.seconds * 1e3:.1f}"
    return _ROW % (
        record.index,
        record.start,
        record.frame_time * 1e3,
        record.cpu_time * 1e3,
        _in_ms(record.gpu_time),
        record.wait_time * 1e3,
        record.scene_time,
        "" if grade is None else grade,
        "" if record.vsync is None else int(record.vsync),
        record.updates,
        *record.size,
        f"{record.fps_cap:g}" if record.fps_cap else "",
        "|".join([inert_event(event.text) for event in record.events]) if record.events else "",
        _sections(record),
        _in_ms(record.hidden_time) if record.hidden_time else "0",
        _in_ms(record.animation_error),
        cause or ",",
        _in_ms(record.input_lag),
        record.scale,
        _counted(record.counters),
    )


def _in_ms(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e3:.4f}"


def _sections(record: FrameRecord) -> str:
    times = list(summed(record.spans).items())
    for span in record.thread_spans:
        times.append((span.label, (span.cpu_time, None)))
    texts = []
    for label, (cpu, gpu) in times:
        on_gpu = "" if gpu is None else f"{gpu * 1e3:.3f}"
        texts.append(f"{_name_of(label)}={cpu * 1e3:.3f}/{on_gpu}")
    return "|".join(texts)


@lru_cache(maxsize=1024)
def _name_of(label: Label) -> str:
    return inert_section(label.text)


@lru_cache(maxsize=1)  # Most frames have the counts of the one before.
def _counted(counters: Counters | None) -> str:
    if counters is None:
        return ",,,,"
    draws, vertices, uploaded, objects, memory = counters
    return f"{draws},{vertices},{uploaded},{objects},{memory / MB:.4f}"
