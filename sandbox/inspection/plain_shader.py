"""A program from `ctx.program`, drawn again through a twin that has added code."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import moderngl

from sandbox.errors import SandboxError, SceneError
from sandbox.glsl.dialect import Stages
from sandbox.glsl.heat import HeatCounting, with_heat
from sandbox.glsl.source import Line, joined
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.moderngl_calls import Recipe, recipe_of, twin_array
from sandbox.gpu.state import DrawingState
from sandbox.graphics.compiler import explain
from sandbox.graphics.shader import DrawInterceptor
from sandbox.inspection.source_files import placed_stage


class PlainShader:
    """It has as much of `Shader` as an instrument needs. The author's own draws stay as they are:
    the twin draws just before each, with the same uniforms and buffers.
    """

    swappable = True

    def __init__(self, program: moderngl.Program, recipe: Recipe) -> None:
        self.ctx = program.ctx
        self.program = program
        self.instrument: DrawInterceptor | None = None
        self._recipe = recipe
        self._twin: Any = None
        self._arrays: dict[moderngl.VertexArray, moderngl.VertexArray] = {}
        self._listening = ExitStack()

    @property
    def name(self) -> str:
        """The name of the shader's file, or else the place where it starts in a Python file."""
        first = next(line for line in self.stages["fragment"] if line.is_authors)
        assert first.path
        if first.path.suffix.lower() != ".py":
            return first.path.name
        return f"the shader of {self._recipe.site.place}"

    @cached_property
    def stages(self) -> Stages:
        text = self._recipe.options["fragment_shader"]
        return {"fragment": placed_stage(text, self._recipe.site, "fragment")}

    def attach_instrument(self, instrument: DrawInterceptor, fragment: list[Line]) -> None:
        self._start_twin(fragment)
        self.instrument = instrument

    def count_heat(self, counting: HeatCounting) -> None:
        """Until `detach_instrument`, the twin adds its time to the heat map, and draws nothing."""
        self._start_twin(with_heat(self.stages["fragment"], counting, self.ctx.extensions))

    def detach_instrument(self) -> None:
        self._listening.close()
        self.instrument = None
        for each in filter(None, [*self._arrays.values(), self._twin]):
            each.release()
        self._arrays = {}
        self._twin = None

    def feed(self, name: str, value: object) -> None:
        if uniform := self._twin.get(name, None):
            uniform.value = value

    def _start_twin(self, fragment: list[Line]) -> None:
        options = dict(self._recipe.options)
        options["fragment_shader"] = joined(fragment).encode()
        try:
            with LOG.uncounted():
                twin = self.ctx.program(**options)
        except moderngl.Error as error:
            path = Path(self._recipe.site.file)
            raise SceneError(explain(str(error), {"fragment": fragment}, path)) from None
        self.detach_instrument()
        self._twin = twin
        self._listening.enter_context(LOG.listening(self._before_draw))

    def _before_draw(self, draw: LoggedDraw) -> None:
        drawn = draw.owner
        if draw.name == "render" and drawn.program is self.program:
            self._copy_uniforms()
            with LOG.uncounted(), drawn.scope or nullcontext():
                self._draw_twin(self._twin_of(drawn), *draw.arguments)

    def _draw_twin(self, array: moderngl.VertexArray, *arguments: Any) -> None:
        if self.instrument:
            with self.instrument.alone():
                self.instrument.draw(array.render, *arguments)
        else:
            with DrawingState(self.ctx).writing_nothing():
                array.render(*arguments)

    def _twin_of(self, drawn: moderngl.VertexArray) -> moderngl.VertexArray:
        if drawn not in self._arrays:
            self._arrays[drawn] = twin_array(drawn, self._twin)
        array = self._arrays[drawn]
        array.mode = drawn.mode
        array.instances = drawn.instances
        if drawn.vertices >= 0:
            array.vertices = drawn.vertices
        return array

    def _copy_uniforms(self) -> None:
        for name in self.program:
            member: Any = self.program[name]
            twin = self._twin.get(name, None)
            if isinstance(twin, moderngl.Uniform):
                twin.write(member.read())
            elif hasattr(twin, "binding"):
                twin.binding = member.binding


def plain_shader_of(draw: LoggedDraw, known: dict[object, PlainShader]) -> PlainShader | None:
    """The one that the draw uses, if its author gave both stages as text. `known` keeps them."""
    program = draw.owner.program if draw.name == "render" else None
    if program not in known and (recipe := recipe_of(program)):
        assert program
        known[program] = PlainShader(program, recipe)
    return known.get(program)


@contextmanager
def counting_heat(counting: HeatCounting) -> Iterator[None]:
    """In the block, each such program adds its time to the heat map."""
    known: dict[object, PlainShader] = {}

    def on_draw(draw: LoggedDraw) -> None:
        count = len(known)
        if (shader := plain_shader_of(draw, known)) and len(known) > count:
            stack.callback(shader.detach_instrument)
            with suppress(SandboxError):  # It is then missing from the map.
                shader.count_heat(counting)

    with ExitStack() as stack, LOG.listening(on_draw):
        yield
