"""The uniforms of one compiled program, and the textures that its samplers read."""

import re
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

import moderngl

from sandbox.glsl.tokens import as_written
from sandbox.gpu.adapter import mend_opaque_uniform, uniform_writer
from sandbox.gpu.texture_units import sampler_units
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.targets import OUR_DEPTH
from sandbox.graphics.textures.texture import Texture
from sandbox.graphics.uniform import (
    SHADOW_SAMPLER,
    element_named,
    is_sampler,
    pack,
    quick_setter,
    takes_numbers,
)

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
            name: quick_setter(uniform)
            for name, uniform in self.members.items()
            if takes_numbers(uniform) and uniform.array_length == 1 and name not in self._arrays
        }

    def member(self, name: str) -> Any:
        """The moderngl uniform, or None if the compiler removed it."""
        uniform = self.members.get(name)
        if uniform is None and name.endswith("]"):
            return element_named(name, self.members)
        return uniform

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
            uniform.write(pack(uniform, value, uniform.array_length > 1 or name in self._arrays))
        except ValueError as error:
            raise ValueError(f"{self._path.name}: {error}") from None
        return True

    def feed(self, name: str, value: Any) -> None:
        """Set it, if it is a uniform that would take that value."""
        uniform = self.members.get(name)
        if uniform and value is not None and is_sampler(uniform) == isinstance(value, _TEXTURES):
            self.set(name, value)

    def fitted(self, name: str, value: Any) -> Any:
        """Some shaders declare `iResolution` or `iMouse` for themselves, as a vec2."""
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
                _set_comparing(texture, self.member(name).gl_type == SHADOW_SAMPLER)
            texture.use(unit)


def _set_comparing(depth: moderngl.Texture, compares: bool) -> None:
    if compares != bool(depth.compare_func.strip("?")):
        depth.compare_func = "<=" if compares else ""
        depth.filter = (moderngl.LINEAR if compares else moderngl.NEAREST,) * 2
