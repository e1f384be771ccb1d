"""The recent frames, and the figures that the full HUD takes from them."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import islice

from sandbox.timing.record import HITCH_FRAMES, FrameRecord, Sections
from sandbox.timing.summary import tail_of

AVERAGE_FRAMES = 20
TAIL_FRAMES = 1000


@dataclass(frozen=True)
class Figures:
    instant_fps: float
    average_fps: float
    p99: float
    low_1_percent_fps: float
    frame_time: float  # This and the rest are means over the frames since the last figures.
    cpu_time: float
    gpu_time: float | None
    wait_time: float
    bound: str
    sections: Sections
    depths: dict[str, int]  # how many sections are around each


class History:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=TAIL_FRAMES)
        self._fresh: deque[FrameRecord] = deque(maxlen=TAIL_FRAMES)
        self._figures: Figures | None = None

    def add(self, record: FrameRecord) -> None:
        self._times.append(record.visible_time or 1e-9)
        self._fresh.append(record)

    def usual_frame_time(self) -> float:
        recent = sorted(islice(reversed(self._times), HITCH_FRAMES))
        return recent[len(recent) // 2] if recent else math.inf

    def figures(self) -> Figures | None:
        if self._fresh:
            self._figures = self._compute(list(self._fresh))
            self._fresh.clear()
        return self._figures

    def _compute(self, fresh: list[FrameRecord]) -> Figures:
        last = list(islice(reversed(self._times), AVERAGE_FRAMES))
        tail = tail_of(sorted(self._times, reverse=True), len(self._times))
        frame = sum(record.visible_time for record in fresh) / len(fresh)
        cpu = sum(record.cpu_time for record in fresh) / len(fresh)
        timed = [record for record in fresh if record.gpu_time is not None]
        gpu = sum(record.gpu_time or 0 for record in timed) / len(timed) if timed else None
        work = sum(record.work_time or record.cpu_time for record in fresh) / len(fresh)
        return Figures(
            instant_fps=1 / last[0],
            average_fps=len(last) / sum(last),
            p99=tail.p99,
            low_1_percent_fps=tail.low_1_percent_fps,
            frame_time=frame,
            cpu_time=cpu,
            gpu_time=gpu,
            wait_time=sum(record.wait_time - record.hidden_time for record in fresh) / len(fresh),
            bound=_bound(frame, work, cpu, gpu),
            sections=_mean_sections(fresh),
            depths=_depths(fresh),
        )


def _bound(frame: float, work: float, cpu: float, gpu: float | None) -> str:
    if work < 0.85 * frame:
        return "waiting"
    return "CPU-bound" if gpu is None or cpu >= gpu else "GPU-bound"


def _mean_sections(records: list[FrameRecord]) -> Sections:
    means: Sections = {}
    share = 1 / len(records)
    for record in records:
        for name, (cpu, gpu) in record.sections.items():
            cpu_sum, gpu_sum = means.get(name, (0.0, 0.0))
            unknown = gpu is None or gpu_sum is None
            means[name] = (
                cpu_sum + cpu * share,
                None if unknown else (gpu_sum or 0) + (gpu or 0) * share,
            )
    return means


def _depths(records: list[FrameRecord]) -> dict[str, int]:
    depths: dict[str, int] = {}
    for record in records:
        for span in record.spans:
            if span.name not in depths:
                inside = span.parent
                depths[span.name] = 0 if inside is None else depths[record.spans[inside].name] + 1
    return depths
