"""Changing a parsed shader, with each token staying on its author's line."""

from collections import defaultdict

from sandbox.glsl.syntax import Block, Node, Statement, Unit
from sandbox.glsl.tokens import Token


class Rewrite:
    """Collects changes by the places of the unit's tokens, which it leaves as they are.

    Where two wrappings start or end at one token, the earlier goes around the later.
    """

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._before: defaultdict[int, list[str]] = defaultdict(list)
        self._after: defaultdict[int, list[str]] = defaultdict(list)
        self._replaced: dict[int, str] = {}

    def wrap(self, node: Node, before: str, after: str) -> None:
        self._before[node.start].append(before)
        self._after[node.end - 1].insert(0, after)

    def add_before(self, node: Node, text: str) -> None:
        self.wrap(node, text, "")

    def add_after(self, node: Node, text: str) -> None:
        self.wrap(node, "", text)

    def open_with(self, body: Statement, statements: str) -> None:
        """They come first in the body of a function, a loop or a branch."""
        if isinstance(body, Block):
            self._after[body.start].append(statements)
        else:
            self.wrap(body, "{ " + statements, "}")

    def replace(self, node: Node, text: str) -> None:
        self._replaced |= dict.fromkeys(range(node.start, node.end), "")
        self._replaced[node.start] = text

    def replace_word(self, place: int, text: str) -> None:
        self._replaced[place] = text

    def tokens(self) -> list[Token]:
        """What was added is one token, however many words it has."""
        result = []
        for place, token in enumerate(self.unit.tokens):
            if place in self._before:
                result.append(Token(" ".join(self._before[place]), token.line))
            if place in self._replaced:
                result.append(Token(self._replaced[place], token.line))
            else:
                result.append(token)
            if place in self._after:
                result.append(Token(" ".join(self._after[place]), token.line))
        return result
