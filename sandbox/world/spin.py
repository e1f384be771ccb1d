"""Steady rotation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats, floats, shaped

_NO_DIRECTION = "a spin's axis needs a direction, such as (0, 1, 0)"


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
            raise ValueError(_NO_DIRECTION)
        unit: Floats = axes / lengths
        return unit

    def of_one(self) -> tuple[Sequence[float], float]:
        """The unit axis and the rate, for a single node."""
        x, y, z = floats(self.axis, 3, "a spin's axis")
        length = math.hypot(x, y, z)
        if not 0 < length < math.inf:
            raise ValueError(_NO_DIRECTION)
        (rate,) = floats(self.degrees_per_second, 1, "a spin's rate")
        return (x / length, y / length, z / length), rate


NO_SPIN = Spin(degrees_per_second=0)


def as_spin(spin: Spin | None) -> Spin:
    if spin is not None and not isinstance(spin, Spin):
        raise TypeError(f"spin must be a Spin(axis, degrees_per_second), not {spin!r}")
    return spin or NO_SPIN


Rotation = Sequence[float]  # nine, row by row, in pyrr's layout
UNTURNED = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
RADIANS = math.pi / 180


def rotation_rows(x: Any, y: Any, z: Any, degrees: Any, trig: Any = math) -> Rotation:
    """The rotation about a unit axis.

    It is in plain floats, since pyrr takes 50 µs, or in arrays if `trig` is numpy.
    """
    s = trig.sin(degrees * RADIANS)
    c = trig.cos(degrees * RADIANS)
    tx, ty, tz = (1.0 - c) * x, (1.0 - c) * y, (1.0 - c) * z
    sx, sy, sz = s * x, s * y, s * z
    xy, xz, yz = tx * y, tx * z, ty * z
    return (
        tx * x + c, xy + sz, xz - sy,
        xy - sz, ty * y + c, yz + sx,
        xz + sy, yz - sx, tz * z + c,
    )  # fmt: skip


def euler_rows(x: Any, y: Any, z: Any, trig: Any = math) -> Rotation:
    """The rotation by so many degrees about X, then Y, then Z."""
    x, y, z = x * RADIANS, y * RADIANS, z * RADIANS
    sx, sy, sz = trig.sin(x), trig.sin(y), trig.sin(z)
    cx, cy, cz = trig.cos(x), trig.cos(y), trig.cos(z)
    return (
        cy * cz, cy * sz, -sy,
        sx * sy * cz - cx * sz, sx * sy * sz + cx * cz, sx * cy,
        cx * sy * cz + sx * sz, cx * sy * sz - sx * cz, cx * cy,
    )  # fmt: skip


def product(first: Rotation, then: Rotation) -> Rotation:
    a, b, c, d, e, f, g, h, i = first
    j, k, m, n, o, p, q, r, s = then
    return (
        a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s,
        d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s,
        g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s,
    )  # fmt: skip
