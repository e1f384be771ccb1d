"""Moving pictures as sequences of frames, and the reading of GIF, WebP and PNG animations."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, count
from pathlib import Path

from PIL import Image, ImageSequence

from sandbox.assets.images import load_image
from sandbox.errors import InputError
from sandbox.sizes import Size
from sandbox.sources import Stamp, stamp_of

# RGBA, the bottom row first, for each of a clip's `starts`. None holds the frame before.
Frames = Generator[bytes | None, None, None]

_TOO_SHORT = 0.0101
_DEFAULT_DELAY = 0.1  # Browsers use this in place of a delay that is too short.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, Image.DecompressionBombError)


@dataclass(frozen=True)
class FrameSequence:
    size: Size
    starts: Sequence[float]  # of its frames, from 0
    duration: float
    has_holes: bool
    frames_from: Callable[[int], Frames]


def open_animation(path: Path) -> FrameSequence | None:
    """Open a GIF, WebP or PNG animation. Returns None if the picture is a still one."""
    return _animation(path, stamp_of(path))


@lru_cache(maxsize=8)
def _animation(path: Path, _stamp: Stamp) -> FrameSequence | None:
    height, width, _ = load_image(path).shape
    delays = []
    has_holes = False
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            for frame in ImageSequence.Iterator(image):
                frame.load()
                delay = frame.info.get("duration", 0) / 1e3
                delays.append(delay if delay > _TOO_SHORT else _DEFAULT_DELAY)
                has_holes |= frame.has_transparency_data
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut off ({error})") from None
    if len(delays) < 2:
        return None
    *starts, duration = accumulate(delays, initial=0.0)
    size = width, height
    return FrameSequence(size, starts, duration, has_holes, partial(_animation_frames, path, size))


def _animation_frames(path: Path, size: Size, first: int) -> Frames:
    with suppress(*_DAMAGE), Image.open(path) as image:  # It may be in the middle of a save.
        for number in count(first):
            image.seek(number)
            yield image.convert("RGBA").crop((0, 0, *size)).tobytes("raw", "RGBA", 0, -1)
