"""The words and signs of GLSL, each knowing where it was written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from sandbox.glsl.source import Line, joined

TOKEN = re.compile(
    r"[A-Za-z_]\w*|0[xX]\w+|\.?\d(?:[eE][+-]|[\w.])*|##|<<=?|>>=?|&&|\|\||\^\^|\+\+|--|[-+*/%<>=!&|^]=|\S",
    re.ASCII,
)
BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}  # by how they change the depth
MAX_BRACKETS = 1000  # that are open at once
# An author's name gets this in front where it would clash with one of the driver's, or of ours.
OWN_PREFIX = "sandbox_own_"


class Origin(NamedTuple):
    """Where a token was written: for one that came out of a macro, in that macro's definition."""

    line: Line
    place: int  # among the tokens of that line


class Token(NamedTuple):
    text: str
    line: Line  # where it takes effect
    origin: Origin | None = None  # None if nobody wrote it as it is
    hidden: frozenset[str] = frozenset()  # the macros that it came out of


def words_of(text: str) -> list[str]:
    return TOKEN.findall(text)


def mentions(lines: Iterable[Line], *names: str) -> bool:
    """Whether the code has one of these words, in any branch. It is far quicker than parsing."""
    code = joined(lines)
    return any(name in code and re.search(rf"\b{name}\b", code) for name in names)


def tokens_of(line: Line) -> list[Token]:
    return [Token(word, line, Origin(line, n)) for n, word in enumerate(words_of(line.text))]


def lines_of(tokens: Iterable[Token]) -> list[Line]:
    """Join tokens into lines, which keep their file and their author's text for error messages."""
    return [
        line.rewritten(" ".join(token.text for token in run))
        for line, run in groupby(tokens, key=lambda token: token.line)
    ]


def replace_tokens(line: Line, words: Mapping[int, str]) -> Line:
    """Replace the tokens at these indices, and keep the rest of the line as it was."""
    if not words:
        return line
    places = iter(range(len(line.text)))
    return line.rewritten(TOKEN.sub(lambda found: words.get(next(places), found[0]), line.text))


def renamed(lines: Iterable[Line], names: Mapping[str, str]) -> list[Line]:
    """Replace each word that is a key of `names` with its value."""
    result = []
    for line in lines:
        words = words_of(line.text) if any(name in line.text for name in names) else []
        result.append(
            replace_tokens(line, {n: names[w] for n, w in enumerate(words) if w in names})
        )
    return result


def format_tokens(tokens: Sequence[Token]) -> str:
    """Join tokens with the spaces that a person would write."""
    text = ""
    for before, word in pairwise(["(", *(token.text for token in tokens)]):
        is_call = word == "(" and before.isidentifier()
        is_joined = is_call or before in ("(", "[", ".") or word in (")", "[", "]", ".", ",")
        text += word if is_joined else f" {word}"
    return as_written(text)


def is_number(word: str) -> bool:
    return word.lstrip(".")[:1].isdigit()


def value_of(number: str) -> int | float:
    """The value of a numeric literal. Raises ValueError for one such as `1x`."""
    digits = number.lower()
    if digits.startswith("0x"):
        return int(digits.removesuffix("u"), 16)
    if digits.removesuffix("u").isdigit():
        return int(digits.removesuffix("u"), 8 if digits[0] == "0" else 10)
    return float(digits.removesuffix("f").removesuffix("l"))


def as_written(text: str) -> str:
    """Undo our renaming, so that each name is the one that its author wrote."""
    return text.replace(OWN_PREFIX, "")
