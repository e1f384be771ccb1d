"""World matrices that are kept, so that reading one deep in the tree takes no longer."""

from bisect import bisect_left
from typing import Any

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.matrices import as_array, matrix_of
from sandbox.world.rows import ANGLE

_PLACING = slice(ANGLE + 1)  # the cells that a matrix is made from
_PLACING_BYTES = 8 * _PLACING.stop


class _Snapshot:
    """The cells of some items of a line, as they were when each was added, from the root down."""

    def __init__(self) -> None:
        self._depths: list[int] = []
        self._cells: list[memoryview] = []
        self._seen = bytearray()

    def add(self, item: Any) -> None:
        self._depths.append(item.depth)
        self._cells.append(item.cells[_PLACING].data)
        self._seen += self._cells[-1]

    def first_change(self, end: int) -> int:
        """The depth of the first item that has changed, or `end` if none above that has."""
        now = b"".join(self._cells[: bisect_left(self._depths, end)])
        if self._seen.startswith(now):
            return end
        differs = np.frombuffer(now, "u1") != np.frombuffer(self._seen[: len(now)], "u1")
        return self._depths[int(differs.argmax()) // _PLACING_BYTES]

    def cut(self, depth: int) -> None:
        count = bisect_left(self._depths, depth)
        del self._depths[count:], self._cells[count:], self._seen[count * _PLACING_BYTES :]


class Lineage:
    """The world matrices of one line of items, from a root down to the last that was asked for.

    An item must call its `forget_matrix` when it moves, and when it first lends an array to the
    scene. The scene may write to that unnoticed, so the cells of such items are compared each
    time. That is a hundred times quicker than making their matrices again.
    """

    def __init__(self) -> None:
        self._items: list[Any] = []  # each at its depth
        self._matrices: list[Floats] = []
        self._of_all = _Snapshot()
        self._of_lenders = _Snapshot()
        self._doubted = self._of_lenders

    def matrix(self, item: Any) -> Floats:
        """It is not to be written to."""
        shared = self._shared_with(item)
        self.cut(self._doubted.first_change(shared))
        self._doubted = self._of_lenders
        new = []
        while item and item.depth >= len(self._items):
            new.append(item)
            item = item.parent
        for item in reversed(new):
            self._append(item)
        return self._matrices[-1]

    def doubt_all(self) -> None:
        """Any item's cells may have been written."""
        self._doubted = self._of_all

    def cut(self, depth: int) -> None:
        """Forget the line from that depth down."""
        if depth < len(self._items):
            for item in self._items[depth:]:
                item.is_in_line = False
            del self._items[depth:], self._matrices[depth:]
            self._of_all.cut(depth)
            self._of_lenders.cut(depth)

    def _shared_with(self, item: Any) -> int:
        """How many of the line are that item or above it."""
        while item and not item.is_in_line:
            item = item.parent
        return item.depth + 1 if item else 0

    def _append(self, item: Any) -> None:
        local = as_array(matrix_of(item.cells.tolist()))
        self._matrices.append(local @ self._matrices[-1] if self._matrices else local)
        self._items.append(item)
        item.is_in_line = True
        self._of_all.add(item)
        if item.has_lent:
            self._of_lenders.add(item)
