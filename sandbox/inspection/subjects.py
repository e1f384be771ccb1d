"""The fragment shaders of a scene that can be looked into, and their authors' text."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sandbox.errors import InputError
from sandbox.glsl.dialect import Stages
from sandbox.glsl.instrumentation.parsed_shader import CannotInstrumentError, ParsedShader
from sandbox.glsl.source import Place, read_text
from sandbox.graphics.shader import Shader
from sandbox.runtime.session import Session
from sandbox.scene.viewers.shader_scene import ShaderScene
from sandbox.scene.viewers.shadertoy_export import tab_texts

File = tuple[Path, str]  # with the tab, if it is a Shadertoy export


@dataclass(eq=False)
class ShaderSubject:
    """One shader, with the code that it had when this was made."""

    name: str
    shader: Shader
    stages: Stages
    extensions: set[str]

    @cached_property
    def code(self) -> ParsedShader:
        """The parsed fragment shader. Raises CannotInstrumentError."""
        if not self.shader.swappable:
            raise CannotInstrumentError(
                f"the scene has taken hold of the moderngl program of {self.name}; "
                "give the shader itself to ctx.vertex_array"
            )
        return ParsedShader(self.stages["fragment"], self.extensions)

    @cached_property
    def files(self) -> list[File]:
        """The author's files, starting with the one that has the shader's last line."""
        lines = reversed(self.stages["fragment"])
        authored = (line for line in lines if line.text and line.is_authors)
        return list(dict.fromkeys(Place.of(line)[:2] for line in authored))


def subjects_of(session: Session) -> list[ShaderSubject]:
    """The scene's own fragment shaders, in the order in which it asked for them."""
    stage = session.timeline.instance.stage
    found = []
    for (path, variant), shader in stage.assets.shaders.items():
        if "fragment" in shader.stages and not (shader.feeds_back or shader.is_depth_only):
            name = f"{path.name}, {variant}" if variant and isinstance(variant, str) else path.name
            found.append(ShaderSubject(name, shader, shader.stages, stage.ctx.extensions))
    return [subject for subject in found if subject.files]


def subjects_at(session: Session, seconds: float) -> list[ShaderSubject]:
    """Go to that time, leave a frame to be drawn, and list the shaders."""
    with session.drawing_in_slices():
        session.seek_start(seconds)
        if not isinstance(session.timeline.instance.scene, ShaderScene):
            session.warm_up()  # It may ask for its shaders only as it draws.
    subjects = subjects_of(session)
    if not subjects:
        raise InputError(f"{session.file.path.name} has no fragment shader of its own")
    return subjects


def source_of(file: File) -> list[str]:
    """The lines of a file or a tab as they were written, with their comments."""
    path, tab = file
    text = tab_texts(path).get(tab, "") if tab else read_text(path)
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
