"""Writing pictures as a GIF."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sandbox.errors import InputError
from sandbox.sizes import Size, format_size
from sandbox.world.arrays import Pixels

MAX_GIF_FPS = 50  # Browsers play anything faster at 10 FPS.
MAX_GIF_PIXELS = 2_000_000_000  # Pillow holds every frame until the end.
_CLEAR = 255  # the last place in a palette
_KEEP_FRAME = 1  # under the next


def check_gif(size: Size, fps: float, frames: int) -> None:
    if fps > MAX_GIF_FPS:
        raise InputError(f"a GIF plays at {MAX_GIF_FPS} FPS at most; lower --fps or write an MP4")
    most = MAX_GIF_PIXELS // (size[0] * size[1])
    if frames > most:
        raise InputError(
            f"a GIF of {format_size(size)} holds {most:,} frames at most; write an MP4"
        )


def write_gif(pictures: Iterable[Pixels], path: Path, fps: float) -> None:
    first, *rest = _gif_frames(pictures)
    # Delays are whole hundredths of a second. Rounding the start times keeps the speed true.
    starts = [10 * round(100 * frame / fps) for frame in range(len(rest) + 2)]
    delays = [end - start for start, end in pairwise(starts)]
    first.save(
        path,
        save_all=True,
        append_images=rest,
        duration=delays if rest else delays[0],
        loop=0,
        disposal=_KEEP_FRAME,
    )


def _gif_frames(pictures: Iterable[Pixels]) -> Iterator[Image.Image]:
    """Each frame has its own palette, and is clear where it would not improve on what is shown.

    So a pixel that stands still never changes, and one that barely moves does not flicker.
    """
    last = shown = None
    for picture in pictures:
        source = picture.reshape(-1, 3)
        if shown is None:
            shown = np.full(source.shape, -1000, "i4")  # Any colour is nearer than this.
        moved = np.arange(len(source)) if last is None else np.flatnonzero((source != last).any(1))
        last = source
        indices = np.full(len(source), _CLEAR, "u1")
        palette = np.zeros((256, 3), "u1")
        if len(moved):
            wanted = source[moved]
            reduced = Image.fromarray(wanted[None]).quantize(_CLEAR)
            colors = np.reshape(reduced.getpalette() or (), (-1, 3))[:_CLEAR]
            palette[: len(colors)] = colors
            chosen = np.asarray(reduced)[0]
            is_better = _errors(colors[chosen], wanted) < _errors(shown[moved], wanted)
            indices[moved[is_better]] = chosen[is_better]
            shown[moved[is_better]] = colors[chosen[is_better]]
        frame = Image.frombytes("P", picture.shape[1::-1], indices.tobytes())
        frame.putpalette(palette.tobytes())
        if (indices == _CLEAR).any():
            frame.info["transparency"] = _CLEAR
        yield frame


def _errors(colors: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    differences = colors - wanted.astype("i4")
    return np.asarray(np.einsum("ij,ij->i", differences, differences))
