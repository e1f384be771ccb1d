"""Changing a parsed shader, with each token staying on its author's line."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from sandbox.glsl.parsing.syntax import (
    BlockStatement,
    Declaration,
    Loop,
    Statement,
    SyntaxNode,
    Unit,
)
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import Token, lines_of

_INDEX_PREFIX = "sandbox_n"  # starts the name of the counter in each loop of `for_each_member`


class _Wrapping(NamedTuple):
    node: SyntaxNode
    before: str
    after: str


class Rewrite:
    """Collects changes by the places of the unit's tokens, which it leaves as they are.

    Wrappings nest as their nodes do. Of two around one node, the earlier is the outer.
    """

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._wrappings: list[_Wrapping] = []
        self._replaced: dict[int, str] = {}

    def wrap(self, node: SyntaxNode, before: str, after: str) -> None:
        self._wrappings.append(_Wrapping(node, before, after))

    def add_before(self, node: SyntaxNode, text: str) -> None:
        self.wrap(node, text, "")

    def add_after(self, node: SyntaxNode, text: str) -> None:
        self.wrap(node, "", text)

    def open_with(self, body: Statement, statements: str) -> None:
        """Put statements first in the body of a function, a loop or a branch."""
        if isinstance(body, BlockStatement):
            self.add_after(SyntaxNode(body.start, body.start + 1), statements)
        else:
            self.wrap(body, "{ " + statements, "}")

    def replace(self, node: SyntaxNode, text: str) -> None:
        self._replaced |= dict.fromkeys(range(node.start, node.end), "")
        self._replaced[node.start] = text

    def replace_word(self, place: int, text: str) -> None:
        self._replaced[place] = text

    def lines(self) -> list[Line]:
        """The code with all changes made, and with no directives."""
        before: defaultdict[int, list[str]] = defaultdict(list)
        after: defaultdict[int, list[str]] = defaultdict(list)
        for each in sorted(self._wrappings, key=lambda each: each.node.start - each.node.end):
            before[each.node.start].append(each.before)
            after[each.node.end - 1].insert(0, each.after)
        tokens = list(self.unit.tokens)
        for place in {*before, *after, *self._replaced}:
            word = self._replaced.get(place, tokens[place].text)
            text = " ".join([*before[place], word, *after[place]])
            tokens[place] = Token(text, tokens[place].line)
        return lines_of(tokens)


def for_each_member(
    unit: Unit,
    value: str,
    kind: str,
    code_for: Callable[[str, str], str],
    deepest: float = math.inf,
) -> str:
    """Statements that go through a value's array elements and struct fields, at any depth.

    `code_for(member, its_type)` gives those for a member that is neither, and for a struct that
    lies `deepest` levels down.
    """

    def visit(value: str, kind: str, level: int) -> str:
        if kind.endswith("[]"):
            n = f"{_INDEX_PREFIX}{level}"
            body = visit(f"{value}[{n}]", kind.removesuffix("[]"), level + 1)
            return f"for (int {n} = 0; {n} < {value}.length(); {n}++) {{ {body} }} "
        if kind in unit.structs and level < deepest:
            fields = unit.structs[kind]
            return "".join(visit(f"{value}.{f.name}", f.full_type, level + 1) for f in fields)
        return code_for(value, kind)

    return visit(value, kind, 0)


def is_added_loop(loop: Loop) -> bool:
    """Whether it comes from `for_each_member`, and not from the author."""
    variables = loop.first.variables if isinstance(loop.first, Declaration) else ()
    return any(variable.name.startswith(_INDEX_PREFIX) for variable in variables)


def take_redeclarations(rewrite: Rewrite) -> list[Line]:
    """Cut out the redeclarations of built-in variables, since they must stand before our code."""
    unit = rewrite.unit
    lines = []
    for declaration in unit.declarations:
        if any(variable.name.startswith("gl_") for variable in declaration.variables):
            lines.append(unit.line_of(declaration).rewritten(unit.text_of(declaration)))
            rewrite.replace(declaration, "")
    return lines
