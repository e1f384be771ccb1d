"""What is known about one presented frame."""

from dataclasses import dataclass

Size = tuple[int, int]
Sections = dict[str, tuple[float, float | None]]  # name: CPU and GPU seconds

HITCH_FRAMES = 20
HITCH_RATIO = 2.0
HITCH_MARGIN = 0.004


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
    events: list[str]
    sections: Sections
    hidden_time: float = 0.0  # the part of `wait_time` spent minimised
    gpu_time: float | None = None
    work_time: float | None = None  # what the frame would take with nothing to wait for

    @property
    def visible_time(self) -> float:
        return self.frame_time - self.hidden_time


def is_hitch(frame_time: float, usual: float) -> bool:
    """`usual` is the median of the last `HITCH_FRAMES` frames."""
    return frame_time > max(HITCH_RATIO * usual, usual + HITCH_MARGIN)
