"""A GLSL program that can be recompiled in place and forgives unused uniforms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary, WeakSet

import moderngl
import numpy as np

from sandbox import bundled
from sandbox.bundled import BUILT_IN
from sandbox.errors import SceneError
from sandbox.glsl.dialect import Stages, with_defines
from sandbox.glsl.heat import with_heat
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import as_written
from sandbox.gpu.adapter import HANDLE, replace_in_place, uniform_writer
from sandbox.gpu.state import DrawingState
from sandbox.gpu.texture_units import NODE_UNIT
from sandbox.graphics.automatic_feed import AutomaticFeed
from sandbox.graphics.compiler import compile_stages, read_stages
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.loop_limit import LOOP_TEXEL
from sandbox.graphics.shader_traits import Traits
from sandbox.graphics.uniform_table import TextureUnits, UniformTable, takes_numbers
from sandbox.graphics.uniform_warnings import UniformWarnings
from sandbox.measure.spans import doing
from sandbox.sources import Sources
from sandbox.world.item import UniformValues

if TYPE_CHECKING:
    from sandbox.graphics.vertex_array import Content, Make, OwnVertexArray

_LIGHTING = BUILT_IN / "lighting.glsl"
_FLOATS = "1f", "2f", "3f", "4f"
_DEPTH_ONLY = bundled.SHADERS / "depth_only.frag"


class DrawInterceptor(Protocol):
    def draw(self, draw: Callable[..., None], *arguments: Any) -> None:
        """Make a draw call in the shader's place, any number of times."""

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
        self.original = self  # or the shader that this is a variant of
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
        self._warnings = UniformWarnings(ctx, path)
        self._automatic = AutomaticFeed(frame)
        self.refresh = self._automatic.refresh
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
        """Compile a lit shader again, since the scene has another kind of lighting now."""
        if self.swappable and _is_lit(self.stages):
            with doing(self.path.name, "first use"):
                self.adopt(*self.compile())

    def _build(self, stages: Stages) -> Any:
        if (heat := self._frame.heat) and "fragment" in stages:
            fragment = with_heat(stages["fragment"], heat, self._ctx.extensions)
            stages = stages | {"fragment": fragment}
        if loop_limit := self._frame.loop_limit:
            stages = loop_limit.checked(stages)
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
        self.uniforms = UniformTable(program, code, self.path, self._units)
        self._warnings.follow(code, self.uniforms.members)
        # That name is in the `main` that Shadertoy's code is given.
        self._automatic.follow(self.uniforms, is_shadertoy="sandbox_pixel" in words)
        self.write_model = self.uniforms.writer("u_model")
        self.write_color = self.uniforms.writer("u_color")
        self.traits = Traits.of(stages, words, self.uniforms.members)
        self.samples_texture = self.wants("u_texture")
        self._reset_caches()
        self.revision += 1
        self._frame.programs_changed += 1
        self._write_initial_uniforms()

    def _remake_own_vertex_arrays(self, program: Any, words: set[str]) -> None:
        """Make all before changing any, since the new program may lack an attribute."""
        changes = [own.remade(program, words) for own in self._own_vertex_arrays if own.program]
        for change in changes:
            change()

    def _rebind_blocks(self, program: Any) -> None:
        for name, block in self._blocks.items():
            if fresh := program.get(name, None):
                fresh.binding = block.binding
                replace_in_place(block, copy(fresh))

    def _reset_caches(self) -> None:
        """Drop all that held only for the previous program."""
        self.vertex_arrays: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self.drawing: bool | None = None  # as last given to `set_drawing`
        self._fullscreen: moderngl.VertexArray | None = None
        self._written: dict[str, object] = {}
        self.variants: dict[tuple[str, ...], Shader | None] = {}  # as `with_node_values` has them
        self._has_run = False
        self._is_checked = False

    def _write_initial_uniforms(self) -> None:
        """Write our values first, so that the author's win."""
        self.uniforms.set("u_texture", NODE_UNIT)
        if self._frame.loop_limit and LOOP_TEXEL in self.uniforms.members:
            self.uniforms.set(LOOP_TEXEL, self._frame.loop_limit.texel_of(self.path))
        for name, value in list(self._values.items()):
            self[name] = value

    @property
    def program(self) -> Any:
        """The moderngl program. Once a scene has it, a save sets that scene up again."""
        self.swappable = False
        self.refresh()
        return self._program

    def __getattr__(self, name: str) -> Any:
        """Read from the present moderngl program, but for its handle, which a save replaces."""
        if name == HANDLE:
            raise AttributeError(f"a Shader has no {name}; take it from `shader.program`")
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
            self._warnings.check_name(name)
        self._values.pop(name, None)  # An array and its elements are set again in this order.
        self._values[name] = value
        self.revision += 1
        self._automatic.release(name)

    def get(self, name: str, default: Any = None) -> Any:
        is_there = name in self
        return self[name] if is_there else default

    def unset_uniforms(self) -> list[str]:
        """The numeric uniforms that the program reads, and that nothing has filled in."""
        return [
            name
            for name, uniform in self.uniforms.members.items()
            if takes_numbers(uniform) and name not in self._values and name not in self._automatic
        ]

    def textures(self) -> dict[str, Any]:
        """The textures that it has been given, by the names of their uniforms."""
        return self.uniforms.given_textures()

    def with_node_values(self, names: tuple[str, ...]) -> Shader | None:
        """A variant that takes those uniforms as attributes, and has this one's other values.

        None if there is no such variant, or if someone else draws with this one's program.
        """
        if self.instrument or self._blocks or not self.swappable:
            return None
        if names not in self.variants:
            self.variants[names] = self._new_variant(names)
        variant = self.variants[names]
        if variant and variant._written.get("revision") != self.revision:
            variant._written["revision"] = self.revision
            for name, value in self._values.items():
                if name not in names and (uniform := self.uniforms.member(name)):
                    variant[name] = uniform.read() if takes_numbers(uniform) else value
        return variant

    def _new_variant(self, names: tuple[str, ...]) -> Shader | None:
        from sandbox.glsl.node_values import with_node_values  # late, for the sake of the start

        members = self.uniforms.members
        plain = {name for name in self.uniforms.setters if members[name].fmt in _FLOATS}
        if not plain.issuperset(names) or "u_color" in names or "geometry" in self.stages:
            return None
        stages = with_node_values(self.stages, {name: members[name].dimension for name in names})
        try:
            variant = Shader(self._ctx, self._frame, self.path, lambda: stages)
        except SceneError:  # A name is taken, or the attributes are too many.
            return None
        variant.original = self
        has_the_rest = variant.uniforms.members.keys() >= members.keys() - names
        return variant if has_the_rest else None

    def mentions(self, word: str) -> bool:
        return word in self._words

    def vertex_array(self, *arguments: Any) -> moderngl.VertexArray:
        """Make a plain vertex array, which its owner must make anew after a recompile."""
        return self._ctx.vertex_array(self._program, *arguments)

    def own_vertex_array(self, make: Make, content: Content) -> moderngl.VertexArray:
        """Make the vertex array of `ctx.vertex_array(shader, ...)`, which follows a recompile."""
        from sandbox.graphics.vertex_array import OwnVertexArray  # late, for the sake of the start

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
        render = partial(self.call_refreshed, self._fullscreen.render, moderngl.TRIANGLES, 3)
        slicer = self._frame.slicer
        if not (slicer and slicer.is_at_work):
            render()
            return
        if self._frame.held and self._frame.held.layers:  # None may be drawn under a scissor.
            self._frame.held.announce_draw(is_backdrop=True)
        last = next((line for line in reversed(self.stages["fragment"]) if line.is_authors), None)
        slicer.draw((self.path, last and last.tab), render)

    def render_own(self, render: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Draw an author's vertex array.

        Our vertex shader puts what is no mesh at the far plane.
        """
        draw = partial(self.call_refreshed, render, *arguments, **options)
        if self.traits.has_own_vertex_stage:
            draw()
        else:
            self._state.at_far_plane(draw)

    def bound_draw(self, **values: Any) -> Callable[[], None]:
        """A function that draws a built-in shader with those uniforms, and no blending or depth.

        Its later draws only repeat the calls of the first, so the shader must never be recompiled.
        """
        calls: list[Callable[[], object]] = []

        def draw() -> None:
            self._ctx.enable_only(moderngl.NOTHING)
            for call in calls:
                call()
            if not calls:
                calls[:] = self._draw_with(values)

        return draw

    def _draw_with(self, values: UniformValues) -> Iterator[Callable[[], object]]:
        """Draw with those uniforms, and yield the calls that do so again."""
        for name, value in values.items():
            self.uniforms.feed(name, value)
            if name in self.uniforms.textures:
                yield partial(value.use, self.uniforms.textures[name][0])
            elif uniform := self.uniforms.members.get(name):
                yield partial(uniform_writer(uniform), uniform.read())
        self.draw()
        assert self._fullscreen
        yield partial(self._fullscreen.render, moderngl.TRIANGLES, 3)

    def run(self, group_x: int = 1, group_y: int = 1, group_z: int = 1) -> None:
        """Dispatch a compute shader. Whatever comes next sees what it wrote."""
        self.call_refreshed(self._program.run, group_x, group_y, group_z)
        self._ctx.memory_barrier()

    def call_refreshed(self, draw: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Fill in the automatic uniforms, and `call` a draw that is not a node's."""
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
            self._warnings.check_first_draw(self.unset_uniforms())
        if self.instrument and not self._frame.is_warming_up:
            draw = partial(self.instrument.draw, draw)
        if self._has_run:
            draw(*arguments)
            return
        self._has_run = True
        with doing(self.path.name, "first use"):  # Drivers finish compiling at the first draw.
            draw(*arguments)

    def feed(self, name: str, value: object) -> None:
        """Set a uniform that an instrument has added."""
        self.uniforms.feed(name, value)

    def wants(self, name: str) -> bool:
        """Whether it reads that uniform, and its author has not set it."""
        return name in self.uniforms.members and name not in self._values

    def feed_all(self, values: UniformValues) -> None:
        """Set the values that it wants, unless this very mapping was the last that it got."""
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

    def set_for_now(self, name: str, value: Any, warn: bool) -> None:
        """Set a uniform without remembering it for a recompiled program."""
        if not self.uniforms.set(name, value) and warn:
            self._warnings.check_name(name)


def _is_lit(stages: Stages) -> bool:
    return any(line.path == _LIGHTING for line in stages.get("fragment", ()))


class UniformHandle:
    """The result of `shader["name"]`. It has moderngl's `value` and `write`, and is safe to use
    when the compiler has removed the uniform.
    """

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
