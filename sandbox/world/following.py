"""Telling what `update` copies from the state of `fixed_update`, such as a camera behind a body.

Such a thing moves by the fixed steps that a frame has, and not by the frame's time. So it must be
drawn between its steps, as the body is, or one would shake against the other.
"""

import numpy as np

from sandbox.world.arrays import Floats

_PLAINLY_APART = 0.15  # Two forecasts that are nearer, as a share of the larger, prove nothing.
_PLAINLY_NEARER = 0.3
_PROOFS = 3  # in a row, since a hand on a mouse may give one by chance


class Following:
    """Of the rows of one field. Give it the change of every update in which something `moves`."""

    def __init__(self) -> None:
        self._per_step: Floats = np.zeros((0, 1))
        self._per_second: Floats = np.zeros((0, 1))
        self._proofs = np.zeros(0, int)

    @property
    def follows(self) -> np.ndarray:
        """For each row."""
        return self._proofs >= _PROOFS

    @property
    def moves(self) -> np.ndarray:
        return np.asarray(self._per_step.any(axis=1) | self._per_second.any(axis=1))

    def add(self, change: Floats, steps: int, seconds: float) -> None:
        """Of an update that came after so many fixed steps, and that moved time."""
        self._per_step = with_rows(self._per_step, change)
        self._per_second = with_rows(self._per_second, change)
        self._proofs = np.pad(self._proofs, (0, len(change) - len(self._proofs)))
        by_steps = self._per_step * steps
        by_time = self._per_second * seconds
        larger = np.maximum(lengths(by_steps), lengths(by_time))
        tells = (lengths(by_steps - by_time) > _PLAINLY_APART * larger) & change.any(axis=1)
        off_steps = lengths(change - by_steps)
        off_time = lengths(change - by_time)
        is_proof = tells & (off_steps < _PLAINLY_NEARER * off_time)
        if steps:
            is_disproof = (
                tells & ~is_proof & (~self.follows | (off_time < _PLAINLY_NEARER * off_steps))
            )
            self._per_step = change / steps
        else:
            is_disproof = change.any(axis=1)
        self._proofs = np.where(is_disproof, 0, self._proofs + is_proof)
        self._per_second = change / seconds

    def forget(self, rows: np.ndarray) -> None:
        self._proofs[rows[rows < len(self._proofs)]] = 0


def lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def with_rows(past: Floats | None, like: Floats) -> Floats:
    """Cut, or filled up with zeros, to that shape."""
    if past is not None and past.shape == like.shape:
        return past
    rows = np.zeros_like(like)
    if past is not None:
        rows[: len(past)] = past[: len(rows)]
    return rows
