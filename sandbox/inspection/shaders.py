"""The fragment shaders of a subject that can be looked into, and their authors' text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import moderngl

from sandbox.errors import InputError, SceneError
from sandbox.glsl.dialect import Stages
from sandbox.glsl.instrumentation.parsed_shader import CannotInstrumentError, ParsedShader
from sandbox.glsl.source import Place, read_text
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.graphics.shader import Shader
from sandbox.inspection.plain_shader import PlainShader, plain_shader_of
from sandbox.inspection.source_files import unplaced
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.scene.viewers.shadertoy_export import tab_texts

NEEDS_MODERNGL = "Shaders can be looked into only if the sandbox or moderngl compiles them."

File = tuple[Path, str]  # with the tab, if it is a Shadertoy export


@dataclass(eq=False)
class InspectedShader:
    """One shader, with the code that it had when this was made."""

    name: str
    shader: Shader | PlainShader
    stages: Stages
    ctx: moderngl.Context
    is_only_seen: Callable[[int], bool]  # as in `Subject`

    @cached_property
    def code(self) -> ParsedShader:
        """The parsed fragment shader. Raises CannotInstrumentError."""
        if not self.shader.swappable:
            raise CannotInstrumentError(
                f"the scene has taken hold of the moderngl program of {self.name}; "
                "give the shader itself to ctx.vertex_array"
            )
        return ParsedShader(self.stages["fragment"], self.ctx.extensions)

    @cached_property
    def files(self) -> list[File]:
        """The author's files, starting with the one that has the shader's last line."""
        lines = reversed(self.stages["fragment"])
        authored = (line for line in lines if line.text and line.is_authors)
        return list(dict.fromkeys(Place.of(line)[:2] for line in authored))


def shaders_of(subject: Subject, plain: Iterable[PlainShader] = ()) -> list[InspectedShader]:
    """The sandbox's fragment shaders, in the order in which the author asked, and those others."""
    named: list[tuple[str, Shader | PlainShader]] = [
        (name, shader)
        for name, shader in subject.own_shaders()
        if "fragment" in shader.stages and not (shader.feeds_back or shader.is_depth_only)
    ]
    named += [(shader.name, shader) for shader in plain]
    found = [
        InspectedShader(name, shader, shader.stages, shader.ctx, subject.is_only_seen)
        for name, shader in named
    ]
    return [each for each in found if each.files]


def shaders_at(subject: Subject, seconds: float) -> list[InspectedShader]:
    """Go to that time, and list the shaders. A scene is left with that frame to be drawn."""
    plain: dict[object, PlainShader] = {}

    def note(draw: LoggedDraw) -> None:
        plain_shader_of(draw, plain)

    subject.go_to(seconds)
    if not (isinstance(subject, SceneSubject) and subject.knows_its_shaders):
        with LOG.listening(note):
            subject.draw()
    if subject.ending:
        raise SceneError(subject.ending)
    shaders = shaders_of(subject, plain.values())
    if not shaders:
        raise InputError(
            f"{subject.path.name} has no fragment shader to look into. {NEEDS_MODERNGL}"
        )
    return shaders


def source_of(file: File) -> list[str]:
    """The lines of a file or a tab as they were written, with their comments."""
    path, tab = file
    if file in unplaced:
        return unplaced[file].splitlines()
    text = tab_texts(path).get(tab, "") if tab else read_text(path)
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
