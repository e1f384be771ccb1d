"""What slicing adds to a frame on a model of a wide GPU.

A slice takes as long as its slowest pixel, or its pixels' sum over the GPU's width if that is more,
and 0.15 ms besides. The costly pixels take up to 30 times as long as the rest.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.harness import print_table
from sandbox.timing.slices import Area, GpuSliceSize, Remainder

WHOLE = Area(0, 0, 1280, 720)
OVERHEAD = 0.00015
SLICE = 0.02
SEED = 7001  # The rule was tuned on others.
PICTURES = ("even", "edges", "small object", "horizon", "specks")


@dataclass(frozen=True)
class WideGpu:
    costs: np.ndarray  # seconds, for each pixel
    width: float

    def time_of(self, pieces: list[Area]) -> float:
        parts = [self.costs[y : y + high, x : x + wide] for x, y, wide, high in pieces]
        slowest = max(part.max() for part in parts)
        return float(max(slowest, sum(part.sum() for part in parts) / self.width) + OVERHEAD)


def wide_gpu(picture: str, width: float, seconds: float, rng: np.random.Generator) -> WideGpu:
    """One that takes so many seconds over that picture in one draw."""
    y, x = np.indices((WHOLE.height, WHOLE.width))
    distance = np.hypot(x - rng.uniform(200, 1080), y - rng.uniform(150, 570))
    costs = np.ones(x.shape)
    if picture == "edges":
        radius = rng.uniform(100, 300)
        costs += 3 * (distance < radius) + 26 * np.exp(-abs(distance - radius) / rng.uniform(3, 20))
    elif picture == "small object":
        costs[distance < rng.uniform(10, 60)] = 30
    elif picture == "horizon":
        costs += 29 * np.exp(-abs(y - rng.uniform(200, 500)) / rng.uniform(5, 60))
    elif picture == "specks":
        costs[rng.random(x.shape) < 10 ** rng.uniform(-4, -1)] = 30
    return WideGpu(costs * seconds / max(costs.max(), costs.sum() / width), width)


def sliced_frames(gpu: WideGpu, count: int, rng: np.random.Generator) -> list[list[float]]:
    """The time of each slice of each frame. The slicer reads those with 3% of noise."""
    size = GpuSliceSize(SLICE)
    frames = []
    for _ in range(count):
        remainder = Remainder(WHOLE)
        times = []
        while remainder.pixels:
            pieces = remainder.take(size.next_of(remainder.pixels))
            times.append(gpu.time_of(pieces))
            size.add(sum(piece.pixels for piece in pieces), times[-1] * rng.normal(1, 0.03))
        frames.append(times)
    return frames


def wide_gpu_slices() -> None:
    rng = np.random.default_rng(SEED)
    rows = []
    for seconds in 0.15, 0.5, 1.5:
        first, later = [], []
        for picture in PICTURES * 8:
            gpu = wide_gpu(picture, 5000 * 10 ** rng.random(), seconds, rng)
            totals = [sum(times) / gpu.time_of([WHOLE]) for times in sliced_frames(gpu, 30, rng)]
            first.append(totals[0] - 1)
            later.append(np.mean(totals[1:]) - 1)
        added = (figure(each) for each in (later, first) for figure in (np.median, np.max))
        rows.append([f"{seconds:g} s", *(f"{share:.0%}" for share in added)])
    headings = ["a frame in one draw", "later frames: median", "worst", "first: median", "worst"]
    print_table("What slicing adds on a model GPU, over 40 pictures and widths", headings, rows)
