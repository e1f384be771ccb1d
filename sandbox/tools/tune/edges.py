"""Finding a hard edge or a seam that a change has made. It is too thin to raise a mean error."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sandbox.measure.analysis.flip import square_sums

_LEAST_STEP = 5  # of 255, in any channel
_STEEPER = 2  # than anything near it in the plain picture
_NEAR = 2  # pixels, by which an edge may move and be the same edge
_PARTS_ACROSS = 8
_LEAST_LENGTH = 0.6  # of a part's side


def has_new_edge(plain: np.ndarray, changed: np.ndarray) -> bool:
    """Both pictures are bytes, by row, column and channel. Single pixels are not an edge."""
    if min(plain.shape[:2]) <= 2 * _NEAR:
        return False
    around = np.pad(_steps(plain), _NEAR)
    for axis in 0, 1:
        around = sliding_window_view(around, 2 * _NEAR + 1, axis=axis).max(axis=-1)
    steps = _steps(changed)
    is_new = (steps >= _LEAST_STEP) & (steps > _STEEPER * around)
    in_line = is_new & (square_sums(np.pad(is_new, _NEAR), 2 * _NEAR + 1) > 2 * _NEAR)
    side = min(max(8, plain.shape[1] // _PARTS_ACROSS), *is_new.shape)
    return bool(square_sums(in_line, side).max() >= _LEAST_LENGTH * side)


def _steps(picture: np.ndarray) -> np.ndarray:
    """The greatest difference from each pixel to the next, across or down, in any channel."""
    values = picture[..., :3].astype("i2")
    across = abs(np.diff(values, axis=1))[:-1]
    down = abs(np.diff(values, axis=0))[:, :-1]
    return np.asarray(np.maximum(across, down).max(axis=2))
