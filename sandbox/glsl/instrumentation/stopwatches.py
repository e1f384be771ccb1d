"""Making a shader time some of its statements, each without the timed ones that run inside it."""

from collections.abc import Sequence

from sandbox.glsl.dialect import CLOCK_EXTENSION, with_extension
from sandbox.glsl.instrumentation.parsed_shader import (
    PAGE_OUTPUTS,
    ParsedShader,
    jumps_of,
    report_in_pages,
)
from sandbox.glsl.parsing.syntax import Declaration, Function, Jump, Statement
from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Line

# The numbers that come before those of the statements. Three of them time the timing itself: an
# empty watch, one around that, and one around a branch with an empty watch that is never taken.
FRAGMENTS, REST, EMPTY, AROUND_EMPTY, AROUND_UNTAKEN, FIRST_STATEMENT = range(6)


def with_stopwatches(code: ParsedShader, statements: Sequence[Statement]) -> list[Line]:
    """Make a shader report each statement's ticks. `REST` has those outside all of them."""
    rewrite = Rewrite(code.unit)
    watches = {statement: n for n, statement in enumerate(statements, FIRST_STATEMENT)}
    for statement, n in watches.items():
        if isinstance(statement, Declaration):  # Braces would end its scope.
            rewrite.wrap(statement, _start(n), _stop(n))
        else:
            rewrite.wrap(statement, "{ " + _start(n), _stop(n) + " }")
    for function in code.functions:
        _stop_before_jumps(code, rewrite, function, watches)
    numbers = range(REST, FIRST_STATEMENT + len(watches))
    declarations = [
        # The watches run on a clock that leaves out all that others have counted.
        "uint sandbox_counted = 0u;",
        "uint sandbox_now() { return clock2x32ARB().x - sandbox_counted; }",
        "void sandbox_stop(uint started, inout uint ticks) {",
        "uint more = sandbox_now() - started; ticks += more; sandbox_counted += more; }",
        *(f"uint sandbox_started{n} = 0u, sandbox_ticks{n} = 0u;" for n in numbers),
    ]
    empty = _start(EMPTY) + _stop(EMPTY)
    untaken = f"if (gl_FragCoord.x == -9.0) {{ {empty} }}"
    start = _start(REST)  # The first reading is slower than the others.
    start += _start(AROUND_EMPTY) + empty + _stop(AROUND_EMPTY)
    start += _start(AROUND_UNTAKEN) + untaken + _stop(AROUND_UNTAKEN)
    start += _start(REST)
    report = _stop(REST) + report_in_pages(["1", *(f"sandbox_ticks{n}" for n in numbers)])
    lines = code.instrumented(rewrite, declarations, start, report, PAGE_OUTPUTS)
    return with_extension(lines, CLOCK_EXTENSION)


def _stop_before_jumps(
    code: ParsedShader, rewrite: Rewrite, function: Function, watches: dict[Statement, int]
) -> None:
    targets = jumps_of(function)
    innermost_first = sorted(watches, key=lambda statement: statement.end - statement.start)

    def stops(jump: Jump) -> str:
        """Stop the stopwatches of the statements whose ends the jump skips."""
        target = targets[jump]
        around = (each for each in innermost_first if each.holds(jump.start))
        # `break` comes out at the end of its loop, where the loop's own watch stops.
        first = target.start + 1 if jump.keyword == "break" else target.start
        left = (each for each in around if each.start >= first)
        return "".join(_stop(watches[each]) for each in left)

    code.before_jumps(rewrite, function, stops)


def _start(watch: int) -> str:
    return f"sandbox_started{watch} = sandbox_now();"


def _stop(watch: int) -> str:
    return f"sandbox_stop(sandbox_started{watch}, sandbox_ticks{watch});"
