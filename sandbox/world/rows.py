"""A node is a row of doubles, so that a tiny step still counts after a week of large ones.

It is scaled, spun about `AXIS`, turned by `BASIS` and moved. `AXIS` is the spin's axis as it lies
before that turn, which gives the same as turning first and lets the GPU do the spinning.
"""

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.spin import Rotation, euler_rows, rotation_rows

BASIS = slice(0, 9)
POSITION = slice(9, 12)
SCALE = slice(12, 15)
AXIS = slice(15, 18)
ANGLE = 18  # degrees
COLOR = slice(19, 23)
ALPHA = 22
DRAWN = 23  # The GPU gets the columns before this one.
VELOCITY = slice(23, 26)
RATE = 26  # degrees a second
TIME_SCALE = 27
ROTATION = slice(28, 31)  # as it was given
WIDTH = 32

PLAIN = np.zeros(WIDTH)
PLAIN[BASIS] = np.identity(3).ravel()
PLAIN[AXIS] = 0, 1, 0
PLAIN[SCALE] = PLAIN[COLOR] = PLAIN[TIME_SCALE] = 1


def bases(rows: Floats) -> Floats:
    return rows[:, BASIS].reshape(-1, 3, 3)


def matrices(rows: Floats) -> Floats:
    """Each row's 4 x 4 matrix, in pyrr's layout."""
    linear = spun_and_scaled(rows[:, SCALE], rows[:, AXIS], rows[:, ANGLE]) @ bases(rows)
    return with_offsets(linear, rows[:, POSITION])


def spun_and_scaled(scales: Floats, axes: Floats, degrees: Floats) -> Floats:
    """A 3 x 3 matrix for each row, which scales and then spins."""
    x, y, z = (axes / np.sqrt(np.einsum("ij,ij->i", axes, axes))[:, None]).T
    return np.asarray(_stacked(rotation_rows(x, y, z, degrees, np)) * scales[:, :, None])


def _stacked(rotation: Rotation) -> Floats:
    return np.array(rotation, "f8").T.reshape(-1, 3, 3)


def with_offsets(linear: Floats, offsets: Floats) -> Floats:
    full = np.zeros((*linear.shape[:-2], 4, 4))
    full[..., :3, :3] = linear
    full[..., 3, :3] = offsets
    full[..., 3, 3] = 1
    return full


def set_rotations(rows: Floats, degrees: Floats) -> None:
    """Give the rows those Euler angles. Each one's spin keeps its axis."""
    axes = rows[:, None, AXIS] @ bases(rows)
    x, y, z = degrees.T
    basis = _stacked(euler_rows(x, y, z, np))
    rows[:, BASIS] = basis.reshape(-1, 9)
    rows[:, ROTATION] = degrees
    rows[:, AXIS] = (axes @ basis.transpose(0, 2, 1))[:, 0]
