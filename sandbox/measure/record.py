"""What is known about one presented frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sandbox.measure.activities import Activity
from sandbox.measure.events import Event
from sandbox.sizes import Size

Sections = dict[str, tuple[float, float | None]]  # name: CPU and GPU seconds

HITCH_FRAMES = 20
HITCH_RATIO = 2.0
HITCH_MARGIN = 0.004
IN_THREAD = " (thread)"  # ends the name of a section that ran beside the frame loop


@dataclass(slots=True)
class Span:
    """One run of a timed section. Its times include those of the spans inside it."""

    name: str
    start: float  # from the first frame's start
    end: float
    parent: int | None  # the place, in its frame's spans, of the one that it is inside
    cpu_time: float
    gpu_time: float | None = None
    thread: str | None = None  # None for the frame loop's


class Cause(NamedTuple):
    """Why a frame was a hitch."""

    name: str
    seconds: float  # that it took beyond what is usual

    @property
    def text(self) -> str:
        return f"{self.name} {self.seconds * 1e3:.0f} ms"


@dataclass(slots=True)
class FrameRecord:
    index: int
    start: float  # from the first frame's start
    frame_time: float  # to the next frame's start; never clamped or smoothed
    cpu_time: float
    wait_time: float
    scene_time: float
    quality: int
    vsync: bool
    updates: int
    size: Size
    fps_cap: float | None
    step: float = 0.0  # how far the scene moved for it, unscaled; 0 if it stood still
    presented: float = 0.0  # when its swap had stopped waiting, from the first frame's start
    present_time: float = 0.0  # what the swap took, with that wait
    events: list[Event] = field(default_factory=list)
    hidden_time: float = 0.0  # the part of `wait_time` spent minimised
    synced: bool = False  # Its swap waited for the screen.
    thread_time: float = 0.0  # the CPU time of the loop's thread, from swap to swap
    gpu_time: float | None = None
    work_time: float | None = None  # what the frame would take with nothing to wait for
    animation_error: float | None = None  # an estimate
    overlapped: bool = False  # The GPU ran alongside the CPU and the waiting.
    spans: list[Span] = field(default_factory=list)  # in the order in which they started
    thread_spans: Sequence[Span] = ()  # those of other threads that ended in this frame
    activities: Sequence[Activity] = ()
    cause: Cause | None = None  # Every hitch of a watched run has one.
    lost_time: float = 0.0  # by which such a hitch was longer than usual

    @property
    def sections(self) -> Sections:
        return summed(self.spans)

    @property
    def visible_time(self) -> float:
        return self.frame_time - self.hidden_time


def summed(spans: Iterable[Span]) -> Sections:
    sums: Sections = {}
    for span in spans:
        cpu, gpu = sums.get(span.name, (0.0, 0.0))
        total = None if gpu is None or span.gpu_time is None else gpu + span.gpu_time
        sums[span.name] = (cpu + span.cpu_time, total)
    return sums


def is_hitch(frame_time: float, usual: float) -> bool:
    """`usual` is the median of the last `HITCH_FRAMES` frames."""
    return frame_time > max(HITCH_RATIO * usual, usual + HITCH_MARGIN)
