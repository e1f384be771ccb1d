"""Steady rotation."""

import math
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


def rotation_rows(x: float, y: float, z: float, degrees: float) -> tuple[float, ...]:
    """The 3x3 rotation about a unit axis, in pyrr's layout.

    In plain floats because this runs for every node in every frame, and pyrr takes 50 µs.
    """
    radians = math.radians(degrees)
    s, c = math.sin(radians), math.cos(radians)
    t = 1 - c
    return (
        t * x * x + c, t * x * y + s * z, t * x * z - s * y,
        t * x * y - s * z, t * y * y + c, t * y * z + s * x,
        t * x * z + s * y, t * y * z - s * x, t * z * z + c,
    )  # fmt: skip


def rotation_matrix(x: float, y: float, z: float, degrees: float) -> Floats:
    return np.array(rotation_rows(x, y, z, degrees)).reshape(3, 3)
