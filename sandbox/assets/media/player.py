"""The process that plays a live run's sound, where no hitch of the scene's can interrupt it.

Each line of its input is a `Cue`. It ends with its input, or at once with its reason as output.
"""

import json
import signal
import sys
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sandbox.assets.media.pcm import SAMPLE_RATE, Cursor, Samples, read_samples

_PERIOD_MS, _PERIODS = 10, 3


class Decoded(NamedTuple):
    file: str
    length: int | None

    def read(self, start: int, count: int) -> Samples:
        return read_samples(Path(self.file), self.length, start, count)


@dataclass(frozen=True)
class Cue:
    """At `shown` on the system's clock, the picture is that of scene time `seconds`."""

    shown: float = 0.0
    seconds: float = 0.0
    speed: float = 0.0
    expires: float = 0.0  # With no newer cue by then, the scene has stopped.
    tracks: list[Decoded] = field(default_factory=list)


def latency_of(backend: str) -> float:
    """The time from our giving samples to their being heard. PulseAudio keeps only one period."""
    periods = 1 if backend == "PulseAudio" else _PERIODS
    return periods * _PERIOD_MS / 1e3


class Player:
    """Follows the last `cue` that it was given."""

    def __init__(self, backend: str = "") -> None:
        self.cue = Cue()
        self._latency = latency_of(backend)
        self._cursor = Cursor()

    def samples(self, count: int, now: float) -> Samples:
        cue = self.cue
        speed = cue.speed if now < cue.expires else 0.0
        seconds = cue.seconds + (now + self._latency - cue.shown) * speed
        try:
            return self._cursor.take(cue.tracks, seconds, speed, count)
        except OSError:  # The scene has let go of a sound, and the next cue will say so.
            return self._cursor.take([], seconds, speed, count)

    def stream(self) -> Generator[bytes, int, None]:
        count = yield b""
        while True:
            count = yield self.samples(count, time.perf_counter()).tobytes()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        import miniaudio
    except ImportError:
        print("playing it needs the `video` extra: pip install miniaudio")
        return
    try:
        device = miniaudio.PlaybackDevice(
            miniaudio.SampleFormat.FLOAT32,
            sample_rate=SAMPLE_RATE,
            buffersize_msec=_PERIOD_MS,
            callback_periods=_PERIODS,
            backends=[each for each in miniaudio.Backend if each.name not in ("NULL", "CUSTOM")],
        )
        player = Player(device.backend)
        stream = player.stream()
        next(stream)
        device.start(stream)
    except miniaudio.MiniaudioError:
        print("there is no sound device")
        return
    with device:
        for line in sys.stdin:
            fields = json.loads(line)
            fields["tracks"] = [Decoded(*track) for track in fields["tracks"]]
            player.cue = Cue(**fields)


if __name__ == "__main__":
    main()
