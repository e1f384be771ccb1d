"""How different two pictures look: the FLIP error of Andersson and others (2020), for LDR.

Each pixel gets an error from 0 to 1, for a viewer 0.7 m from a 0.7 m wide 4K screen.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_PIXELS_PER_DEGREE = 67.0206
_XYZ_OF_RGB = np.array(
    [(0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505)], "f4"
)
_RELATIVE_XYZ = _XYZ_OF_RGB / _XYZ_OF_RGB.sum(axis=1, keepdims=True)  # White is 1, 1, 1.
_RGB_OF_RELATIVE = np.linalg.inv(_RELATIVE_XYZ)
# The eye's blur, as Gaussians of a weight and a spread: for lightness, red-green and blue-yellow.
_SENSITIVITY = ([(1.0, 0.0047)], [(1.0, 0.0053)], [(34.1, 0.04), (13.5, 0.025)])
_BLUR_RADIUS = 10
_FEATURE_WIDTH = 0.082  # degrees
_COLOR_POWER = 0.7
_KNEE, _ERROR_AT_KNEE = 0.4, 0.95
_PARTS_ACROSS = 32  # A part is so many times narrower than the picture.


@dataclass(frozen=True)
class PerceivedPicture:
    """A picture as the eye takes it in."""

    colors: Floats  # by channel of L*a*b*, row and column
    edges: Floats
    points: Floats


def perceived(picture: np.ndarray) -> PerceivedPicture:
    """Filter a picture as the eye does. It is sRGB bytes, by row, column and channel."""
    steps = np.arange(256, dtype="f4") / 255
    linear = np.where(steps <= 0.04045, steps / 12.92, ((steps + 0.055) / 1.055) ** 2.4)
    x, y, z = _mixed(_RELATIVE_XYZ, linear[np.moveaxis(picture[..., :3], -1, 0)])
    light, red_green, blue_yellow = map(_blurred, (y, x - y, y - z), _SENSITIVITY)
    blurred = np.array([light + red_green, light, light - blue_yellow])
    return PerceivedPicture(_lab(_mixed(_RGB_OF_RELATIVE, blurred).clip(0, 1)), *_features(y))


def flip_errors(one: PerceivedPicture, other: PerceivedPicture) -> Floats:
    """Give each pixel's error, by row and column."""
    green, blue = _lab(np.eye(3, dtype="f4")[:, 1:]).T
    most = float(_distance(green, blue))
    color = np.interp(
        _distance(one.colors, other.colors), (0, _KNEE * most, most), (0, _ERROR_AT_KNEE, 1)
    )
    feature = np.maximum(abs(one.edges - other.edges), abs(one.points - other.points))
    return np.asarray(color.astype("f4") ** (1 - np.sqrt(feature / math.sqrt(2))), "f4")


def worst_part(errors: Floats) -> float:
    """The mean error of the worst small square. A mean over the picture would hide it."""
    side = min(max(2, errors.shape[1] // _PARTS_ACROSS), *errors.shape)
    return float(square_sums(errors, side).max() / side**2)


def square_sums(values: np.ndarray, side: int) -> np.ndarray:
    """Sum every square of that side, with a summed-area table."""
    table = np.pad(values.cumsum(axis=0, dtype="f8").cumsum(axis=1), ((1, 0), (1, 0)))
    rows = table[side:] - table[:-side]
    return np.asarray(rows[:, side:] - rows[:, :-side])


def _mixed(matrix: np.ndarray, channels: np.ndarray) -> Floats:
    return np.asarray(np.einsum("ij,j...->i...", matrix, channels), "f4")


def _lab(rgb: Floats) -> Floats:
    """Convert to L*a*b*, with Hunt's effect: colours differ less in the dark."""
    xyz = _mixed(_RELATIVE_XYZ, rgb)
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (841 / 108) + 4 / 29)
    light = 116 * y - 16
    return np.array([light, 5 * light * (x - y), 2 * light * (y - z)], "f4")


def _distance(one: Floats, other: Floats) -> Floats:
    light, a, b = one - other
    return np.asarray((abs(light) + np.hypot(a, b)) ** _COLOR_POWER, "f4")


def _blurred(channel: Floats, gaussians: list[tuple[float, float]]) -> Floats:
    degrees = np.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1) / _PIXELS_PER_DEGREE
    result = np.zeros_like(channel)
    total = 0.0
    for weight, spread in gaussians:
        kernel = np.exp(-((math.pi * degrees) ** 2) / spread)
        height = weight * math.sqrt(math.pi / spread)
        result += _filtered(channel, height * kernel, kernel)
        total += height * float(kernel.sum()) ** 2
    return result / np.float32(total)


def _features(light: Floats) -> tuple[Floats, Floats]:
    """How strong an edge, and a point, there is at each pixel."""
    deviation = 0.5 * _FEATURE_WIDTH * _PIXELS_PER_DEGREE
    radius = math.ceil(3 * deviation)
    offsets = np.arange(-radius, radius + 1) / deviation
    bell = np.exp(-(offsets**2) / 2)
    across = bell / bell.sum()
    strengths = []
    for shape in -offsets * bell, (offsets**2 - 1) * bell:
        kernel = shape / np.where(shape > 0, shape[shape > 0].sum(), -shape[shape < 0].sum())
        strengths.append(
            np.hypot(_filtered(light, kernel, across), _filtered(light, across, kernel))
        )
    return strengths[0], strengths[1]


def _filtered(channel: Floats, along_rows: np.ndarray, along_columns: np.ndarray) -> Floats:
    padded = np.pad(channel, len(along_rows) // 2, mode="edge")
    for axis, kernel in enumerate((along_columns, along_rows)):
        windows = np.lib.stride_tricks.sliding_window_view(padded, len(kernel), axis=axis)
        padded = np.einsum("kij,k->ij", np.moveaxis(windows, -1, 0), kernel.astype("f4"))
    return padded
