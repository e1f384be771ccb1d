"""Whether B is slower than A, from blocks of frames that the two take in turn."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sandbox.errors import InputError
from sandbox.measure.analysis.verdict import (
    NEGLIGIBLE,
    NEGLIGIBLE_TIME,
    Hitches,
    Ratio,
    hitches_in,
    paired_ratio,
    pooled_ratio,
)
from sandbox.measure.timers import TimerType, best_timer_type
from sandbox.quality.levels import BY_NAME
from sandbox.runtime.loading.loader import freeze_libraries
from sandbox.runtime.recording import Recording
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.sizes import parse_size
from sandbox.timing.time_source import STEP
from sandbox.tools.compare.revision import Revision
from sandbox.tools.compare.stoppable_time import StoppableTime
from sandbox.tools.worker import Channel, Worker

DURATION = 10.0
LEAST_ROUNDS = 3  # if there are repeats at all
PATIENCE = 3  # durations, after which no further repeat starts
BLOCK_TIME = 0.04  # Short, so that the two blocks of a pair meet the same state of the machine.
WARM_UP_TIME = 0.3
WARM_UP_BLOCKS = (1, 2, 4, 5)  # Few frames, since what happens in them is not measured.
PICTURES = 16  # compared along the way, besides the last
LEAST_PAIRS = 8
SHORT_REPEAT_PAIRS = 50

Progress = Callable[[float, str], None]  # the share that is done, and of what


class Variant(NamedTuple):
    path: Path
    settings: Settings
    at: float = 0.0
    revision: Revision | None = None


@dataclass(frozen=True)
class Comparison:
    ratio: Ratio
    frame_time: float  # midway between A's and B's
    rounds: int
    duration: float
    # The rest is of the first round.
    hitches: tuple[Hitches, Hitches]
    span: tuple[float, float] | None  # of scene time; None for a replay, which is measured whole
    pairs: int
    frames_per_block: int
    changed_pixels: float | None  # as a share; None if the sizes differ
    largest_change: int | None  # of 255
    pictures: tuple[np.ndarray, np.ndarray]  # A's and B's, at the time when they differ most
    files: list[Path]  # that either scene has read
    renderer: str
    has_pixels: bool  # Otherwise the driver gives none back, and the pictures tell nothing.
    has_gpu_time: bool  # Otherwise no amount of drawing takes any time on this driver.

    @property
    def frame_times(self) -> tuple[float, float]:
        root = math.sqrt(self.ratio.value)
        return self.frame_time / root, self.frame_time * root

    @property
    def pictures_differ(self) -> bool:
        return self.changed_pixels != 0

    @property
    def is_in_hitches(self) -> bool:
        """Whether they make up most of a difference."""
        extra = (self.frame_times[1] - self.frame_times[0]) * self.pairs * self.frames_per_block
        in_hitches = self.hitches[1].seconds - self.hitches[0].seconds
        return self.ratio.verdict != "no difference" and in_hitches * extra > 0.5 * extra**2

    @property
    def duration_needed(self) -> float | None:
        """About what `--duration` would settle an unclear verdict."""
        unclear = self.ratio.verdict == "unclear"
        return self.duration * self.ratio.samples_needed if unclear else None


class _PictureChanges:
    """Keeps the greatest of each figure, over the pairs of pictures that it has been given."""

    def __init__(self) -> None:
        self.count = 0
        self.changed_pixels: float | None = 0.0
        self.largest: int | None = 0
        self.pictures: tuple[np.ndarray, np.ndarray]
        self._total = -1

    def add(self, sides: Sequence["_Side"]) -> None:
        a, b = (side.ask("picture") for side in sides)
        self.count += 1
        if a.shape != b.shape:
            self.changed_pixels = self.largest = None
            self.pictures = a, b
            return
        change = abs(a.astype("i2") - b).max(axis=2)
        self.changed_pixels = max(self.changed_pixels or 0.0, float((change > 0).mean()))
        self.largest = max(self.largest or 0, int(change.max()))
        if change.sum() > self._total:
            self._total = change.sum()
            self.pictures = a, b


def variant(settings: Settings, changes: Mapping[str, str]) -> Settings:
    """`quality` and `size` are settings; any other name is a parameter."""
    params: dict[str, Any] = {**settings.params, **changes}
    if "quality" in changes:
        if (quality := params.pop("quality").lower()) not in BY_NAME:
            raise InputError(f"quality must be one of {', '.join(BY_NAME)}, not {quality!r}")
        settings = replace(settings, quality=quality)
    if "x" in changes.get("size", "").lower():  # A plain number is a parameter called size.
        settings = replace(settings, size=parse_size(params.pop("size")), recorded_size="ignored")
    return replace(settings, params=params)


@dataclass
class _Side:
    """It runs only while it is asked something, so its threads cannot slow the other side."""

    worker: Worker
    blocks: list[float] = field(default_factory=list)
    frames: list[float] = field(default_factory=list)

    def ask(self, request: object) -> Any:
        with self.worker.resumed():
            self.worker.send(request)
            return self.worker.receive()

    def time_block(self, frames: int) -> None:
        seconds, each = self.ask(frames)
        self.blocks.append(seconds)
        self.frames += each


class _Sides:
    """Starts a process for A and one for B, as often as asked. All use the same GPU timer."""

    def __init__(self, a: Variant, b: Variant) -> None:
        self._scenes = a, b
        self._timer_type: TimerType | None = None  # A's first process chooses, for all.

    @contextmanager
    def started(self) -> Iterator[Sequence[_Side]]:
        """Both scenes from their beginning, in new processes."""
        with ExitStack() as stack:
            sides = [
                _Side(stack.enter_context(Worker(each.path.name, _serve, *each)))
                for each in self._scenes
            ]
            for side in sides:
                self._timer_type = side.ask(self._timer_type)
            yield sides
            for side in sides:
                side.worker.finish("end")


class _WarmUp(NamedTuple):
    blocks: list[int]  # the frames of each that it ran
    frames_per_block: int  # to go on with


def compare(a: Variant, b: Variant, progress: Progress) -> Comparison:
    both = _Sides(a, b)
    duration = a.settings.duration or DURATION
    with both.started() as sides:
        warm_up = _warm_up(sides)
        changes = _PictureChanges()
        changes.add(sides)
        started = time.perf_counter()
        frames = warm_up.frames_per_block
        first, second = sides
        replay = a.settings.replay  # The whole of it must be measured.
        least = max(LEAST_PAIRS, Recording(replay).length().pictures / frames if replay else 0)
        while True:
            share_of_time = (time.perf_counter() - started) / duration
            if share_of_time >= 1 and len(first.blocks) >= least:
                break
            done = min(share_of_time, len(first.blocks) / least if replay else 1.0)
            progress(done, "comparing")
            if done * PICTURES >= changes.count:
                changes.add(sides)
            _time_pair(sides, frames)
        changes.add(sides)
        files = [file for side in sides for file in side.ask("files")]
        renderer, has_pixels, has_gpu_time = first.ask("driver")
    frame_time = math.sqrt(sum(first.blocks) * sum(second.blocks)) / len(first.frames)
    negligible = max(NEGLIGIBLE, NEGLIGIBLE_TIME / frame_time)
    ratio = paired_ratio(first.blocks, second.blocks, negligible)
    rounds = [ratio]
    pairs = _pairs_to_repeat(first.blocks, second.blocks)
    while rounds[0].needs_repeats:
        rounds.append(_repeat(both, warm_up, pairs, progress))
        if len(rounds) >= LEAST_ROUNDS:
            ratio = pooled_ratio(rounds)
            # Stopping at the first verdict would catch every lucky streak.
            settled = ratio._replace(margin=1.5 * ratio.margin).verdict != "unclear"
            if settled or time.perf_counter() - started > PATIENCE * duration:
                break
    step = STEP * a.settings.time_scale
    start = a.at * a.settings.time_scale + step * sum(warm_up.blocks)
    return Comparison(
        ratio=ratio,
        frame_time=frame_time,
        rounds=len(rounds),
        duration=max(duration, sum(first.blocks + second.blocks)),
        hitches=(hitches_in(first.frames), hitches_in(second.frames)),
        span=None if replay else (start, start + step * len(first.frames)),
        pairs=len(first.blocks),
        frames_per_block=frames,
        changed_pixels=changes.changed_pixels,
        largest_change=changes.largest,
        pictures=changes.pictures,
        files=files,
        renderer=renderer,
        has_pixels=has_pixels,
        has_gpu_time=has_gpu_time,
    )


def _serve(
    channel: Channel, path: Path, settings: Settings, at: float, revision: Revision | None
) -> None:
    """In a side's own process. A request is a number of frames, or one of the words below."""
    os.dup2(2, 1)  # What a scene prints must stay out of the JSON.
    timer_type = channel.receive()
    if revision:
        revision.enter()
    own_time = StoppableTime()
    own_time.install()
    freeze_libraries(path)
    with Session(path, replace(settings, headless=True), "compare") as session:
        timer_type = timer_type or best_timer_type(session.display.ctx)
        session.start(timer_type)
        session.seek_start(at)
        session.warm_up()

        def answer(result: object) -> Any:
            """Returns the next request."""
            own_time.stop()
            try:
                channel.send(result)
                return channel.receive()
            finally:
                own_time.start()

        request = answer(timer_type)
        while request != "end":
            if request == "picture":
                request = answer(np.asarray(session.picture()))
            elif request == "driver":
                driver = session.display.driver
                request = answer((driver.renderer, driver.picture.ok, driver.gpu_timing != "none"))
            elif request == "files":
                request = answer(list(session.file.sources.stamps))
            else:
                request = answer(_time_frames(session, request))


