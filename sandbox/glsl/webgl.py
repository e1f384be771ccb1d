"""What a browser does for a shader, and a desktop driver does not."""

import re

from sandbox.glsl.parsing.syntax import Declaration, Expression, If, Loop, Unit, Variable
from sandbox.glsl.rewrite import Rewrite, for_each_member

# It is a macro, so that the search for NaNs can tell it from an `abs` of the author's.
ADDED_ABS = "SANDBOX_ABS"
ADDED_ABS_MACRO = f"#define {ADDED_ABS} abs"

_PLAIN_TYPE = re.compile(r"float|u?int|bool|[biu]?vec[234]|mat[234](x[234])?")
_FILLED_ELSEWHERE = {"uniform", "in", "varying", "attribute", "out", "const", "buffer", "shared"}
_ODD = re.compile(r"[1357]\.0*f?")
_DEEPEST = 16  # structs within structs


def start_at_zero(rewrite: Rewrite) -> list[str]:
    """Give every variable a value. Returns the statements that must come before `main`."""
    unit = rewrite.unit
    for function in unit.functions:
        outputs = [each for each in function.parameters if "out" in each.qualifiers and each.name]
        rewrite.open_with(function.body, "".join(_zeroing(unit, each) for each in outputs))
        statements = list(function.body.walk())
        alone = {part for each in statements if isinstance(each, If | Loop) for part in each.parts}
        for statement in statements:
            if isinstance(statement, Declaration):
                _zero_locals(rewrite, statement, may_grow=statement not in alone)
    at_start = []
    for variable in filter(_lacks_value, unit.globals):
        if not _initialise(rewrite, variable):
            at_start.append(_zeroing(unit, variable))
    return at_start


def define_negative_powers(rewrite: Rewrite) -> None:
    """Drop the sign of `pow`'s base as browsers do, unless they would multiply instead."""
    unit = rewrite.unit
    own_names = {function.name for function in unit.functions} | unit.variables.keys()
    if "abs" in own_names or any(function.name == "pow" for function in unit.functions):
        return
    for statement in *unit.declarations, *(function.body for function in unit.functions):
        for call in filter(_may_lose_sign, statement.walk_expressions()):
            rewrite.wrap(call.operands[0], f"{ADDED_ABS}(", ")")


def _may_lose_sign(call: Expression) -> bool:
    if not (call.text == "pow" and call.kind == "call" and len(call.operands) == 2):
        return False
    exponent = call.operands[1]
    return not (exponent.kind == "number" and _ODD.fullmatch(exponent.text))


def _lacks_value(variable: Variable) -> bool:
    return not (variable.initial or variable.qualifiers & _FILLED_ELSEWHERE)


def _initialise(rewrite: Rewrite, variable: Variable) -> bool:
    """Give a variable a zero initialiser. An array or a struct cannot have one, and gives False."""
    is_plain = bool(_PLAIN_TYPE.fullmatch(variable.full_type))
    if is_plain:
        rewrite.add_after(variable, f"= {variable.type}(0)")
    return is_plain


def _zero_locals(rewrite: Rewrite, declaration: Declaration, may_grow: bool) -> None:
    """Zero a declaration's variables. If it `may_grow`, several statements can replace it."""
    unit = rewrite.unit
    for variable in filter(_lacks_value, declaration.variables):
        if _initialise(rewrite, variable) or not may_grow:
            continue
        ending = f"; {_zeroing(unit, variable)}"
        if variable is not declaration.variables[-1]:  # The rest get a declaration of their own.
            kind = unit.text_of(declaration.type_span)
            if kind.startswith("struct {"):
                continue
            ending += variable.type if kind.startswith("struct ") else kind
        rewrite.replace_word(variable.end, ending)


def _zeroing(unit: Unit, variable: Variable) -> str:
    return for_each_member(unit, variable.name, variable.full_type, _zeroing_of_member, _DEEPEST)


def _zeroing_of_member(member: str, kind: str) -> str:
    return f"{member} = {kind}(0); " if _PLAIN_TYPE.fullmatch(kind) else ""
