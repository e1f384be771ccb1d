"""Decoded sound in a file, and following scene time through it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]  # a row for each, left and right, from -1 to 1

SAMPLE_RATE = 44100
SAMPLE_BYTES = 4  # two channels of 16 bits
_FASTEST = 4.0  # Any faster, it is only noise.
_JUMP = 0.04  # A cursor that is further off than this goes there at once.
_LASTING = 0.012  # It also does if it stays this far off: a device asks for samples unevenly.
_AVERAGED = 0.25  # seconds
_MOST_BEND = 0.005  # of the speed, to catch up with less: a twelfth of a semitone
_CATCHING_UP = 1.0  # seconds


class SampleSource(Protocol):
    def read(self, start: int, count: int) -> Samples:
        """Return `count` samples. The sound loops, and is silent before its start."""


def read_samples(path: Path, length: int | None, start: int, count: int) -> Samples:
    """Read a looping sound.

    With no `length`, the file is still growing, and is silent past its end.
    """
    samples = np.zeros((count, 2), "f4")
    done = min(count, max(0, -start))
    with path.open("rb") as file:
        while done < count:
            place = (start + done) % length if length else start + done
            file.seek(place * SAMPLE_BYTES)
            data = file.read((count - done) * SAMPLE_BYTES)
            got = len(data) // SAMPLE_BYTES
            if not got:
                break
            samples[done : done + got] = np.frombuffer(data, "<i2", 2 * got).reshape(-1, 2) / 32768
            done += got
    return samples


class Cursor:
    """Gives one unbroken stream of the mixed tracks, which keeps to the scene's time."""

    def __init__(self) -> None:
        self._position: float | None = None  # in samples
        self._usually_behind = 0.0

    def take(
        self, tracks: Sequence[SampleSource], seconds: float, speed: float, count: int
    ) -> Samples:
        """The next `count` samples, of which the first should be that of scene time `seconds`."""
        if not (tracks and 0 < speed <= _FASTEST):
            self._position = None
            return np.zeros((count, 2), "f4")
        behind = np.inf if self._position is None else seconds - self._position / SAMPLE_RATE
        if self._position is None or abs(behind) > _JUMP * speed:
            self._position = float(round(seconds * SAMPLE_RATE))
            self._usually_behind = 0.0
        elif abs(self._usually_behind) > _LASTING * speed:
            self._position += self._usually_behind * SAMPLE_RATE
            self._usually_behind = 0.0
        elif abs(behind) * SAMPLE_RATE > 2:
            weight = min(1.0, count / SAMPLE_RATE / _AVERAGED)
            self._usually_behind += weight * (behind - self._usually_behind)
            speed *= 1 + min(_MOST_BEND, max(-_MOST_BEND, behind / _CATCHING_UP))
        places = self._position + speed * np.arange(count)
        self._position += speed * count
        first = int(np.floor(places[0]))
        mixed = np.sum([track.read(first, int(places[-1]) - first + 2) for track in tracks], axis=0)
        known = first + np.arange(len(mixed))
        sides = [np.interp(places, known, side) for side in mixed.T]
        return np.asarray(np.stack(sides, axis=1).clip(-1, 1), "f4")
