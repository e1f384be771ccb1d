"""The matrix of one node, for which plain floats are quicker than numpy."""

import struct
from collections.abc import Sequence

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.rows import ANGLE, AXIS, BASIS, POSITION, SCALE
from sandbox.world.spin import UNTURNED, Rotation, product, rotation_rows

Matrix = Sequence[float]  # sixteen, row by row

IDENTITY: Matrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)

_PLACE = slice(POSITION.start, SCALE.stop)
_SPIN = slice(AXIS.start, ANGLE + 1)
_write_16 = struct.Struct("16d").pack_into


def matrix_of(row: list[float]) -> Matrix:
    """The local matrix of the node that has that row."""
    rotation: Rotation = row[BASIS]
    if row[ANGLE]:
        spun = rotation_rows(*row[_SPIN])
        rotation = spun if rotation == UNTURNED else product(spun, rotation)
    a, b, c, d, e, f, g, h, i = rotation
    across, up, out, x, y, z = row[_PLACE]
    return (
        a * x, b * x, c * x, 0.0,
        d * y, e * y, f * y, 0.0,
        g * z, h * z, i * z, 0.0,
        across, up, out, 1.0,
    )  # fmt: skip


def as_array(matrix: Matrix) -> Floats:
    array = np.empty((4, 4))
    _write_16(array, 0, *matrix)  # type: ignore[arg-type]
    return array
