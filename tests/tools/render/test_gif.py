from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from sandbox.tools.render.gif import write_gif


def played(pictures):
    """What is on the screen at the start of each picture's tenth of a second."""
    write_gif(pictures, Path("a.gif"), 10)
    shown = []
    with Image.open("a.gif") as gif:
        for frame in ImageSequence.Iterator(gif):
            shown += [np.asarray(frame.convert("RGB"), int)] * (frame.info["duration"] // 100)
    return np.array(shown)


def test_still_parts_of_a_gif_never_change_and_the_rest_keeps_up():
    y, x = np.mgrid[0:1:64j, 0:1:64j]
    still = np.dstack([2 * x, y, 0.5 + 0 * x])
    waves = [0.5 + 0.5 * np.cos(n / 3 + 6 * np.dstack([x, y, x]) + (0, 2, 4)) for n in range(20)]
    pictures = np.array([255 * np.where(x[..., None] < 0.5, still, w) for w in waves], "u1")
    shown = played(pictures)
    assert (shown[:, :, :32] == shown[0, :, :32]).all()
    each_alone = [Image.fromarray(picture).quantize().convert("RGB") for picture in pictures]
    assert abs(shown - pictures).mean() < abs(np.array(each_alone, int) - pictures).mean()


@pytest.mark.parametrize("seed", range(5))
def test_a_gif_of_few_colours_is_exact_also_where_frames_repeat_or_come_back(seed):
    rng = np.random.default_rng(seed)
    kinds = np.zeros((4, 8, 8, 3), "u1")
    for kind in kinds[1:]:
        kind[rng.integers(4) :, : rng.integers(1, 9)] = rng.choice([0, 90, 255], 3)
    pictures = kinds[rng.integers(4, size=30)]
    assert (played(pictures) == pictures).all()
