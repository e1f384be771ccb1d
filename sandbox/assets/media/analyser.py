"""Shadertoy's picture of a sound: what Web Audio's analyser gives, with its usual settings."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sandbox.assets.media.pcm import SAMPLE_RATE, SampleSource

WIDTH = 512  # of the 1024 bins, so up to 11 kHz
_WINDOW = 2048
_BLACKMAN = np.blackman(_WINDOW + 1)[:-1].astype("f4")
_QUIETEST, _LOUDEST = -100, -30  # in decibels, at 0 and 255
_KEPT = 0.8  # of the last spectrum, at each of a browser's frames
_REMEMBERED = 48  # frames, after which the loudest tone has faded to 0


class Analyser:
    """A browser smooths from one frame to the next, so its spectrum depends on the frame rate.
    This is what it gives at 60 FPS, as a function of the time alone.
    """

    def __init__(self, track: SampleSource, hop: int = SAMPLE_RATE // 60) -> None:
        """`hop` is the samples from one of those frames to the next."""
        self._track = track
        self._hop = hop
        self._at_frame = lru_cache(maxsize=2 * _REMEMBERED)(self._magnitudes_at_frame)
        self._weights = (1 - _KEPT) * _KEPT ** np.arange(_REMEMBERED, dtype="f4")

    def rows(self, seconds: float) -> NDArray[np.uint8]:
        """The spectrum, and then the waveform."""
        end = round(seconds * SAMPLE_RATE)
        samples = self._samples_before(end)
        last_frame = math.ceil(end / self._hop) - 1
        earlier = [self._at_frame(last_frame - ago) for ago in range(_REMEMBERED)]
        kept = _KEPT ** (end / self._hop - last_frame)
        smoothed = kept * (self._weights @ earlier) + (1 - kept) * _magnitudes(samples)
        decibels = 20 * np.log10(np.maximum(smoothed, 1e-10))
        spectrum = 255 * (decibels - _QUIETEST) / (_LOUDEST - _QUIETEST)
        waveform = 128 * (1 + samples[:WIDTH])
        return np.asarray(np.clip([spectrum, waveform], 0, 255), "u1")

    def _magnitudes_at_frame(self, frame: int) -> NDArray[np.float32]:
        return _magnitudes(self._samples_before(frame * self._hop))

    def _samples_before(self, end: int) -> NDArray[np.float32]:
        left, right = self._track.read(end - _WINDOW, _WINDOW).T
        return np.asarray((left + right) / 2)


def _magnitudes(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.abs(np.fft.rfft(samples * _BLACKMAN)[:WIDTH]) / _WINDOW, "f4")
