"""Radiance's `.hdr` pictures, which hold linear light as three bytes and a shared exponent."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sandbox.sizes import Size

_HEADER = re.compile(rb"(.*?\n)\r?\n([-+])([XY]) +(\d+) +([-+])[XY] +(\d+)\r?\n", re.DOTALL)
_MOST_HEADER_BYTES = 100_000
_LONGEST_LITERAL = 128  # A greater count starts a run of one value.
_EXPONENT_BIAS = 128 + 8


def decode_radiance(data: bytes, check_size: Callable[[Size], None]) -> NDArray[np.float32]:
    """Decode to RGBA floats, with the top row first. A damaged picture raises ValueError.

    `check_size` may refuse the picture, before any memory is taken for it.
    """
    header = _HEADER.match(data[:_MOST_HEADER_BYTES])
    if not header:
        raise ValueError("its header has no size")
    if b"FORMAT=32-bit_rle_xyze" in header[1]:
        raise ValueError("its colours are XYZ, and not RGB")
    lines, length = int(header[4]), int(header[6])
    if not (lines and length):
        raise ValueError("it has no pixels")
    check_size((length, lines))
    stored = np.empty((lines, length, 4), "u1")
    place = header.end()
    for line in stored:
        place = _read_line(data, place, line)
    exponents = stored[..., 3:].astype("i4")
    light = np.ones(stored.shape, "f4")
    light[..., :3] = np.ldexp(stored[..., :3].astype("f4"), exponents - _EXPONENT_BIAS)
    light[..., :3] *= exponents > 0
    y_sign, x_sign = header[2], header[5]
    if header[3] == b"X":  # Its lines are columns.
        light = light.transpose(1, 0, 2)
        x_sign, y_sign = y_sign, x_sign
    return light[:: -1 if y_sign == b"+" else 1, :: -1 if x_sign == b"-" else 1]


def _read_line(data: bytes, place: int, line: NDArray[np.uint8]) -> int:
    """Decode one scanline into `line`, and return where the next starts."""
    size = line.size
    if data[place : place + 4] != bytes([2, 2, *divmod(len(line), 256)]):
        line[:] = np.frombuffer(data, "u1", size, place).reshape(-1, 4)
        if (line[:, :3] == 1).all(axis=1).any():
            raise ValueError("it has the run lengths of before 1991")
        return place + size
    place += 4
    planes = bytearray()
    while len(planes) < size and place < len(data):
        count = data[place]
        if count > _LONGEST_LITERAL:
            planes += data[place + 1 : place + 2] * (count - _LONGEST_LITERAL)
            place += 2
        else:
            planes += data[place + 1 : place + 1 + count]
            place += 1 + count
    if len(planes) != size:
        raise ValueError("a row has the wrong length")
    line[:] = np.frombuffer(planes, "u1").reshape(4, -1).T
    return place
