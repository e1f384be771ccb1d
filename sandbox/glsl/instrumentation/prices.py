"""Rough prices of GLSL's operations, in additions of one component.

They share out a measured time between lines that are too short to be timed apart, and stand in for
the clock where a driver has none.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Literal

from sandbox.glsl.built_in_functions import Price, built_in_function
from sandbox.glsl.instrumentation.types import (
    Types,
    combined,
    is_matrix,
    width_of,
)
from sandbox.glsl.parsing.syntax import Expression, Unit
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import as_written

PriceList = Literal["cpu", "gpu", "flat"]  # In the last, every operation counts as one.

LOOP_ITERATION = 6, 3
BRANCH = 3, 2

_INDEX = 8, 4  # for each component, unless the index is a constant
_OPERATORS = {"/": (6, 4), "%": (16, 12)}  # for each component. Any other costs 1.


def listed(price: Price, price_list: PriceList) -> int:
    on_cpu, on_gpu = price
    return {"cpu": on_cpu, "gpu": on_gpu, "flat": min(1, on_gpu)}[price_list]


class Prices:
    """The prices of one shader's expressions, by one list."""

    def __init__(self, unit: Unit, types: Types, price_list: PriceList) -> None:
        self._unit = unit
        self._types = types
        self.listed = partial(listed, price_list=price_list)

    def of(self, expression: Expression) -> Iterator[tuple[Line, float]]:
        """Yield the line and price of an expression's own operations, without its operands'."""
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
            case "index" if not types.is_constant(operands[-1]):
                yield line, self.listed(_INDEX) * width_of(types.of(expression))
            case "conditional" | "prefix" | "postfix":
                yield line, width_of(types.of(expression))

    def _of_operator(self, operator: str, left: str, right: str) -> float:
        widths = width_of(left), width_of(right)
        if operator == "*" and min(widths) > 1 and (is_matrix(left) or is_matrix(right)):
            columns = math.sqrt(widths[0]) if is_matrix(left) and is_matrix(right) else 1
            return 2 * max(widths) * columns
        return self.listed(_OPERATORS.get(operator, (1, 1))) * max(widths)

    def _of_built_in(self, call: Expression) -> float:
        function = built_in_function(as_written(call.text))
        width = max((width_of(self._types.of(operand)) for operand in call.operands), default=1)
        return self.listed(function.call_price) + self.listed(function.price) * width


def price_of_iteration(operation: str | None, price_list: PriceList) -> int:
    """The price of one iteration that applies an operation to a vec4, then multiplies and adds."""
    own = _OPERATORS.get(operation, built_in_function(operation).price) if operation else (0, 0)
    return listed(LOOP_ITERATION, price_list) + 4 * (listed(own, price_list) + 2)
