"""Changing a parsed shader, with each token staying on its author's line."""

from collections import defaultdict
from typing import NamedTuple

from sandbox.glsl.syntax import Block, Node, Statement, Unit
from sandbox.glsl.tokens import Token


class _Wrapping(NamedTuple):
    node: Node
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

    def wrap(self, node: Node, before: str, after: str) -> None:
        self._wrappings.append(_Wrapping(node, before, after))

    def add_before(self, node: Node, text: str) -> None:
        self.wrap(node, text, "")

    def add_after(self, node: Node, text: str) -> None:
        self.wrap(node, "", text)

    def open_with(self, body: Statement, statements: str) -> None:
        """They come first in the body of a function, a loop or a branch."""
        if isinstance(body, Block):
            self.add_after(Node(body.start, body.start + 1), statements)
        else:
            self.wrap(body, "{ " + statements, "}")

    def close_with(self, body: Block, statements: str) -> None:
        self.add_before(Node(body.end - 1, body.end), statements)

    def replace(self, node: Node, text: str) -> None:
        self._replaced |= dict.fromkeys(range(node.start, node.end), "")
        self._replaced[node.start] = text

    def replace_word(self, place: int, text: str) -> None:
        self._replaced[place] = text

    def tokens(self) -> list[Token]:
        """One for each of the unit's, with all that was added around it."""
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
        return tokens
