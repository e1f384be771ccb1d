"""Making a shader name the operation that first gives a NaN, an infinity or an undefined result.

Each result is checked before the next operation can hide it, as `clamp` and `pow` do.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.glsl.built_in_functions import built_in_function, is_texture_lookup
from sandbox.glsl.instrumentation.parsed_shader import PAGE, ParsedShader
from sandbox.glsl.instrumentation.types import base_of, length_of, width_of
from sandbox.glsl.parsing.syntax import Declaration, Expression, SyntaxNode
from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Line, built_in_code
from sandbox.glsl.tokens import Token, as_written, format_tokens
from sandbox.glsl.webgl import ADDED_ABS

PAGES = 3

_HUGE = "1e30"
_INFINITY = "0xff000000u"  # its bits, shifted past the sign. A NaN's are more.
_ARITHMETIC = {"+", "-", "*", "/"}


@dataclass(frozen=True)
class NanCheck:
    line: Line
    operation: str  # a function or an operator
    expression: str  # what is checked or, of an assignment, its target
    is_lookup: bool  # What it finds was in a texture already.


class NanChecks:
    """Making one rewrites the shader into `lines`.

    Page 0 fills the first output for NaNs and infinities alike, and page 1 the second for NaNs
    alone, which a harmless infinity would hide. An output has 1 more than the index of the first
    check that failed, negated for an infinity, and 1 as its alpha. It is 0 if none did. Page 2
    fills the third for the undefined results that are no NaN, so that those hide neither.
    """

    def __init__(self, code: ParsedShader) -> None:
        self.checks: list[NanCheck] = []
        self._code = code
        self._rewrite = Rewrite(code.unit)
        self._guards: dict[str, None] = {}  # the definitions of the guarded functions
        self._guards_operands = False
        # One with no file hands its arguments on, and is checked where it is called.
        for function in (each for each in code.functions if code.unit.line_of(each).path):
            for statement in function.body.walk():
                if not (isinstance(statement, Declaration) and statement.is_constant):
                    for expression in statement.expressions:
                        self._visit(expression, None)
        signed = f"(sandbox_bits == {_INFINITY} ? -sandbox_check : sandbox_check)"
        found = f"float(sandbox_bits >= sandbox_limit) * vec4({signed}, 0, 0, 1)"
        report = "".join(f"sandbox_found[{n}] = float({PAGE} == {n}) * {found};" for n in range(2))
        undefined = f"float({PAGE} == 2 && sandbox_undefined > 0)"
        report += f"sandbox_found[2] = {undefined} * vec4(sandbox_undefined, 0, 0, 1);"
        start = f"sandbox_limit = {_INFINITY} + uint({PAGE} == 1);"
        declarations = [*built_in_code("nan_checks.glsl"), *self._guards]
        if self._guards_operands:
            declarations.insert(0, "#define SANDBOX_GUARDS_OPERANDS")
        self.lines = code.instrumented(self._rewrite, declarations, start, report, PAGES)

    def _visit(self, expression: Expression, checked_on: Line | None) -> None:
        """Add checks. `checked_on` is the line of a later check that would see a NaN from here."""
        types = self._code.types
        operator = expression.text.removesuffix("=")
        operands = expression.operands
        later: list[Line | None] = [None] * len(operands)
        if expression.kind == "index":
            self._guard_index(expression)
        elif base_of(types.of(expression)) in ("int", "uint"):
            self._guard_whole_numbers(expression)
        elif base_of(types.of(expression)) != "float":
            pass
        elif expression.kind == "binary" and operator in _ARITHMETIC:
            later = self._check_chain(expression, checked_on)
        elif expression.kind == "assignment" and operator in _ARITHMETIC:
            self._check(expression, expression.text, operands[0])
        elif expression.kind == "call" and not types.called(expression):
            self._check_call(expression)
        elif expression.text in ("(", "-", "+"):
            later = [checked_on]
        for operand, later_line in zip(operands, later, strict=True):
            self._visit(operand, later_line)

    def _check_chain(self, chain: Expression, checked_on: Line | None) -> list[Line | None]:
        """Check a chain of operators once on each line. Returns `checked_on` for each operand."""
        operators = self._code.unit.operators_of(chain)
        signs = {operator.text for operator in operators}
        name = "/" if "/" in signs else chain.text
        following = [operator.line for operator in operators[1:]]
        following_lines = [*following, None if name == "/" else checked_on]
        steps = zip(operators, chain.operands[1:], following_lines, strict=True)
        for operator, operand, next_line in steps:
            if operator.line != next_line:
                self._check(SyntaxNode(chain.start, operand.end), name, line=operator.line)
        # Dividing by an infinity hides it.
        return [operators[0].line, *(None if o.text == "/" else o.line for o in operators)]

    def _check_call(self, call: Expression) -> None:
        name = as_written(call.text)
        function = built_in_function(name)
        if function.may_overflow or is_texture_lookup(name):
            self._check(call, name)
        has_domain = function.nan_if or function.undefined_if
        # `atan` is defined everywhere with one argument.
        if has_domain and name == call.text and (name, len(call.operands)) != ("atan", 1):
            self._guard_call(call)

    def _guard_call(self, call: Expression) -> None:
        number = self._new_check(call, call.text)
        guard = f"sandbox_{call.text}"
        arguments = list("xyz"[: len(call.operands)])
        first = call.operands[0].start
        if call.text == "pow" and ADDED_ABS in self._code.unit.tokens[first].hidden:
            self._rewrite.replace_word(first, "")  # The guard must see the sign.
            guard += "_of_abs"
            arguments[0] = "abs(x)"
        self._rewrite.replace_word(call.start, guard)
        self._rewrite.replace_word(call.start + 1, f"({number},")
        self._guards |= dict.fromkeys(_guard_definitions(guard, call.text, arguments))

    def _guard_index(self, indexing: Expression) -> None:
        owner, index = indexing.operands[0], indexing.operands[-1]
        kind = self._code.types.of(owner)
        if base_of(kind) and length_of(kind) > 1:
            self._guard_range(indexing, "the index", index, f"{length_of(kind)}.0")
        elif kind.endswith("[]") and owner.kind == "name":
            self._guard_range(indexing, "the index", index, f"float({owner.text}.length())")

    def _guard_whole_numbers(self, expression: Expression) -> None:
        operands = expression.operands
        types = self._code.types
        if expression.kind == "call" and base_of(expression.text) == "uint":
            for operand in (each for each in operands if base_of(types.of(each)) == "float"):
                self._guard_range(expression, expression.text, operand, _HUGE)
        if expression.kind in ("binary", "assignment") and expression.text != ",":
            for place, sign in enumerate(self._code.unit.operators_of(expression), 1):
                self._guard_operator(expression, sign.text, place)

    def _guard_operator(self, chain: Expression, sign: str, place: int) -> None:
        """Guard the operator on whole numbers that stands before the operand at `place`."""
        left = chain.operands[:place]
        right = chain.operands[place]
        operator = sign.removesuffix("=")
        if operator in ("/", "%"):
            self._guard(chain, sign, right, "nonzero(", "")
        if operator in ("%", "<<", ">>"):
            self._guard_range(chain, sign, right, _HUGE if operator == "%" else "32.0")
        if sign == "%":
            dividend = Expression(chain.start, right.start - 1, "group", "(", left)
            self._guard_range(chain, sign, dividend, _HUGE)
        # The target is evaluated once more, so it must have no side effects.
        if sign == "%=" and not any(e.target or e.kind == "call" for e in left[0].walk()):
            number = self._new_check(chain, sign)
            target = self._code.unit.text_of(left[0])
            self._rewrite.wrap(chain, f"(sandbox_within({target}, -1.0, {_HUGE}, {number}),", ")")
            self._guards_operands = True

    def _guard_range(
        self, whole: SyntaxNode, operation: str, operand: Expression, end: str
    ) -> None:
        """The operand must not be negative, and must be less than `end`."""
        self._guard(whole, operation, operand, "within(", f", -1.0, {end}")

    def _guard(
        self,
        whole: SyntaxNode,
        operation: str,
        operand: Expression,
        head: str,
        limits: str,
    ) -> None:
        if not self._code.types.is_constant(operand):  # Some places take nothing else.
            number = self._new_check(whole, operation)
            self._rewrite.wrap(operand, f"sandbox_{head}(", f"){limits}, {number})")
            self._guards_operands = True

    def _check(
        self,
        node: SyntaxNode,
        operation: str,
        value: SyntaxNode | None = None,
        line: Line | None = None,
    ) -> None:
        number = self._new_check(value or node, operation, line)
        self._rewrite.wrap(node, "sandbox_checked(", f", {number})")

    def _new_check(self, shown: SyntaxNode, operation: str, line: Line | None = None) -> int:
        """The check belongs to the line on which `shown` starts, unless another is given."""
        tokens = self._code.unit.tokens[shown.start : shown.end]
        self.checks.append(
            NanCheck(
                line or tokens[0].line, operation, _as_written(tokens), is_texture_lookup(operation)
            )
        )
        return len(self.checks)


def _as_written(tokens: list[Token]) -> str:
    """The author's text of an expression, without the `abs` that we put into a `pow`."""
    kept = []
    are_ours = []  # of the brackets that are open
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        is_ours = ADDED_ABS in token.hidden
        if token.text == "(":
            is_ours = ADDED_ABS in before.hidden
            are_ours.append(is_ours)
        elif token.text == ")":
            is_ours = are_ours.pop()
        if not is_ours:
            kept.append(token)
    return format_tokens(kept)


def _guard_definitions(guard: str, name: str, arguments: list[str]) -> Iterator[str]:
    """Overloads of `guard(check, x, y, z)`, which checks a function's domain and then calls it."""
    function = built_in_function(name)
    report = "sandbox_nan_if" if function.nan_if else "sandbox_undefined_if"
    for types, result in function.signatures().items():
        if base_of(result) != "float" or len(types) != len(arguments):
            continue
        parameters = ", ".join(map(" ".join, zip(types, "xyz", strict=False)))
        body = "bool is_outside = false; float a, b, c;"
        for part in range(width_of(result)):
            for letter, value, kind in zip("abc", "xyz", types, strict=False):
                body += f"{letter} = {value}{'' if kind == 'float' else [part]};"
            body += f"is_outside = is_outside || {function.nan_if or function.undefined_if};"
        body += f"{report}(is_outside, check); return {name}({', '.join(arguments)});"
        yield f"{result} {guard}(int check, {parameters}) {{ {body} }}"
