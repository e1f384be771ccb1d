"""Steady rotation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats, shaped


@dataclass(frozen=True, eq=False)
class Spin:
    """Right-handed: a positive spin about +Y takes +X towards -Z.

    For `add_many`, either field may hold one value for each instance.
    """

    axis: ArrayLike = (0, 1, 0)
    degrees_per_second: ArrayLike = 45.0

    def unit_axes(self, shape: tuple[int, ...]) -> Floats:
        axes = shaped(self.axis, shape, "a spin's axis")
        lengths = np.linalg.norm(axes, axis=-1, keepdims=True)
        if not np.all((lengths > 0) & np.isfinite(lengths)):
            raise ValueError("a spin's axis needs a direction, such as (0, 1, 0)")
        unit: Floats = axes / lengths
        return unit


NO_SPIN = Spin(degrees_per_second=0)


def as_spin(spin: Spin | None) -> Spin:
    if not isinstance(spin, Spin | None):
        raise TypeError(f"spin must be a Spin(axis, degrees_per_second), not {spin!r}")
    return spin or NO_SPIN


Rotation = Sequence[float]  # nine, row by row, in pyrr's layout
UNTURNED = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]


def rotation_rows(x: float, y: float, z: float, degrees: float) -> Rotation:
    """About a unit axis. In plain floats, because pyrr takes 50 µs."""
    radians = math.radians(degrees)
    s, c = math.sin(radians), math.cos(radians)
    t = 1 - c
    return (
        t * x * x + c, t * x * y + s * z, t * x * z - s * y,
        t * x * y - s * z, t * y * y + c, t * y * z + s * x,
        t * x * z + s * y, t * y * z - s * x, t * z * z + c,
    )  # fmt: skip


def euler_rows(x: float, y: float, z: float) -> Rotation:
    """Degrees about X, then Y, then Z."""
    if not (x or y or z):
        return UNTURNED
    about_x_and_y = product(rotation_rows(1, 0, 0, x), rotation_rows(0, 1, 0, y))
    return product(about_x_and_y, rotation_rows(0, 0, 1, z))


def product(first: Rotation, then: Rotation) -> Rotation:
    a, b, c, d, e, f, g, h, i = first
    j, k, m, n, o, p, q, r, s = then
    return (
        a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s,
        d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s,
        g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s,
    )  # fmt: skip
