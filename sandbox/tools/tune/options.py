"""The numbers of a shader that are worth changing, the likeliest first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sandbox.glsl.constants import Constant, Values, literal_at
from sandbox.glsl.parsing.syntax import Declaration, Expression, Function, If, Jump, Loop, Variable
from sandbox.glsl.shader_code import ShaderCode
from sandbox.glsl.source import Place
from sandbox.glsl.tokens import Origin

_LEAST_SHARE = 0.04  # of the time, for a loop to be worth shortening
_TOLERANCE = 0.1  # A smaller number that ends a loop is one. It has to grow a lot to matter.
_STEPS_FOLLOWED = 3  # from a loop's condition, through variables and arguments
_SMALLER, _LARGER, _MUCH_LARGER = 1, -1, -3
# How much each kind of constant is expected to save, where no loop tells.
_EXPECTED_SAVINGS = {"switch": 0.3, "flag": 0.035, "int": 0.03, "float": 0.01}


@dataclass(frozen=True)
class Option:
    """One number, or several that must change together."""

    name: str
    constants: tuple[Constant, ...]
    values: tuple[float, ...]  # as they are now
    power: int = _SMALLER  # A factor is raised to this power before it scales the value.
    may_be_zero: bool = False

    @property
    def place(self) -> Place:
        return Place.of(self.constants[0].line)

    def values_at(self, factor: float) -> Values:
        """Give each constant's new value, by name. A factor under 1 makes the shader cheaper."""
        old = self.values[0]  # Its twins are equal, but may be of another type.
        if isinstance(old, bool):
            return {self.name: old != (factor < 1)}
        new = float(f"{old * factor**self.power:.3g}")
        if any(isinstance(value, int) for value in self.values) or (old == int(old) and old > 2):
            new = math.copysign(max(0 if self.may_be_zero else 1, round(abs(new))), old)
        pairs = zip(self.constants, self.values, strict=True)
        return {constant.name: type(value)(new) for constant, value in pairs}


def options_of(
    codes: Sequence[ShaderCode], chosen: Values, shares: Mapping[Place, float]
) -> list[Option]:
    """`chosen` has the constants that the user has set, and `shares` the loops that ran."""
    savings: dict[Option, float] = {}  # as expected
    finders = [_OptionFinder(code, chosen) for code in codes]
    for finder in finders:
        for option, share in finder.of_loops(shares):
            savings[option] = savings.get(option, 0) + share
    taken = {name for finder in finders for name in finder.steering}
    savings = {option: share for option, share in savings.items() if share >= _LEAST_SHARE}
    for finder in finders:
        savings |= {option: share for option, share in finder.others() if option.name not in taken}
    distinct = {}  # Passes may have constants of one name, which are set together.
    for option in savings:
        names = tuple(constant.name for constant in option.constants)
        distinct[names, option.power] = option
    return sorted(distinct.values(), key=lambda option: -savings[option])


