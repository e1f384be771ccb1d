"""Volumes: Shadertoy's `.bin`, and numpy's `.npy`."""

import struct
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.typing import ArrayLike

from sandbox.assets.images import as_pixels
from sandbox.errors import InputError, cannot_read
from sandbox.sources import check_size
from sandbox.world.arrays import Pixels

MAX_BYTES = 1_000_000_000

_HEADER = struct.Struct("<4s3IBBH")  # a signature, the size, the channels, a layout and the type
_TYPES = {0: "u1", 10: "<f4"}


def load_volume(path: Path) -> Pixels:
    try:
        check_size(path, MAX_BYTES, "a volume")
        if path.suffix.lower() == ".npy":
            return as_volume(_checked(np.load(path, mmap_mode="r"), path))
        return _of_shadertoy(path.read_bytes())
    except OSError as error:
        raise cannot_read(path, error) from None
    except (ValueError, TypeError, EOFError, SyntaxError, TokenError, struct.error) as error:
        raise InputError(f"{path} is damaged, cut off or not a volume ({error})") from None


def _checked(values: Pixels, path: Path) -> Pixels:
    """A scanner's numbers have a scale that only its user knows."""
    is_whole = values.dtype.kind in "iu" and values.dtype != np.uint16
    if is_whole and values.size and not 0 <= values.min() <= values.max() <= 255:
        span = f"{values.dtype} values from {values.min()} to {values.max()}"
        raise InputError(f"{path} has {span}. Save them as floats, as uint16, or from 0 to 255")
    return values


def as_volume(values: ArrayLike) -> Pixels:
    """Depth x height x width x 1 to 4 channels, with the values of a picture."""
    array = np.asarray(values)
    if array.ndim not in (3, 4) or array.shape[3:] > (4,) or not array.size:
        raise ValueError(f"it must be depth x height x width x 1 to 4 channels, not {array.shape}")
    depth, height, width = array.shape[:3]
    return as_pixels(array.reshape(depth * height, width, -1)).reshape(depth, height, width, -1)


def _of_shadertoy(data: bytes) -> Pixels:
    signature, width, height, depth, channels, _, kind = _HEADER.unpack_from(data)
    if not signature.startswith(b"BIN") or kind not in _TYPES:
        raise ValueError("it lacks Shadertoy's header")
    values = np.frombuffer(data, _TYPES[kind], offset=_HEADER.size)
    if len(values) != depth * height * width * channels:
        raise ValueError(f"it has {len(values):,} values for {width}x{height}x{depth}x{channels}")
    return as_volume(values.reshape(depth, height, width, channels))
