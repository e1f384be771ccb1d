"""What is known about one presented frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sandbox.authored import Site
from sandbox.gpu.call_log import Counters
from sandbox.measure.events import Event
from sandbox.measure.spans import Span
from sandbox.quality.levels import Quality
from sandbox.sizes import Size

HITCH_FRAMES = 20
FIRST_FRAMES = 3  # of a run, which are held against all of it
HITCH_RATIO = 2.0
HITCH_MARGIN = 0.004
UNKNOWN = "unknown"  # a cause


class Cause(NamedTuple):
    """Why a frame was a hitch."""

    what: str
    seconds: float  # that it took beyond what is usual
    site: Site | None = None  # the author's line that it came from

    @property
    def key(self) -> tuple[str, str | None]:
        """The lines of one function are one cause."""
        return self.what, self.site.file if self.site else None

    @property
    def name(self) -> str:
        return f"{self.what} ({self.site.place})" if self.site else self.what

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
    quality: Quality
    vsync: bool | None  # as asked; unknown in a watched program
    updates: int
    size: Size
    fps_cap: float | None
    step: float = 0.0  # how far the scene moved for it, unscaled; 0 if it stood still
    presented: float = 0.0  # when its swap had stopped waiting, from the first frame's start
    present_time: float = 0.0  # what the swap took, with that wait
    events: list[Event] = field(default_factory=list)
    hidden_time: float = 0.0  # the part of `wait_time` spent minimised, idle or on abandoned frames
    synced: bool = False  # Its swap waited for the screen.
    thread_time: float = 0.0  # the CPU time of the loop's thread, from swap to swap
    input_lag: float | None = None  # from reading the input until `presented`; only in a window
    blocked_time: float = 0.0  # the part of `wait_time` spent in a watched program's own code
    scale: float = 1.0  # the scene's width over the window's
    counters: Counters | None = None  # unknown if the program calls OpenGL from C
    gpu_time: float | None = None
    awaited: float = 0.0  # how long the next frame waited for the GPU to finish this one
    work_time: float | None = None  # what the frame would take with nothing to wait for
    animation_error: float | None = None  # an estimate
    overlapped: bool = False  # The GPU ran alongside the CPU and the waiting.
    spans: list[Span] = field(default_factory=list)  # in the order in which they started
    thread_spans: Sequence[Span] = ()  # those of other threads that ended in this frame
    activities: Sequence[Span] = ()  # collections, uploads and the like
    cause: Cause | None = None  # Every hitch of a watched run has one.
    lost_time: float = 0.0  # by which such a hitch was longer than usual

    @property
    def visible_time(self) -> float:
        return self.frame_time - self.hidden_time


def time_lost(frame_time: Any, usual: Any) -> Any:
    """By how much a hitch was longer than usual, or 0 for a frame that is no hitch.

    `usual` is the median of the last `HITCH_FRAMES` frames. Both may be floats, or arrays.
    """
    is_hitch = (frame_time > HITCH_RATIO * usual) & (frame_time > usual + HITCH_MARGIN)
    return (frame_time - usual) * is_hitch
