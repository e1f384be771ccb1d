"""The places in a shader's code that count as "just after" one of its author's lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Place
from sandbox.glsl.syntax import (
    Block,
    Declaration,
    Function,
    If,
    Label,
    Loop,
    Node,
    Statement,
    Switch,
)
from sandbox.glsl.taps.tappable import Tappable


@dataclass(frozen=True)
class Point:
    function: Function
    token: int  # It lies just before that one, whose variables it has.
    insert: Callable[[Rewrite, str], None]  # puts statements there
    is_past: int  # A jump from before this token may skip it.


def points_after(code: Tappable, place: Place) -> list[Point]:
    """The last first. A line that only starts or continues a statement gets the end of that."""
    tokens = code.unit.tokens
    on_line = [n for n, token in enumerate(tokens) if place.is_of(token.line)]
    if not on_line:
        return []
    first, last = on_line[0], on_line[-1]
    functions = [f for f in code.unit.functions if f.start <= last and first < f.end]
    if not functions:  # A global has its value by the time that `main` starts.
        body = code.main.body
        return [Point(code.main, body.start + 1, partial(_open, body), body.start)]
    points = [point for function in functions for point in _points_of(function)]
    points.sort(key=lambda point: point.is_past)
    found = [point for point in points if first < point.is_past <= last + 1]
    if not found:
        found = [point for point in points if point.is_past > last][:1]
    return found[::-1]


def _points_of(function: Function) -> Iterator[Point]:
    body = function.body
    yield Point(function, body.start + 1, partial(_open, body), body.start + 1)
    yield Point(function, body.end - 1, partial(_close, body), body.end)
    yield from _points_in(function, body)


def _points_in(function: Function, whole: Statement) -> Iterator[Point]:
    for part in whole.parts:
        if isinstance(whole, Loop) and part is whole.first:
            continue
        is_body = isinstance(whole, If | Loop)
        if is_body:
            start = part.start + isinstance(part, Block)
            insert = partial(_open, part)
            if isinstance(whole, If) and part in whole.branches[: len(whole.conditions)]:
                insert = partial(_test, whole, whole.branches.index(part))
            yield Point(function, start, insert, start)
        yield from _points_in(function, part)
        if isinstance(part, Block):
            if is_body:
                yield Point(function, part.end - 1, partial(_close, part), part.end)
            elif not isinstance(whole, Switch):
                yield Point(function, part.end, partial(_follow, part), part.end)
        elif not is_body:
            yield Point(function, part.end, partial(_follow, part), part.end)
        elif not isinstance(part, Declaration):  # The loop's own variable is still there.
            yield Point(function, part.end - 1, partial(_follow, part), part.end)


def _open(body: Statement, rewrite: Rewrite, code: str) -> None:
    rewrite.open_with(body, code)


def _close(body: Block, rewrite: Rewrite, code: str) -> None:
    rewrite.close_with(body, code)


def _follow(statement: Statement, rewrite: Rewrite, code: str) -> None:
    if isinstance(statement, Declaration | Label):
        rewrite.add_after(statement, code)
    else:
        rewrite.wrap(statement, "{", code + " }")


def _test(choice: If, number: int, rewrite: Rewrite, code: str) -> None:
    """The line of an `if` has run whichever way it goes."""
    branch = choice.branches[number]
    rewrite.open_with(branch, code)
    if branch is choice.branches[-1]:
        rewrite.add_after(choice, f"else {{ {code} }}")
    else:  # All after its `else` gets braces.
        rewrite.wrap(Node(branch.end + 1, choice.end), "{ " + code, "}")
