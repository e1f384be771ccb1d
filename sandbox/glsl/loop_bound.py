"""An upper bound on the iterations of a shader's loops, where their text makes that plain."""

import math

from sandbox.glsl.constants import numbers_in
from sandbox.glsl.instrumentation.types import Types
from sandbox.glsl.parsing.syntax import (
    Declaration,
    Expression,
    Function,
    Loop,
    Statement,
    Unit,
    Variable,
)


def most_iterations(unit: Unit) -> float:
    """An upper bound on all loops' iterations in one run of `main`. It may be infinite."""
    if unit.problem:
        return math.inf
    counter = _Counter(unit)
    for function in unit.functions:
        counter.add(function)
    return sum(counter.iterations.values())


class _Counter:
    """`iterations` bounds one call of each function, by its name. Overloads are summed."""

    def __init__(self, unit: Unit) -> None:
        self.iterations: dict[str, float] = {}
        self._unit = unit
        self._types = Types(unit)
        self._to_come = [function.name for function in unit.functions]

    def add(self, function: Function) -> None:
        """Count a function. They must be added in the order of the file."""
        self._to_come.remove(function.name)
        count = self._of_statement(function.body)
        self.iterations[function.name] = self.iterations.get(function.name, 0) + count

    def _of_statement(self, statement: Statement) -> float:
        count = sum(map(self._of_statement, statement.parts))
        count += sum(map(self._of_calls, statement.expressions))
        if isinstance(statement, Loop):
            return self._iterations_of(statement) * (1 + count)
        return count

    def _of_calls(self, expression: Expression) -> float:
        names = (each.text for each in expression.walk() if each.kind == "call")
        return sum(map(self._of_call, names))

    def _of_call(self, name: str) -> float:
        """A function that is defined further down, perhaps as an overload, has no bound yet."""
        return math.inf if name in self._to_come else self.iterations.get(name, 0.0)

    def _iterations_of(self, loop: Loop) -> float:
        """Bound the iterations of `for (T i = a; i < b; i += c)` and of loops much like it."""
        condition = loop.condition
        if not (isinstance(loop.first, Declaration) and condition and loop.step):
            return math.inf
        if condition.text not in ("<", "<=") or len(condition.operands) != 2:
            return math.inf
        compared, last = condition.operands
        counter = self._variable(compared)
        if counter not in loop.first.variables or not (counter and counter.initial):
            return math.inf
        if self._is_changed_in(loop.body, counter):
            return math.inf
        span = self._number(last) - self._number(counter.initial)
        step = self._increase(loop.step, counter)
        return abs(span) / step + 2 if step > 0 and not math.isnan(span) else math.inf

    def _increase(self, step: Expression, counter: Variable) -> float:
        if step.text not in ("++", "+=") or self._variable(step.operands[0]) is not counter:
            return math.nan
        return 1 if step.text == "++" else self._number(step.operands[1])

    def _is_changed_in(self, body: Statement, counter: Variable) -> bool:
        """Whether the body may set the counter.

        `++` does not count, since it only ends a loop sooner.
        """
        expressions = (each for each in body.walk_expressions() if each.text != "++")
        return any(counter in self._types.changed_by(each) for each in expressions)

    def _variable(self, expression: Expression) -> Variable | None:
        return self._unit.variable_of(expression.bare)

    def _number(self, expression: Expression) -> float:
        """The value of a literal or of a constant that is one, and NaN for anything else."""
        if (constant := self._variable(expression)) and "const" in constant.qualifiers:
            expression = constant.initial or expression
        bare = expression.bare
        numbers = numbers_in(self._unit.tokens[bare.start : bare.end])
        return float(numbers[0].value) if len(numbers) == 1 else math.nan
