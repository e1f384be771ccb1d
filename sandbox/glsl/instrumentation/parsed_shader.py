"""A parsed fragment shader, and the code that all instrumentation puts around it.

An instrumented shader computes and writes all that the plain one does. It also fills outputs of
ours, which go nowhere until it is drawn again into a target that has them. `sandbox_page` is then
0 or more, and chooses what they hold.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from sandbox.errors import InputError
from sandbox.glsl.dialect import header_of
from sandbox.glsl.instrumentation.types import Types
from sandbox.glsl.parsing.parser import parse
from sandbox.glsl.parsing.preprocessor import driver_preprocessor
from sandbox.glsl.parsing.syntax import (
    Declaration,
    Function,
    Jump,
    Loop,
    Statement,
    Switch,
    SyntaxNode,
)
from sandbox.glsl.rewrite import Rewrite, take_redeclarations
from sandbox.glsl.source import Line, Place
from sandbox.glsl.wrap_main import wrap_main

PAGE = "sandbox_page"
REAL_DRAW = -1  # its page
# Every driver has eight outputs. The shader's own come before ours.
_MOST_OWN_OUTPUTS = 4
OUTPUTS = 2  # of most instruments, since each one slows the draw
PAGE_OUTPUTS = 4  # of those that report pages of numbers
PAGE_SIZE = 4 * PAGE_OUTPUTS

_WRITES_MEMORY = ("imageStore", "imageAtomic", "atomic")


class CannotInstrumentError(InputError):
    """The shader cannot be instrumented. The message says why."""


class ParsedShader:
    """A strict fragment shader that compiles, with its tree and types. Nothing changes it."""

    def __init__(self, lines: list[Line], extensions: Iterable[str]) -> None:
        preprocessor = driver_preprocessor(lines, extensions)
        self.unit = parse(preprocessor.run(lines))
        if self.unit.problem:
            raise CannotInstrumentError(f"cannot read this shader: {self.unit.problem}")
        self.types = Types(self.unit)
        # A shader file's macros are gone from its text, and are kept as what was written.
        gone = [line.rewritten(line.written) for line in lines if line.written and not line.text]
        self.definitions = preprocessor.definitions + gone
        self.header = header_of(lines)
        mains = [function for function in self.unit.functions if function.name == "main"]
        if not mains:
            raise CannotInstrumentError("cannot find this shader's main()")
        self.main = mains[0]
        self._lone_output = self._find_lone_output()
        self.first_output = 1 if self._lone_output else _MOST_OWN_OUTPUTS  # the location of ours

    @cached_property
    def functions(self) -> list[Function]:
        return self.reached_from(self.main)

    def tokens_on(self, place: Place) -> list[int]:
        """The indices of the tokens that take effect on a line."""
        return [n for n, token in enumerate(self.unit.tokens) if place.is_of(token.line)]

    def reached_from(self, first: Function) -> list[Function]:
        """A function and all that it reaches, each before those that it calls."""
        callees_first: dict[Function, None] = {}
        seen = {first}
        stack = [(first, self._callees_of(first))]
        while stack:
            function, callees = stack[-1]
            if callee := next((each for each in callees if each not in seen), None):
                seen.add(callee)
                stack.append((callee, self._callees_of(callee)))
            else:
                callees_first[function] = None
                stack.pop()
        return list(reversed(callees_first))

    def _callees_of(self, function: Function) -> Iterator[Function]:
        return filter(None, map(self.types.called, function.body.walk_expressions()))

    def instrumented(
        self,
        rewrite: Rewrite,
        declarations: Iterable[str],
        start: str,
        report: str,
        outputs: int = OUTPUTS,
    ) -> list[Line]:
        """Finish a rewrite.

        `start` runs before `main`, and `report` fills `sandbox_found` after it.
        """
        if self._lone_output:  # Beside ours, a driver could give it any location.
            rewrite.add_before(self._lone_output, "layout(location = 0)")
        for function in self.unit.functions:
            self._refuse_writes_to_memory(function)
            for jump in jumps_of(function):
                if jump.keyword == "discard":
                    rewrite.replace(jump, self._instead_of_discard(function))
        ours = [
            f"uniform int {PAGE};",
            f"layout(location = {self.first_output}) out vec4 sandbox_found[{outputs}];",
            "bool sandbox_is_over = false;",
            *declarations,
            f"void sandbox_finish() {{ if (!sandbox_is_over) {{ {report} }}",
            "sandbox_is_over = true; }",
        ]
        head = [*self.header, *take_redeclarations(rewrite), *map(Line, ours)]
        return head + wrap_main(rewrite.lines(), start, "sandbox_finish();")

    def before_jumps(
        self, rewrite: Rewrite, function: Function, code_for: Callable[[Jump], str]
    ) -> None:
        """Put code just before a function's jumps, but after a returned value is worked out."""
        has_result = False
        for jump in jumps_of(function):
            if not (code := code_for(jump)):
                continue
            if jump.value:
                rewrite.replace_word(jump.start, "{ sandbox_result = (")
                rewrite.replace_word(jump.end - 1, f"); {code} return sandbox_result; }}")
                has_result = True
            else:
                rewrite.wrap(jump, "{ " + code, "}")
        if has_result:
            rewrite.open_with(function.body, f"{self.result_type(function)} sandbox_result;")

    def result_type(self, function: Function) -> str:
        """A function's result type as it was written, with the size of an array."""
        words = self.unit.text_of(SyntaxNode(function.start, function.name_place))
        _, bracket, size = words.partition("[")
        return function.result.rstrip("[]") + bracket + size

    def _instead_of_discard(self, function: Function) -> str:
        """Code that discards only in the real draw, since a discarded fragment reports nothing."""
        leave = "return;"
        if function.result != "void":
            leave = f"{self.result_type(function)} sandbox_none; return sandbox_none;"
        return f"{{ if ({PAGE} == {REAL_DRAW}) discard; sandbox_finish(); {leave} }}"

    def _find_lone_output(self) -> Declaration | None:
        """The declaration of the shader's output, if it has just one and gives it no location."""
        outputs = [each for each in self.unit.globals if "out" in each.qualifiers]
        outputs = [each for each in outputs if not each.name.startswith("gl_")]
        if len(outputs) != 1 or outputs[0].dimensions or "layout" in outputs[0].qualifiers:
            return None
        return self.unit.declaration_of(outputs[0])

    def _refuse_writes_to_memory(self, function: Function) -> None:
        for each in function.body.walk_expressions():
            sets_buffer = any("buffer" in v.qualifiers for v in self.types.changed_by(each))
            is_store = each.kind == "call" and each.text.startswith(_WRITES_MEMORY)
            if sets_buffer or (is_store and not self.types.called(each)):
                place = self.unit.line_of(each).place
                raise CannotInstrumentError(
                    f"{place} writes to memory, so it cannot be drawn twice"
                )


def jumps_of(function: Function) -> dict[Jump, SyntaxNode]:
    """Map each jump to what it leaves: a loop's body, a loop, a switch or the function."""
    found: dict[Jump, SyntaxNode] = {}

    def visit(statement: Statement, targets: dict[str, SyntaxNode]) -> None:
        if isinstance(statement, Jump):
            found[statement] = targets.get(statement.keyword, function)
        elif isinstance(statement, Loop):
            targets = {"break": statement, "continue": statement.body}
        elif isinstance(statement, Switch):
            targets = targets | {"break": statement}
        for part in statement.parts:
            visit(part, targets)

    visit(function.body, {})
    return found


def report_in_pages(numbers: Sequence[str]) -> str:
    """The statements that put these expressions into the outputs, `PAGE_SIZE` to a page."""
    padded = [*numbers, *["0"] * (-len(numbers) % PAGE_SIZE)]
    statements = []
    for first in range(0, len(padded), 4):
        page, output = divmod(first // 4, PAGE_OUTPUTS)
        values = ", ".join(padded[first : first + 4])
        statements.append(f"if ({PAGE} == {page}) sandbox_found[{output}] = vec4({values});")
    return " ".join(statements)