def _time_frames(session: Session, count: int) -> tuple[float, list[float]]:
    """All of them together, and each. A replay starts again at its end, which is not timed."""
    replay = session.replay
    loop = session.loop()
    seconds = 0.0
    each: list[float] = []
    while left := count - len(each):
        if replay and replay.is_at_end:
            session.timeline.play(replay.rewinding())
        started = session.clocks.now()  # The last record comes when the GPU has finished.
        records = loop.frames(left, until=lambda: replay is not None and replay.is_at_end)
        each += [record.work_time or record.frame_time for record in records]
        seconds += session.clocks.now() - started
    return seconds, each


def _warm_up(sides: Sequence[_Side]) -> _WarmUp:
    """In step, so that both stay at the same scene time."""
    blocks: list[int] = []
    fastest = math.inf  # frame time
    end = math.inf
    for most_frames in WARM_UP_BLOCKS:
        if len(blocks) > 1 and time.perf_counter() > end:
            break
        frames = min(most_frames, _frames_per_block(fastest))
        blocks.append(frames)
        seconds = sum(side.ask(frames)[0] for side in sides) / 2
        fastest = min(fastest, seconds / frames)
        end = min(end, time.perf_counter() + WARM_UP_TIME)  # The first block compiles shaders.
    return _WarmUp(blocks, _frames_per_block(fastest))


def _frames_per_block(frame_time: float) -> int:
    return max(1, round(BLOCK_TIME / frame_time))


def _time_pair(sides: Sequence[_Side], frames: int) -> None:
    # AB, BA, AB...: a steady drift then favours neither.
    for side in sides if len(sides[0].blocks) % 2 else reversed(sides):
        side.time_block(frames)


def _pairs_to_repeat(a: Sequence[float], b: Sequence[float]) -> int:
    """Only the opening, if that tells the same story as the whole."""
    pairs = min(SHORT_REPEAT_PAIRS, max(LEAST_PAIRS, len(a) // 5))
    opening = paired_ratio(a[:pairs], b[:pairs])
    return pairs if opening.low <= paired_ratio(a, b).value <= opening.high else len(a)


def _repeat(both: _Sides, warm_up: _WarmUp, pairs: int, progress: Progress) -> Ratio:
    with both.started() as sides:
        for frames in warm_up.blocks:
            for side in sides:
                side.ask(frames)
        for pair in range(pairs):
            progress(pair / pairs, "repeating in new processes")
            _time_pair(sides, warm_up.frames_per_block)
    return paired_ratio(sides[0].blocks, sides[1].blocks)
