"""Who hangs from whom, in a form that passes values down any depth in a few array steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


class Tree:
    """A snapshot of the rows' parents.

    `nested` are the rows whose parent is not the root, and `holders` are their parents.
    """

    def __init__(self, parents: Indices) -> None:
        """`parents` has a row number for each row. Row 0 is the root, which hands nothing down."""
        self.nested = np.flatnonzero(parents > 0)
        self.holders, self.holder_of_nested = np.unique(parents[self.nested], return_inverse=True)
        above = parents[self.holders]
        above = np.where(above > 0, np.searchsorted(self.holders, above), -1)
        self._jumps: list[tuple[Indices, Indices]] = []
        while len(below := np.flatnonzero(above >= 0)):  # Each jump is twice as long as the last.
            self._jumps.append((below, above[below]))
            above[below] = above[above[below]]

    def inherited(
        self, values: NDArray[Any], combine: Callable[[Any, Any], NDArray[Any]]
    ) -> NDArray[Any]:
        """From a value for each of `holders`: for each of `nested`, those of its ancestors,
        combined from its parent's up.
        """
        for below, above in self._jumps:
            values[below] = combine(values[below], values[above])
        return values[self.holder_of_nested]

    def products(self, own: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, times those of all its ancestors."""
        if len(self.nested):
            own = own.copy()
            own[self.nested] *= self.inherited(own[self.holders], np.multiply)
        return own
