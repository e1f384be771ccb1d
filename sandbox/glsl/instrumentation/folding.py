"""Which conditions the compiler may work out, and so remove the code that they guard."""

from collections.abc import Iterator

from sandbox.glsl.instrumentation.parsed_shader import ParsedShader
from sandbox.glsl.parsing.syntax import Declaration, Expression, Function, Jump, Variable

_Holder = Variable | Function  # A function holds its result.
_FROM_OUTSIDE = {"uniform", "in", "buffer"}


class Folding:
    """Follows the uniforms and the inputs through every assignment, call and `return`."""

    def __init__(self, code: ParsedShader) -> None:
        self._types = code.types
        self._varying: set[_Holder] = {v for v in code.unit.globals if v.qualifiers & _FROM_OUTSIDE}
        flows = [(each, each.initial) for each in code.unit.globals if each.initial]
        waiting = [*flows, *(flow for each in code.functions for flow in self._flows_in(each))]
        while reached := {holder for holder, value in waiting if self._varies(value)}:
            self._varying |= reached
            waiting = [flow for flow in waiting if flow[0] not in reached]

    def may_fold(self, condition: Expression) -> bool:
        """Whether a condition may be constant.

        One constant operand can decide an `&&` or an `||`.
        """
        bare = condition.bare
        if bare.text in ("&&", "||", "!"):
            return any(map(self.may_fold, bare.operands))
        return not self._varies(bare)

    def _varies(self, value: Expression) -> bool:
        for each in value.walk():
            holder = self._types.variable(each) if each.kind == "name" else self._types.called(each)
            if holder in self._varying or each.text.startswith("gl_"):
                return True
        return False

    def _flows_in(self, function: Function) -> Iterator[tuple[_Holder, Expression]]:
        """Yield each variable or function that takes a value, with that value."""
        for statement in function.body.walk():
            if isinstance(statement, Declaration):
                yield from ((each, each.initial) for each in statement.variables if each.initial)
            elif isinstance(statement, Jump) and statement.value:
                yield function, statement.value
        for each in function.body.walk_expressions():
            if callee := self._types.called(each):
                yield from zip(callee.parameters, each.operands, strict=True)
            yield from ((variable, each) for variable in self._types.changed_by(each))
