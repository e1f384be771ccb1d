"""A GLSL program that can be recompiled in place and forgives unused uniforms."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakKeyDictionary, WeakSet

import moderngl
import numpy as np

from sandbox import bundled
from sandbox.bundled import BUILT_IN
from sandbox.glsl.clock import clocked
from sandbox.glsl.dialect import Stages, with_defines
from sandbox.glsl.loop_check import LOOP_TEXEL
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import as_written
from sandbox.gpu.adapter import HANDLE, mend_opaque_uniform, replace_in_place, uniform_writer
from sandbox.gpu.state import DrawingState
from sandbox.gpu.texture_units import NODE_UNIT, sampler_units
from sandbox.graphics.compiler import compile_stages, read_stages
from sandbox.graphics.frame_uniforms import AUTOMATIC_TYPES, FrameUniforms
from sandbox.graphics.targets import OUR_DEPTH
from sandbox.graphics.textures.texture import Texture
from sandbox.graphics.uniform import (
    SHADOW_SAMPLER,
    element_named,
    is_sampler,
    pack,
    quick_setter,
    reads_nothing,
    takes_numbers,
    why_not_set,
)
from sandbox.graphics.vertex_array import Content, Make, OwnVertexArray
from sandbox.measure.spans import doing
from sandbox.sources import Sources

log = logging.getLogger(__name__)

_first_units = count(step=3)
# What only a node that is drawn on its own has, or what means something else for it.
_PER_NODE = re.compile(
    r"\b(u_model|u_color|in_(offset|scale|axis|angle|tint)|spun|gl_InstanceID|gl_PrimitiveID)\b"
)

_CHANGES_COVER = re.compile(r"\b(discard|gl_FragDepth)\b")
_LIGHTING = BUILT_IN / "lighting.glsl"
_OF_SHADERTOY = re.compile(
    r"i(Resolution|(Global|Channel)?Time|TimeDelta|Frame(Rate)?|Mouse|Date|SampleRate)"
    r"|iChannelResolution|sandbox_size"
)
_OF_LIGHTING = "sandbox_lighting_"  # starts the name of each of its uniforms
SKY_SAMPLER = "sandbox_lighting_sky"
_DEPTH_ONLY = bundled.SHADERS / "depth_only.frag"

_TEXTURES = (
    Texture,
    moderngl.Texture,
    moderngl.TextureArray,
    moderngl.Texture3D,
    moderngl.TextureCube,
)


class Tap(Protocol):
    def draw(self, draw: Callable[..., None], *arguments: Any) -> None:
        """Makes a draw call in the shader's place, as often as it likes."""

    def alone(self) -> AbstractContextManager[None]:
        """In the block, the shader's draws are for the tap only, and change no target."""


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
        self.tap: Tap | None = None
        self._untapped: Any = None  # the program that a tap has set aside
        self._program: Any
        self._ctx = ctx
        self._state = DrawingState(ctx)
        self._frame = frame
        self.path = path
        self._read = read
        self._varyings = varyings
        self._values: dict[str, Any] = {}
        self._units: dict[str, int] = {}
        self._first_unit = next(_first_units)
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

    def put_tap(self, tap: Tap, fragment: list[Line]) -> None:
        """Run that fragment shader in place of its own, until `remove_tap` or the next `adopt`."""
        untapped = self._untapped if self.tap else self._program
        self.adopt(self._build(self.stages | {"fragment": fragment}), self.stages)
        self.tap = tap
        self._untapped = untapped

    def remove_tap(self) -> None:
        if self.tap:
            self.adopt(self._untapped, self.stages)

    def adopt(self, program: Any, stages: Stages) -> None:
        """Switch to a newly compiled program, keeping the uniforms that were set."""
        lines = [line for stage in stages.values() for line in stage]
        code = as_written(joined(lines))
        words = set(re.findall(r"\w+", code))
        self._remake_own_vertex_arrays(program, words)
        self._rebind_blocks(program)
        self.stages = stages  # as they were read
        self.files = {line.path for line in lines if line.path}
        self.tap = None
        self._untapped = None
        self._program = program
        self._words = words
        self._code = code
        self._find_uniforms()
        self._find_features(lines)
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
        declarations = "".join(re.findall(r"\buniform\b[^;]*;", self._code))
        self._arrays = set(re.findall(r"(\w+)\s*\[", declarations))
        self._uniforms: dict[str, Any] = {
            as_written(name): member
            for name in self._program
            if isinstance(member := self._program[name], moderngl.Uniform)
        }
        for uniform in self._uniforms.values():
            mend_opaque_uniform(uniform)
        self.setters = {
            name: quick_setter(uniform)
            for name, uniform in self._uniforms.items()
            if takes_numbers(uniform) and uniform.array_length == 1 and name not in self._arrays
        }
        self._automatic = {
            name: (uniform_writer(uniform), packer)
            for name, uniform in self._uniforms.items()
            if (packer := self._frame.packer(name, uniform.fmt))
        }
        self._shadertoy_uniforms: set[str] = set()
        if "sandbox_pixel" in self._words:  # It is in the `main` that Shadertoy's code is given.
            self._shadertoy_uniforms = set(filter(_OF_SHADERTOY.fullmatch, self._uniforms))
        self._light_uniforms = [name for name in self._uniforms if name.startswith(_OF_LIGHTING)]
        self.write_model = self._writer("u_model")
        self.write_color = self._writer("u_color")

    def _find_features(self, lines: list[Line]) -> None:
        """Work out from the code how nodes can be drawn with it."""
        own_code = joined([line for line in lines if line.is_authors])
        self.numbers_instances = "gl_InstanceID" in own_code
        is_per_node = bool(_PER_NODE.search(own_code))
        self.takes_many_nodes = "sandbox_nodes" in self._uniforms and not is_per_node
        self._has_own_vertex_stage = any(line.is_authors for line in self.stages.get("vertex", ()))
        self.shapes_itself = _shapes_itself(self.stages)
        self.takes_maps = "sandbox_base" in self._words and "color_map" in self._words
        self.takes_material = self.takes_maps or "u_alpha_cutoff" in self._uniforms
        self.samples_texture = self.wants("u_texture")

    def _reset_caches(self) -> None:
        """Drop all that held only for the previous program."""
        self.vertex_arrays: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self.drawing: bool | None = None  # as last given to `set_drawing`
        self._fullscreen: moderngl.VertexArray | None = None
        self._looked_up: set[str] = set()  # names that are not among its uniforms
        self._written: dict[str, object] = {}
        self._textures: dict[str, tuple[int, Any]] = {}  # with its unit
        self._has_run = False
        self._is_checked = False

    def _write_initial_uniforms(self) -> None:
        """Ours come first, so that the author's values win."""
        self._apply("u_texture", NODE_UNIT)
        if self._frame.loop_limit and LOOP_TEXEL in self._uniforms:
            self._apply(LOOP_TEXEL, self._frame.loop_limit.texel_of(self.path))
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
        return self._program.get(name, None) is not None or self.member(name) is not None

    def __iter__(self) -> Iterator[str]:
        yield from self._program

    def __getitem__(self, name: str) -> Any:
        if self.member(name) or name not in self:
            return UniformHandle(self, name)
        member = self._program[name]
        return self._blocks.setdefault(name, member) if hasattr(member, "binding") else member

    def __setitem__(self, name: str, value: Any) -> None:
        if not self._apply(name, value):
            self._warn_if_unknown(name)
        self._values.pop(name, None)  # An array and its elements are set again in this order.
        self._values[name] = value
        self.revision += 1
        self._automatic.pop(name, None)
        self._shadertoy_uniforms.discard(name)

    def get(self, name: str, default: Any = None) -> Any:
        is_there = name in self
        return self[name] if is_there else default

    def unset_uniforms(self) -> list[str]:
        """Those that the program reads numbers from, and that nothing has filled in."""
        known = self._values | self._automatic
        numeric = (name for name, uniform in self._uniforms.items() if takes_numbers(uniform))
        return [name for name in numeric if name not in known]

    def textures(self) -> dict[str, Any]:
        """Those that it has been given, by their uniforms."""
        return {name: texture for name, (_, texture) in self._textures.items()}

    def member(self, name: str) -> Any:
        """The moderngl uniform, or None if the compiler removed it."""
        uniform = self._uniforms.get(name)
        if uniform is None and name.endswith("]"):
            return element_named(name, self._uniforms)
        return uniform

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
        if self._has_own_vertex_stage:
            draw()
        else:
            self._state.at_far_plane(draw)

    def bound_draw(self, values: Mapping[str, Any]) -> list[Callable[[], object]]:
        """The calls that `draw` it with those uniforms, for one of ours that never changes."""
        calls: list[Callable[[], object]] = []
        for name, value in values.items():
            self.feed(name, value)
            if name in self._textures:
                calls.append(partial(value.use, self._textures[name][0]))
            elif uniform := self._uniforms.get(name):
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
        for name, (unit, texture) in self._textures.items():
            self._bind(name, unit, texture)
        if not self._is_checked and is_ready and not self._frame.is_warming_up:
            self._is_checked = True
            self._warn_of_empty_samplers()
            self._warn_of_unfed_automatics()
        if self.tap and not self._frame.is_warming_up:
            draw = partial(self.tap.draw, draw)
        if self._has_run:
            draw(*arguments)
            return
        self._has_run = True
        with doing(self.path.name, "first use"):  # Drivers finish compiling at the first draw.
            draw(*arguments)

    def wants(self, name: str) -> bool:
        """Whether it reads that uniform, and its author has not set it."""
        return name in self._uniforms and name not in self._values

    def feed(self, name: str, value: Any) -> None:
        """Set it for now, if it is a uniform that would take that value."""
        uniform = self._uniforms.get(name)
        if uniform and value is not None and is_sampler(uniform) == isinstance(value, _TEXTURES):
            self._apply(name, value)

    def feed_all(self, values: Mapping[str, Any]) -> None:
        """Those that it wants, unless these very values were the last that it got."""
        if self._written.get("all") is not values:
            self._written["all"] = values
            for name in filter(self.wants, values):
                self._apply(name, values[name])

    def set_drawing(self, many_nodes: bool | None) -> None:
        """Tell the vertex shader whether its instances are nodes. None if it draws no `Mesh`."""
        self.drawing = many_nodes
        self._apply("sandbox_mesh", many_nodes is not None)
        self._apply("sandbox_nodes", bool(many_nodes))

    def switch(self, name: str, on: bool) -> None:
        """Set a bool uniform, unless the last `switch` gave it that value."""
        if self._written.get(name) is not on:
            self._written[name] = on
            self._apply(name, on)

    def refresh(self) -> None:
        """Fill in the automatic uniforms for this frame and view."""
        for name, (write, packer) in self._automatic.items():
            if (data := packer()) is not self._written.get(name):  # The camera's seldom change.
                self._written[name] = data
                write(data)
        if self._light_uniforms:
            self._feed_lighting()
        if self._shadertoy_uniforms:
            values = self._frame.values.of_shadertoy(self._frame.size(), self.textures())
            for name in self._shadertoy_uniforms:
                self._apply(name, self.fitted(name, values[name]))

    def fitted(self, name: str, value: Any) -> Any:
        """Some shaders declare `iResolution` or `iMouse` for themselves, as a vec2."""
        uniform = self._uniforms[name]
        is_vector = isinstance(value, tuple) and uniform.array_length == 1
        return value[: uniform.dimension] if is_vector else value

    def _feed_lighting(self) -> None:
        lighting = self._frame.lighting
        if self._written.get("lighting") is not lighting.uniforms:
            self._written["lighting"] = lighting.uniforms
            for name in self._light_uniforms:
                value = lighting.uniforms.get(name)
                if value != self._written.get(name):
                    self._written[name] = value
                    self.feed(name, value)
            lighting.is_sky_read |= SKY_SAMPLER in self._uniforms

    def restorer(self, names: Iterable[str]) -> Callable[[], None]:
        """What puts those uniforms back as they are now."""
        before = [(uniform, uniform.read()) for name in names if (uniform := self.member(name))]
        textures = dict(self._textures)

        def restore() -> None:
            self._textures = textures
            for uniform, data in before:
                uniform.write(data)

        return restore

    def set_for_now(self, name: str, value: Any, warn: bool) -> None:
        """Unlike `shader[name] = value`, it is not set again on a recompiled program."""
        if not self._apply(name, value) and warn:
            self._warn_if_unknown(name)

    def _writer(self, name: str) -> Callable[[bytes], None] | None:
        return uniform_writer(self._uniforms[name]) if name in self._uniforms else None

    def _apply(self, name: str, value: Any) -> bool:
        setter = self.setters.get(name)
        if setter and setter(value):
            return True
        uniform = self.member(name)
        if uniform is None:
            return False
        if type(value) in (list, tuple) and value and isinstance(value[0], _TEXTURES):
            for index, texture in enumerate(value):
                self._apply(f"{name}[{index}]", texture)
            return True
        if isinstance(value, _TEXTURES):
            # Shaders start at different units, so one used through `program` rarely loses its own.
            units = sampler_units(self._ctx)
            place = self._units.setdefault(name, len(self._units))
            if place >= len(units):
                raise ValueError(f"{self.path.name}: this GPU takes {len(units)} textures a shader")
            unit = units[(self._first_unit + place) % len(units)]
            self._textures[name] = unit, value
            value.use(unit)
            value = unit
        elif name in self._textures:
            del self._textures[name]
        try:
            uniform.write(pack(uniform, value, uniform.array_length > 1 or name in self._arrays))
        except ValueError as error:
            raise ValueError(f"{self.path.name}: {error}") from None
        return True

    def _bind(self, name: str, unit: int, texture: Any) -> None:
        if texture in self._frame.attached:
            texture = self._frame.stand_in
        elif texture.extra is OUR_DEPTH:
            compares = self.member(name).gl_type == SHADOW_SAMPLER
            if compares != bool(texture.compare_func.strip("?")):
                texture.compare_func = "<=" if compares else ""
                texture.filter = (moderngl.LINEAR if compares else moderngl.NEAREST,) * 2
        texture.use(unit)

    def _warn_of_empty_samplers(self) -> None:
        for name, uniform in self._uniforms.items():
            if name not in self._warned and reads_nothing(self._ctx, uniform):
                self._warned.add(name)
                advice = f"so it reads black; set shader[{name!r}] to a texture"
                log.warning("%s: nothing feeds the sampler %s, %s", self.path, name, advice)

    def _warn_of_unfed_automatics(self) -> None:
        for name in self._uniforms.keys() & AUTOMATIC_TYPES.keys() - self._warned:
            is_set = name in self._automatic or name in self._values
            if not is_set and not any(self._uniforms[name].read()):
                self._warned.add(name)
                why = f"it is filled in only as a {AUTOMATIC_TYPES[name]}"
                log.warning("%s: nothing sets %s, so it is 0: %s", self.path, name, why)

    def _warn_if_unknown(self, name: str) -> None:
        if name not in self._warned and name not in self._looked_up:
            self._looked_up.add(name)
            if why := why_not_set(name, self._code, self._uniforms):
                self._warned.add(name)
                log.warning("%s %s", self.path, why)


def _is_lit(stages: Stages) -> bool:
    return any(line.path == _LIGHTING for line in stages.get("fragment", ()))


def _shapes_itself(stages: Stages) -> bool:
    """Whether it may cover other pixels, or at another depth, than its mesh would."""
    for stage, lines in stages.items():
        for line in lines:
            if not (line.path and line.is_authors):
                continue
            if stage != "fragment":
                return True
            if _CHANGES_COVER.search(line.text) and not bundled.is_shader(line.path):
                return True
    return False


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
    path = (BUILT_IN / name).resolve()
    vertex_path = BUILT_IN / vertex if vertex else None
    stages = read_stages(path, Sources(BUILT_IN), vertex_path, tuple(defines))
    return Shader(ctx, frame or FrameUniforms(), path, lambda: stages)
