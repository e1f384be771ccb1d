"""What an edit did to the cost of a frame, if that stands out from the noise.

The times before and after are each cut into blocks, and every block after must lie clear of every
block before. On llvmpipe its threads' CPU time must move the same way, since other programs can
slow them.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from sandbox.measure.analysis.verdict import ratio_of_runs
from sandbox.measure.events import Change, Priced
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL
from sandbox.timing.clocks import Clock

_LOOK_BACK = 4.0  # seconds before the save
_BLOCKS_BEFORE = 8
_BLOCKS_AFTER = 4
_SETTLING_FRAMES = 3  # They compile, and the first is sliced.
# The measuring after a save takes at least `_SHORTEST` seconds and `_FRAMES_AFTER` frames. After
# `_LONGEST` seconds, `_LEAST_FRAMES` will do.
_SHORTEST = 0.8
_LONGEST = 2.5
_FRAMES_AFTER = 20
_LEAST_FRAMES = 4
_SPACING = 0.005  # Faster frames are sampled.
# A change is reported only if it is above both.
_LEAST_SHARE = 0.1
_LEAST_TIME = 1e-4


class _TimedFrame(NamedTuple):
    start: float
    cpu: float
    gpu: float
    frame: int
    rendering: float  # the CPU time that a software renderer's threads have used so far


class EditPrice:
    """Give `observe` every record, and call `start` at each save.

    Once there are enough frames after it, `observe` returns the price, if the cost has changed.
    """

    def __init__(self, rendering: Clock | None = None) -> None:
        """`rendering` is the CPU clock of a software renderer's threads. Its GPU time also moves
        when they get more or less of the machine, which is no price of the save.
        """
        self._rendering = rendering
        self.files: list[str] = []  # those being priced; the quality level must hold meanwhile
        self._costs: deque[_TimedFrame] = deque(maxlen=round(_LOOK_BACK / _SPACING))
        self._before: list[_TimedFrame] = []
        self._setting: object = None
        self._first_frame = 0
        self._next_time = 0.0

    def forget(self) -> None:
        """Drop the frames so far, because something other than a save has changed the cost."""
        self._costs.clear()
        self.files = []

    def start(self, files: list[str], frame: int) -> None:
        """Start pricing a save of those files. `frame` is the first frame that has the edit."""
        if not self.files:  # Saves in quick succession are priced as one.
            self._before = [c for c in self._costs if c.start > self._costs[-1].start - _LOOK_BACK]
        self.files = sorted({*self.files, *files}) if len(self._before) >= _LEAST_FRAMES else []
        self._first_frame = frame + _SETTLING_FRAMES
        self._costs.clear()

    def observe(self, record: FrameRecord) -> Priced | None:
        if record.start < self._next_time or record.index < self._first_frame:
            return None
        self._next_time = record.start + _SPACING
        setting = record.quality, record.size, record.fps_cap, record.vsync, record.overlapped
        if setting != self._setting:
            self._setting = setting
            self.forget()
        if record.gpu_time is None:
            return None
        cpu = record.cpu_time
        gpu = record.gpu_time
        for span in record.spans:
            if span.label in (HUD, PANEL):  # The HUD shows a message after each save.
                cpu -= span.cpu_time
                gpu -= span.gpu_time or 0
        rendering = self._rendering() if self._rendering else 0.0
        self._costs.append(_TimedFrame(record.start, cpu, gpu, record.index, rendering))
        return self._price() if self.files and self._has_enough() else None

    def _has_enough(self) -> bool:
        frames = len(self._costs)
        seconds = self._costs[-1].start - self._costs[0].start
        enough = _LEAST_FRAMES if seconds >= _LONGEST else _FRAMES_AFTER
        return seconds >= _SHORTEST and frames >= enough

    def _price(self) -> Priced | None:
        files = self.files
        self.files = []
        before = self._before
        after = self._costs
        changes = []
        gpu = _change("GPU", [cost.gpu for cost in before], [cost.gpu for cost in after])
        if gpu and (not self._rendering or _renderer_agrees(gpu, before, after)):
            changes.append(gpu)
        cpu = _change("CPU", [cost.cpu for cost in before], [cost.cpu for cost in after])
        if cpu and any(name.endswith(".py") for name in files):  # Only Python moves CPU time.
            changes.append(cpu)
        return Priced(files, changes) if changes else None


def _change(unit: str, before: list[float], after: list[float]) -> Change | None:
    """The blocks were not timed in turn, so they must lie further apart than neighbours differ."""
    old = _block_medians(before, _BLOCKS_BEFORE)
    new = _block_medians(after, _BLOCKS_AFTER)
    noise = median(abs(a - b) for a, b in pairwise(old))
    if ratio_of_runs(old, new, noise=noise).verdict() == "unclear":
        return None
    change = Change(unit, median(before), median(after))
    least = max(_LEAST_TIME, _LEAST_SHARE * change.before)
    return change if abs(change.after - change.before) > least else None


def _renderer_agrees(
    change: Change, before: Sequence[_TimedFrame], after: Sequence[_TimedFrame]
) -> bool:
    ratio = ratio_of_runs([_rendering_time(before)], [_rendering_time(after)])
    return ratio.verdict(_LEAST_SHARE / 2) == (
        "slower" if change.after > change.before else "faster"
    )


def _rendering_time(costs: Sequence[_TimedFrame]) -> float:
    """The renderer's CPU time a frame. Its clock is read as records arrive, not once a frame."""
    return median((b.rendering - a.rendering) / (b.frame - a.frame) for a, b in pairwise(costs))


def _block_medians(times: list[float], blocks: int) -> list[float]:
    length = math.ceil(len(times) / blocks)
    return [median(times[first : first + length]) for first in range(0, len(times), length)]
