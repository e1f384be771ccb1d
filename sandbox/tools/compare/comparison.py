"""Whether B is slower than A, from blocks of frames that the two take in turn."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sandbox.measure.analysis.statistics import HitchTotal, hitches_in
from sandbox.measure.analysis.verdict import RULED_OUT, Ratio, Verdict, paired_ratio, pooled_ratio
from sandbox.runtime.recording import Recording
from sandbox.sizes import Interval
from sandbox.timing.time_source import STEP
from sandbox.tools.compare.difference import PictureDifference
from sandbox.tools.compare.side import Side, SideFacts, Variant, started

DURATION = 10.0
# A difference under this share of a frame, or under so many seconds a frame, is none.
NEGLIGIBLE = 0.02
NEGLIGIBLE_TIME = 1e-5
PROCESS_VARIANCE = 7.5  # negligible differences: what a process may gain by where its memory lies
LEAST_ROUNDS = 3  # if there are repeats at all
PATIENCE = 3  # durations, after which no further repeat starts
BLOCK_TIME = 0.04  # Short, so that the two blocks of a pair meet the same state of the machine.
MOST_BLOCK_FRAMES = 120  # A game may start nearly empty, and get far slower.
WARM_UP_TIME = 0.3
WARM_UP_BLOCKS = (1, 2, 4, 5)  # Few frames, since what happens in them is not measured.
PICTURES = 16  # compared along the way, besides the last
LEAST_PAIRS = 8
SHORT_REPEAT_PAIRS = 50

Progress = Callable[[float, str], None]  # the share that is done, and of what


@dataclass(frozen=True)
class Comparison:
    ratio: Ratio
    negligible: float  # the share of a frame under which a difference is none
    rounds: int
    # The other fields describe the first round.
    frame_time: float  # midway between A's and B's
    duration: float
    hitches: tuple[HitchTotal, HitchTotal]
    span: Interval | None  # of scene time; None for a replay, which is measured whole
    pairs: int
    frames_per_block: int
    difference: PictureDifference
    facts: SideFacts  # of A, with the files of B too

    @property
    def verdict(self) -> Verdict:
        return self.ratio.verdict(self.negligible)

    @property
    def frame_times(self) -> tuple[float, float]:
        root = math.sqrt(self.ratio.value)
        return self.frame_time / root, self.frame_time * root

    @property
    def is_in_hitches(self) -> bool:
        """Whether hitches make up most of the difference."""
        extra = (self.frame_times[1] - self.frame_times[0]) * self.pairs * self.frames_per_block
        in_hitches = self.hitches[1].seconds - self.hitches[0].seconds
        return self.verdict != "no difference" and in_hitches * extra > 0.5 * extra**2

    @property
    def duration_needed(self) -> float | None:
        """The `--duration` that should settle an unclear verdict, with as much again to spare."""
        if self.verdict != "unclear":
            return None
        size = abs(math.log(self.ratio.value))
        margin_needed = max(size, RULED_OUT * self.negligible - size)
        return 2 * self.duration * (self.ratio.margin / margin_needed) ** 2


def compare(a: Variant, b: Variant, progress: Progress) -> Comparison:
    duration = a.settings.duration or DURATION
    replay = a.settings.replay
    with started((a, b)) as sides:
        first, second = sides
        warm_up, frames = _warm_up(sides)
        difference = PictureDifference(first.picture(), second.picture())
        start_time = time.perf_counter()
        # The whole of a replay must be measured.
        least = max(LEAST_PAIRS, Recording(replay).length().pictures / frames if replay else 0)
        while True:
            share_of_time = (time.perf_counter() - start_time) / duration
            if share_of_time >= 1 and len(first.blocks) >= least:
                break
            done = min(share_of_time, len(first.blocks) / least if replay else 1.0)
            progress(done, "comparing")
            if done * PICTURES >= difference.count:
                difference.add(first.picture(), second.picture())
            _time_pair(sides, frames)
        difference.add(first.picture(), second.picture())
        facts = first.facts()
        facts.files.extend(second.facts().files)
    frame_time = math.sqrt(sum(first.blocks) * sum(second.blocks)) / len(first.frames)
    negligible = max(NEGLIGIBLE, NEGLIGIBLE_TIME / frame_time)
    ratio = paired_ratio(first.blocks, second.blocks)
    rounds = [ratio]
    pairs = _pairs_to_repeat(first.blocks, second.blocks)
    while needs_repeats(rounds[0], negligible):
        with started((a, b), first.timer_type) as sides:
            rounds.append(_repeat(sides, warm_up, pairs, frames, progress))
        if len(rounds) >= LEAST_ROUNDS:
            ratio = pooled_ratio(rounds)
            # Stopping at the first verdict would catch every lucky streak.
            settled = Ratio.around(ratio.value, 1.5 * ratio.margin).verdict(negligible) != "unclear"
            if settled or time.perf_counter() - start_time > PATIENCE * duration:
                break
    step = STEP * a.settings.time_scale
    start = a.at * a.settings.time_scale + step * sum(warm_up)
    return Comparison(
        ratio=ratio,
        negligible=negligible,
        rounds=len(rounds),
        frame_time=frame_time,
        duration=max(duration, sum(first.blocks + second.blocks)),
        hitches=(hitches_in(first.frames), hitches_in(second.frames)),
        span=None if replay else (start, start + step * len(first.frames)),
        pairs=len(first.blocks),
        frames_per_block=frames,
        difference=difference,
        facts=facts,
    )


def needs_repeats(ratio: Ratio, negligible: float = NEGLIGIBLE) -> bool:
    """One round's interval leaves out the variance between processes, which may explain it."""
    is_close = abs(math.log(ratio.value)) - ratio.margin < PROCESS_VARIANCE * negligible
    return is_close and ratio.verdict(negligible) != "no difference"


