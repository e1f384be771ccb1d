"""Streaming frame records as Trace Event JSON, which Perfetto opens. See docs/measuring.md."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sandbox.gpu.call_log import MB
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import PRESENT
from sandbox.measure.summary import Figures
from sandbox.outputs import StreamedFile, check_replaceable, starts_with

VERSION = 1

TraceEvent = dict[str, Any]

_is_trace = starts_with(r'\[\{"name":"sandbox_trace"')
_LOOP, _GPU, _HITCHES = "frame loop", "GPU", "hitches"
_encode = json.JSONEncoder(separators=(",", ":")).encode


def check_trace_replaceable(path: Path) -> None:
    check_replaceable(path, _is_trace, "a trace as the sandbox wrote it")


class TraceWriter:
    """Writes the format's array form, which still opens if a kill cuts off its last bracket."""

    def __init__(self, path: Path, header: Mapping[str, str]) -> None:
        self._tracks: dict[str, int] = {}
        self._ends: dict[str, int] = {}  # of each track's last outermost slice
        self._counted: Figures = {}
        self._events = [_metadata("process_name", 1, name=header["scene"])]
        for name in _LOOP, _GPU, _HITCHES:
            self._track(name)
        about = _metadata("sandbox_trace", 1, format_version=VERSION, **header)
        self._file = StreamedFile(path, "[" + _encode(about), check_trace_replaceable)

    def write(self, record: FrameRecord) -> None:
        self._add_frame(record)
        self._add_gpu(record)
        self._add_counters(record)
        for span in record.thread_spans:
            name = span.label.name
            self._slice(f"thread {span.thread}", "section", name, _us(span.start), _us(span.end))
        events, self._events = self._events, []
        self._file.write(",\n" + _encode(events)[1:-1], record.start + record.frame_time)

    def close(self) -> None:
        self._file.close("]\n")

    def _add_frame(self, record: FrameRecord) -> None:
        start = max(_us(record.start), self._ends.get(_LOOP, 0))
        end = self._ends[_LOOP] = _us(record.start + record.frame_time)
        self._slice(_LOOP, "frame", "frame", start, end, **_figures(record))
        for kind, name, since, until in _inside(record):
            self._slice(_LOOP, kind, name, max(start, _us(since)), min(end, _us(until)))
        for each in record.activities:
            if each.thread:
                track = f"thread {each.thread}"
                self._slice(track, "activity", each.label.text, _us(each.start), _us(each.end))
        for event in record.events:
            instant = {"name": event.text, "cat": "event", "ph": "i", "s": "t"}
            self._events.append(instant | {"ts": _us(event.time), "pid": 1, "tid": 1})
        if cause := record.cause:
            times = {"cause_ms": _ms(cause.seconds), "lost_ms": _ms(record.lost_time)}
            self._slice(_HITCHES, "cause", cause.name, start, end, frame=record.index, **times)

    def _add_gpu(self, record: FrameRecord) -> None:
        """GPU slices are laid end to end, since OpenGL gives their lengths but not their starts."""
        if record.gpu_time is None:
            return
        start = max(_us(record.start), self._ends.get(_GPU, 0))
        end = self._ends[_GPU] = start + _us(record.gpu_time)
        self._slice(_GPU, "gpu", "GPU frame", start, end, frame=record.index)
        room: dict[int | None, tuple[int, int]] = {None: (start, end)}  # left inside each span
        for place, span in enumerate(record.spans):
            if span.gpu_time and span.parent in room:
                first, last = room[span.parent]
                until = min(last, first + _us(span.gpu_time))
                room[place] = (first, until)
                room[span.parent] = (until, last)
                self._slice(_GPU, "gpu", span.label.text, first, until)

    def _add_counters(self, record: FrameRecord) -> None:
        """A counter keeps its value until the next event, so each is written as it changes."""
        values: dict[str, dict[str, float]] = {
            "frame time": {"ms": _ms(record.visible_time)},
            "scale": {"%": round(100 * record.scale, 2)},
        }
        if counters := record.counters:
            values["draws"] = {"a frame": counters.draws}
            values["vertices"] = {"a frame": counters.vertices}
            values["uploaded"] = {"bytes": counters.uploaded_bytes}
            values["GPU objects"] = {"alive": counters.gpu_objects}
            values["GPU memory"] = {"MB": round(counters.gpu_bytes / MB, 3)}
        for name, value in values.items():
            if value == self._counted.get(name) and name != "frame time":
                continue
            self._counted[name] = value
            counter = {"name": name, "ph": "C", "ts": _us(record.start), "pid": 1, "tid": 1}
            self._events.append(counter | {"args": value})

    def _slice(
        self, track: str, kind: str, name: str, start: int, end: int, **details: object
    ) -> None:
        event = {"name": name, "cat": kind, "ph": "X", "ts": start, "dur": max(0, end - start)}
        event |= {"pid": 1, "tid": self._track(track)}
        self._events.append(event | {"args": details} if details else event)

    def _track(self, name: str) -> int:
        if name not in self._tracks:
            number = self._tracks[name] = len(self._tracks) + 1
            self._events.append(_metadata("thread_name", number, name=name))
            self._events.append(_metadata("thread_sort_index", number, sort_index=number))
        return self._tracks[name]


def _inside(record: FrameRecord) -> Iterator[tuple[str, str, float, float]]:
    for span in record.spans:
        if span.label != PRESENT:
            yield "section", span.label.text, span.start, span.end
    yield "frame", "swap", record.presented - record.present_time, record.presented
    if record.fps_cap:
        yield "frame", "limiter", record.presented, record.start + record.frame_time
    for each in record.activities:
        if not each.thread:
            yield "activity", each.label.text, each.start, each.end


def _figures(record: FrameRecord) -> Figures:
    return {
        "frame": record.index,
        "cpu_ms": _ms(record.cpu_time),
        "gpu_ms": None if record.gpu_time is None else _ms(record.gpu_time),
        "wait_ms": _ms(record.wait_time),
        "scene_time_s": round(record.scene_time, 6),
        "quality": record.quality.stored_grade,
        "scale": record.scale,
    }


def _metadata(kind: str, track: int, /, **details: object) -> TraceEvent:
    return {"name": kind, "ph": "M", "ts": 0, "pid": 1, "tid": track, "args": details}


def _us(seconds: float) -> int:
    """Use whole microseconds, so that rounding cannot make a slice stick out of its parent."""
    return max(0, round(seconds * 1e6))


def _ms(seconds: float) -> float:
    return round(seconds * 1e3, 3)
