"""Making a shader count how often each region of it runs, and how much work each call takes.

Counts are exact, and need no clock.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sandbox.glsl.instrumentation.parsed_shader import (
    PAGE_OUTPUTS,
    ParsedShader,
    jumps_of,
    report_in_pages,
)
from sandbox.glsl.instrumentation.prices import BRANCH, LOOP_ITERATION, PriceList, Prices
from sandbox.glsl.parsing.syntax import (
    BlockStatement,
    CaseLabel,
    Expression,
    Function,
    If,
    Loop,
    Statement,
    Switch,
    SyntaxNode,
)
from sandbox.glsl.rewrite import Rewrite, is_added_loop
from sandbox.glsl.source import Line


@dataclass(eq=False)
class Call:
    expression: Expression
    callee: Function
    # Which number has the price of all that it did. None if every call of that function is alike.
    counter: int | None = None


@dataclass(eq=False)
class CodePiece:
    """As much of a statement as stands on one line and runs as one."""

    function: Function
    statement: Statement
    line: Line
    counter: int
    price: float = 0.0  # of one run, without its calls
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class CodeRegion:
    """Code with one entry, whose runs one counter counts."""

    span: SyntaxNode
    function: Function
    holder: Statement  # the nearest statement around it
    # The counter of the code that leads to it or past it. None for a function's or a loop's body.
    parent: int | None
    guards: Sequence[Expression]  # the conditions that decide between the two


class RunCounters:
    """Making one rewrites the shader into `lines`, which report `count` numbers.

    Its statements, pieces and calls each know their own. Number 0 is 1 for each fragment.
    """

    def __init__(self, code: ParsedShader, price_list: PriceList) -> None:
        self.code = code
        self.count = 0
        self.regions: list[CodeRegion] = []  # for the first of the numbers
        self.of_statement: dict[Statement, int] = {}  # its runs; a function's body has its calls
        self._pieces: dict[tuple[Statement, Line, int], CodePiece] = {}
        self._rewrite = Rewrite(code.unit)
        self._prices = Prices(code.unit, code.types, price_list)
        for function in code.functions:
            self._function = function
            self._jumps = jumps_of(function)
            self._add_body(function.body, function.body, None)
        self.pieces = list(self._pieces.values())
        self._price_calls()

    @cached_property
    def lines(self) -> list[Line]:
        report = report_in_pages([f"sandbox_count{n}" for n in range(self.count)])
        return self.code.instrumented(self._rewrite, self.declarations(), "", report, PAGE_OUTPUTS)

    def rewritten(self) -> list[Line]:
        """In place of `lines`: the shader with no report. It needs the `declarations`."""
        return self.code.header + self._rewrite.lines()

    def _new_counter(self) -> int:
        self.count += 1
        return self.count - 1

    def _new_region(
        self, span: SyntaxNode, holder: Statement, parent: int | None, guards: Sequence[Expression]
    ) -> int:
        self.regions.append(CodeRegion(span, self._function, holder, parent, guards))
        return self._new_counter()

    def _add_body(
        self,
        body: Statement,
        holder: Statement,
        parent: int | None,
        guards: Sequence[Expression] = (),
    ) -> int:
        counter = self._new_region(body, holder, parent, guards)
        self._rewrite.open_with(body, f"sandbox_tick{counter}();")
        self._add_statement(body, counter)
        return counter

    def _add_statement(self, statement: Statement, counter: int) -> None:
        self.of_statement[statement] = counter
        match statement:
            case BlockStatement():
                self._add_sequence(statement, counter)
            case Switch():
                self._add_expression(statement.value, statement, counter)
                self._add_sequence(statement.body, counter, [statement.value])
            case Loop() if is_added_loop(statement):
                self._add_own_loop(statement, counter)
            case Loop():
                self._add_loop(statement, counter)
            case If():
                first, *others = statement.conditions
                self._piece(statement, self._line_of(first), counter).price += self._prices.listed(
                    BRANCH
                )
                self._add_expression(first, statement, counter)
                for n, condition in enumerate(others, 1):
                    self._add_optional(condition, statement, counter, statement.conditions[:n])
                for n, branch in enumerate(statement.branches, 1):
                    self._add_body(branch, statement, counter, statement.conditions[:n])
            case _:
                self._piece(statement, self._line_of(statement), counter)
                for expression in statement.expressions:
                    self._add_expression(expression, statement, counter)

    def _add_sequence(
        self, block: BlockStatement, counter: int, guards: Sequence[Expression] = ()
    ) -> None:
        needs_counter = False
        for statement in block.statements:
            if isinstance(statement, CaseLabel):
                needs_counter = True
                continue
            if needs_counter:
                counter = self._new_region(
                    SyntaxNode(statement.start, block.end), block, counter, guards
                )
                self._rewrite.add_before(statement, f"sandbox_tick{counter}();")
            self._add_statement(statement, counter)
            needs_counter = any(
                statement.holds(jump.start) and target.start < statement.start
                for jump, target in self._jumps.items()
            )
            if needs_counter and isinstance(statement, If):
                guards = [*guards, *statement.conditions]

    def _add_own_loop(self, loop: Loop, counter: int) -> None:
        """Count a loop of ours that zeroes an array as one run of the author's declaration."""
        self.of_statement |= dict.fromkeys(loop.walk(), counter)
        self._piece(loop, self._line_of(loop), counter)

    def _add_loop(self, loop: Loop, counter: int) -> None:
        if loop.first:
            self._add_statement(loop.first, counter)
        iterations = self._add_body(
            loop.body, loop, None, [loop.condition] if loop.condition else []
        )
        self._piece(loop, self._line_of(loop), iterations).price += self._prices.listed(
            LOOP_ITERATION
        )
        for expression in loop.expressions:
            self._add_optional(expression, loop, iterations, ())

    def _add_optional(
        self,
        expression: Expression,
        statement: Statement,
        counter: int,
        guards: Sequence[Expression],
    ) -> None:
        """Add an expression that may be skipped. It needs its own counter only if it has a call."""
        types = self.code.types
        calls = (e for e in expression.walk() if e.kind == "call" and not types.is_constructor(e))
        if not all(map(types.is_constant, calls)):
            counter = self._new_region(expression, statement, counter, guards)
            self._rewrite.wrap(expression, f"(sandbox_tick{counter}(),", ")")
        self._add_expression(expression, statement, counter)

    def _add_expression(self, expression: Expression, statement: Statement, counter: int) -> None:
        if self.code.types.is_constant(expression):
            return
        for line, price in self._prices.of(expression):
            self._piece(statement, line, counter).price += price
        if callee := self.code.types.called(expression):
            piece = self._piece(statement, self._line_of(expression), counter)
            piece.calls.append(Call(expression, callee))
        is_lazy = expression.kind == "conditional" or expression.text in ("&&", "||")
        for place, operand in enumerate(expression.operands):
            if is_lazy and place:
                step = 2 if expression.kind == "conditional" else 1
                self._add_optional(operand, statement, counter, expression.operands[:place:step])
            else:
                self._add_expression(operand, statement, counter)

    def _piece(self, statement: Statement, line: Line, counter: int) -> CodePiece:
        new = CodePiece(self._function, statement, line, counter)
        return self._pieces.setdefault((statement, line, counter), new)

    def _line_of(self, node: Statement | Expression) -> Line:
        return self.code.unit.line_of(node)

    def _price_calls(self) -> None:
        calls = [(piece.function, call) for piece in self.pieces for call in piece.calls]
        sites = Counter(call.callee for _, call in calls)
        uneven: set[Function] = set()
        for function in reversed(self.code.functions):
            has_choice = any(isinstance(each, If | Loop | Switch) for each in function.body.walk())
            if has_choice or any(c.callee in uneven for caller, c in calls if caller is function):
                uneven.add(function)
        for caller, call in calls:
            if call.callee in uneven and sites[call.callee] > 1:
                self._price_call(caller, call)

    def _price_call(self, caller: Function, call: Call) -> None:
        n = call.counter = self._new_counter()
        adding = f"sandbox_count{n} += sandbox_work - sandbox_before{n}"
        starting = f"(sandbox_before{n} = sandbox_work,"
        heading = SyntaxNode(caller.start, caller.start + 1)
        self._rewrite.add_before(heading, f"uint sandbox_before{n};")
        if call.callee.result == "void":
            self._rewrite.wrap(call.expression, starting, f", {adding})")
            return
        self._rewrite.wrap(call.expression, f"{starting} sandbox_called{n}(", "))")
        # For each overload, so that a wrong guess at the callee cannot change a type.
        overloads = (f for f in self.code.unit.functions if f.name == call.callee.name)
        earlier = (f for f in overloads if f is call.callee or f.start < caller.start)
        for kind in {self.code.result_type(f) for f in earlier if f.result != "void"}:
            helper = f"{kind} sandbox_called{n}({kind} v) {{ {adding}; return v; }}"
            self._rewrite.add_before(heading, helper)

    def declarations(self) -> list[str]:
        """`sandbox_work` is the price of all that has run so far."""
        prices = [0.0] * self.count
        for piece in self.pieces:
            prices[piece.counter] += piece.price
        declarations = ["uint sandbox_work = 0u;"]
        for n, price in enumerate(prices):
            adding = f"sandbox_count{n}++; sandbox_work += {round(price)}u;"
            declarations.append(f"uint sandbox_count{n} = 0u;")
            declarations.append(f"bool sandbox_tick{n}() {{ {adding} return true; }}")
        return declarations
