"""The files that a run writes as it goes: its capture and its trace."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

from sandbox.analysis.capture_writer import CaptureWriter, check_capture_replaceable
from sandbox.analysis.trace_writer import TraceWriter, check_trace_replaceable
from sandbox.outputs import check_output

Writer = CaptureWriter | TraceWriter


def check_writers(capture: Path | None, trace: Path | None, inputs: Collection[Path]) -> None:
    if capture:
        check_output(capture, (".csv",), inputs)
        check_capture_replaceable(capture)
    if trace:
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
        writers.append(CaptureWriter(capture, describe()))
    if trace:
        writers.append(TraceWriter(trace, describe()))
    for writer in writers:
        stack.callback(writer.close)
    return writers
