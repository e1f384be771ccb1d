"""A sound file, decoded to disk by another process so that any moment can be read at once."""

import shutil
import subprocess
import tempfile
import time
import weakref
from functools import lru_cache
from pathlib import Path

from sandbox.assets.media.ffmpeg import lower_priority, reading, unreadable
from sandbox.assets.media.pcm import SAMPLE_BYTES, SAMPLE_RATE, Samples, read_samples
from sandbox.errors import InputError
from sandbox.sources import Stamp, stamp_of

LONGEST = 4 * 3600  # It takes 635 MB of disk an hour.
_POLL_INTERVAL = 0.002
_TRIAL_BYTES = 1 << 20
# ffmpeg's own way makes one channel into two that are each 3 dB quieter.
_TO_STEREO = "aformat=channel_layouts=mono|stereo,pan=stereo|FL=FL+FC|FR=FR+FC"


def open_sound(path: Path) -> "Sound":
    return _opened(path, stamp_of(path))


@lru_cache(maxsize=4)  # Setting a scene up again must not decode it again.
def _opened(path: Path, _stamp: Stamp) -> "Sound":
    return Sound(path)


class Sound:
    """A sound that is usable once its start is decoded. A read of what is not yet there waits."""

    def __init__(self, path: Path) -> None:
        command = reading(path)
        folder = Path(tempfile.mkdtemp(prefix="sandbox-sound-"))
        self.file = folder / "samples"
        self._path = path
        self._errors = folder / "errors"
        self._length: int | None = None
        command += ["-map", "0:a:0", "-t", str(LONGEST), "-af", _TO_STEREO]
        command += ["-ar", str(SAMPLE_RATE), "-f", "s16le", "-"]
        with self.file.open("wb") as samples, self._errors.open("wb") as errors:
            self._decoder = subprocess.Popen(command, stdout=samples, stderr=errors)
        lower_priority(self._decoder)
        weakref.finalize(self, _clean_up, self._decoder, folder)
        self._wait_for(1)

    @property
    def length(self) -> int | None:
        """The number of samples, or None until they have all been decoded."""
        if self._length is None and self._decoder.poll() is not None:
            length = self._decoded()
            if self._decoder.returncode:
                self._check_room()
            if self._decoder.returncode or not length:
                raise unreadable(self._path, "sound", self._errors.read_bytes())
            self._length = length
        return self._length

    def position(self, seconds: float) -> float:
        """The place in the sound at that scene time. The sound loops."""
        self._wait_for(round(seconds * SAMPLE_RATE) + 1)
        return seconds % (self._length / SAMPLE_RATE) if self._length else seconds

    def read(self, start: int, count: int) -> Samples:
        self._wait_for(start + count)
        return read_samples(self.file, self._length, start, count)

    def _check_room(self) -> None:
        """A decoder that could not write could not say so either, so this tries for itself."""
        try:
            with self.file.open("ab") as samples:
                samples.write(bytes(_TRIAL_BYTES))
        except OSError as error:
            folder = self.file.parent.parent
            raise InputError(
                f"cannot decode {self._path} into {folder}: {error.strerror}"
            ) from None

    def _wait_for(self, samples: int) -> None:
        while self.length is None and self._decoded() < samples:
            time.sleep(_POLL_INTERVAL)

    def _decoded(self) -> int:
        return self.file.stat().st_size // SAMPLE_BYTES


def _clean_up(decoder: subprocess.Popen[bytes], folder: Path) -> None:
    decoder.kill()
    decoder.wait()
    shutil.rmtree(folder, ignore_errors=True)
