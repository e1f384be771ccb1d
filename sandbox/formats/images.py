"""Pictures as arrays: top row first, as Pillow has them."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError

from sandbox.errors import InputError
from sandbox.outputs import replacing
from sandbox.sources import Stamp, stamp_of
from sandbox.timing.activities import doing
from sandbox.world.arrays import Pixels

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
_LIMITS = f"the limit is {MAX_SIDE} a side and {MAX_PIXELS / 1e6:.0f} million in all"


def load_image(path: Path) -> Pixels:
    with doing(f"loading {path.name}"):
        return _decode(path, stamp_of(path))


@lru_cache(maxsize=16)  # A reload should pay only for the file that changed.
def _decode(path: Path, _stamp: Stamp) -> Pixels:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            check_image_size(image, path)
            return rgba_pixels(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise InputError(f"{path} has too many pixels; {_LIMITS}") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image, or is cut off") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is damaged or cut off ({error})") from None


def check_image_size(image: Image.Image, path: Path) -> None:
    if max(image.size) > MAX_SIDE or image.width * image.height > MAX_PIXELS:
        raise InputError(f"{path} has {image.width}x{image.height} pixels; {_LIMITS}")


def rgba_pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # `convert` would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype("u1"))
    return np.asarray(image.convert("RGBA"))


def as_pixels(values: ArrayLike) -> Pixels:
    """Height x width x 1 to 4 channels: bytes from 0 to 255, or floats from 0 to 1."""
    array: Pixels = np.asarray(values)
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or not array.size:
        raise ValueError(f"a texture must be height x width x 1 to 4 channels, not {array.shape}")
    if array.dtype == np.uint8:
        return array
    if array.dtype == np.uint16:
        return np.asarray(array / 65535, "f4")
    if array.dtype.kind in "iu":
        return np.asarray(array.clip(0, 255), "u1")
    return array.astype("f4")


def checker(side: int = 256, squares: int = 4) -> Pixels:
    """Amber and slate tiles, with thin joints that show what filtering does."""
    y, x = (np.indices((side, side)) + 0.5) * squares / side
    amber = (x.astype(int) + y.astype(int)) % 2 == 0
    color = np.where(amber[:, :, None], (255, 176, 64), (44, 92, 150))
    to_joint = 0.5 - np.maximum(abs(x % 1 - 0.5), abs(y % 1 - 0.5))
    shade = np.clip(to_joint * 36 + 0.15, 0, 1) * (0.9 + 0.1 * np.clip(to_joint * 5, 0, 1))
    pixels: Pixels = (color * shade[:, :, None]).astype("u1")
    return pixels


def noise(side: int = 256) -> Pixels:
    return np.random.default_rng(0).integers(0, 256, (side, side, 4), dtype=np.uint8)


PATTERNS: dict[str, Callable[[], Pixels]] = {"checker": checker, "noise": noise}


def save_png(picture: Image.Image, path: Path, **options: Any) -> None:
    with replacing(path) as draft:
        picture.save(draft, **options)
