"""What the draws, the passes and the author's functions take of an ordinary frame."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from sandbox.authored import Site
from sandbox.profiling.sampler import Sample
from sandbox.timing.record import FrameRecord, is_hitch

DRAW = "\0"  # starts the name of a section that holds a single draw
SAMPLE_EVERY = 5e-4  # on average, at random: any other spacing would favour parts of a frame
_A_WAIT = 2e-4


class Cost(NamedTuple):
    name: str
    inside: str  # the pass or section around it
    gpu_time: float | None
    cpu_time: float
    calls: int  # in a frame that has any
    share_of_frames: float  # that have any


class FunctionCost(NamedTuple):
    function: Site
    own_time: float  # with the libraries that it calls, but not the author's other functions
    total_time: float


def draw_costs(records: Sequence[FrameRecord]) -> list[Cost]:
    costs = section_costs(records)
    return [cost._replace(name=cost.name[1:]) for cost in costs if cost.name.startswith(DRAW)]


def section_costs(records: Sequence[FrameRecord]) -> list[Cost]:
    """Medians over the frames in which each one ran, the costliest first."""
    frames: defaultdict[tuple[str, str], list[tuple[float | None, float, int]]] = defaultdict(list)
    for record in records:
        runs = defaultdict(list)
        for span in record.spans:
            inside = "" if span.parent is None else record.spans[span.parent].name
            runs[span.name, inside].append(span)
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
    """Of those that are known."""
    known = [time for time in times if time is not None]
    return median(known) if known else None


def function_costs(
    samples: Iterable[Sample], records: Sequence[FrameRecord], origin: float, true_cpu_time: float
) -> list[FunctionCost]:
    """Sampling slows a frame, so the times are scaled to the CPU time that it has without."""
    usual = median(record.frame_time for record in records)
    hitches = [record for record in records if is_hitch(record.frame_time, usual)]
    ordinary = [record for record in records if not is_hitch(record.frame_time, usual)]
    scale = min(1.0, true_cpu_time / fmean(record.cpu_time for record in ordinary)) / len(ordinary)
    waits = [s.end for r in records for s in r.spans if (s.gpu_time or 0) > _A_WAIT]
    waits = sorted(waits + [record.start for record in records])
    own: defaultdict[Site, float] = defaultdict(float)
    total: defaultdict[Site, float] = defaultdict(float)
    for sample in samples:
        in_hitch = any(0 <= sample.time - origin - r.start <= r.frame_time for r in hitches)
        end = sample.time - origin
        last_wait = waits[max(0, bisect(waits, end) - 1)]
        # One that fell due during a wait for the GPU may get a core only after it.
        seconds = SAMPLE_EVERY + sample.late if end - sample.late > last_wait else end - last_wait
        if sample.stack and not (in_hitch or sample.in_driver):
            own[sample.stack[0].whole_function] += scale * seconds
            for function in {site.whole_function for site in sample.stack}:
                total[function] += scale * seconds
    costs = [FunctionCost(function, own[function], total[function]) for function in total]
    return sorted(costs, key=lambda cost: -cost.own_time)
