"""Rough prices of GLSL's operations, in additions of one component.

They share out a measured time between lines that are too short to be timed apart, and stand in for
the clock where a driver has none.
"""

import math
from collections.abc import Iterator
from typing import Literal

from sandbox.glsl.instrumentation.types import (
    Types,
    combined,
    is_matrix,
    is_texture_lookup,
    width_of,
)
from sandbox.glsl.parsing.syntax import Expression, Unit
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import as_written

PriceList = Literal["cpu", "gpu", "flat"]  # In the last, every operation counts as one.

# For each component of the widest argument: on a CPU, then on a GPU, which has units for these.
_PER_COMPONENT = {
    "/": (6, 4),
    "%": (16, 12),
    "sqrt inversesqrt": (8, 4),
    "sin cos": (28, 5),
    "exp exp2": (18, 5),
    "log log2": (24, 5),
    "pow": (44, 9),
    "tan": (62, 14),
    "asin acos": (22, 14),
    "atan": (40, 24),
    "sinh cosh tanh asinh acosh atanh": (45, 14),
    "mod": (9, 7),
    "smoothstep": (12, 6),
    "inverse": (6, 5),
    "reflect refract faceforward": (4, 3),
    "mix cross normalize distance": (3, 2),
    "clamp fract sign dot length determinant": (2, 1),
    "dFdx dFdy fwidth": (3, 3),
    "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat transpose": (0, 0),
}
_PER_CALL = {
    "length distance normalize refract": (8, 4),
    "lookup": (140, 24),
    "texelFetch": (50, 16),
    "index": (8, 4),  # that is not a constant
    "loop": (6, 3),  # each round
    "branch": (3, 2),
}


class Prices:
    """Of one shader's expressions, by one list. It remembers which are constant."""

    def __init__(self, unit: Unit, types: Types, price_list: PriceList) -> None:
        self._unit = unit
        self._types = types
        self._per_component = _column(_PER_COMPONENT, price_list)
        self._per_call = _column(_PER_CALL, price_list)
        self._constants: dict[Expression, bool] = {}
        self.loop_round = self._per_call["loop"]
        self.branch = self._per_call["branch"]

    def is_constant(self, expression: Expression) -> bool:
        """If so, the compiler works it out."""
        if expression not in self._constants:
            if expression.kind == "name":
                variable = self._types.variable(expression)
                answer = bool(variable and variable.initial and "const" in variable.qualifiers)
            else:
                is_own = self._types.called(expression) is not None
                answer = not is_own and all(map(self.is_constant, expression.operands))
            self._constants[expression] = answer
        return self._constants[expression]

    def of(self, expression: Expression) -> Iterator[tuple[Line, float]]:
        """Of its own operations, without those of its operands."""
        types = self._types
        operands = expression.operands
        line = self._unit.line_of(expression)
        match expression.kind:
            case "binary" if expression.text != ",":
                left = types.of(operands[0])
                operators = self._unit.operators_of(expression)
                for operator, operand in zip(operators, operands[1:], strict=True):
                    yield operator.line, self._of_operator(operator.text, left, types.of(operand))
                    left = combined(left, types.of(operand))
            case "assignment" if expression.text != "=":
                yield line, self._of_operator(expression.text[:-1], *map(types.of, operands))
            case "call" if not (types.is_constructor(expression) or types.called(expression)):
                yield line, self._of_built_in(expression)
            case "index" if not self.is_constant(operands[-1]):
                yield line, self._per_call["index"] * width_of(types.of(expression))
            case "conditional" | "prefix" | "postfix":
                yield line, width_of(types.of(expression))

    def _of_operator(self, operator: str, left: str, right: str) -> float:
        widths = width_of(left), width_of(right)
        if operator == "*" and min(widths) > 1 and (is_matrix(left) or is_matrix(right)):
            columns = math.sqrt(widths[0]) if is_matrix(left) and is_matrix(right) else 1
            return 2 * max(widths) * columns
        return self._per_component.get(operator, 1) * max(widths)

    def _of_built_in(self, call: Expression) -> float:
        name = as_written(call.text)
        if is_texture_lookup(name):
            return self._per_call.get(name, self._per_call["lookup"])
        width = max((width_of(self._types.of(operand)) for operand in call.operands), default=1)
        return self._per_call.get(name, 0) + self._per_component.get(name, 1) * width


def price_of_iteration(operation: str | None, price_list: PriceList) -> int:
    """Of a loop that applies an operation to a vec4, and then multiplies and adds."""
    own = _column(_PER_COMPONENT, price_list)[operation] if operation else 0
    return _column(_PER_CALL, price_list)["loop"] + 4 * (own + 2)


def _column(table: dict[str, tuple[int, int]], price_list: PriceList) -> dict[str, int]:
    return {
        name: {"cpu": on_cpu, "gpu": on_gpu, "flat": min(1, on_gpu)}[price_list]
        for names, (on_cpu, on_gpu) in table.items()
        for name in names.split()
    }
