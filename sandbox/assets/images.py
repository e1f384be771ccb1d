"""Pictures as arrays: top row first, as Pillow has them."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from sandbox.errors import InputError, cannot_read
from sandbox.measure.spans import doing
from sandbox.outputs import replacing
from sandbox.sizes import Size
from sandbox.sources import Stamp, check_not_pointer, check_size, stamp_of
from sandbox.world.arrays import Pixels

log = logging.getLogger(__name__)

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
_LIMITS = f"the limit is {MAX_SIDE} a side and {MAX_PIXELS / 1e6:.0f} million in all"
_RADIANCE = b"#?RADIANCE", b"#?RGBE"
_UNREAD = {
    "a DDS image of a rare kind": (b"DDS ",),
    "a KTX texture": (b"\xabKTX",),
    "a Radiance HDR image": _RADIANCE,
    "an OpenEXR image": (b"v/1\x01",),
    "an SVG drawing": (b"<svg", b"<?xml"),
}


def load_texture(path: Path) -> Pixels:
    """Read an image as RGBA bytes or, if it is a Radiance file, as floats of linear light."""
    with doing(f"loading {path.name}"):
        read = _read_radiance if _is_radiance(path) else _read
        return read(path, stamp_of(path))


def _is_radiance(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(16).startswith(_RADIANCE)
    return False  # Loading it says what is wrong.


@lru_cache(maxsize=2)
def _read_radiance(path: Path, _stamp: Stamp) -> Pixels:
    from sandbox.assets.radiance import decode_radiance  # late, for the sake of the start

    check_size(path, 5 * MAX_PIXELS, "an image")
    try:
        return decode_radiance(path.read_bytes(), lambda size: _check_pixels(size, str(path)))
    except ValueError as error:
        raise InputError(f"{path} is damaged, cut off or of a rare kind ({error})") from None


def _check_pixels(size: Size, name: str) -> None:
    width, height = size
    if max(size) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(f"{name} has {width}x{height} pixels; {_LIMITS}")


def load_image(path: Path) -> Pixels:
    with doing(f"loading {path.name}"):
        return _read(path, stamp_of(path))


@lru_cache(maxsize=16)  # A reload should pay only for the file that changed.
def _read(path: Path, _stamp: Stamp) -> Pixels:
    check_not_pointer(path)
    return decode_image(path, str(path))


def is_animated(path: Path) -> bool:
    """Whether the file's header has several frames. An animated PNG is named like a still one."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"), _open(path) as image:
        return image.format in ("GIF", "PNG", "WEBP") and bool(getattr(image, "is_animated", False))
    return False  # Loading it says what is wrong.


def decode_image(source: Path | bytes, name: str) -> Pixels:
    """Decode a file or its contents to RGBA bytes. An error calls the image `name`."""
    try:
        with warnings.catch_warnings(action="ignore"), _open(source) as image:
            _check_pixels(image.size, name)
            if image.format == "PNG" and image.mode != "P" and "transparency" in image.info:
                return _with_color_key(image, source)
            return _rgba(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise InputError(f"{name} has too many pixels; {_LIMITS}") from None
    except (UnidentifiedImageError, NotImplementedError):
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            start = file.read(16)
        for kind, signatures in _UNREAD.items():
            if start.startswith(signatures):
                message = f"{name} is {kind}, which cannot be read; save it as PNG"
                raise InputError(message) from None
        raise InputError(f"{name} is not an image, or is cut off") from None
    except PermissionError as error:
        raise cannot_read(name, error) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{name} is damaged or cut off ({error})") from None


def _open(source: Path | bytes) -> ImageFile.ImageFile:
    return Image.open(BytesIO(source) if isinstance(source, bytes) else source)


def _rgba(image: Image.Image) -> Pixels:
    # `convert` would clip 16-bit grey to white, and take floats for bytes.
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype("u1"))
    elif image.mode == "F":
        image = Image.fromarray((np.asarray(image).clip(0, 1) * 255 + 0.5).astype("u1"))
    return np.asarray(image.convert("RGBA"))


def _with_color_key(image: ImageFile.ImageFile, source: Path | bytes) -> Pixels:
    """A PNG's one transparent colour is given at the file's own depth, which Pillow forgets."""
    key = image.info.pop("transparency")
    layout = image.tile[0].args
    stored = np.atleast_3d(np.asarray(image)).astype("u2")
    if layout == "RGB;16B":
        with _open(source) as again:  # Read as little-endian, it gives the low bytes.
            again.tile = [again.tile[0]._replace(args="RGB;16L")]
            stored = stored << 8 | np.asarray(again)
    elif layout in ("L;2", "L;4"):
        most = 2 ** int(str(layout)[-1]) - 1
        key = (key & most) * (255 // most)  # Newer Pillow has scaled it, which keeps its low bits.
    elif layout == "1":
        key = bool(key)
    pixels = _rgba(image).copy()
    pixels[(stored == key).all(axis=2), 3] = 0
    return pixels


def as_pixels(values: ArrayLike) -> Pixels:
    """Give the array the shape height x width x 1 to 4 channels, as bytes or as floats from
    0 to 1.
    """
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
        if array.min() < 0 or array.max() > 255:
            _warn_of_clipping(str(array.dtype))
        return np.asarray(array.clip(0, 255), "u1")
    return array.astype("f4")


@cache  # A scene may write such a texture in every frame.
def _warn_of_clipping(dtype: str) -> None:
    message = "A texture of %s has values outside 0 to 255, which are clipped. %s"
    log.warning(message, dtype, "Give floats, or uint16 for 0 to 65535.")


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
