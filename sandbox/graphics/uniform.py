"""Setting one uniform from Python values."""

import struct
from contextlib import suppress
from typing import Any

import numpy as np

_DTYPES = {"f": "f4", "d": "f8", "i": "i4", "I": "u4"}


def pack(uniform: Any, value: Any, is_array: bool) -> bytes:
    """A number, a sequence, an array or bytes, as the moderngl `uniform` takes it."""
    if not is_array and type(value) in (float, int, bool, tuple):
        with suppress(struct.error):  # Plain numbers are quicker without numpy.
            return struct.pack(uniform.fmt, *(value if type(value) is tuple else (value,)))
    dtype = np.dtype(_DTYPES[uniform.fmt[-1]])
    data = (
        bytes(value)
        if isinstance(value, bytes | memoryview)
        else np.asarray(value, dtype).tobytes()
    )
    size: int = uniform.element_size * uniform.array_length
    if is_array and len(data) % uniform.element_size == 0:
        return data[:size].ljust(size, b"\0")  # Compilers trim an array's unused end.
    if len(data) != size:
        wanted, given = size // dtype.itemsize, len(data) // dtype.itemsize
        raise ValueError(f"the uniform {uniform.name} takes {wanted} numbers, not {given}")
    return data
