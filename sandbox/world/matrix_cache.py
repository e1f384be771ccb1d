"""World matrices that are kept, so that reading one deep in the tree stays quick."""

from typing import Any

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.matrices import as_array, matrix_of
from sandbox.world.rows import ANGLE

_TRANSFORM = slice(ANGLE + 1)  # the cells that a matrix is made from
_TRANSFORM_BYTES = 8 * _TRANSFORM.stop


class MatrixCache:
    """The world matrices along one path of the tree, from the root to the last item asked for.

    Nothing has to tell it of a move: it compares the path's cells with those that it last saw,
    which is a hundred times quicker than making their matrices again. Each list is by depth.
    """

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._cells: list[memoryview] = []  # While these are held, no other item gets those rows.
        self._matrices: list[Floats] = []
        self._seen = bytearray()

    def world_matrix(self, item: Any) -> Floats:
        """The caller must not write to the result."""
        ancestor = item
        while ancestor and self._rows[ancestor.depth : ancestor.depth + 1] != [ancestor.row]:
            ancestor = ancestor.parent
        self._cut(ancestor.depth + 1 if ancestor else 0)
        now = bytearray().join(self._cells)
        if now != self._seen:
            first_change = np.not_equal(now, self._seen).argmax()
            self._cut(int(first_change) // _TRANSFORM_BYTES)
        missing = []
        while item and item.depth >= len(self._rows):
            missing.append(item)
            item = item.parent
        for item in reversed(missing):
            self._append(item)
        return self._matrices[-1]

    def _cut(self, depth: int) -> None:
        del self._rows[depth:], self._cells[depth:], self._matrices[depth:]
        del self._seen[depth * _TRANSFORM_BYTES :]

    def _append(self, item: Any) -> None:
        local = as_array(matrix_of(item.cells.tolist()))
        self._matrices.append(local @ self._matrices[-1] if self._matrices else local)
        self._rows.append(item.row)
        self._cells.append(item.cells[_TRANSFORM].data)
        self._seen += self._cells[-1]
