"""Checks that turn what an author passes into arrays of a known shape."""

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Pixels = NDArray[Any]

_BRIGHTEST = 16  # A little over 1 makes a thing glow; far over is a byte.
_NUMBERS = (float, int, np.float64)
_SEQUENCES = (tuple, list)
_VECTORS = [struct.Struct(f"{count}d") for count in range(5)]
_ALPHAS = {3: (1.0,), 4: ()}


def shaped(value: ArrayLike, shape: tuple[int, ...], name: str, dtype: str = "f8") -> Floats:
    """A new array of `shape`. A single value, or a single row, is repeated to fill it."""
    try:
        array = np.empty(shape, dtype)
        array[...] = np.asarray(value, dtype)
        return array
    except (TypeError, ValueError):
        wanted = " x ".join(map(str, shape))
        raise ValueError(f"{name} must be {wanted} numbers, not {_sketch(value)}") from None


def floats(value: Any, count: int, name: str) -> Sequence[float]:
    """Check a vector as `shaped` would. A few plain numbers are quicker without numpy."""
    if type(value) is np.ndarray:
        value = value.tolist() if value.shape == (count,) else value
    elif type(value) in _NUMBERS:
        return (float(value),) * count
    if type(value) in _SEQUENCES:
        try:
            return _VECTORS[count].unpack(_VECTORS[count].pack(*value))
        except (struct.error, TypeError):
            pass  # `shaped` may take it, or else says what is wrong.
    plain: list[float] = shaped(value, (count,), name).tolist()
    return plain


def rgba(color: Any) -> Sequence[float]:
    """Check one colour as `with_alpha` would, and return its four numbers."""
    plain: Any = color.tolist() if type(color) is np.ndarray else color
    try:
        if type(plain) is float:
            return plain, plain, plain, 1.0
        if type(plain) in _SEQUENCES and max(plain) <= _BRIGHTEST:
            return _VECTORS[4].unpack(_VECTORS[4].pack(*plain, *_ALPHAS[len(plain)]))
    except (struct.error, TypeError, ValueError, KeyError):
        pass  # The long way may take it, or else says what is wrong.
    return floats(with_alpha(color), 4, "color")


def shared(value: ArrayLike, shape: tuple[int, ...], name: str, dtype: str = "f8") -> Floats:
    """Like `shaped`, but an array that already fits is kept, so that writing to it has effect."""
    fits = isinstance(value, np.ndarray) and value.shape == shape and value.dtype.kind == "f"
    if fits and isinstance(value, np.ndarray) and value.flags.writeable:
        return value
    return shaped(value, shape, name, dtype)


def with_alpha(color: ArrayLike) -> ArrayLike:
    """A grey, or RGB for one colour or many, as opaque RGBA. `shaped` judges other shapes."""
    array = np.asarray(color)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"a color is 3 or 4 numbers from 0 to 1, not {_sketch(color)}")
    if array.dtype.kind != "f" and array.max(initial=0) > _BRIGHTEST:
        raise ValueError(f"a color runs from 0 to 1, not to 255: {_sketch(color)}")
    if not array.shape:
        array = np.full(3, array)
    if array.shape[-1:] != (3,):
        return color
    return np.concatenate([array, np.ones_like(array[..., :1])], axis=-1)


def advance_angles(angles: Floats, turns: Floats) -> None:
    """Add `turns` to `angles` in place. Both are in degrees, and `turns` is overwritten."""
    angles += turns
    # Whole turns come off, to keep precision. np.mod would take several times as long.
    np.floor(np.multiply(angles, 1 / 360, out=turns), out=turns)
    angles -= np.multiply(turns, 360, out=turns)


def _sketch(value: object) -> str:
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)[:60]


class ArrayField:
    """An array attribute that keeps its shape: assigning to it fills it in place."""

    def __init__(self, color: bool = False) -> None:
        self._color = color

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    if TYPE_CHECKING:  # Without it, Python reads the instance's own attribute, at full speed.

        def __get__(self, holder: object, owner: type) -> Floats: ...

    def __set__(self, holder: object, value: ArrayLike) -> None:
        array = holder.__dict__.setdefault(self._name, value)
        if array is not value:
            if self._color:
                value = with_alpha(value)
            array[...] = shaped(value, array.shape, self._name)
