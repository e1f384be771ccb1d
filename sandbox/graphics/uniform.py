"""Setting one uniform: finding it by a name, and packing a Python value for it."""

import re
import struct
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

import moderngl
import numpy as np

from sandbox.gpu.adapter import uniform_writer
from sandbox.gpu.gl import is_unit_empty
from sandbox.hints import name_slip

Setter = Callable[[Any], bool]  # False if it has not set the value

SHADOW_SAMPLER = 0x8B62

_INT, _BOOL = 0x1404, 0x8B56
_NUMBERS = (float, int, np.number)
_SEQUENCES = (tuple, list)
_DTYPES = {"f": "f4", "d": "f8", "i": "i4", "I": "u4"}
# OpenGL's names for each type of sampler, and for the binding that it reads.
_BINDINGS = {
    **dict.fromkeys((0x8B5E, SHADOW_SAMPLER, 0x8DCA, 0x8DD2), 0x8069),  # 2D: float, int, unsigned
    **dict.fromkeys((0x8B5F, 0x8DCB, 0x8DD3), 0x806A),  # 3D
    **dict.fromkeys((0x8B60, 0x8DCC, 0x8DD4), 0x8514),  # cube
    **dict.fromkeys((0x8DC1, 0x8DCF, 0x8DD7), 0x8C1D),  # 2D array
    **dict.fromkeys((0x9108, 0x9109, 0x910A), 0x9104),  # 2D multisample
}
_ELEMENT = re.compile(r"(.+)\[(\d+)\]")
_DECLARATION = re.compile(r"\buniform\b([^;{]*)(?:\{([^}]*)\})?")
_STRUCT = re.compile(r"\bstruct\b[^{;]*\{([^}]*)\}")


def is_sampler(uniform: Any) -> bool:
    return uniform.gl_type in _BINDINGS


def reads_nothing(ctx: moderngl.Context, uniform: Any) -> bool:
    """Whether it is a sampler with no texture on its unit."""
    if not is_sampler(uniform):
        return False
    (unit,) = struct.unpack_from("i", uniform.read())
    return is_unit_empty(ctx, unit, _BINDINGS[uniform.gl_type])


def takes_numbers(uniform: Any) -> bool:
    """Unlike samplers and images, which moderngl also gives the format of an integer."""
    return uniform.fmt != "1i" or uniform.gl_type in (_INT, _BOOL)


def quick_setter(uniform: Any) -> Setter:
    """For one that is no array. It sets what plainly fits, and leaves the rest to `pack`."""
    write = uniform_writer(uniform)
    packed = struct.Struct(uniform.fmt).pack

    def set_value(value: Any) -> bool:
        try:
            if isinstance(value, _NUMBERS):
                write(packed(value))
            elif isinstance(value, _SEQUENCES):
                write(packed(*value))
            elif isinstance(value, np.ndarray):
                write(packed(*value.ravel().tolist()))
            else:
                return False
        except (struct.error, TypeError):
            return False
        return True

    return set_value


def pack(uniform: Any, value: Any, is_array: bool) -> bytes:
    """A number, a sequence, an array or bytes, as the moderngl `uniform` takes it."""
    if isinstance(value, moderngl.Framebuffer):
        raise ValueError(f"give the uniform {uniform.name} the framebuffer's `color` or `depth`")
    dtype = np.dtype(_DTYPES[uniform.fmt[-1]])
    is_packed = isinstance(value, bytes | memoryview)
    data = bytes(value) if is_packed else _as_numbers(uniform, value, dtype).tobytes()
    size: int = uniform.element_size * uniform.array_length
    if is_array and len(data) % uniform.element_size == 0:
        return data[:size].ljust(size, b"\0")  # Compilers trim an array's unused end.
    if len(data) != size:
        wanted, given = size // dtype.itemsize, len(data) // dtype.itemsize
        raise ValueError(f"the uniform {uniform.name} takes {wanted} numbers, not {given}")
    return data


def _as_numbers(uniform: Any, value: Any, dtype: np.dtype[Any]) -> np.ndarray:
    try:
        given = np.asarray(value)
    except ValueError:  # Its rows are of different lengths.
        given = np.asarray(None)
    if given.dtype.kind not in "biuf":
        wanted = "a texture from self.texture" if is_sampler(uniform) else "numbers"
        raise ValueError(f"the uniform {uniform.name} takes {wanted}, not {repr(value)[:60]}")
    numbers = given.astype(dtype)
    if dtype.kind != "f" and given.dtype.kind == "f" and (numbers != given).any():
        fraction = given[numbers != given].flat[0]
        what = f"the uniform {uniform.name} is an integer, so {fraction:g} loses its fraction"
        name_slip(f"{what}; round it, or declare a float", kind=uniform.name)
    return numbers


class ArrayElement:
    """One member of an array. It stands in for a moderngl uniform."""

    array_length = 1

    def __init__(self, array: Any, index: int) -> None:
        self.name = f"{array.name}[{index}]"
        self._array = array
        self._index = index
        self._bytes = slice(index * array.element_size, (index + 1) * array.element_size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._array, name)

    @property
    def value(self) -> Any:
        whole = self._array.value
        return whole[self._index] if self._array.array_length > 1 else whole

    def read(self) -> bytes:
        return bytes(self._array.read()[self._bytes])

    def write(self, data: bytes) -> None:
        whole = bytearray(self._array.read())
        whole[self._bytes] = data
        self._array.write(bytes(whole))


def element_named(name: str, uniforms: Mapping[str, Any]) -> ArrayElement | None:
    """None if there is none, as when the compiler has trimmed its array."""
    found = _ELEMENT.fullmatch(name)
    array = uniforms.get(found[1]) if found else None
    if found and array and int(found[2]) < array.array_length:
        return ArrayElement(array, int(found[2]))
    return None


def why_not_set(name: str, code: str, uniforms: Mapping[str, Any]) -> str | None:
    """For a name that is not among the uniforms. None if the compiler may just have removed it."""
    plain: set[str] = set()
    in_blocks: set[str] = set()
    for declaration, members in _DECLARATION.findall(code):
        plain.update(_words(declaration))
        in_blocks.update(_words(members))
    first, *fields = _words(name) or [name]
    known_fields = _words(" ".join(_STRUCT.findall(code)))
    if first in in_blocks - plain:
        return f"has {name!r} in a uniform block, which takes a buffer"
    if members := [other for other in uniforms if other.startswith((f"{name}.", f"{name}["))]:
        return f"takes {name!r} a part at a time, such as {members[0]!r}"
    if (size := _size_exceeded(name, code)) is not None:
        return f"has no uniform {name!r}: that array holds {size}"
    # A macro may declare it.
    in_macros = _words(" ".join(re.findall(r"#\s*define\b.*\buniform\b", code)))
    is_declared = first in plain or (in_macros and first in _words(code))
    if is_declared and set(fields) <= set(known_fields):
        return None
    near = get_close_matches(name, {*uniforms, *plain}, 1)
    return f"has no uniform {name!r}" + (f"; did you mean {near[0]!r}?" if near else "")


def _size_exceeded(name: str, code: str) -> int | None:
    if used := re.match(r"(\w+)\[(\d+)\]", name):
        declared = re.findall(rf"\buniform\b[^;]*\b{used[1]}\s*\[\s*(\d+)\s*\]", code)
        if declared and int(used[2]) >= max(map(int, declared)):
            return max(map(int, declared))
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"\b[A-Za-z_]\w*", text)