def _warm_up(sides: Sequence[Side]) -> tuple[list[int], int]:
    """Return the frames of each block that it ran, and the frames that a block should have.

    Both sides run the same blocks, so that they stay at the same scene time.
    """
    blocks: list[int] = []
    fastest = math.inf  # frame time
    end = math.inf
    for most_frames in WARM_UP_BLOCKS:
        if len(blocks) > 1 and time.perf_counter() > end:
            break
        frames = min(most_frames, _frames_per_block(fastest))
        blocks.append(frames)
        seconds = sum(side.draw(frames) for side in sides) / 2
        fastest = min(fastest, seconds / frames)
        end = min(end, time.perf_counter() + WARM_UP_TIME)  # The first block compiles shaders.
    return blocks, _frames_per_block(fastest)


def _frames_per_block(frame_time: float) -> int:
    return min(max(1, round(BLOCK_TIME / frame_time)), MOST_BLOCK_FRAMES)


def _time_pair(sides: Sequence[Side], frames: int) -> None:
    # AB, BA, AB...: a steady drift then favours neither.
    for side in sides if len(sides[0].blocks) % 2 else reversed(sides):
        side.time_block(frames)


def _pairs_to_repeat(a: Sequence[float], b: Sequence[float]) -> int:
    """A repeat covers only the opening, if the opening gave the same ratio as the whole."""
    pairs = min(SHORT_REPEAT_PAIRS, max(LEAST_PAIRS, len(a) // 5))
    opening = paired_ratio(a[:pairs], b[:pairs])
    return pairs if opening.low <= paired_ratio(a, b).value <= opening.high else len(a)


def _repeat(
    sides: Sequence[Side], warm_up: list[int], pairs: int, frames: int, progress: Progress
) -> Ratio:
    for count in warm_up:
        for side in sides:
            side.draw(count)
    for pair in range(pairs):
        progress(pair / pairs, "repeating in new processes")
        _time_pair(sides, frames)
    return paired_ratio(sides[0].blocks, sides[1].blocks)
