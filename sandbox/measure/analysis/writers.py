"""The files that a run writes as it goes: its capture and its trace.

Each writer is imported only for a run that uses it, to keep the start quick.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from sandbox.measure.record import FrameRecord
from sandbox.outputs import check_output


class Writer(Protocol):
    def write(self, record: FrameRecord) -> None: ...

    def close(self) -> None: ...


def check_writers(capture: Path | None, trace: Path | None, inputs: Collection[Path]) -> None:
    if capture:
        from sandbox.measure.analysis.capture_writer import check_capture_replaceable

        check_output(capture, (".csv",), inputs)
        check_capture_replaceable(capture)
    if trace:
        from sandbox.measure.analysis.trace_writer import check_trace_replaceable

        check_output(trace, (".json",), inputs)
        check_trace_replaceable(trace)


def open_writers(
    capture: Path | None,
    trace: Path | None,
    describe: Callable[[], Mapping[str, str]],
    stack: ExitStack,
) -> list[Writer]:
    """`describe` gives their header, and `stack` closes them."""
    writers: list[Writer] = []
    if capture:
        from sandbox.measure.analysis.capture_writer import CaptureWriter

        writers.append(CaptureWriter(capture, describe()))
    if trace:
        from sandbox.measure.analysis.trace_writer import TraceWriter

        writers.append(TraceWriter(trace, describe()))
    for writer in writers:
        stack.callback(writer.close)
    return writers
