"""The GLSL of a linked program, as the driver has it."""

import ctypes

from sandbox.gpu.current_context import current_context
from sandbox.gpu.gl import Functions

VERTEX_SHADER = 0x8B31
FRAGMENT_SHADER = 0x8B30

_SHADER_TYPE = 0x8B4F
_SOURCE_LENGTH = 0x8B88

_at_linking: dict[int, dict[int, list[str]]] = {}


def sources_of(gl: Functions, program: int) -> dict[int, list[str]]:
    """A program's sources, by OpenGL's name for the stage. A stage may have several."""
    return _attached(gl, program) or _at_linking.get(program, {})


def keep_sources(program: int) -> None:
    """Many programs detach their shaders once they are linked."""
    if native := current_context():
        _at_linking[program] = _attached(Functions(native.address_of), program)


def forget_sources(program: int) -> None:
    _at_linking.pop(program, None)


def _attached(gl: Functions, program: int) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for shader in gl.shaders_of(program):
        text = ctypes.create_string_buffer(gl.ask("glGetShaderiv", shader, _SOURCE_LENGTH) + 1)
        gl.glGetShaderSource(shader, len(text), None, text)
        stage = gl.ask("glGetShaderiv", shader, _SHADER_TYPE)
        found.setdefault(stage, []).append(text.value.decode(errors="replace"))
    return found
