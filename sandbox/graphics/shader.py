"""A GLSL program that can be recompiled in place and forgives unused uniforms."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakKeyDictionary, WeakSet

import moderngl
import numpy as np

from sandbox import bundled
from sandbox.bundled import BUILT_IN
from sandbox.glsl.clock import clocked
from sandbox.glsl.dialect import Stages, with_defines
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import as_written
from sandbox.gpu.adapter import HANDLE, replace_in_place, uniform_writer
from sandbox.gpu.state import DrawingState
from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.compiler import compile_stages, read_stages
from sandbox.graphics.frame_uniforms import AUTOMATIC_TYPES, VIEW_LAYOUTS, FrameUniforms
from sandbox.graphics.loop_limit import LOOP_TEXEL
from sandbox.graphics.shader_traits import Traits
from sandbox.graphics.uniform import (
    reads_nothing,
    takes_numbers,
    why_not_set,
)
from sandbox.graphics.uniform_table import TextureUnits, UniformTable
from sandbox.graphics.vertex_array import Content, Make, OwnVertexArray
from sandbox.measure.spans import doing
from sandbox.sources import Sources

log = logging.getLogger(__name__)

_LIGHTING = BUILT_IN / "lighting.glsl"
_OF_SHADERTOY = re.compile(
    r"i(Resolution|(Global|Channel)?Time|TimeDelta|Frame(Rate)?|Mouse|Date|SampleRate)"
    r"|iChannelResolution|sandbox_size"
)
_OF_LIGHTING = "sandbox_lighting_"  # starts the name of each of its uniforms
SKY_SAMPLER = "sandbox_lighting_sky"
_DEPTH_ONLY = bundled.SHADERS / "depth_only.frag"


class DrawInterceptor(Protocol):
    def draw(self, draw: Callable[..., None], *arguments: Any) -> None:
        """Makes a draw call in the shader's place, as often as it likes."""

    def alone(self) -> AbstractContextManager[None]:
        """In the block, the shader's draws are for the instrument only, and change no target."""


