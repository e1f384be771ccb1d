"""Drawing what `fixed_update` moves between its steps, without the scene ever seeing it."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera
from sandbox.world.following import Following, with_rows
from sandbox.world.instances import Instances
from sandbox.world.table import NodeTable
from sandbox.world.text import Text
from sandbox.world.tree import Indices

_NODE_FIELDS = {
    "position": columns.POSITION,
    "rotation": columns.ROTATION,
    "angle": slice(columns.ANGLE, columns.ANGLE + 1),
    "scale": columns.SCALE,
}
_INSTANCE_FIELDS = ("positions", "angles", "scales")
_ANGLES = ("rotation", "angle", "angles")
# A change this small is never taken for a jump. For a position, it is a share of the view's depth.
_SMALL_MOVE = 0.05
_SMALL_TURN = 20.0  # degrees
_SMALL_SCALING = 0.2
_SAMPLED_INSTANCES = 32


class _Track:
    """How the rows of one field changed in the last steps."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.change: Floats | None = None  # in the last step; 0 in the rows that jumped
        self._last: Floats | None = None  # the same, with the jumps
        self._earlier: Floats | None = None  # and that of the step before

    def add(self, change: Floats, depth: float) -> Any:
        """Returns which rows jumped: their change is unlike those before it, and not small."""
        small = _SMALL_SCALING if self.name.startswith("scale") else _SMALL_MOVE * depth
        if self.name in _ANGLES:
            small = _SMALL_TURN
        if not change.any():
            self.change = self._last = self._earlier = None
            return False
        last = with_rows(self._last, change)
        earlier = with_rows(self._earlier, change)
        self._earlier = last
        self._last = change
        last_speed = _lengths(last)
        is_steady = _lengths(change - last) <= 0.5 * last_speed + small
        is_as_slow = _lengths(change) <= 3 * np.minimum(last_speed, _lengths(earlier)) + small
        jumped = ~(is_steady | is_as_slow)
        self.change = np.where(jumped[:, None], 0, change)
        return jumped

    def forget(self, rows: Indices) -> None:
        for past in self._last, self._earlier:
            if past is not None:
                past[rows[rows < len(past)]] = 0


