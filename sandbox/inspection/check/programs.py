"""A linked program's uniforms and attributes, and a twin that writes out its vertices."""

import ctypes
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sandbox.gpu.gl import CURRENT_PROGRAM, LINK_STATUS
from sandbox.gpu.program_sources import FRAGMENT_SHADER, VERTEX_SHADER, sources_of
from sandbox.gpu.state import Setting
from sandbox.inspection.check.context import RASTERIZER_DISCARD, Gl
from sandbox.inspection.check.draw import POINTS, TRIANGLES, Redraw

MOST_VERTICES = 300_000  # of a draw, that are written out

_MAT4 = 0x8B5C
# By type: the letter of its functions, and what follows `glUniform` in the name of its setter.
_NUMBERS = {
    **{kind: ("f", f"{n}") for n, kind in enumerate((0x1406, 0x8B50, 0x8B51, 0x8B52), 1)},
    **{kind: ("i", f"{n}") for n, kind in enumerate((0x1404, 0x8B53, 0x8B54, 0x8B55), 1)},
    **{kind: ("i", f"{n}") for n, kind in enumerate(range(0x8B56, 0x8B5A), 1)},  # bools
    **{kind: ("ui", f"{n}") for n, kind in enumerate((0x1405, 0x8DC6, 0x8DC7, 0x8DC8), 1)},
    **{kind: ("f", f"Matrix{n}") for n, kind in enumerate((0x8B5A, 0x8B5B, _MAT4), 2)},
    **{
        kind: ("f", f"Matrix{shape}")
        for kind, shape in enumerate(("2x3", "2x4", "3x2", "3x4", "4x2", "4x3"), 0x8B65)
    },
}
_DOUBLES = 0x140A, *range(0x8F46, 0x8F4F), 0x8FFC, 0x8FFD, 0x8FFE
_DTYPES = {"f": "f4", "i": "i4", "ui": "u4"}
_ACTIVE_UNIFORMS = 0x8B86
_ACTIVE_ATTRIBUTES = 0x8B89
_ACTIVE_BLOCKS = 0x8A36
_BLOCK_BINDING = 0x8A3F
_GEOMETRY_SHADER = 0x8DD9
_GEOMETRY_OUTPUT = 0x8918
_FEEDBACK_BUFFER = 0x8C8E
_FEEDBACK_BINDING = 0x8C8F
_INTERLEAVED = 0x8C8C
_PRIMITIVES_WRITTEN = 0x8C88
_STREAM_READ = 0x88E1
_LINES = 1
_LINE_MODES = 1, 2, 3, 0xA, 0xB
_FIXED_FUNCTION = {VERTEX_SHADER: ["void main() { gl_Position = ftransform(); }"]}
_WRITES_MEMORY = re.compile(
    r"\b(imageStore|imageAtomic\w+)\s*\(\s*(?!sandbox_)|\batomic\w+\s*\("
    r"|(?<!readonly )\bbuffer\s+\w+\s*\{"
)


class ProgramInput(NamedTuple):
    """A uniform or an attribute. Each element of a uniform array is one."""

    name: str
    kind: int
    location: int


def feedback_buffer(gl: Gl) -> int:
    """The first buffer that vertices are written out to, or 0."""
    return gl.ask("glGetIntegeri_v", _FEEDBACK_BINDING, 0)


