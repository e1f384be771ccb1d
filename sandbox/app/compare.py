"""`sandbox compare`: is B slower than A?"""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from sandbox.analysis.verdict import Ratio, paired_ratio
from sandbox.app.assembly import best_timer, running
from sandbox.app.loader import open_scene
from sandbox.app.loop import FrameLoop
from sandbox.app.settings import Settings, parse_size
from sandbox.display.headless import Headless
from sandbox.errors import InputError
from sandbox.timing.schedules import FixedSchedule
from sandbox.world.quality import BY_NAME

DURATION = 10.0
BLOCK_TIME = 0.04  # Short, so that the two blocks of a pair meet the same state of the machine.
WARM_UP_TIME = 0.3
LEAST_PAIRS = 8


@dataclass(frozen=True)
class Comparison:
    ratio: Ratio
    a_frame_time: float
    b_frame_time: float
    pairs: int
    frames_per_block: int
    changed_pixels: float | None  # as a share; None if the sizes differ
    largest_change: int | None  # of 255

    @property
    def pictures_differ(self) -> bool:
        return self.changed_pixels != 0


def variant(settings: Settings, changes: Mapping[str, str]) -> Settings:
    """`quality` and `size` are settings; any other name is a parameter."""
    params = {**settings.params, **changes}
    if "quality" in changes:
        if (quality := params.pop("quality").lower()) not in BY_NAME:
            raise InputError(f"quality must be one of {', '.join(BY_NAME)}, not {quality!r}")
        settings = replace(settings, quality=quality)
    if "x" in changes.get("size", "").lower():  # A plain number is a parameter called size.
        settings = replace(settings, size=parse_size(params.pop("size")))
    return replace(settings, params=params)


def compare(
    a: tuple[Path, Settings], b: tuple[Path, Settings], progress: Callable[[float], None]
) -> Comparison:
    with ExitStack() as stack:
        loops = []
        for path, settings in a, b:
            file = open_scene(path, settings.params)
            # A context each, or what one scene binds in `setup` would be the other's too.
            display = stack.enter_context(closing(Headless(settings.size)))
            timer = best_timer(display)
            loop = stack.enter_context(running(file, display, settings, "compare", timer))
            stack.callback(display.activate)
            loop.schedule = FixedSchedule(loop.host.time)
            loops.append(loop)
        frames = _frames_per_block(loops)
        changes = [_picture_change(loops)]
        times = _interleave(loops, frames, a[1].duration or DURATION, progress)
        changes.append(_picture_change(loops))
    changed, largest = max(changes) if None not in changes[0] else (None, None)
    ratio = paired_ratio(*times)
    # Drift cancels in the ratio and not in the medians, so the times are made to agree with it.
    middle = math.sqrt(median(times[0]) * median(times[1]))
    return Comparison(
        ratio,
        middle / math.sqrt(ratio.value),
        middle * math.sqrt(ratio.value),
        len(times[0]),
        frames,
        changed,
        largest,
    )


def _frames_per_block(loops: list[FrameLoop]) -> int:
    """Warms both up, in step, so that they stay at the same scene time."""
    pairs: list[float] = []
    while len(pairs) < 3 or sum(pairs[1:]) < WARM_UP_TIME:
        pairs.append(sum(_time_block(loop, 1) for loop in loops))
    return max(1, round(2 * BLOCK_TIME / median(pairs[1:])))


def _interleave(
    loops: list[FrameLoop], frames: int, duration: float, progress: Callable[[float], None]
) -> tuple[list[float], list[float]]:
    times: tuple[list[float], list[float]] = ([], [])
    started = time.perf_counter()
    while (done := (time.perf_counter() - started) / duration) < 1 or len(times[0]) < LEAST_PAIRS:
        progress(min(done, 1.0))
        # AB, BA, AB...: a steady drift then favours neither.
        for side in (0, 1) if len(times[0]) % 2 else (1, 0):
            times[side].append(_time_block(loops[side], frames))
    return times


def _time_block(loop: FrameLoop, frames: int) -> float:
    """The mean frame time, up to the moment when the GPU has finished the last."""
    loop.display.activate()
    started = time.perf_counter()
    drawn = sum(1 for _ in loop.frames(frames))
    return (time.perf_counter() - started) / drawn


def _picture_change(loops: list[FrameLoop]) -> tuple[float, int] | tuple[None, None]:
    pictures = []
    for loop in loops:
        loop.display.activate()
        pictures.append(np.asarray(loop.display.read(), "i2"))
    a, b = pictures
    if a.shape != b.shape:
        return None, None
    change = abs(a - b).max(axis=2)
    return float((change > 0).mean()), int(change.max())
