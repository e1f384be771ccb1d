"""Keyframes: the value of many properties at a time, all worked out at once."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from sandbox.world.arrays import Floats

Property = Literal["translation", "rotation", "scale", "weights"]
Interpolation = Literal["STEP", "LINEAR", "CUBICSPLINE"]
Pose = dict[Property, Floats]  # a row for each joint, or for each weight of a morph target


class KeyframeTrack(NamedTuple):
    property: Property
    interpolation: Interpolation
    row: int  # of the pose
    times: Floats
    values: Floats  # a row a key; for a spline three: the slope in, the value, the slope out
    duration: float  # after which it starts again


class Clip:
    """One animation. It never changes, and has no playing position: each node keeps its own."""

    def __init__(self, tracks: Sequence[KeyframeTrack]) -> None:
        self.tracks = tuple(tracks)
        self.duration = max(track.duration for track in tracks)
        by_kind: dict[tuple[Property, Interpolation], list[KeyframeTrack]] = {}
        for track in tracks:
            by_kind.setdefault((track.property, track.interpolation), []).append(track)
        self._groups = [_Tracks(alike) for alike in by_kind.values()]

    def applied(self, rest: Pose, times: Floats) -> Pose:
        """The pose at each of those times. Each of its rows has a value for each time."""
        pose = {name: rows[:, None].repeat(len(times), axis=1) for name, rows in rest.items()}
        for group in self._groups:
            pose[group.property][group.rows] = group.at(times)
        return pose


class _Tracks:
    """The tracks of one property and interpolation.

    Their keys lie end to end, for a single search.
    """

    def __init__(self, tracks: Sequence[KeyframeTrack]) -> None:
        self.property = tracks[0].property
        self._interpolation = tracks[0].interpolation
        self.rows = [track.row for track in tracks]
        self._durations = np.array([[track.duration or 1.0] for track in tracks])
        counts = np.array([len(track.times) for track in tracks])
        self._last = counts.cumsum()[:, None] - 1
        self._first = self._last - counts[:, None] + 1
        self._times = np.concatenate([track.times for track in tracks], dtype="f8")
        room = np.ptp([0, *self._durations.ravel(), *self._times]) + 1
        self._starts = room * np.arange(len(tracks))[:, None]
        self._in_order = self._times + np.repeat(self._starts, counts)
        self._values = np.concatenate([track.values for track in tracks], dtype="f8")

    def at(self, moments: Floats) -> Floats:
        """The values at those times, as an array of tracks x times x the property's width."""
        times = moments % self._durations
        # Keys are single floats, so one that is meant for this very frame may be a hair later.
        before = np.searchsorted(self._in_order, times + self._starts + 1e-6, "right") - 1
        before = before.clip(self._first, self._last)
        if self._interpolation == "STEP":
            return np.asarray(self._values[before])
        after = np.minimum(before + 1, self._last)
        gap = (self._times[after] - self._times[before])[..., None]
        since = (times - self._times[before])[..., None]
        t = (since / np.where(gap > 0, gap, 1)).clip(0, 1)
        t = np.where(gap > 0, t, 0.0)  # Past its last key, a track keeps that value.
        if self._interpolation == "CUBICSPLINE":
            a = self._values[3 * before + 1]
            out = self._values[3 * before + 2]
            into = self._values[3 * after]
            b = self._values[3 * after + 1]
            slopes = gap * t * (1 - t) * ((1 - t) * out - t * into)
            return np.asarray(a + (b - a) * t * t * (3 - 2 * t) + slopes)
        a, b = self._values[before], self._values[after]
        return _slerp(a, b, t) if self.property == "rotation" else np.asarray(a + (b - a) * t)


def _slerp(a: Floats, b: Floats, t: Floats) -> Floats:
    """Interpolate quaternions the short way round. The caller must normalise the results."""
    cosine = (a * b).sum(axis=-1, keepdims=True)
    angle = np.arccos(np.minimum(abs(cosine), 1)) + 1e-9
    return np.asarray(a * np.sin((1 - t) * angle) + np.copysign(np.sin(t * angle), cosine) * b)
