"""Finding what `update` has copied from the fixed steps, such as a hat on a body.

A number is a copy if `update` changed it by exactly as much as the same frame's fixed steps changed
some other. It must then be drawn between the steps as that one is, or the two would shake apart.
"""

import numpy as np

from sandbox.world.arrays import Floats
from sandbox.world.item import Attributes

MOST_ROWS = 4096  # of an array, that are looked at
_MOST_COLUMNS = 4  # An array with more is no list of places.
_ROUNDING = 8  # times the precision of a value


class StepChanges:
    """By how much one frame's fixed steps changed each number, in all and in the last of them."""

    def __init__(self, totals: list[Floats], lasts: list[Floats]) -> None:
        """The two lists have arrays of the same shapes."""
        total = np.concatenate([each.ravel() for each in totals])
        last = np.concatenate([each.ravel() for each in lasts])
        moved = np.flatnonzero(total)
        order = moved[np.argsort(abs(total[moved]))]
        self._sizes = abs(total[order])
        self._last_shares = last[order] / total[order]

    def last_step_of(self, change: Floats, values: Floats) -> tuple[Floats, np.ndarray]:
        """Return the last step's part of a change that `update` made, and whether each number is a
        copy. A copy may have the other sign, as a camera's offset has.
        """
        if not len(self._sizes):
            return np.zeros(change.shape), np.zeros(change.shape, bool)
        size = abs(change)
        slack = _ROUNDING * np.finfo(values.dtype).eps * (abs(values) + size) + 1e-9 * size
        nearest = np.searchsorted(self._sizes, size - slack).clip(max=len(self._sizes) - 1)
        is_copy = (abs(self._sizes[nearest] - size) <= slack) & (size > slack)
        return change * self._last_shares[nearest] * is_copy, is_copy


def own_numbers(attributes: Attributes) -> dict[str, Floats]:
    """Copies of a scene's attributes that are a number, a vector or an array of them, as rows."""
    found = {}
    for name, value in attributes.items():
        if isinstance(value, list | tuple) and len(value) > _MOST_COLUMNS:
            continue
        numbers = value if isinstance(value, list | tuple) else [value]
        if isinstance(value, np.ndarray) and _holds_places(value):
            found[name] = first_rows(value)
        elif numbers and all(isinstance(each, float | int | np.floating) for each in numbers):
            found[name] = np.array([numbers], "f8")
    return found


def first_rows(array: np.ndarray) -> Floats:
    rows = np.array(array[:MOST_ROWS], "f8")
    return rows[:, None] if rows.ndim == 1 else rows


def _holds_places(array: np.ndarray) -> bool:
    is_narrow = array.ndim == 1 or (array.ndim == 2 and array.shape[1] <= _MOST_COLUMNS)
    return is_narrow and array.dtype.kind == "f"
