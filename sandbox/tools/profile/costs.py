"""What the draws, the passes and the author's functions take of an ordinary frame."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

from sandbox.authored import Site
from sandbox.measure.record import FrameRecord, time_lost
from sandbox.measure.sampler import Sample
from sandbox.measure.spans import Label
from sandbox.sizes import Interval

SAMPLE_EVERY = 5e-4  # on average, at random: any other spacing would favour parts of a frame
_A_WAIT = 2e-4
_RECURRING = 3  # hitches
_MOST_SLOWING = 1.4  # by sampling. Any more is a change in the scene.


class Cost(NamedTuple):
    label: Label
    inside: Label | None  # the pass or section around it
    gpu_time: float | None
    cpu_time: float
    calls: int  # in a frame that has any
    share_of_frames: float  # that have any


class FunctionCost(NamedTuple):
    function: Site
    own_time: float  # with the libraries that it calls, but not the author's other functions
    total_time: float


class FunctionCosts(NamedTuple):
    costs: list[FunctionCost]
    lines: dict[Site, float]  # without the time inside moderngl, where the GPU may hold them up
    cpu_time: float  # the mean of their frames
    span: Interval  # of scene time


class Turn(NamedTuple):
    plain: Sequence[FrameRecord]
    sampled: Sequence[FrameRecord]  # the frames just after those
    samples: Iterable[Sample]
    origin: float  # the clock at their start


def section_costs(records: Sequence[FrameRecord]) -> list[Cost]:
    """Medians over the frames in which each one ran, the costliest first."""
    frames: dict[tuple[Label, Label | None], list[tuple[float | None, float, int]]]
    frames = defaultdict(list)
    for record in records:
        runs = defaultdict(list)
        for span in record.spans:
            inside = None if span.parent is None else record.spans[span.parent].label
            runs[span.label, inside].append(span)
        for key, spans in runs.items():
            known = [span.gpu_time for span in spans if span.gpu_time is not None]
            gpu = sum(known) if len(known) == len(spans) else None
            frames[key].append((gpu, sum(span.cpu_time for span in spans), len(spans)))
    costs = [
        Cost(
            *key,
            median_of(gpu for gpu, _, _ in times),
            median(cpu for _, cpu, _ in times),
            round(median(calls for _, _, calls in times)),
            len(times) / len(records),
        )
        for key, times in frames.items()
    ]
    return sorted(costs, key=lambda cost: (-(cost.gpu_time or 0), -cost.cpu_time))


def median_of(times: Iterable[float | None]) -> float | None:
    """The median of the values that are known."""
    known = [time for time in times if time is not None]
    return median(known) if known else None


def function_costs(turns: Sequence[Turn], span: Interval) -> FunctionCosts:
    """Means, so that work in every few frames counts. Only a hitch that is alone is left out."""
    records = [record for turn in turns for record in turn.sampled]
    usual = median(record.frame_time for record in records)
    hitches = [id(record) for record in records if time_lost(record.frame_time, usual)]
    left_out = hitches if len(hitches) < _RECURRING else []
    counted = [record for record in records if id(record) not in left_out]
    slowing = median(_least_cpu(turn.sampled) / _least_cpu(turn.plain) for turn in turns)
    scale = 1 / min(max(1.0, slowing), _MOST_SLOWING)
    own: defaultdict[Site, float] = defaultdict(float)
    total: defaultdict[Site, float] = defaultdict(float)
    by_line: defaultdict[Site, float] = defaultdict(float)
    for turn in turns:
        for sample, seconds in _weighed(turn, left_out):
            assert sample.line
            per_frame = scale * seconds / len(counted)
            by_line[sample.line] += per_frame
            own[sample.line.whole_function] += per_frame
            for function in {site.whole_function for site in sample.stack}:
                total[function] += per_frame
    costs = [FunctionCost(function, own[function], total[function]) for function in total]
    mean = scale * fmean(record.cpu_time for record in counted)
    return FunctionCosts(sorted(costs, key=lambda cost: -cost.own_time), by_line, mean, span)


def _least_cpu(records: Sequence[FrameRecord]) -> float:
    """The lower quartile, which heavy frames do not reach."""
    return sorted(record.cpu_time for record in records)[len(records) // 4] or 1e-9


def _weighed(turn: Turn, left_out: Sequence[int]) -> Iterator[tuple[Sample, float]]:
    """Each sample of the author's code, with the seconds that it stands for.

    `left_out` has the identities of the frames that do not count.
    """
    records = turn.sampled
    skipped = [record for record in records if id(record) in left_out]
    waits = [s.end for r in records for s in r.spans if (s.gpu_time or 0) > _A_WAIT]
    waits = sorted(waits + [record.start for record in records])
    for sample in turn.samples:
        end = sample.time - turn.origin
        last_wait = waits[max(0, bisect(waits, end) - 1)]
        # One that fell due during a wait for the GPU may get a core only after it.
        late = min(sample.late, sample.process_time)  # The rest went to other programs.
        seconds = SAMPLE_EVERY + late if end - sample.late > last_wait else end - last_wait
        is_skipped = any(0 <= end - record.start <= record.frame_time for record in skipped)
        if sample.line and not (is_skipped or sample.in_driver):
            yield sample, seconds