class _OptionFinder:
    """Finds the options of one pass. `steering` collects the constants that end a loop."""

    def __init__(self, code: ShaderCode, chosen: Values) -> None:
        self.steering: set[str] = set()
        self._code = code
        self._unit = code.unit
        self._chosen = chosen
        self._named: dict[Origin, Constant] = {
            constant.numbers[0].origin: constant for constant in code.constants
        }
        expressions = [e for f in code.unit.functions for e in f.body.walk_expressions()]
        self._calls = [each for each in expressions if each.kind == "call"]
        targets = (each.target for each in expressions if each.target)
        self._changed = {code.unit.variable_of(target.root) for target in targets}

    def of_loops(self, shares: Mapping[Place, float]) -> Iterator[tuple[Option, float]]:
        for function in self._unit.functions:
            for loop in function.body.walk():
                line = self._unit.line_of(loop)
                if isinstance(loop, Loop) and line.is_authors:
                    options = dict.fromkeys(self._of_loop(function, loop))
                    yield from ((option, shares.get(Place.of(line), 0.0)) for option in options)

    def others(self) -> Iterator[tuple[Option, float]]:
        used = {token.origin for token in self._unit.tokens if token.hidden}
        for origin, constant in self._named.items():
            is_switch = constant.name in self._code.asked_about
            is_used = origin in used or self._code.uses[constant.name] > 1
            value = self._value_of(constant)
            if isinstance(constant.value, bool) and (is_switch or is_used):
                is_on = bool(self._chosen.get(constant.name, constant.value))
                yield Option(constant.name, (constant,), (is_on,)), _EXPECTED_SAVINGS["flag"]
            # A loop that divides by it would never end with 1.
            elif value and (is_switch or (is_used and repr(value) not in ("1", "2.0"))):
                option = Option(constant.name, (constant,), (value,), may_be_zero=is_switch)
                yield option, _EXPECTED_SAVINGS["switch" if is_switch else type(value).__name__]

    def _of_loop(self, function: Function, loop: Loop) -> Iterator[Option]:
        counters = loop.first.variables if isinstance(loop.first, Declaration) else []
        for lesser, greater in self._comparisons(loop):
            kind = "limit" if loop.body.holds(greater.start) else "loop bound"
            for constant in self._sources(greater, counters):
                yield from self._options(constant, kind, _SMALLER, function)
            for constant in self._sources(lesser, []):
                value = self._value_of(constant)
                power = _MUCH_LARGER if 0 < value < _TOLERANCE else _LARGER
                yield from self._options(constant, "threshold", power)
        for constant in self._step_scales(loop):
            yield from self._options(constant, "step scale", _LARGER)
        for step in loop.step.walk() if loop.step else ():
            if step.kind == "assignment" and self._unit.variable_of(step.operands[0]) in counters:
                for constant in self._sources(step.operands[1], []):
                    self.steering.add(constant.name)
                    if step.text in ("+=", "-="):
                        yield from self._options(constant, "loop step", _LARGER)

    def _step_scales(self, loop: Loop) -> Iterator[Constant]:
        """Find factors like a ray marcher's in `t += 0.5 * distance`. Longer steps end sooner."""
        if len(list(self._comparisons(loop))) < 2:
            return
        for each in loop.walk_expressions():
            if each.text == "+=" and each.operands[1].text == "*":
                sources = self._sources(each.operands[1], [])
                yield from (c for c in sources if _TOLERANCE <= self._value_of(c) < 1)

    def _comparisons(self, loop: Loop) -> Iterator[tuple[Expression, Expression]]:
        """Yield pairs such that the loop goes on while the first is less than the second."""
        tests = [(loop.condition, True)] if loop.condition else []
        for choice in loop.body.walk():
            if isinstance(choice, If):
                for condition, branch in zip(choice.conditions, choice.branches, strict=False):
                    last = (branch.parts or [branch])[-1]
                    if isinstance(last, Jump) and last.keyword in ("break", "return"):
                        tests.append((condition, False))
        for test, goes_on in tests:
            for each in test.walk():
                if each.kind == "binary" and each.text in ("<", "<=", ">", ">="):
                    left, right = each.operands[:2]
                    yield (left, right) if each.text.startswith("<") == goes_on else (right, left)

    def _sources(
        self, expression: Expression, counters: list[Variable], steps: int = _STEPS_FOLLOWED
    ) -> Iterator[Constant]:
        """Yield the numbers that make the expression larger as they grow."""
        expression = expression.bare
        parts: Sequence[Expression] = ()
        if expression.kind == "number":
            token = self._unit.tokens[expression.start]
            if token.origin and (constant := self._named.get(token.origin) or literal_at(token)):
                yield constant
        elif (variable := self._unit.variable_of(expression)) and steps:
            for value in self._values_given(variable, counters):
                yield from self._sources(value, [], steps - 1)
        elif expression.kind == "binary":
            signs = ["+", *(token.text for token in self._unit.operators_of(expression))]
            pairs = zip(signs, expression.operands, strict=True)
            parts = [operand for sign, operand in pairs if sign in ("+", "*")]
        elif expression.text in ("int", "float", "uint", "min", "max", "++", "--"):
            parts = expression.operands
        for part in parts:
            yield from self._sources(part, counters, steps)

    def _values_given(self, variable: Variable, counters: list[Variable]) -> list[Expression]:
        for function in self._unit.functions:
            if variable in function.parameters:
                number = function.parameters.index(variable)
                calls = (call for call in self._calls if call.text == function.name)
                fitting = (c for c in calls if len(c.operands) == len(function.parameters))
                return [call.operands[number] for call in fitting]
        is_fixed = variable in counters or variable not in self._changed
        return [variable.initial] if variable.initial and is_fixed else []

    def _options(
        self, constant: Constant, kind: str, power: int, function: Function | None = None
    ) -> Iterator[Option]:
        """A literal's twins in that function may be the other end of its range, or a divisor."""
        self.steering.add(constant.name)
        if not (value := self._value_of(constant)):
            return
        if constant.numbers[0].origin in self._named:
            yield Option(constant.name, (constant,), (value,), power)
            return
        yield Option(kind, (constant,), (value,), power)
        tokens = self._unit.tokens[function.start : function.end] if function and value > 2 else []
        literals = (literal_at(token) for token in tokens if token.origin not in self._named)
        twins = [each for each in literals if each and each != constant and each.value == value]
        if twins:
            together = (constant, *dict.fromkeys(twins))
            yield Option(kind, together, tuple(map(self._value_of, together)), power)

    def _value_of(self, constant: Constant) -> float:
        """The constant's present value, or 0 if it is not a single number."""
        value = self._chosen.get(constant.name, constant.value)
        return 0 if isinstance(value, tuple | bool) else value
