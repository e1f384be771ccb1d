"""Setting one uniform from Python values."""

from __future__ import annotations

import struct
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from sandbox.graphics.shader import Shader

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


class UniformHandle:
    """What `shader["name"]` gives: moderngl's `.value` and `.write`, safe when optimised away."""

    def __init__(self, shader: Shader, name: str) -> None:
        self._shader = shader
        self._name = name

    @property
    def value(self) -> Any:
        uniform = self._shader.member(self._name)
        return None if uniform is None else uniform.value

    @value.setter
    def value(self, value: Any) -> None:
        self._shader[self._name] = value

    def write(self, data: Any) -> None:
        # An array is converted, since pyrr's are doubles unless told otherwise.
        self._shader[self._name] = (
            data if isinstance(data, np.ndarray) else memoryview(data).tobytes()
        )
