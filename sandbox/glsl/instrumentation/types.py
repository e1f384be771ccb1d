"""The types of expressions, and which function a call means. It trusts that the code compiles."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache, reduce

from sandbox.glsl.built_in_functions import built_in_function, is_texture_lookup
from sandbox.glsl.parsing.syntax import Expression, Function, Unit, Variable
from sandbox.glsl.tokens import as_written, value_of

_VECTOR = re.compile(r"([biud]?)vec([234])")
_MATRIX = re.compile(r"(d?)mat([234])(?:x([234]))?")
_BASES = {"": "float", "b": "bool", "i": "int", "u": "uint", "d": "double"}
_PREFIXES = {base: prefix for prefix, base in _BASES.items()}
_WIDENING = ("bool", "int", "uint", "float", "double")
_TESTS = {"<", ">", "<=", ">=", "==", "!=", "&&", "||", "^^", "!"}
_VARIABLES = {
    "gl_FragCoord": "vec4",
    "gl_Position": "vec4",
    "gl_VertexID": "int",
    "gl_InstanceID": "int",
    "gl_PointCoord": "vec2",
    "gl_PrimitiveID": "int",
}
_VARIABLES |= dict.fromkeys(("true", "false", "gl_FrontFacing"), "bool")


def base_of(kind: str) -> str | None:
    """The type of a type's components. None for an array, a struct or a sampler."""
    if found := _VECTOR.fullmatch(kind) or _MATRIX.fullmatch(kind):
        return _BASES[found[1]]
    return kind if kind in _PREFIXES else None


def width_of(kind: str) -> int:
    """How many components a type has."""
    if found := _VECTOR.fullmatch(kind):
        return int(found[2])
    if found := _MATRIX.fullmatch(kind):
        return int(found[2]) * int(found[3] or found[2])
    return 1


def is_matrix(kind: str) -> bool:
    return bool(_MATRIX.fullmatch(kind))


def vector_of(base: str, width: int) -> str:
    return base if width == 1 else f"{_PREFIXES[base]}vec{width}"


def element_of(kind: str) -> str:
    """The type that indexing gives."""
    if found := _MATRIX.fullmatch(kind):
        return f"{found[1]}vec{found[3] or found[2]}"
    return kind.removesuffix("[]") if kind.endswith("[]") else base_of(kind) or kind


def length_of(kind: str) -> int:
    """How many columns a matrix has, or components a vector."""
    return width_of(kind) // width_of(element_of(kind))


class Types:
    """Infers and remembers types. With a `place`, every name means what it does at that token."""

    def __init__(self, unit: Unit, place: int | None = None) -> None:
        self._unit = unit
        self._place = place
        self.of = cache(self._find)
        self.is_constant = cache(self._is_constant)
        self._overloads: defaultdict[str, list[Function]] = defaultdict(list)
        for function in unit.functions:
            self._overloads[function.name].append(function)

    def variable(self, name: Expression) -> Variable | None:
        return self._unit.variable_at(name.text, name.start if self._place is None else self._place)

    def called(self, call: Expression) -> Function | None:
        """The author's function that a call means. None for a built-in one or a constructor."""
        if call.kind != "call" or call.text not in self._overloads:
            return None
        given = [self.of(operand) for operand in call.operands]

        def likeness(function: Function) -> int:
            wanted = (parameter.full_type for parameter in function.parameters)
            return sum(map(_likeness, given, wanted))

        fitting = (f for f in self._overloads[call.text] if len(f.parameters) == len(given))
        best = max(fitting, key=likeness, default=None)
        # One with no file only hands its arguments on to the built-in function of its name.
        return best if best and self._unit.line_of(best).path else None

    def changed_by(self, expression: Expression) -> list[Variable]:
        """The variables that it assigns to, or passes to `out` parameters."""
        targets = [expression.target] if expression.target else []
        if callee := self.called(expression):
            pairs = zip(expression.operands, callee.parameters, strict=True)
            targets = [operand for operand, parameter in pairs if parameter.is_output]
        return [variable for target in targets if (variable := self.variable(target.root))]

    def _is_constant(self, expression: Expression) -> bool:
        """Whether the compiler works it out."""
        if expression.kind == "name":
            variable = self.variable(expression)
            return bool(variable and variable.initial and "const" in variable.qualifiers)
        return not self.called(expression) and all(map(self.is_constant, expression.operands))

    def is_constructor(self, call: Expression) -> bool:
        return bool(base_of(call.text) or call.text in self._unit.structs or "[" in call.text)

    def _find(self, expression: Expression) -> str:
        operands = expression.operands
        match expression.kind:
            case "name":
                variable = self.variable(expression)
                return variable.full_type if variable else _VARIABLES.get(expression.text, "float")
            case "number":
                return _of_number(expression.text)
            case "call":
                return self._of_call(expression)
            case "index":
                return element_of(self.of(operands[0]))
            case "field":
                return self._of_field(self.of(operands[0]), expression.text)
            case "conditional":
                return self.of(operands[1])
            case _ if expression.text in _TESTS:
                return "bool"
            case "binary" if expression.text == ",":
                return self.of(operands[-1])
            case "binary":
                return reduce(combined, map(self.of, operands))
        return self.of(operands[0]) if operands else "void"

    def _of_field(self, owner: str, name: str) -> str:
        if name == "length()":
            return "int"
        if owner in self._unit.structs:
            fields = self._unit.structs[owner]
            return next((field.full_type for field in fields if field.name == name), "float")
        return vector_of(base_of(owner) or "float", min(len(name), 4))

    def _of_call(self, call: Expression) -> str:
        if self.is_constructor(call):
            return call.text
        if function := self.called(call):
            return function.result
        return _of_built_in(as_written(call.text), *map(self.of, call.operands))


@cache
def _of_built_in(name: str, first: str = "void", *others: str) -> str:
    """The type that a built-in function gives for arguments of these types."""
    given = first, *others
    widest = max(given, key=width_of)
    if is_texture_lookup(name):
        return "float" if "Shadow" in first else f"{first.partition('sampler')[0]}vec4"
    if name == "outerProduct":
        return f"mat{width_of(given[-1])}x{width_of(first)}"
    results = built_in_function(name).signatures()
    if not results:
        return vector_of("float", min(width_of(widest), 4))
    result = results[max(results, key=lambda types: list(map(_likeness, given, types)))]
    # The table has no doubles, and only square matrices.
    if base_of(widest) == "double" and base_of(result) == "float":
        return vector_of("double", width_of(result))
    return widest if is_matrix(result) else result


def combined(left: str, right: str) -> str:
    """The type that an arithmetic operator gives for operands of these types."""
    if is_matrix(left) and _VECTOR.fullmatch(right):
        return element_of(left)
    if (found := _MATRIX.fullmatch(right)) and _VECTOR.fullmatch(left):
        return f"{found[1]}vec{found[2]}"
    widest = max(left, right, key=width_of)
    if is_matrix(widest):
        return widest
    base = max(base_of(left) or "float", base_of(right) or "float", key=_WIDENING.index)
    return vector_of(base, width_of(widest))


def _likeness(given: str, wanted: str) -> int:
    """How well an argument fits a parameter. The width counts most, since an int may convert."""
    if given == wanted:
        return 3
    return 2 if width_of(given) == width_of(wanted) else 0


def _of_number(text: str) -> str:
    with suppress(ValueError):
        if isinstance(value_of(text), int):
            return "uint" if text[-1] in "uU" else "int"
    return "float"
