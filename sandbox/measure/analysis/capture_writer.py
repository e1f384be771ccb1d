"""Streaming frame records to a CSV file."""

from collections.abc import Mapping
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
from sandbox.measure.spans import summed
from sandbox.outputs import StreamedFile, check_replaceable, starts_with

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
    gpu = "" if record.gpu_time is None else f"{record.gpu_time * 1e3:.4f}"
    cap = f"{record.fps_cap:g}" if record.fps_cap else ""
    hidden = f"{record.hidden_time * 1e3:.4f}" if record.hidden_time else "0"
    error = "" if record.animation_error is None else f"{record.animation_error * 1e3:.4f}"
    lag = "" if record.input_lag is None else f"{record.input_lag * 1e3:.4f}"
    grade = "" if record.quality.stored_grade is None else record.quality.grade
    vsync = "" if record.vsync is None else int(record.vsync)
    events = "|".join(inert_event(event.text) for event in record.events)
    in_threads = ((span.label, (span.cpu_time, None)) for span in record.thread_spans)
    cause = record.cause and f"{inert_event(record.cause.name)},{record.cause.seconds * 1e3:.1f}"
    sections = "|".join(
        f"{inert_section(label.text)}={cpu * 1e3:.3f}/"
        + ("" if on_gpu is None else f"{on_gpu * 1e3:.3f}")
        for label, (cpu, on_gpu) in (*summed(record.spans).items(), *in_threads)
    )
    return (
        f"{record.index},{record.start:.7f},{record.frame_time * 1e3:.4f},"
        f"{record.cpu_time * 1e3:.4f},{gpu},{record.wait_time * 1e3:.4f},{record.scene_time:.7f},"
        f"{grade},{vsync},{record.updates},"
        f"{record.size[0]},{record.size[1]},"
        f"{cap},{events},{sections},{hidden},{error},{cause or ','},{lag},{record.scale:.4g},"
        f"{_counted(record.counters)}\n"
    )


def _counted(counters: Counters | None) -> str:
    if counters is None:
        return ",,,,"
    draws, vertices, uploaded, objects, memory = counters
    return f"{draws},{vertices},{uploaded},{objects},{memory / MB:.4f}"
