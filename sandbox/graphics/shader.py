"""A GLSL program that can be recompiled in place and forgives unused uniforms."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from sandbox.formats.glsl_clock import clocked
from sandbox.formats.glsl_source import joined
from sandbox.gpu.gl import HANDLE
from sandbox.gpu.texture_units import NODE_UNIT, sampler_units
from sandbox.graphics.compiler import BUILT_IN, Stages, compile_stages, read_stages
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.texture import Texture
from sandbox.graphics.uniform import pack
from sandbox.sources import Sources
from sandbox.timing.activities import FIRST_USE, doing

log = logging.getLogger(__name__)

_first_units = count(step=3)

_TEXTURES = (
    Texture,
    *(moderngl.Texture, moderngl.TextureArray, moderngl.Texture3D, moderngl.TextureCube),
)


class Shader:
    """Set uniforms with `shader["name"] = value`; a texture is a value too.

    It stands in for a moderngl program, so `ctx.vertex_array(shader, ...)` works.
    """

    def __init__(
        self, ctx: moderngl.Context, frame: FrameUniforms, path: Path, read: Callable[[], Stages]
    ) -> None:
        self.name = path.stem
        self.swappable = True  # until someone else takes hold of the moderngl program
        self.drawn = False  # with `draw`
        self._ctx = ctx
        self._frame = frame
        self._path = path
        self._read = read
        self._values: dict[str, Any] = {}
        self._units: dict[str, int] = {}
        self._first_unit = next(_first_units)
        self._warned: set[str] = set()
        with doing(FIRST_USE + path.name):
            self.adopt(*self.compile())

    def compile(self) -> tuple[moderngl.Program, Stages]:
        stages = self._read()
        if cell := self._frame.heat_cell:
            stages = stages | {"fragment": clocked(stages["fragment"], cell)}
        return compile_stages(self._ctx, stages, self._path), stages

    def adopt(self, program: moderngl.Program, stages: Stages) -> None:
        """Switch to a newly compiled program, keeping the uniforms that were set."""
        self._program = program
        self.files = {line.path for lines in stages.values() for line in lines if line.path}
        self.vertex_arrays: WeakKeyDictionary[object, moderngl.VertexArray] = WeakKeyDictionary()
        code = "".join(map(joined, stages.values()))
        self._words = set(re.findall(r"\w+", code))
        declarations = "".join(re.findall(r"\buniform\b[^;]*;", code))
        self._arrays = set(re.findall(r"(\w+)\s*\[", declarations))
        self._uniforms: dict[str, Any] = {
            name: member
            for name in program
            if isinstance(member := program[name], moderngl.Uniform)
        }
        self._automatic = {
            name: (uniform.write, packer)
            for name, uniform in self._uniforms.items()
            if (packer := self._frame.packer(name, uniform.fmt))
        }
        self._written: dict[str, bytes] = {}
        self._textures: dict[int, Any] = {}
        self._fullscreen: moderngl.VertexArray | None = None
        self.u_model, self.u_color = self.member("u_model"), self.member("u_color")
        self.samples_texture = "u_texture" in self._uniforms and "u_texture" not in self._values
        self._apply("u_texture", NODE_UNIT)
        self._for_mesh = self._has_rendered = False
        for name, value in self._values.items():
            self[name] = value
        self.refresh()  # It may have been made in the middle of a pass.

    @property
    def program(self) -> moderngl.Program:
        self.swappable = False
        return self._program

    def __getattr__(self, name: str) -> Any:
        if name == HANDLE:
            self.swappable = False
        return getattr(self.__dict__.get("_program"), name)

    def __contains__(self, name: str) -> bool:
        return self._program.get(name, None) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._program)

    def __getitem__(self, name: str) -> Any:
        if name in self._uniforms or name not in self:
            return UniformHandle(self, name)
        member = self._program[name]
        if hasattr(member, "binding"):  # A new program's block would not have the one it is given.
            self.swappable = False
        return member

    def __setitem__(self, name: str, value: Any) -> None:
        if not self._apply(name, value):
            self._warn_if_unknown(name)
        self._values[name] = value
        self._automatic.pop(name, None)

    def get(self, name: str, default: Any = None) -> Any:
        return default if name not in self._program else self[name]

    def unset_uniforms(self) -> list[str]:
        """Those that the program reads and that nothing has filled in."""
        return [name for name in self._uniforms if name not in self._values | self._automatic]

    def member(self, name: str) -> Any:
        """The moderngl uniform, or None if the compiler removed it."""
        return self._uniforms.get(name)

    def vertex_array(self, *arguments: Any) -> moderngl.VertexArray:
        """For one that is made anew after a swap, or of a shader that is never swapped."""
        return self._ctx.vertex_array(self._program, *arguments)

    def draw(self) -> None:
        """Run the fragment shader over the whole of the bound framebuffer, behind any nodes."""
        if self._fullscreen is None:
            self._fullscreen = self.vertex_array([])
            self.drawn = True
        self.prepare(for_mesh=False)
        self.render(self._fullscreen, moderngl.TRIANGLES, 3)

    def render(self, vertex_array: moderngl.VertexArray, *arguments: int) -> None:
        if self._has_rendered:
            vertex_array.render(*arguments)
            return
        self._has_rendered = True
        with doing(FIRST_USE + self._path.name):  # Drivers finish compiling at the first draw.
            vertex_array.render(*arguments)

    def refresh(self) -> None:
        """Fill in the automatic uniforms for this frame and view."""
        for name, (write, packer) in self._automatic.items():
            if (data := packer()) is not self._written.get(name):  # The camera's seldom change.
                self._written[name] = data
                write(data)

    def prepare(self, for_mesh: bool) -> None:
        if for_mesh != self._for_mesh:
            self._for_mesh = for_mesh
            self._apply("sandbox_mesh", for_mesh)
        for unit, texture in self._textures.items():
            texture.use(unit)

    @contextmanager
    def overridden(self, values: Mapping[str, Any]) -> Iterator[None]:
        """Set uniforms for one node, so that the next node does not inherit them."""
        before = [(u, u.read()) for name in values if (u := self._uniforms.get(name))]
        textures = dict(self._textures)
        try:
            for name, value in values.items():
                if not self._apply(name, value):
                    self._warn_if_unknown(name)
            yield
        finally:
            self._textures = textures
            for uniform, data in before:
                uniform.write(data)

    def _apply(self, name: str, value: Any) -> bool:
        uniform = self._uniforms.get(name)
        if uniform is None:
            return False
        if isinstance(value, _TEXTURES):
            # Shaders start at different units, so one used without `prepare` rarely loses its own.
            units, place = sampler_units(self._ctx), self._units.setdefault(name, len(self._units))
            if place >= len(units):
                raise ValueError(
                    f"{self._path.name}: this GPU takes {len(units)} textures a shader"
                )
            unit = units[(self._first_unit + place) % len(units)]
            self._textures[unit] = value
            value.use(unit)
            value = unit
        try:
            uniform.write(pack(uniform, value, uniform.array_length > 1 or name in self._arrays))
        except ValueError as error:
            raise ValueError(f"{self._path.name}: {error}") from None
        return True

    def _warn_if_unknown(self, name: str) -> None:
        if name not in self._warned and re.split(r"\W", name)[0] not in self._words:
            self._warned.add(name)
            hints = [
                f"; did you mean {near!r}?" for near in get_close_matches(name, self._words, 1)
            ]
            log.warning("%s has no uniform %r%s", self._path, name, "".join(hints))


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


def built_in(
    ctx: moderngl.Context,
    name: str,
    vertex: str | None = None,
    frame: FrameUniforms | None = None,
    defines: Iterable[str] = (),
) -> Shader:
    path, vertex_path = BUILT_IN / name, BUILT_IN / vertex if vertex else None
    stages = read_stages(path, Sources(BUILT_IN), vertex_path, tuple(defines))
    return Shader(ctx, frame or FrameUniforms(), path, lambda: stages)
