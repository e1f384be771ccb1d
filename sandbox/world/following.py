"""Telling what `update` copies from the state of `fixed_update`, such as a camera behind a body.

Such a thing moves by the fixed steps that a frame has, and not by the frame's time. So it must be
drawn between its steps, as the body is, or one would shake against the other.
"""

import numpy as np

from sandbox.world.arrays import Floats

_MIN_DIFFERENCE = 0.15  # Two forecasts that are nearer, as a share of the larger, prove nothing.
_MAX_ERROR_RATIO = 0.3  # A forecast wins if its error is below this share of the other's.
_MATCHES_NEEDED = 3  # in a row, since a hand on a mouse may give one by chance


class Following:
    """Forecasts each number of one field both by steps and by time, and sees which comes true.

    Give it the change of every update in which something `moves`.
    """

    def __init__(self) -> None:
        self._per_step: Floats = np.zeros((0, 3))
        self._per_second: Floats = np.zeros((0, 3))
        self._matches: Floats = np.zeros((0, 3))

    @property
    def follows(self) -> np.ndarray:
        """For each axis of each row, since a camera may follow a body along one only."""
        return self._matches >= _MATCHES_NEEDED

    @property
    def moves(self) -> np.ndarray:
        return np.asarray((self._per_step != 0) | (self._per_second != 0))

    def add(self, change: Floats, steps: int, seconds: float) -> None:
        """Of an update that came after so many fixed steps, and that moved time."""
        self._per_step = with_rows(self._per_step, change)
        self._matches = with_rows(self._matches, change)
        by_steps = self._per_step * steps
        by_time = with_rows(self._per_second, change) * seconds
        larger = np.maximum(abs(by_steps), abs(by_time))
        has_moved = change != 0
        can_tell = has_moved & (abs(by_steps - by_time) > _MIN_DIFFERENCE * larger)
        steps_error = abs(change - by_steps)
        time_error = abs(change - by_time)
        is_match = can_tell & (steps_error < _MAX_ERROR_RATIO * time_error)
        if steps:
            matches_time = time_error < _MAX_ERROR_RATIO * steps_error
            is_mismatch = can_tell & ~is_match & (~self.follows | matches_time)
            self._per_step = change / steps
        else:
            is_mismatch = has_moved
        self._matches[is_match] += 1
        self._matches[is_mismatch] = 0
        self._per_second = change / seconds

    def forget(self, rows: np.ndarray) -> None:
        self._matches[rows[rows < len(self._matches)]] = 0


def with_rows(past: Floats | None, like: Floats) -> Floats:
    """Cut, or filled up with zeros, to that shape."""
    if past is not None and past.shape == like.shape:
        return past
    rows = np.zeros_like(like)
    if past is not None:
        rows[: len(past)] = past[: len(rows)]
    return rows
