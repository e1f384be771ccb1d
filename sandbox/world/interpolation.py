"""Drawing what `fixed_update` moves between its steps, without the scene ever seeing it."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera
from sandbox.world.copies import MOST_ROWS, StepChanges, first_rows, own_numbers
from sandbox.world.instances import Instances
from sandbox.world.item import Attributes
from sandbox.world.table import NodeTable
from sandbox.world.text import Text
from sandbox.world.tree import Indices

_NODE_FIELDS = {
    "position": columns.POSITION,
    "rotation": columns.ROTATION,
    "angle": slice(columns.ANGLE, columns.ANGLE + 1),
    "scale": columns.SCALE,
}
_CAMERA_FIELDS = ("position", "target")
_INSTANCE_FIELDS = ("positions", "angles", "scales")
_COPIED_FIELDS = ("position", "target", "rotation")  # of the camera and of single nodes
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
        self.copied: Floats | None = None  # in that step too, as far as `update` has copied it
        self._last: Floats | None = None  # the same, with the jumps
        self._earlier: Floats | None = None  # and that of the step before

    @property
    def lags(self) -> list[Floats]:
        """The changes that drawing undoes a share of."""
        return [each for each in (self.change, self.copied) if each is not None]

    def add(self, change: Floats, depth: float) -> Any:
        """Returns which rows jumped: their change is unlike those before it, and not small."""
        small = _SMALL_SCALING if self.name.startswith("scale") else _SMALL_MOVE * depth
        if self.name in _ANGLES:
            small = _SMALL_TURN
        if not change.any():
            self.change = self._last = self._earlier = None
            return False
        last = _with_rows(self._last, change)
        earlier = _with_rows(self._earlier, change)
        self._earlier = last
        self._last = change
        last_speed = _lengths(last)
        is_steady = _lengths(change - last) <= 0.5 * last_speed + small
        is_as_slow = _lengths(change) <= 3 * np.minimum(last_speed, _lengths(earlier)) + small
        # A bounce comes back no faster than it went, and a wrap-around does.
        is_back = np.einsum("ij,ij->i", change, last) < 0
        has_wrapped = is_back & (_lengths(change) > 1.5 * last_speed + small)
        jumped = ~(is_steady | is_as_slow) | has_wrapped
        self.change = np.where(jumped[:, None], 0, change)
        return jumped

    def forget(self, rows: Indices) -> None:
        for past in self._last, self._earlier, self.copied:
            if past is not None:
                past[rows[rows < len(past)]] = 0


class _Steps:
    """The fixed steps of one update, by the values of all fields before and after them."""

    def __init__(
        self, count: int, before: dict[_Track, Floats], after: dict[_Track, Floats]
    ) -> None:
        self.count = count
        self._before = before
        self._after = after

    @cached_property
    def changes(self) -> StepChanges:
        """They are worked out only if `update` moves something."""
        totals: list[Floats] = [np.zeros(1)]
        lasts: list[Floats] = [np.zeros(1)]
        for track, old in self._before.items():
            new = self._after.get(track)
            if track.change is not None and new is not None and old.shape[1:] == new.shape[1:]:
                count = min(len(old), len(new), len(track.change))
                totals.append(_change(track.name, old[:count], new[:count]))
                lasts.append(track.change[:count])
        return StepChanges(totals, lasts)

    def copied(
        self, name: str, before: Floats, after: Floats, last: Floats | None
    ) -> Floats | None:
        """How that field changed in the last step, as far as `update` copies it. `last` is the
        answer for the update before, which holds until the next step unless a number has moved.
        """
        change = _change(name, before, after)
        if not self.count:
            return None if last is None else _with_rows(last, change) * (change == 0)
        return self.changes.last_step_of(change, after)[0] if change.any() else None


def _with_rows(past: Floats | None, like: Floats) -> Floats:
    """The past values, cut or padded with zeros to the shape of `like`."""
    if past is not None and past.shape == like.shape:
        return past
    rows = np.zeros_like(like)
    if past is not None and past.shape[1:] == like.shape[1:]:
        rows[: len(past)] = past[: len(rows)]
    return rows


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _change(name: str, before: Floats, after: Floats) -> Floats:
    change = after - before if after.ndim > 1 else (after - before)[:, None]
    return (change + 180) % 360 - 180 if name in _ANGLES else change


class _Fields:
    """The tracks of rows that move together: all single nodes, one batch, or the camera."""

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


class _BatchFields(_Fields):
    """A batch also has a track of its positions as far as `update` has `copied` them.

    Its first instances speak for all, so that a large batch costs little unless it is a copy.
    """

    def __init__(self) -> None:
        super().__init__(_INSTANCE_FIELDS)
        self.copied = _Track("positions")
        self._axes = np.zeros(3, bool)  # along which it is a copy
        self._was_moved = False

    def before_update(self, batch: Instances) -> Floats:
        """A copy of its positions, or only of the first few if it is large and was left alone."""
        is_whole = self._was_moved or batch.count <= MOST_ROWS
        return batch.positions[: batch.count if is_whole else _SAMPLED_INSTANCES].copy()

    def after_update(self, before: Floats, after: Floats, steps: _Steps, depth: float) -> None:
        few = slice(min(_SAMPLED_INSTANCES, len(before), len(after)))
        change = after[few] - before[few]
        has_moved = change != 0
        if not steps.count:
            self._axes &= ~has_moved.any(axis=0)
            if self.copied.change is not None:
                self.copied.change = self.copied.change * self._axes
            return
        self._axes = np.zeros(3, bool)
        self._was_moved = bool(has_moved.any())
        if self._was_moved and before.shape == after.shape:
            _, is_copy = steps.changes.last_step_of(change, after[few])
            self._axes = is_copy.sum(axis=0) > has_moved.sum(axis=0) / 2
        if self._axes.any():
            self.copied.add((after - before) * self._axes / steps.count, depth)
        else:
            self.copied = _Track("positions")


class StepInterpolation:
    """Records how nodes, instances and the camera changed in the last fixed step.

    Run each step inside `watching`, and each `update` inside `watching_update`. If that may copy,
    call `begin_steps` before its first step. `held_back` and `camera_lag` then undo a share of the
    change, for drawing only.
    """

    def __init__(self, table: NodeTable, camera: Camera, attributes: Attributes) -> None:
        """`attributes` is the scene's `__dict__`, whose numbers `update` may copy too."""
        self._table = table
        self._camera = camera
        self._attributes = attributes
        self._serials = table.serials.copy()
        self._of_nodes = _Fields(_NODE_FIELDS)
        self._of_camera = _Fields(_CAMERA_FIELDS)
        self._readers = dict.fromkeys(self._of_camera.tracks, self._camera_field)
        self._readers |= dict.fromkeys(self._of_nodes.tracks, self._node_field)
        self._of_batches: dict[Any, _BatchFields] = {}
        self._of_attributes: dict[str, _Track] = {}
        self._before_steps: dict[_Track, Floats] = {}
        self._steps = _Steps(0, {}, {})
        self._copied_to_texts: Floats | None = None
        self._text_places: Floats = np.zeros((0, 3))

    def begin_steps(self) -> None:
        self._find_items()
        self._before_steps = self._stepped_fields()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Record what the fixed step in the block changes."""
        self._find_items()
        depth = self._depth_of_view()
        finishes = [
            self._of_camera.watch(self._camera_field, depth),
            self._of_nodes.watch(self._node_field, depth),
            *(group.watch(_rows_of(batch), depth) for batch, group in self._of_batches.items()),
        ]
        before = own_numbers(self._attributes) if self._before_steps else {}
        yield
        for finish in finishes:
            finish()
        for name, now in own_numbers(self._attributes).items() if before else ():
            if name in self._of_attributes and name in before and before[name].shape == now.shape:
                self._of_attributes[name].add(now - before[name], depth)

    @contextmanager
    def watching_update(self, count: int) -> Iterator[None]:
        """Record what the block's `update` copies from the `count` fixed steps before it."""
        self._find_items()
        after_steps = self._stepped_fields() if count else {}
        steps = self._steps = _Steps(count, self._before_steps, after_steps)
        before = {
            track: read(track.name)
            for track, read in self._readers.items()
            if track.name in _COPIED_FIELDS
        }
        positions = {batch: group.before_update(batch) for batch, group in self._of_batches.items()}
        yield
        for track, old in before.items():
            new = self._readers[track](track.name)
            track.copied = steps.copied(track.name, old, new, track.copied)
        if count:
            self._carry_camera(before)
        depth = self._depth_of_view()
        for batch, old in positions.items():
            self._of_batches[batch].after_update(old, batch.positions[: batch.count], steps, depth)

    def _carry_camera(self, before: dict[_Track, Floats]) -> None:
        """Where one end of the view is a copy and the other has moved too, that is the first with
        something added, as by mouse look. So it goes back with the first.
        """
        tracks = self._of_camera.tracks
        lags = [_with_rows(track.copied, before[track]) for track in tracks]
        for track, own, other in zip(tracks, lags, lags[::-1], strict=True):
            is_carried = (own == 0) & (self._camera_field(track.name) != before[track])
            track.copied = own + other * is_carried

    def watch_texts(self, texts: Sequence[Text]) -> None:
        """Call this after `watching_update`. A text is known again by its place in the list."""
        places = np.array([(*text.position, 0.0)[:3] for text in texts]).reshape(-1, 3)
        last = self._copied_to_texts
        self._copied_to_texts = None
        if places.shape == self._text_places.shape and len(places):
            self._copied_to_texts = self._steps.copied("position", self._text_places, places, last)
        self._text_places = places

    def texts_held_back(self, texts: Sequence[Text], steps: float) -> Sequence[Text]:
        change = self._copied_to_texts
        if change is None or len(change) != len(texts):
            return texts
        return [
            text._replace(position=tuple(map(operator.sub, text.position, lag)))
            for text, lag in zip(texts, (steps * change).tolist(), strict=True)
        ]

    def camera_lag(self, steps: float) -> Floats:
        """How far the camera's position and target go back for that share of the last step."""
        lag = np.zeros((2, 3))
        for field, track in enumerate(self._of_camera.tracks):
            for change in track.lags:
                lag[field] += change[0]
        return steps * lag

    @contextmanager
    def held_back(self, steps: float) -> Iterator[Floats | None]:
        """Inside the block, instances are that share of the last step further back. So are the
        nodes' rows that it yields, or it yields None if no node has moved.
        """
        true = {batch: vars(batch).copy() for batch in self._of_batches}
        try:
            for batch, group in self._of_batches.items():
                for track in *group.tracks, group.copied:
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
        changes = [(track.name, lag) for track in self._of_nodes.tracks for lag in track.lags]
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

    def _stepped_fields(self) -> dict[_Track, Floats]:
        """The present values of every field that `update` may copy from."""
        fields = {track: read(track.name) for track, read in self._readers.items()}
        for batch, group in self._of_batches.items():
            fields[group.tracks[0]] = first_rows(batch.positions[: batch.count])
        for name, rows in own_numbers(self._attributes).items():
            fields[self._of_attributes.setdefault(name, _Track("position"))] = rows
        return fields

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
        self._serials = serials.copy()
        self._of_batches = {
            batch: self._of_batches.get(batch) or _BatchFields()
            for batch in self._table.batches.values()
            if batch.count
        }


def _rows_of(batch: Instances) -> Callable[[str], Floats]:
    count = batch.count  # as it is before the step
    return lambda name: np.array(getattr(batch, name)[:count])