class _Copied:
    """One field, as far as `update` copies it from what `fixed_update` moves."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.following = Following()
        self._track = _Track(name)
        self._is_at_rest = True

    @property
    def change(self) -> Floats | None:
        """In the last step; 0 where it follows nothing."""
        change = self._track.change
        follows = self.following.follows
        if change is None or not follows.any():
            return None
        return np.asarray(with_rows(change, np.zeros(follows.shape)) * follows)

    def add(self, before: Floats, after: Floats, steps: int, seconds: float, depth: float) -> None:
        change = _change(self.name, before, after)
        if self._is_at_rest and not change.any():
            return
        self.following.add(change, steps, seconds)
        self._is_at_rest = not self.following.moves.any()
        if steps:
            self._track.add(change / steps, depth)


class _CopiedInstances:
    """The same for a batch's positions. A few instances speak for all, so that a large batch
    costs little unless it does follow.
    """

    def __init__(self) -> None:
        self.track = _Track("positions")
        self._following = Following()
        self._axes = np.zeros(3, bool)  # along which it follows

    def watch(
        self, batch: Instances, steps: int, seconds: float, depth: float
    ) -> Callable[[], None]:
        """Call it before an update, and what it returns after."""
        every = slice(batch.count)
        few = slice(0, batch.count, 1 + batch.count // _SAMPLED_INSTANCES)
        few_before = batch.positions[few].copy()
        before = batch.positions[every].copy() if self._axes.any() else None

        def finish() -> None:
            self._judge(batch.positions[few] - few_before, steps, seconds)
            if before is None or not self._axes.any():
                self.track = _Track("positions")
            elif steps:
                change = (batch.positions[every] - before) / steps
                self.track.add(np.where(self._axes, change, 0.0), depth)

        return finish

    def _judge(self, change: Floats, steps: int, seconds: float) -> None:
        following = self._following
        if change.any() or following.moves.any():
            following.add(change, steps, seconds)
            self._axes = following.follows.sum(axis=0) > following.moves.sum(axis=0) / 2


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _change(name: str, before: Floats, after: Floats) -> Floats:
    change = (after - before).reshape(len(before), -1)
    return (change + 180) % 360 - 180 if name in _ANGLES else change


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
                jumped = track.add(_change(track.name, old, read(track.name)), depth)
                if track is self.tracks[0]:
                    moved_at_once = jumped
                elif track.change is not None:  # What has respawned is not blended in any field.
                    track.change[moved_at_once] = 0

        return finish


class Blending:
    """Records how nodes, instances and the camera changed in the last fixed step.

    Run each step inside `watching`, and each `update` inside `watching_update`. `held_back` and
    `hold_camera_back` then undo a share of that change, for drawing only.
    """

    def __init__(self, table: NodeTable, camera: Camera) -> None:
        self._table = table
        self._camera = camera
        self._serials = table.serials.copy()
        self._of_nodes = _Group(_NODE_FIELDS)
        self._of_camera = _Group(("position", "target"))
        self._of_batches: dict[Any, _Group] = {}
        self._copied_to_nodes = [_Copied("position"), _Copied("rotation")]
        self._copied_to_camera = [_Copied("position"), _Copied("target")]
        self._copied_to_batches: dict[Any, _CopiedInstances] = {}
        self._copied_to_texts = _Copied("position")
        self._text_places: Floats = np.zeros((0, 3))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a fixed step."""
        self._find_items()
        depth = self._depth_of_view()
        finishes = [
            self._of_camera.watch(self._camera_field, depth),
            self._of_nodes.watch(self._node_field, depth),
            *(group.watch(_rows_of(batch), depth) for batch, group in self._of_batches.items()),
        ]
        yield
        for finish in finishes:
            finish()

    @contextmanager
    def watching_update(self, steps: int, seconds: float) -> Iterator[None]:
        """Around an `update` that comes after so many fixed steps, and that moves time."""
        self._find_items()
        depth = self._depth_of_view()
        fields = [(each, self._camera_field) for each in self._copied_to_camera]
        fields += [(each, self._node_field) for each in self._copied_to_nodes]
        before = [read(copied.name) for copied, read in fields]
        batches = self._copied_to_batches.items()
        finishes = [copied.watch(batch, steps, seconds, depth) for batch, copied in batches]
        yield
        for finish in finishes:
            finish()
        for (copied, read), old in zip(fields, before, strict=True):
            copied.add(old, read(copied.name), steps, seconds, depth)

    def watch_texts(self, texts: Sequence[Text], steps: int, seconds: float) -> None:
        """After such an update. A text is known again by its place in the list."""
        places = np.array([(*text.position, 0.0)[:3] for text in texts]).reshape(-1, 3)
        if places.shape == self._text_places.shape and len(places):
            depth = self._depth_of_view()
            self._copied_to_texts.add(self._text_places, places, steps, seconds, depth)
        self._text_places = places

    def texts_held_back(self, texts: Sequence[Text], steps: float) -> Sequence[Text]:
        change = self._copied_to_texts.change
        if change is None or len(change) != len(texts):
            return texts
        return [
            text._replace(position=tuple(map(operator.sub, text.position, lag)))
            for text, lag in zip(texts, (steps * change).tolist(), strict=True)
        ]

    def hold_camera_back(self, steps: float) -> None:
        """Its `view` goes back by that share of the last step; its `position` stays true."""
        lag = np.zeros((2, 3))
        for field, track in enumerate(self._of_camera.tracks):
            if track.change is not None:
                lag[field] = track.change[0]
        for field, copied in enumerate(self._copied_to_camera):
            other = self._copied_to_camera[1 - field]
            if (change := copied.change) is not None:
                lag[field] += change[0]
                # Where the other moves too, it is that with something added, as by mouse look.
                if other.following.moves.any():
                    is_added_to = other.following.moves[0] & ~other.following.follows[0]
                    lag[1 - field] += change[0] * is_added_to
        self._camera.lag = steps * lag

    @contextmanager
    def held_back(self, steps: float) -> Iterator[Floats | None]:
        """Inside the block, instances are that share of the last step further back. So are the
        nodes' rows that it yields, or it yields None if no node has moved.
        """
        true = {batch: vars(batch).copy() for batch in self._of_batches}
        try:
            for batch, group in self._of_batches.items():
                for track in *group.tracks, self._copied_to_batches[batch].track:
                    if track.change is not None:
                        # A new array, for the scene may share the one that is there.
                        values = getattr(batch, track.name).copy()
                        vars(batch)[track.name] = values
                        rows = values[: len(track.change)]
                        rows -= steps * track.change.reshape(rows.shape)
            yield self._rows_held_back(steps)
        finally:
            for batch, members in true.items():
                vars(batch).update(members)

    def _rows_held_back(self, steps: float) -> Floats | None:
        fields: list[_Track | _Copied] = [*self._of_nodes.tracks, *self._copied_to_nodes]
        changes = [(field.name, change) for field in fields if (change := field.change) is not None]
        if not changes:
            return None
        rows = self._table.rows().copy()
        same = self._table.serials[: len(self._serials)] == self._serials  # Rows are used again.
        for name, change in changes:
            moved = np.flatnonzero(same[: len(change)] & change.any(axis=1))
            taken = rows[moved]
            taken[:, _NODE_FIELDS[name]] -= steps * change[moved]
            if name == "rotation":
                columns.set_rotations(taken, taken[:, columns.ROTATION])
            rows[moved] = taken
        return rows

    def _depth_of_view(self) -> float:
        return math.dist(self._camera.position, self._camera.target)

    def _camera_field(self, name: str) -> Floats:
        return np.array([getattr(self._camera, name)])

    def _node_field(self, name: str) -> Floats:
        return self._table.columns(_NODE_FIELDS[name])[: len(self._serials)]

    def _find_items(self) -> None:
        serials = self._table.serials
        reused = np.flatnonzero(serials[: len(self._serials)] != self._serials)
        if len(reused):
            for track in self._of_nodes.tracks:
                track.forget(reused)
            for copied in self._copied_to_nodes:
                copied.following.forget(reused)
        self._serials = serials.copy()
        self._of_batches = {
            batch: self._of_batches.get(batch) or _Group(_INSTANCE_FIELDS)
            for batch in self._table.batches.values()
            if batch.count
        }
        self._copied_to_batches = {
            batch: self._copied_to_batches.get(batch) or _CopiedInstances()
            for batch in self._of_batches
        }


def _rows_of(batch: Instances) -> Callable[[str], Floats]:
    count = batch.count  # as it is before the step
    return lambda name: np.array(getattr(batch, name)[:count])
