"""Making a shader name the operation that first gives a NaN, an infinity or an undefined result.

Each result is checked before the next operation can hide it, as `clamp` and `pow` do.
"""

from dataclasses import dataclass

from sandbox.glsl.instrumentation.domains import DOMAINS, HUGE, guarded_function, guards_of_operands
from sandbox.glsl.instrumentation.parsed_shader import PAGE, ParsedShader
from sandbox.glsl.instrumentation.prices import Prices
from sandbox.glsl.instrumentation.types import base_of, is_texture_lookup, length_of
from sandbox.glsl.parsing.syntax import Declaration, Expression, SyntaxNode
from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import Token, as_written, spelt
from sandbox.glsl.webgl import ADDED_ABS

PAGES = 3

# From finite arguments, only these can give anything else.
_RISKY = {
    *("sqrt", "inversesqrt", "pow", "log", "log2", "exp", "exp2", "mod", "smoothstep"),
    *("tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("normalize", "length", "distance", "dot", "cross", "reflect", "refract", "mix"),
    *("inverse", "determinant", "outerProduct", "matrixCompMult"),
    *("intBitsToFloat", "uintBitsToFloat"),
}
_INFINITY = "0xff000000u"  # its bits, shifted past the sign. A NaN's are more.
_ARITHMETIC = {"+", "-", "*", "/"}
_VECTORS = ("float", "vec2", "vec3", "vec4")
_MATRICES = tuple(f"mat{columns}x{rows}" for columns in "234" for rows in "234")
_INTEGERS = ("int", "uint", *(f"{sign}vec{width}" for sign in "iu" for width in "234"))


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
        self._is_constant = Prices(code.unit, code.types, "flat").is_constant
        self._guards: dict[str, None] = {}  # the declarations that are needed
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
        declarations = [*_declarations(), *self._guards]
        self.lines = code.instrumented(self._rewrite, declarations, start, report, PAGES)

    def _visit(self, expression: Expression, checked_on: Line | None) -> None:
        """`checked_on`: the line of a later check that would see a NaN or an infinity from here."""
        types = self._code.types
        line = self._code.unit.line_of(expression)
        operator = expression.text.removesuffix("=")
        operands = expression.operands
        later: list[Line | None] = [None] * len(operands)
        if expression.kind == "index":
            self._guard_index(expression, line)
        elif base_of(types.of(expression)) in ("int", "uint"):
            self._guard_whole_numbers(expression, line)
        elif base_of(types.of(expression)) != "float":
            pass
        elif expression.kind == "binary" and operator in _ARITHMETIC:
            later = self._check_chain(expression, checked_on)
        elif expression.kind == "assignment" and operator in _ARITHMETIC:
            self._check(expression, line, expression.text, operands[0])
        elif expression.kind == "call" and not types.called(expression):
            self._check_call(expression, line)
        elif expression.text in ("(", "-", "+"):
            later = [checked_on]
        for operand, later_line in zip(operands, later, strict=True):
            self._visit(operand, later_line)

    def _check_chain(self, chain: Expression, checked_on: Line | None) -> list[Line | None]:
        """Once for each line that it has operators on. Returns `checked_on` for each operand."""
        operators = self._code.unit.operators_of(chain)
        signs = {operator.text for operator in operators}
        name = "/" if "/" in signs else chain.text
        following = [operator.line for operator in operators[1:]]
        following_lines = [*following, None if name == "/" else checked_on]
        steps = zip(operators, chain.operands[1:], following_lines, strict=True)
        for operator, operand, next_line in steps:
            if operator.line != next_line:
                self._check(SyntaxNode(chain.start, operand.end), operator.line, name)
        # Dividing by an infinity hides it.
        return [operators[0].line, *(None if o.text == "/" else o.line for o in operators)]

    def _check_call(self, call: Expression, line: Line) -> None:
        name = as_written(call.text)
        if name in _RISKY or is_texture_lookup(name):
            self._check(call, line, name)
        if name == call.text and name in DOMAINS:
            self._guard_call(call, line)

    def _guard_call(self, call: Expression, line: Line) -> None:
        name = call.text
        if len(call.operands) != len(DOMAINS[name].signatures[0]):  # `atan` has two forms.
            return
        number = self._new_check(call, line, name)
        if name == "pow" and ADDED_ABS in self._code.unit.tokens[call.operands[0].start].hidden:
            self._rewrite.replace_word(call.operands[0].start, "")
            name = "pow_of_abs"
        self._rewrite.replace_word(call.start, f"sandbox_{name}")
        self._rewrite.replace_word(call.start + 1, f"({number},")
        self._guards |= dict.fromkeys(guarded_function(name))

    def _guard_index(self, indexing: Expression, line: Line) -> None:
        owner, index = indexing.operands[0], indexing.operands[-1]
        kind = self._code.types.of(owner)
        if base_of(kind) and length_of(kind) > 1:
            self._guard_range(indexing, line, "the index", index, f"{length_of(kind)}.0")
        elif kind.endswith("[]") and owner.kind == "name":
            self._guard_range(indexing, line, "the index", index, f"float({owner.text}.length())")

    def _guard_whole_numbers(self, expression: Expression, line: Line) -> None:
        operands = expression.operands
        types = self._code.types
        if expression.kind == "call" and base_of(expression.text) == "uint":
            for operand in (each for each in operands if base_of(types.of(each)) == "float"):
                self._guard_range(expression, line, expression.text, operand, HUGE)
        if expression.kind not in ("binary", "assignment") or expression.text == ",":
            return
        for sign, operand in zip(
            self._code.unit.operators_of(expression), operands[1:], strict=True
        ):
            operator = sign.text.removesuffix("=")
            if operator in ("/", "%"):
                self._guard(expression, line, sign.text, operand, "nonzero(", "")
            if operator in ("%", "<<", ">>"):
                self._guard_range(
                    expression, line, sign.text, operand, HUGE if operator == "%" else "32.0"
                )
            if sign.text == "%=" and not any(
                e.target or e.kind == "call" for e in operands[0].walk()
            ):
                number = self._new_check(expression, line, sign.text)
                target = self._code.unit.text_of(operands[0])
                self._rewrite.wrap(
                    expression, f"(sandbox_within({target}, -1.0, {HUGE}, {number}),", ")"
                )
                self._guards |= dict.fromkeys(guards_of_operands())
            if sign.text == "%":
                before = Expression(
                    expression.start,
                    operand.start - 1,
                    "group",
                    "(",
                    operands[: operands.index(operand)],
                )
                self._guard_range(expression, line, sign.text, before, HUGE)

    def _guard_range(
        self, whole: SyntaxNode, line: Line, operation: str, operand: Expression, end: str
    ) -> None:
        """The operand must not be negative, and must be less than `end`."""
        self._guard(whole, line, operation, operand, "within(", f", -1.0, {end}")

    def _guard(
        self,
        whole: SyntaxNode,
        line: Line,
        operation: str,
        operand: Expression,
        head: str,
        limits: str,
    ) -> None:
        if not self._is_constant(operand):  # Some places take nothing else.
            number = self._new_check(whole, line, operation)
            self._rewrite.wrap(operand, f"sandbox_{head}(", f"){limits}, {number})")
            self._guards |= dict.fromkeys(guards_of_operands())

    def _check(
        self, node: SyntaxNode, line: Line, operation: str, value: SyntaxNode | None = None
    ) -> None:
        number = self._new_check(value or node, line, operation)
        self._rewrite.wrap(node, "sandbox_checked(", f", {number})")

    def _new_check(self, shown: SyntaxNode, line: Line, operation: str) -> int:
        tokens = self._code.unit.tokens[shown.start : shown.end]
        self.checks.append(
            NanCheck(line, operation, _as_written(tokens), is_texture_lookup(operation))
        )
        return len(self.checks)


def _as_written(tokens: list[Token]) -> str:
    """Without the `abs` that we put into a `pow`."""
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
    return spelt(kept)


def _declarations() -> list[str]:
    """They go by the bits, since some drivers compile `isnan` away.

    Each check is short, or a loop that holds some would no longer be unrolled.
    """
    lines = [
        "int sandbox_check = 0;",  # the last, until one fails
        "uint sandbox_bits = 0u;",  # of its value, without the sign
        "uint sandbox_limit;",  # the least bits that fail
        "void sandbox_note(float v, int check) {",
        "bool goes_on = sandbox_bits < sandbox_limit;",
        "sandbox_check = goes_on ? check : sandbox_check;",
        "sandbox_bits = goes_on ? floatBitsToUint(v) << 1 : sandbox_bits; }",
        "void sandbox_outside(bool is_so, int check) {",
        "sandbox_check = sandbox_bits < sandbox_limit ? check : sandbox_check;",
        "sandbox_bits = is_so && sandbox_bits < sandbox_limit ? 0xff800000u : sandbox_bits; }",
        "int sandbox_undefined = 0;",
        "void sandbox_undefined_if(bool is_so, int check) {",
        "sandbox_undefined = is_so && sandbox_undefined == 0 ? check : sandbox_undefined; }",
        "float sandbox_sum(float v) { return abs(v); }",
    ]
    for kind in *_VECTORS[1:], *_MATRICES:
        total = " + ".join(f"sandbox_sum(v[{part}])" for part in range(length_of(kind)))
        lines.append(f"float sandbox_sum({kind} v) {{ return {total}; }}")
    for kind in *_VECTORS, *_MATRICES:
        body = "sandbox_note(sandbox_sum(v), check); return v;"
        lines.append(f"{kind} sandbox_checked({kind} v, int check) {{ {body} }}")
    # In case a type was guessed wrongly.
    lines += [f"{kind} sandbox_checked({kind} v, int check) {{ return v; }}" for kind in _INTEGERS]
    return lines