class LinkedProgram:
    """Program 0 stands for the fixed functions of old OpenGL."""

    def __init__(self, gl: Gl, name: int) -> None:
        self.name = name
        self._gl = gl
        self._twin: LinkedProgram | None = None

    @cached_property
    def sources(self) -> dict[int, list[str]]:
        return sources_of(self._gl, self.name) if self.name else _FIXED_FUNCTION

    @cached_property
    def has_side_effects(self) -> bool:
        return any(_WRITES_MEMORY.search(text) for texts in self.sources.values() for text in texts)

    @cached_property
    def discards(self) -> bool:
        return any("discard" in text for text in self.sources.get(FRAGMENT_SHADER, ()))

    @cached_property
    def attributes(self) -> list[ProgramInput]:
        return self._active(_ACTIVE_ATTRIBUTES, "Attrib")

    @cached_property
    def uniforms(self) -> list[ProgramInput]:
        """The program's uniforms, without those of a block."""
        return [
            each for each in self._active(_ACTIVE_UNIFORMS, "Uniform") if each.kind not in _DOUBLES
        ]

    @cached_property
    def numbers(self) -> list[ProgramInput]:
        """The program's uniforms that are no samplers or images."""
        return [each for each in self.uniforms if each.kind in _NUMBERS]

    @cached_property
    def matrices(self) -> list[ProgramInput]:
        return [each for each in self.uniforms if each.kind == _MAT4]

    def read(self, uniform: ProgramInput) -> np.ndarray:
        letter, _ = _NUMBERS.get(uniform.kind, ("i", "1"))
        values = np.zeros(16, _DTYPES[letter])
        get = getattr(self._gl, f"glGetUniform{letter}v")
        get(self.name, uniform.location, ctypes.c_void_p(values.ctypes.data))
        return values

    def write(self, uniform: ProgramInput, values: np.ndarray) -> None:
        """The program must be in use."""
        letter, shape = _NUMBERS.get(uniform.kind, ("i", "1"))
        values = np.ascontiguousarray(values, _DTYPES[letter])
        is_transposed = [0] if "Matrix" in shape else []
        write = getattr(self._gl, f"glUniform{shape}{letter}v")
        write(uniform.location, 1, *is_transposed, ctypes.c_void_p(values.ctypes.data))

    @contextmanager
    def having(self, uniforms: Sequence[ProgramInput], values: np.ndarray) -> Iterator[None]:
        """In the block, each of the uniforms has those values."""
        before = {uniform: self.read(uniform) for uniform in uniforms}
        for uniform in uniforms:
            self.write(uniform, values)
        try:
            yield
        finally:
            for uniform in uniforms:
                self.write(uniform, before[uniform])

    def positions(self, redraw: Redraw) -> np.ndarray | None:
        """`gl_Position`, by primitive, vertex and component. None if it cannot be had."""
        self._twin = self._twin or self.twin(self.sources, ["gl_Position"])
        return self._twin.written_by(redraw, 4, self) if self._twin else None

    def twin(
        self, sources: Mapping[int, list[str]], varyings: Sequence[str]
    ) -> "LinkedProgram | None":
        """One that writes those outputs to a buffer. None if the driver refuses it."""
        gl = self._gl
        stages = {stage: sources[stage] for stage in sources if stage != FRAGMENT_SHADER}
        if VERTEX_SHADER not in stages or stages.keys() - {VERTEX_SHADER, _GEOMETRY_SHADER}:
            return None
        twin = LinkedProgram(gl, gl.glCreateProgram())
        for stage, texts in stages.items():
            for text in texts:
                shader = gl.glCreateShader(stage)
                gl.glShaderSource(shader, 1, (ctypes.c_char_p * 1)(text.encode()), None)
                gl.glCompileShader(shader)
                gl.glAttachShader(twin.name, shader)
                gl.glDeleteShader(shader)
        for attribute in self.attributes:
            gl.glBindAttribLocation(twin.name, attribute.location, attribute.name.encode())
        names = (ctypes.c_char_p * len(varyings))(*(name.encode() for name in varyings))
        gl.glTransformFeedbackVaryings(twin.name, len(varyings), names, _INTERLEAVED)
        gl.glLinkProgram(twin.name)
        if gl.ask("glGetProgramiv", twin.name, LINK_STATUS):
            return twin
        gl.glDeleteProgram(twin.name)
        return None

    def written_by(
        self, redraw: Redraw, width: int, original: "LinkedProgram"
    ) -> np.ndarray | None:
        """Draw with this twin, which first takes the uniforms of the original. A vertex has
        `width` floats.
        """
        gl = self._gl
        mode = redraw.mode
        room = min(MOST_VERTICES, 6 * (redraw.count or MOST_VERTICES) * redraw.instances + 6)
        if _GEOMETRY_SHADER in self.sources:
            mode = gl.ask("glGetProgramiv", self.name, _GEOMETRY_OUTPUT)
            room = MOST_VERTICES
        # A display list has no known mode, and nearly always holds faces.
        corners = 1 if mode == POINTS else 2 if mode in _LINE_MODES else 3
        with (
            gl.temporary("Buffers") as buffer,
            gl.changed(
                gl.setting(CURRENT_PROGRAM, gl.glUseProgram, self.name),
                gl.switch(True, RASTERIZER_DISCARD),
                gl.setting(_FEEDBACK_BINDING, gl.glBindBuffer, _FEEDBACK_BUFFER, buffer),
                Setting(
                    lambda: [feedback_buffer(gl)],
                    partial(gl.glBindBufferBase, _FEEDBACK_BUFFER, 0),
                    [buffer],
                ),
            ),
        ):
            self._take_uniforms(original)
            gl.glBufferData(
                _FEEDBACK_BUFFER, ctypes.c_ssize_t(4 * width * room), None, _STREAM_READ
            )
            with gl.counting(_PRIMITIVES_WRITTEN) as count:
                gl.glBeginTransformFeedback((POINTS, _LINES, TRIANGLES)[corners - 1])
                redraw.issue()
                gl.glEndTransformFeedback()
            data = gl.read_buffer(buffer, 0, 4 * width * corners * count[0])
        return None if gl.glGetError() else np.frombuffer(data, "f4").reshape(-1, corners, width)

    def close(self) -> None:
        if self._twin:
            self._gl.glDeleteProgram(self._twin.name)
        self._twin = None

    def _take_uniforms(self, original: "LinkedProgram") -> None:
        gl = self._gl
        theirs = {each.name: each for each in original.uniforms}
        for uniform in self.uniforms:
            if uniform.name in theirs:
                self.write(uniform, original.read(theirs[uniform.name]))
        for block in range(gl.ask("glGetProgramiv", self.name, _ACTIVE_BLOCKS)):
            name = ctypes.create_string_buffer(256)
            gl.glGetActiveUniformBlockName(self.name, block, len(name), None, name)
            index = gl.glGetUniformBlockIndex(original.name, name)
            binding = gl.ask("glGetActiveUniformBlockiv", original.name, index, _BLOCK_BINDING)
            gl.glUniformBlockBinding(self.name, block, binding)

    def _active(self, count_name: int, what: str) -> list[ProgramInput]:
        gl = self._gl
        found = []
        for index in range(gl.ask("glGetProgramiv", self.name, count_name) if self.name else 0):
            size, kind = ctypes.c_int(), ctypes.c_uint()
            text = ctypes.create_string_buffer(256)
            given = len(text), None, ctypes.byref(size), ctypes.byref(kind), text
            getattr(gl, f"glGetActive{what}")(self.name, index, *given)
            name = text.value.decode()
            elements = [f"{name.removesuffix('[0]')}[{n}]" for n in range(size.value)]
            for each in elements if size.value > 1 else [name]:
                location = getattr(gl, f"glGet{what}Location")(self.name, each.encode())
                if location >= 0:
                    found.append(ProgramInput(each, kind.value, location))
        return found
