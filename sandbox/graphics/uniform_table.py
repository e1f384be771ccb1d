"""The uniforms of one compiled program, and the textures that its samplers read."""

import re
import struct
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from sandbox.glsl.tokens import as_written
from sandbox.gpu.adapter import mend_opaque_uniform, uniform_writer
from sandbox.gpu.gl import is_unit_empty
from sandbox.gpu.texture_units import sampler_units
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.targets import OUR_DEPTH
from sandbox.graphics.textures.texture import Texture
from sandbox.hints import warn_once

Setter = Callable[[Any], bool]  # False if it has not set the value

_SHADOW_SAMPLER = 0x8B62

_INT, _BOOL = 0x1404, 0x8B56
_NUMBERS = (float, int, np.number)
_SEQUENCES = (tuple, list)
_DTYPES = {"f": "f4", "d": "f8", "i": "i4", "I": "u4"}
# OpenGL's names for each type of sampler, and for the binding that it reads.
_BINDINGS = {
    **dict.fromkeys((0x8B5E, _SHADOW_SAMPLER, 0x8DCA, 0x8DD2), 0x8069),  # 2D: float, int, unsigned
    **dict.fromkeys((0x8B5F, 0x8DCB, 0x8DD3), 0x806A),  # 3D
    **dict.fromkeys((0x8B60, 0x8DCC, 0x8DD4), 0x8514),  # cube
    **dict.fromkeys((0x8DC1, 0x8DCF, 0x8DD7), 0x8C1D),  # 2D array
    **dict.fromkeys((0x9108, 0x9109, 0x910A), 0x9104),  # 2D multisample
}
_ELEMENT = re.compile(r"(.+)\[(\d+)\]")
_TEXTURES = (
    Texture,
    moderngl.Texture,
    moderngl.TextureArray,
    moderngl.Texture3D,
    moderngl.TextureCube,
)
_first_units = count(step=3)


class TextureUnits:
    """Gives each sampler of a shader a unit, which it keeps through every recompile.

    Shaders start at different units, so one that is used through `program` rarely loses its own.
    """

    def __init__(self, ctx: moderngl.Context, path: Path) -> None:
        self._ctx = ctx
        self._path = path
        self._first = next(_first_units)
        self._places: dict[str, int] = {}

    def of(self, sampler: str) -> int:
        units = sampler_units(self._ctx)
        place = self._places.setdefault(sampler, len(self._places))
        if place >= len(units):
            raise ValueError(f"{self._path.name}: this GPU takes {len(units)} textures a shader")
        return units[(self._first + place) % len(units)]


