"""The matrix of one node, for which plain floats are quicker than numpy."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.rows import ANGLE, AXIS, BASIS, POSITION, SCALE
from sandbox.world.spin import UNTURNED, Rotation, product, rotation_rows

Matrix = Sequence[float]  # sixteen, row by row

IDENTITY: Matrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)

_PLACE = slice(POSITION.start, SCALE.stop)
_SPIN = slice(AXIS.start, ANGLE + 1)
_PLACING = slice(ANGLE + 1)  # the cells that a matrix is made from
_PLACING_BYTES = 8 * _PLACING.stop
_write_16 = struct.Struct("16d").pack_into


def matrix_of(row: list[float]) -> Matrix:
    a, b, c, d, e, f, g, h, i = rotation_of(row)
    across, up, out, x, y, z = row[_PLACE]
    return (
        a * x, b * x, c * x, 0.0,
        d * y, e * y, f * y, 0.0,
        g * z, h * z, i * z, 0.0,
        across, up, out, 1.0,
    )  # fmt: skip


def rotation_of(row: list[float]) -> Rotation:
    basis = row[BASIS]
    x, y, z, angle = row[_SPIN]
    if not angle:
        return basis
    spun = rotation_rows(x, y, z, angle)
    return spun if basis == UNTURNED else product(spun, basis)


def as_array(matrix: Matrix) -> Floats:
    array = np.empty((4, 4))
    _write_16(array, 0, *matrix)  # type: ignore[arg-type]
    return array


class Lineage:
    """The world matrices of one line of items, from a root down to the last that was asked for.

    A scene may write to a node's arrays unnoticed, so the cells of the line are compared with those
    that the matrices were made from. That is a hundred times quicker than making them again.
    """

    def __init__(self) -> None:
        self._items: list[Any] = []  # each at its depth
        self._cells: list[memoryview] = []
        self._matrices: list[Floats] = []
        self._seen = bytearray()

    def matrix(self, item: Any) -> Floats:
        """It is not to be written to."""
        self._keep(self._unchanged(self._shared_with(item)))
        new = []
        while item and item.depth >= len(self._items):
            new.append(item)
            item = item.parent
        for item in reversed(new):
            local = as_array(matrix_of(item.cells.tolist()))
            self._matrices.append(local @ self._matrices[-1] if self._matrices else local)
            self._items.append(item)
            self._cells.append(item.cells[_PLACING].data)
            self._seen += self._cells[-1]
        return self._matrices[-1]

    def forget(self) -> None:
        self._keep(0)

    def _shared_with(self, item: Any) -> int:
        """How many of the line are that item or above it."""
        items = self._items
        while item and not (item.depth < len(items) and items[item.depth] is item):
            item = item.parent
        return item.depth + 1 if item else 0

    def _unchanged(self, count: int) -> int:
        """How many of the first so many."""
        now = b"".join(self._cells[:count])
        if self._seen.startswith(now):
            return count
        differs = np.frombuffer(now, "u1") != np.frombuffer(self._seen[: len(now)], "u1")
        return int(differs.argmax()) // _PLACING_BYTES

    def _keep(self, count: int) -> None:
        if count < len(self._items):
            del self._items[count:], self._cells[count:], self._matrices[count:]
            del self._seen[count * _PLACING_BYTES :]
