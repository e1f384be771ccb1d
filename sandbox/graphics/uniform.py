"""Setting one uniform from Python values."""

import struct
from contextlib import suppress
from typing import Any

import moderngl
import numpy as np

from sandbox.gpu.gl import is_unit_empty

SHADOW_SAMPLER = 0x8B62

_DTYPES = {"f": "f4", "d": "f8", "i": "i4", "I": "u4"}
# OpenGL's names for each type of sampler, and for the binding that it reads.
_BINDINGS = {
    **dict.fromkeys((0x8B5E, SHADOW_SAMPLER, 0x8DCA, 0x8DD2), 0x8069),  # 2D: float, int, unsigned
    0x8B5F: 0x806A,  # 3D
    0x8B60: 0x8514,  # cube
    0x8DC1: 0x8C1D,  # 2D array
    0x9108: 0x9104,  # 2D multisample
}


def is_sampler(uniform: Any) -> bool:
    return uniform.gl_type in _BINDINGS


def reads_nothing(ctx: moderngl.Context, uniform: Any) -> bool:
    """Whether it is a sampler with no texture on its unit."""
    if not is_sampler(uniform):
        return False
    (unit,) = struct.unpack_from("i", uniform.read())
    return is_unit_empty(ctx, unit, _BINDINGS[uniform.gl_type])


def pack(uniform: Any, value: Any, is_array: bool) -> bytes:
    """A number, a sequence, an array or bytes, as the moderngl `uniform` takes it."""
    if not is_array and type(value) in (float, int, bool, tuple):
        with suppress(struct.error):  # Plain numbers are quicker without numpy.
            return struct.pack(uniform.fmt, *(value if type(value) is tuple else (value,)))
    if isinstance(value, moderngl.Framebuffer):
        raise ValueError(f"give the uniform {uniform.name} the framebuffer's `color` or `depth`")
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
