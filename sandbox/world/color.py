"""Between colours as they are displayed (sRGB) and as amounts of light."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats


def to_linear(displayed: ArrayLike) -> Floats:
    values = np.maximum(displayed, 0)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_displayed(linear: ArrayLike) -> Floats:
    values = np.maximum(linear, 0)
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)


def as_light(colors: ArrayLike) -> Floats:
    """Past 1, a colour keeps its hue. `as_light` in color.glsl does the same for nodes."""
    peaks = np.maximum(1.0, np.max(colors, axis=-1, keepdims=True))
    return np.asarray(peaks * to_linear(np.divide(colors, peaks)))


def clear_color(background: Sequence[float], hdr: bool) -> Sequence[float]:
    red, green, blue, *_ = background
    if not hdr:
        return red, green, blue, 1.0
    return *as_light((red, green, blue)).tolist(), 1.0