class UniformTable:
    """Writes values into a program by the names that its author used. It remembers only the
    textures, which must be bound again for each draw.
    """

    def __init__(self, program: Any, code: str, path: Path, units: TextureUnits) -> None:
        declarations = "".join(re.findall(r"\buniform\b[^;]*;", code))
        self._arrays = set(re.findall(r"(\w+)\s*\[", declarations))
        self._path = path
        self._units = units
        self.textures: dict[str, tuple[int, Any]] = {}  # each with its unit
        self.members: dict[str, Any] = {
            as_written(name): member
            for name in program
            if isinstance(member := program[name], moderngl.Uniform)
        }
        for uniform in self.members.values():
            mend_opaque_uniform(uniform)
        self.setters = {
            name: _quick_setter(uniform)
            for name, uniform in self.members.items()
            if takes_numbers(uniform) and uniform.array_length == 1 and name not in self._arrays
        }

    def member(self, name: str) -> Any:
        """The moderngl uniform, or None if the compiler removed it."""
        uniform = self.members.get(name)
        if uniform is None and (found := _ELEMENT.fullmatch(name)):
            array = self.members.get(found[1])
            if array and int(found[2]) < array.array_length:  # The compiler may have trimmed it.
                return ArrayElement(array, int(found[2]))
        return uniform

    def given_textures(self) -> dict[str, Any]:
        return {name: texture for name, (_, texture) in self.textures.items()}

    def writer(self, name: str) -> Callable[[bytes], None] | None:
        return uniform_writer(self.members[name]) if name in self.members else None

    def set(self, name: str, value: Any) -> bool:
        """False if the program has no such uniform."""
        setter = self.setters.get(name)
        if setter and setter(value):
            return True
        uniform = self.member(name)
        if uniform is None:
            return False
        if type(value) in (list, tuple) and value and isinstance(value[0], _TEXTURES):
            for index, texture in enumerate(value):
                self.set(f"{name}[{index}]", texture)
            return True
        if isinstance(value, _TEXTURES):
            unit = self._units.of(name)
            self.textures[name] = unit, value
            value.use(unit)
            value = unit
        elif name in self.textures:
            del self.textures[name]
        try:
            uniform.write(_pack(uniform, value, uniform.array_length > 1 or name in self._arrays))
        except ValueError as error:
            raise ValueError(f"{self._path.name}: {error}") from None
        return True

    def feed(self, name: str, value: Any) -> None:
        """Set a uniform only if the program has it, and it takes that kind of value."""
        uniform = self.members.get(name)
        if uniform and value is not None and _is_sampler(uniform) == isinstance(value, _TEXTURES):
            self.set(name, value)

    def fitted(self, name: str, value: Any) -> Any:
        """Cut a vector to its uniform's size. Some shaders declare `iResolution` as a vec2."""
        uniform = self.members[name]
        is_vector = isinstance(value, tuple) and uniform.array_length == 1
        return value[: uniform.dimension] if is_vector else value

    def restorer(self, names: Iterable[str]) -> Callable[[], None]:
        """Returns a function that puts those uniforms back as they are now."""
        before = [(uniform, uniform.read()) for name in names if (uniform := self.member(name))]
        textures = dict(self.textures)

        def restore() -> None:
            self.textures = textures
            for uniform, data in before:
                uniform.write(data)

        return restore

    def bind_textures(self, frame: FrameUniforms) -> None:
        for name, (unit, texture) in self.textures.items():
            if texture in frame.attached:
                frame.stand_in.use(unit)
                continue
            if texture.extra is OUR_DEPTH:
                _set_comparing(texture, self.member(name).gl_type == _SHADOW_SAMPLER)
            texture.use(unit)


def _set_comparing(depth: moderngl.Texture, compares: bool) -> None:
    if compares != bool(depth.compare_func.strip("?")):
        depth.compare_func = "<=" if compares else ""
        depth.filter = (moderngl.LINEAR if compares else moderngl.NEAREST,) * 2


def _is_sampler(uniform: Any) -> bool:
    return uniform.gl_type in _BINDINGS


def reads_nothing(ctx: moderngl.Context, uniform: Any) -> bool:
    """Whether a uniform is a sampler with no texture on its unit."""
    if not _is_sampler(uniform):
        return False
    (unit,) = struct.unpack_from("i", uniform.read())
    return is_unit_empty(ctx, unit, _BINDINGS[uniform.gl_type])


def takes_numbers(uniform: Any) -> bool:
    """Whether a uniform is no sampler or image, which moderngl also gives an integer's format."""
    return uniform.fmt != "1i" or uniform.gl_type in (_INT, _BOOL)


def _quick_setter(uniform: Any) -> Setter:
    """A setter for a uniform that is no array. It leaves what does not plainly fit to `_pack`."""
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


def _pack(uniform: Any, value: Any, is_array: bool) -> bytes:
    """Pack a number, a sequence, an array or bytes as the moderngl `uniform` takes it."""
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
        wanted = "a texture from self.texture" if _is_sampler(uniform) else "numbers"
        raise ValueError(f"the uniform {uniform.name} takes {wanted}, not {repr(value)[:60]}")
    numbers = given.astype(dtype)
    if dtype.kind != "f" and given.dtype.kind == "f" and (numbers != given).any():
        fraction = given[numbers != given].flat[0]
        what = f"the uniform {uniform.name} is an integer, so {fraction:g} loses its fraction"
        warn_once(f"{what}; round it, or declare a float", kind=uniform.name)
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
