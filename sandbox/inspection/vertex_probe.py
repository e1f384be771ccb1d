"""The values that an expression has just after a line of a vertex shader, in any library."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

import numpy as np

from sandbox.authored import innermost_site
from sandbox.errors import SandboxError
from sandbox.glsl.instrumentation.parsed_shader import CannotInstrumentError, ParsedShader
from sandbox.glsl.instrumentation.values import ValueReport, variables_at
from sandbox.glsl.source import Line, Place, joined
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.errors import keeping_error
from sandbox.gpu.gl import CURRENT_PROGRAM
from sandbox.gpu.program_sources import VERTEX_SHADER
from sandbox.inspection.check.context import Gl
from sandbox.inspection.check.draw import Redraw, can_repeat, recorded, scope_of
from sandbox.inspection.check.programs import MOST_VERTICES, LinkedProgram
from sandbox.inspection.places import is_named
from sandbox.inspection.source_files import placed_stage
from sandbox.inspection.subject import Subject

_OUTPUTS = "sandbox_about", "sandbox_values"
_WIDTH = 20  # floats that a vertex writes


@dataclass
class VertexValues:
    place: Place
    expression: str
    type: str
    draws: list[np.ndarray] = field(default_factory=list)  # a row for each vertex that ran the line


def probe_vertices(subject: Subject, line: str, expression: str | None) -> VertexValues | None:
    """Draw a frame. `line` is `[FILE:]N`. None if no vertex shader that is drawn with has it."""
    name, _, number = line.rpartition(":")
    if not number.strip().isdecimal():
        return None
    probe = _VertexProbe(subject, name.strip(), int(number), expression)
    with LOG.listening(probe.on_draw):
        subject.draw()
    if probe.problem:
        raise probe.problem
    return probe.found


class _VertexProbe:
    """The first program that has the line is the one that is probed, in each of its draws."""

    def __init__(self, subject: Subject, file: str, number: int, expression: str | None) -> None:
        self.found: VertexValues | None = None
        self.problem: Exception | None = None  # It must not be raised inside the author's code.
        self._subject = subject
        self._file = file
        self._number = number
        self._expression = expression
        self._twins: dict[int, LinkedProgram | None] = {}

    def on_draw(self, draw: LoggedDraw) -> AbstractContextManager[None]:
        return self._followed(draw) if can_repeat(draw) else nullcontext()

    @contextmanager
    def _followed(self, draw: LoggedDraw) -> Iterator[None]:
        gl = Gl()
        with recorded(gl, draw) as redraw:
            yield
        try:
            with LOG.unheard(), keeping_error(gl), scope_of(draw):
                self._take(gl, draw, redraw)
        except SandboxError as error:
            self.problem = self.problem or error

    def _take(self, gl: Gl, draw: LoggedDraw, redraw: Redraw) -> None:
        program = LinkedProgram(gl, gl.integer(CURRENT_PROGRAM))
        if program.name not in self._twins:
            self._twins[program.name] = None
            if program.name and not self.found:
                self._twins[program.name] = self._twin_of(program, self._lines_of(program, draw))
        twin = self._twins[program.name]
        if twin and self.found and sum(map(len, self.found.draws)) < MOST_VERTICES:
            written = twin.written_by(redraw, _WIDTH, program)
            rows = np.zeros((0, _WIDTH)) if written is None else written.reshape(-1, _WIDTH)
            ran = rows[rows[:, 0] > 0]
            if len(ran):
                self.found.draws.append(ran[:, 4 : 4 + int(ran[:, 1].max())])

    def _lines_of(self, program: LinkedProgram, draw: LoggedDraw) -> list[Line]:
        if own := self._subject.own_shader_of(draw):
            return own.stages["vertex"]
        site = innermost_site(sys._getframe())
        texts = program.sources.get(VERTEX_SHADER, [])
        return placed_stage(texts[0], site, "vertex") if site and len(texts) == 1 else []

    def _twin_of(self, program: LinkedProgram, lines: list[Line]) -> LinkedProgram | None:
        numbered = (Place.of(n) for n in lines if n.is_authors and n.number == self._number)
        place = next((n for n in numbered if not self._file or is_named(n[:2], self._file)), None)
        if not place:
            return None
        code = ParsedShader(lines, ())
        if not code.tokens_on(place):
            return None
        sets_position = any(place.is_of(n) and "gl_Position" in n.text for n in lines)
        names = ["gl_Position"] * sets_position + variables_at(code, place) + ["gl_Position"]
        expression = self._expression or names[0]
        report = ValueReport(code, place, expression, is_vertex=True)
        twin = program.twin({VERTEX_SHADER: [joined(report.lines)]}, _OUTPUTS)
        if not twin:
            raise CannotInstrumentError("the driver refuses that expression")
        self.found = VertexValues(place, expression, report.type)
        return twin