class Shader:
    """Set uniforms with `shader["name"] = value`; a texture is a value too.

    It stands in for a moderngl program, so `ctx.vertex_array(shader, ...)` works.
    """

    def __init__(
        self,
        ctx: moderngl.Context,
        frame: FrameUniforms,
        path: Path,
        read: Callable[[], Stages],
        varyings: tuple[str, ...] = (),
    ) -> None:
        self.name = path.stem
        self.is_depth_only = path == _DEPTH_ONLY
        self.swappable = True  # until someone else takes hold of the moderngl program
        self.feeds_back = bool(varyings)
        self.drawn = False  # with `draw`
        self.revision = 0  # grows whenever its code or a uniform is set
        self.instrument: DrawInterceptor | None = None
        self._plain_program: Any = None  # the program that an instrument has set aside
        self._program: Any
        self._ctx = ctx
        self._state = DrawingState(ctx)
        self._frame = frame
        self.path = path
        self._read = read
        self._varyings = varyings
        self._values: dict[str, Any] = {}
        self._units = TextureUnits(ctx, path)
        self._warned: set[str] = set()
        self._blocks: dict[str, Any] = {}  # those handed out, whose binding may have been set
        self._own_vertex_arrays: WeakSet[OwnVertexArray] = WeakSet()
        with doing(path.name, "first use"):
            self.adopt(*self.compile())

    def compile(self) -> tuple[Any, Stages]:
        stages = self._read()
        defines = self._frame.lighting.defines
        if defines and _is_lit(stages):
            stages = stages | {"fragment": with_defines(stages["fragment"], defines)}
        return self._build(stages), stages

    def follow_lighting(self) -> None:
        """Compile it again if it is lit, since the scene has another kind of lighting now."""
        if self.swappable and _is_lit(self.stages):
            with doing(self.path.name, "first use"):
                self.adopt(*self.compile())

    def _build(self, stages: Stages) -> Any:
        if loop_limit := self._frame.loop_limit:
            stages = loop_limit.checked(stages)
        if (heat := self._frame.heat) and "fragment" in stages:
            fragment = clocked(stages["fragment"], heat, self._ctx.extensions)
            stages = stages | {"fragment": fragment}
        return compile_stages(self._ctx, stages, self.path, self._varyings)

    def attach_instrument(self, instrument: DrawInterceptor, fragment: list[Line]) -> None:
        """Run an instrumented fragment shader until `detach_instrument` or the next `adopt`."""
        plain_program = self._plain_program if self.instrument else self._program
        self.adopt(self._build(self.stages | {"fragment": fragment}), self.stages)
        self.instrument = instrument
        self._plain_program = plain_program

    def detach_instrument(self) -> None:
        if self.instrument:
            self.adopt(self._plain_program, self.stages)

    def adopt(self, program: Any, stages: Stages) -> None:
        """Switch to a newly compiled program, keeping the uniforms that were set."""
        lines = [line for stage in stages.values() for line in stage]
        code = as_written(joined(lines))
        words = set(re.findall(r"\w+", code))
        self._remake_own_vertex_arrays(program, words)
        self._rebind_blocks(program)
        self.stages = stages  # as they were read
        self.files = {line.path for line in lines if line.path}
        self.instrument = None
        self._plain_program = None
        self._program = program
        self._words = words
        self._code = code
        self._find_uniforms()
        self.traits = Traits.of(stages, words, self.uniforms.members)
        self.samples_texture = self.wants("u_texture")
        self._reset_caches()
        self.revision += 1
        self._frame.programs_changed += 1
        self._write_initial_uniforms()

    def _remake_own_vertex_arrays(self, program: Any, words: set[str]) -> None:
        """All are made before any is changed, since the program may lack an attribute."""
        changes = [own.remade(program, words) for own in self._own_vertex_arrays if own.program]
        for change in changes:
            change()

    def _rebind_blocks(self, program: Any) -> None:
        for name, block in self._blocks.items():
            if fresh := program.get(name, None):
                fresh.binding = block.binding
                replace_in_place(block, copy(fresh))

    def _find_uniforms(self) -> None:
        """List the program's uniforms, and sort them by what sets them."""
        self.uniforms = UniformTable(self._program, self._code, self.path, self._units)
        self._automatic = {
            name: (uniform_writer(uniform), packer)
            for name, uniform in self.uniforms.members.items()
            if (packer := self._frame.packer(name, uniform.fmt))
        }
        self._view_writers = {
            name: uniform_writer(uniform)
            for name, uniform in self.uniforms.members.items()
            if VIEW_LAYOUTS.get(name) == uniform.fmt
        }
        self._shadertoy_uniforms: set[str] = set()
        if "sandbox_pixel" in self._words:  # It is in the `main` that Shadertoy's code is given.
            self._shadertoy_uniforms = set(filter(_OF_SHADERTOY.fullmatch, self.uniforms.members))
        self._light_uniforms = [
            name for name in self.uniforms.members if name.startswith(_OF_LIGHTING)
        ]
        self.write_model = self.uniforms.writer("u_model")
        self.write_color = self.uniforms.writer("u_color")

    def _reset_caches(self) -> None:
        """Drop all that held only for the previous program."""
        self.vertex_arrays: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self.drawing: bool | None = None  # as last given to `set_drawing`
        self._fullscreen: moderngl.VertexArray | None = None
        self._looked_up: set[str] = set()  # names that are not among its uniforms
        self._written: dict[str, object] = {}
        self._has_run = False
        self._is_checked = False

    def _write_initial_uniforms(self) -> None:
        """Ours come first, so that the author's values win."""
        self.uniforms.set("u_texture", NODE_UNIT)
        if self._frame.loop_limit and LOOP_TEXEL in self.uniforms.members:
            self.uniforms.set(LOOP_TEXEL, self._frame.loop_limit.texel_of(self.path))
        for name, value in list(self._values.items()):
            self[name] = value

    @property
    def program(self) -> Any:
        self.swappable = False
        self.refresh()
        return self._program

    def __getattr__(self, name: str) -> Any:
        if name == HANDLE:
            self.swappable = False
        return getattr(self.__dict__.get("_program"), name)

    def __contains__(self, name: str) -> bool:
        return self._program.get(name, None) is not None or self.uniforms.member(name) is not None

    def __iter__(self) -> Iterator[str]:
        yield from self._program

    def __getitem__(self, name: str) -> Any:
        if self.uniforms.member(name) or name not in self:
            return UniformHandle(self, name)
        member = self._program[name]
        return self._blocks.setdefault(name, member) if hasattr(member, "binding") else member

    def __setitem__(self, name: str, value: Any) -> None:
        if not self.uniforms.set(name, value):
            self._warn_if_unknown(name)
        self._values.pop(name, None)  # An array and its elements are set again in this order.
        self._values[name] = value
        self.revision += 1
        self._automatic.pop(name, None)
        self._view_writers.pop(name, None)
        self._shadertoy_uniforms.discard(name)

    def get(self, name: str, default: Any = None) -> Any:
        is_there = name in self
        return self[name] if is_there else default

    def unset_uniforms(self) -> list[str]:
        """Those that the program reads numbers from, and that nothing has filled in."""
        known = self._values | self._automatic | self._view_writers
        numeric = (
            name for name, uniform in self.uniforms.members.items() if takes_numbers(uniform)
        )
        return [name for name in numeric if name not in known]

    def textures(self) -> dict[str, Any]:
        """Those that it has been given, by their uniforms."""
        return {name: texture for name, (_, texture) in self.uniforms.textures.items()}

    def vertex_array(self, *arguments: Any) -> moderngl.VertexArray:
        """For one that is made anew after a swap, or of a shader that is never swapped."""
        return self._ctx.vertex_array(self._program, *arguments)

    def own_vertex_array(self, make: Make, content: Content) -> moderngl.VertexArray:
        """What `ctx.vertex_array(shader, ...)` gives."""
        made = OwnVertexArray.create(self, self._program, self._words, make, content)
        self._own_vertex_arrays.add(made)
        return made

    def draw(self) -> None:
        """Run the fragment shader over the whole of the bound framebuffer, behind any nodes."""
        if self._fullscreen is None:
            self._fullscreen = self.vertex_array([])
            self.drawn = True
        self._state.at_far_plane(self._draw_fullscreen)

    def _draw_fullscreen(self) -> None:
        assert self._fullscreen
        slicer = self._frame.slicer
        if not (slicer and slicer.is_at_work):
            self.call_afresh(self._fullscreen.render, moderngl.TRIANGLES, 3)
            return
        if self._frame.held and self._frame.held.layers:  # None may be drawn under a scissor.
            self._frame.held.announce_draw(is_backdrop=True)
        render = partial(self.call_afresh, self._fullscreen.render, moderngl.TRIANGLES, 3)
        last = next((line for line in reversed(self.stages["fragment"]) if line.is_authors), None)
        slicer.draw((self.path, last and last.tab), render)

    def render_own(self, render: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """For an author's vertex array. Our vertex shader puts what is no mesh at the far plane."""
        draw = partial(self.call_afresh, render, *arguments, **options)
        if self.traits.has_own_vertex_stage:
            draw()
        else:
            self._state.at_far_plane(draw)

    def bound_draw(self, values: Mapping[str, Any]) -> list[Callable[[], object]]:
        """The calls that `draw` it with those uniforms, for one of ours that never changes."""
        calls: list[Callable[[], object]] = []
        for name, value in values.items():
            self.uniforms.feed(name, value)
            if name in self.uniforms.textures:
                calls.append(partial(value.use, self.uniforms.textures[name][0]))
            elif uniform := self.uniforms.members.get(name):
                calls.append(partial(uniform_writer(uniform), uniform.read()))
        assert self._fullscreen
        return [*calls, partial(self._fullscreen.render, moderngl.TRIANGLES, 3)]

    def run(self, group_x: int = 1, group_y: int = 1, group_z: int = 1) -> None:
        """Dispatch a compute shader. Whatever comes next sees what it wrote."""
        self.call_afresh(self._program.run, group_x, group_y, group_z)
        self._ctx.memory_barrier()

    def call_afresh(self, draw: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """As `call`, for what is not a node: the automatic uniforms are filled in first."""
        held = self._frame.held
        if held and held.layers:
            is_backdrop = self._fullscreen is not None and draw == self._fullscreen.render
            held.announce_draw(is_backdrop)
        self.refresh()
        if self.drawing is not None:
            self.set_drawing(None)
        self.call(partial(draw, **options) if options else draw, *arguments)

    def call(self, draw: Callable[..., None], *arguments: Any, is_ready: bool = True) -> None:
        """Make a draw call of this program, with its textures bound.

        Unless it `is_ready`, its author may be yet to set some of its uniforms.
        """
        if self.uniforms.textures:
            self.uniforms.bind_textures(self._frame)
        if not self._is_checked and is_ready and not self._frame.is_warming_up:
            self._is_checked = True
            self._warn_of_empty_samplers()
            self._warn_of_unfed_automatics()
        if self.instrument and not self._frame.is_warming_up:
            draw = partial(self.instrument.draw, draw)
        if self._has_run:
            draw(*arguments)
            return
        self._has_run = True
        with doing(self.path.name, "first use"):  # Drivers finish compiling at the first draw.
            draw(*arguments)

    def wants(self, name: str) -> bool:
        """Whether it reads that uniform, and its author has not set it."""
        return name in self.uniforms.members and name not in self._values

    def feed_all(self, values: Mapping[str, Any]) -> None:
        """Those that it wants, unless these very values were the last that it got."""
        if self._written.get("all") is not values:
            self._written["all"] = values
            for name in filter(self.wants, values):
                self.uniforms.set(name, values[name])

    def set_drawing(self, many_nodes: bool | None) -> None:
        """Tell the vertex shader whether its instances are nodes. None if it draws no `Mesh`."""
        self.drawing = many_nodes
        self.uniforms.set("sandbox_mesh", many_nodes is not None)
        self.uniforms.set("sandbox_nodes", bool(many_nodes))

    def switch(self, name: str, on: bool) -> None:
        """Set a bool uniform, unless the last `switch` gave it that value."""
        if self._written.get(name) is not on:
            self._written[name] = on
            self.uniforms.set(name, on)

    def refresh(self) -> None:
        """Fill in the automatic uniforms for this frame and view."""
        for write, packer in self._automatic.values():
            write(packer())
        if self._view_writers and (view := self._frame.of_view()) is not self._written.get("view"):
            self._written["view"] = view
            for name, write in self._view_writers.items():
                write(view[name])
        if self._light_uniforms:
            self._feed_lighting()
        if self._shadertoy_uniforms:
            values = self._frame.values.of_shadertoy(self._frame.size(), self.textures())
            for name in self._shadertoy_uniforms:
                self.uniforms.set(name, self.uniforms.fitted(name, values[name]))

    def _feed_lighting(self) -> None:
        lighting = self._frame.lighting
        if self._written.get("lighting") is not lighting.uniforms:
            self._written["lighting"] = lighting.uniforms
            for name in self._light_uniforms:
                value = lighting.uniforms.get(name)
                if value != self._written.get(name):
                    self._written[name] = value
                    self.uniforms.feed(name, value)
            lighting.is_sky_read |= SKY_SAMPLER in self.uniforms.members

    def set_for_now(self, name: str, value: Any, warn: bool) -> None:
        """Unlike `shader[name] = value`, it is not set again on a recompiled program."""
        if not self.uniforms.set(name, value) and warn:
            self._warn_if_unknown(name)

    def _warn_of_empty_samplers(self) -> None:
        for name, uniform in self.uniforms.members.items():
            if name not in self._warned and reads_nothing(self._ctx, uniform):
                self._warned.add(name)
                advice = f"so it reads black; set shader[{name!r}] to a texture"
                log.warning("%s: nothing feeds the sampler %s, %s", self.path, name, advice)

    def _warn_of_unfed_automatics(self) -> None:
        for name in self.uniforms.members.keys() & AUTOMATIC_TYPES.keys() - self._warned:
            is_set = name in self._automatic or name in self._view_writers or name in self._values
            if not is_set and not any(self.uniforms.members[name].read()):
                self._warned.add(name)
                why = f"it is filled in only as a {AUTOMATIC_TYPES[name]}"
                log.warning("%s: nothing sets %s, so it is 0: %s", self.path, name, why)

    def _warn_if_unknown(self, name: str) -> None:
        if name not in self._warned and name not in self._looked_up:
            self._looked_up.add(name)
            if why := why_not_set(name, self._code, self.uniforms.members):
                self._warned.add(name)
                log.warning("%s %s", self.path, why)


def _is_lit(stages: Stages) -> bool:
    return any(line.path == _LIGHTING for line in stages.get("fragment", ()))


class UniformHandle:
    """What `shader["name"]` gives: moderngl's `.value` and `.write`, safe when optimised away."""

    def __init__(self, shader: Shader, name: str) -> None:
        self._shader = shader
        self._name = name

    @property
    def value(self) -> Any:
        uniform = self._shader.uniforms.member(self._name)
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
    path = (BUILT_IN / name).resolve()
    vertex_path = BUILT_IN / vertex if vertex else None
    stages = read_stages(path, Sources(BUILT_IN), vertex_path, tuple(defines))
    return Shader(ctx, frame or FrameUniforms(), path, lambda: stages)
