import numpy as np
import pytest

from benchmarks.wide_gpu import PICTURES, sliced_frames, wide_gpu
from sandbox.timing.slices import Area, CpuSliceSize, Remainder

WHOLE = Area(0, 0, 1280, 720)


def slice_times(seconds_of, frames=1):
    """`seconds_of(pieces)` is what a slice takes."""
    size, times = CpuSliceSize(0.02), []
    for _ in range(frames):
        remainder = Remainder(WHOLE)
        while remainder.pixels:
            pieces = remainder.take(size.next_of(remainder.pixels))
            times.append(seconds_of(pieces))
            size.add(sum(piece.pixels for piece in pieces), times[-1])
    return times


def priced_by(costs):
    return lambda pieces: 1e-4 + sum(costs[y : y + h, x : x + w].sum() for x, y, w, h in pieces)


@pytest.mark.parametrize("whole", [Area(3, 5, 333, 127), Area(0, 0, 1, 1), Area(0, 0, 17, 900)])
@pytest.mark.parametrize("pixels", [1, 500, 7000, 10**9])
def test_each_pixel_is_given_out_once(whole, pixels):
    counts, remainder = np.zeros((1000, 400), int), Remainder(whole)
    while remainder.pixels:
        for x, y, width, height in remainder.take(pixels):
            counts[y : y + height, x : x + width] += 1
    x, y, width, height = whole
    assert (counts[y : y + height, x : x + width] == 1).all() and counts.sum() == whole.pixels


@pytest.mark.parametrize("seconds", [0.2, 5, 20])
def test_slices_of_an_even_picture_are_short_from_the_first_and_not_needlessly_many(seconds):
    times = slice_times(priced_by(np.full((720, 1280), seconds / WHOLE.pixels)))
    assert max(times) < 0.025 and len(times) < 20 + 1.4 * seconds / 0.02


@pytest.mark.parametrize(
    "heavy", [np.s_[:360], np.s_[400:], np.s_[:, 900:], np.s_[200:500, 400:800]]
)
def test_a_costly_part_after_a_cheap_one_makes_no_long_slice(heavy):
    costs = np.zeros((720, 1280))
    costs[heavy] = 1
    times = slice_times(priced_by(costs * 5 / costs.sum()), frames=2)
    *others, longest = sorted(times)  # The first costly band may come as a surprise.
    assert longest < 0.12 and others[-1] < 0.08 and sum(times) < 10.5


def test_a_cheap_picture_is_soon_one_draw():
    times = slice_times(priced_by(np.full((720, 1280), 0.002 / WHOLE.pixels)), frames=100)
    assert len(times) < 120


def test_a_renderer_with_a_high_floor_is_not_starved_by_tiny_slices():
    """Any 50,000 pixels take it 0.125 s, so the picture in one draw takes 2.3 s."""
    times = slice_times(lambda pieces: 0.125 * max(1, sum(p.pixels for p in pieces) / 50_000))
    assert sum(times) < 4 and max(times) < 0.4


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("width", [5000, 16_000, 50_000])
@pytest.mark.parametrize("seconds", [0.15, 0.6])
@pytest.mark.slow
def test_slicing_adds_little_on_a_wide_gpu(picture, width, seconds):
    rng = np.random.default_rng(width)
    gpu = wide_gpu(picture, width, seconds, rng)
    first, *later = (sum(times) / seconds for times in sliced_frames(gpu, 20, rng))
    assert np.mean(later) < 1.15 and first < 7


@pytest.mark.parametrize("width", [5000, 50_000])
def test_slices_of_an_even_picture_stay_short_on_a_wide_gpu(width):
    rng = np.random.default_rng(0)
    gpu = wide_gpu("even", width, 0.5, rng)
    _, *later = sliced_frames(gpu, 5, rng)
    assert np.median(np.concatenate(later)) < max(0.03, 2.5 * gpu.costs.max())
