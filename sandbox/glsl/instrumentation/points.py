"""The places in a shader's code that count as "just after" one of its author's lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sandbox.glsl.instrumentation.parsed_shader import ParsedShader
from sandbox.glsl.parsing.syntax import (
    BlockStatement,
    CaseLabel,
    Declaration,
    Function,
    If,
    Loop,
    Statement,
    Switch,
    SyntaxNode,
)
from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Place


@dataclass(frozen=True)
class Point:
    function: Function
    token: int  # It lies just before that one, whose variables it has.
    insert: Callable[[Rewrite, str], None]  # puts statements there
    end: int  # The code that leads to it ends just before that token.
    whole: Statement | None = None  # what it ends, if that has statements in it


def points_after(code: ParsedShader, place: Place) -> list[Point]:
    """The points after a line, the best first. Those are late on the line, unless they end a loop
    or a branch from above it.

    A line that only starts or continues a statement gets the end of that.
    """
    on_line = code.tokens_on(place)
    if not on_line:
        return []
    first, last = on_line[0], on_line[-1]
    functions = [f for f in code.unit.functions if f.start <= last and first < f.end]
    if not functions:  # A global has its value by the time that `main` starts.
        body = code.main.body
        return [Point(code.main, body.start + 1, partial(_open, body), body.start)]
    points = [point for function in functions for point in _points_of(function)]
    points.sort(key=lambda point: point.end)
    found = [point for point in reversed(points) if first < point.end <= last + 1]
    found.sort(key=lambda point: point.whole is not None and point.whole.start < first)
    return found or [point for point in points if point.end > last][:1]


def _points_of(function: Function) -> Iterator[Point]:
    body = function.body
    yield Point(function, body.start + 1, partial(_open, body), body.start + 1)
    yield Point(function, body.end - 1, partial(_close, body), body.end, body)
    yield from _points_in(function, body)


def _points_in(function: Function, statement: Statement) -> Iterator[Point]:
    has_bodies = isinstance(statement, If | Loop | Switch)
    for part in statement.parts:
        if isinstance(statement, Loop) and part is statement.first:
            continue
        if isinstance(statement, If | Loop):
            start = part.start + 1 if isinstance(part, BlockStatement) else part.start
            yield Point(function, start, _opening(statement, part), start)
        yield from _points_in(function, part)
        whole = part if part.parts else None
        if not has_bodies:
            yield Point(function, part.end, partial(_follow, part), part.end, whole)
        elif isinstance(part, BlockStatement):
            yield Point(function, part.end - 1, partial(_close, part), part.end, whole)
        elif not isinstance(part, Declaration):  # The loop's own variable is still there.
            yield Point(function, part.end - 1, partial(_follow, part), part.end, whole)


def _opening(statement: If | Loop, body: Statement) -> Callable[[Rewrite, str], None]:
    if isinstance(statement, If) and body in statement.branches[: len(statement.conditions)]:
        return partial(_test, statement, body)
    return partial(_open, body)


def _open(body: Statement, rewrite: Rewrite, code: str) -> None:
    rewrite.open_with(body, code)


def _close(body: BlockStatement, rewrite: Rewrite, code: str) -> None:
    rewrite.add_before(SyntaxNode(body.end - 1, body.end), code)


def _follow(statement: Statement, rewrite: Rewrite, code: str) -> None:
    if isinstance(statement, Declaration | CaseLabel):
        rewrite.add_after(statement, code)
    else:
        rewrite.wrap(statement, "{", code + " }")


def _test(choice: If, branch: Statement, rewrite: Rewrite, code: str) -> None:
    """Put code on both ways out of a condition, since its line has run either way."""
    rewrite.open_with(branch, code)
    if branch is choice.branches[-1]:
        rewrite.add_after(choice, f"else {{ {code} }}")
    else:  # All after its `else` gets braces.
        rewrite.wrap(SyntaxNode(branch.end + 1, choice.end), "{ " + code, "}")
