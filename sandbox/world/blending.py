"""Drawing what `fixed_update` moves between its steps, without the scene ever seeing it."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera
from sandbox.world.instances import Instances
from sandbox.world.table import NodeTable
from sandbox.world.tree import Indices

HISTORY = 3  # steps: the last, and the two that it is judged by

_NODE_FIELDS = {
    "position": columns.POSITION,
    "rotation": columns.ROTATION,
    "angle": slice(columns.ANGLE, columns.ANGLE + 1),
    "scale": columns.SCALE,
}
_INSTANCE_FIELDS = ("positions", "angles", "scales")
_ANGLES = ("rotation", "angle", "angles")
# A change this small is never taken for a jump. For a position, it is a share of the view's depth.
_SMALL_MOVE, _SMALL_TURN, _SMALL_SCALING = 0.05, 20.0, 0.2


class _Track:
    """How the rows of one field changed in the last steps."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.change: Floats | None = None  # in the last step; 0 in the rows that jumped
        self._past: list[Floats] = []  # the two changes before, jumps too, the latest first

    def add(self, before: Floats, after: Floats, small: float) -> Any:
        """Returns which rows jumped: their change is unlike those before it, and not small."""
        change = (after - before).reshape(len(before), -1)
        if self.name in _ANGLES:
            change = (change + 180) % 360 - 180
        if not change.any():
            self.change, self._past = None, []
            return False
        last, earlier = (_with_rows(past, change) for past in [*self._past, None, None][:2])
        self._past = [change, last]
        speed, last_speed = _lengths(change), _lengths(last)
        steady = _lengths(change - last) <= 0.5 * last_speed + small
        jumped = ~(steady | (speed <= 3 * np.minimum(last_speed, _lengths(earlier)) + small))
        self.change = np.where(jumped[:, None], 0, change)
        return jumped

    def forget(self, rows: Indices) -> None:
        for past in self._past:
            past[rows[rows < len(past)]] = 0


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _with_rows(past: Floats | None, like: Floats) -> Floats:
    if past is not None and past.shape == like.shape:
        return past
    rows = np.zeros_like(like)
    if past is not None:
        rows[: len(past)] = past[: len(rows)]
    return rows


class _Group:
    """Rows that move together: all single nodes, one batch of instances, or the camera."""

    def __init__(self, names: Iterable[str]) -> None:
        self.tracks = [_Track(name) for name in names]

    def watch(self, read: Callable[[str], Floats], depth: float) -> Callable[[], None]:
        """Call it before a step, and what it returns after."""
        before = [read(track.name) for track in self.tracks]

        def finish() -> None:
            moved_at_once: Any = False
            for track, old in zip(self.tracks, before, strict=True):
                small = _SMALL_SCALING if track.name.startswith("scale") else _SMALL_MOVE * depth
                jumped = track.add(
                    old, read(track.name), _SMALL_TURN if track.name in _ANGLES else small
                )
                if track is self.tracks[0]:
                    moved_at_once = jumped
                elif track.change is not None:  # What is born again has no past at all.
                    track.change[moved_at_once] = 0

        return finish


class Blending:
    def __init__(self, table: NodeTable, camera: Camera) -> None:
        self._table = table
        self._camera = camera
        self._serials = table.serials.copy()
        self._of_nodes = _Group(_NODE_FIELDS)
        self._of_camera = _Group(("position", "target"))
        self._of_batches: dict[Any, _Group] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a fixed step."""
        self._find_items()
        camera, table, count = self._camera, self._table, len(self._serials)
        depth = math.dist(camera.position, camera.target)
        finishes = [
            self._of_camera.watch(lambda name: np.array([getattr(camera, name)]), depth),
            self._of_nodes.watch(lambda name: table.columns(_NODE_FIELDS[name])[:count], depth),
            *(group.watch(_rows_of(batch), depth) for batch, group in self._of_batches.items()),
        ]
        yield
        for finish in finishes:
            finish()

    def hold_camera_back(self, steps: float) -> None:
        """Its `view` goes back by that share of the last step; its `position` stays true."""
        changes = (track.change for track in self._of_camera.tracks)
        self._camera.lag = np.array([(0, 0, 0) if c is None else steps * c[0] for c in changes])

    @contextmanager
    def held_back(self, steps: float) -> Iterator[Floats | None]:
        """Inside the block, instances are that share of the last step further back. So are the
        nodes' rows that it yields, or it yields None if no node has moved.
        """
        true = {batch: vars(batch).copy() for batch in self._of_batches}
        try:
            for batch, group in self._of_batches.items():
                for track in group.tracks:
                    if track.change is not None:
                        # A new array, for the scene may share the one that is there.
                        values = vars(batch)[track.name] = getattr(batch, track.name).copy()
                        rows = values[: len(track.change)]
                        rows -= steps * track.change.reshape(rows.shape)
            yield self._rows_held_back(steps)
        finally:
            for batch, members in true.items():
                vars(batch).update(members)

    def _rows_held_back(self, steps: float) -> Floats | None:
        changes = {t.name: t.change for t in self._of_nodes.tracks if t.change is not None}
        if not changes:
            return None
        rows = self._table.rows().copy()
        same = self._table.serials[: len(self._serials)] == self._serials  # Rows are used again.
        for name, change in changes.items():
            moved = np.flatnonzero(same & change.any(axis=1))
            taken = rows[moved]
            taken[:, _NODE_FIELDS[name]] -= steps * change[moved]
            if name == "rotation":
                columns.set_rotations(taken, taken[:, columns.ROTATION])
            rows[moved] = taken
        return rows

    def _find_items(self) -> None:
        serials, known = self._table.serials, len(self._serials)
        if len(reused := np.flatnonzero(serials[:known] != self._serials)):
            for track in self._of_nodes.tracks:
                track.forget(reused)
        self._serials = serials.copy()
        self._of_batches = {
            batch: self._of_batches.get(batch) or _Group(_INSTANCE_FIELDS)
            for batch in self._table.batches.values()
            if batch.count
        }


def _rows_of(batch: Instances) -> Callable[[str], Floats]:
    count = batch.count  # as it is before the step
    return lambda name: np.array(getattr(batch, name)[:count])
