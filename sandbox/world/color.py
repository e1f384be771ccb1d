"""Between colours as they are displayed (sRGB) and as amounts of light."""

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats


def to_linear(displayed: ArrayLike) -> Floats:
    values = np.maximum(displayed, 0)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_displayed(linear: ArrayLike) -> Floats:
    values = np.maximum(linear, 0)
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
