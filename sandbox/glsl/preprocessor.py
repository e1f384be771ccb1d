"""GLSL's preprocessor. A shader file needs it first, to tell what is really declared and used."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from sandbox.errors import InputError, SceneError
from sandbox.glsl.source import Line

MAX_TOKENS = 3_000_000

_TOKEN = re.compile(
    r"[A-Za-z_]\w*|0[xX]\w+|\.?\d(?:[eE][+-]|[\w.])*|##|<<=?|>>=?|&&|\|\||\^\^|\+\+|--|[-+*/%<>=!&|^]=|\S",
    re.ASCII,
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)")
_DEFINE = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)")
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_Operator = Callable[[int, int], int]
_LEVELS: tuple[dict[str, _Operator], ...] = (  # the loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 31), ">>": lambda a, b: a >> (b & 31)},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "/": lambda a, b: int(a / b) if b else 0,
        "%": lambda a, b: a % b if b else 0,
    },
)
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_, "-": operator.neg, "+": operator.pos, "~": operator.invert,
}  # fmt: skip


class Token(NamedTuple):
    text: str
    line: Line
    hidden: frozenset[str] = frozenset()  # the macros that it came out of


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


def tokens_of(text: str, line: Line) -> list[Token]:
    return [Token(word, line) for word in _TOKEN.findall(text)]


def lines_of(tokens: Iterable[Token]) -> list[Line]:
    """Each keeps its origin, and what its author wrote, for errors."""
    return [
        line._replace(text=" ".join(token.text for token in run), written=line.text)
        for line, run in groupby(tokens, key=lambda token: token.line)
    ]


class Preprocessor:
    def __init__(self, defines: Mapping[str, str]) -> None:
        self.macros = {name: _Macro(None, [value]) for name, value in defines.items()}
        self.directives: list[Line] = []  # those in force that are not its own
        self.asked_about: set[str] = set()  # the names that conditions have looked for
        self._budget = MAX_TOKENS

    def run(self, lines: Iterable[Line]) -> list[Token]:
        done: list[Token] = []
        pending: list[Token] = []
        branches: list[tuple[bool, bool, Line]] = []  # whether it is on, and whether one has been
        for line in lines:
            is_on = not branches or branches[-1][0]
            if not (found := _DIRECTIVE.match(line.text)):
                pending += tokens_of(line.text, line) if is_on else ()
            elif found[1] in ("if", "ifdef", "ifndef"):
                holds = is_on and self._holds(found[1], found[2], line)
                branches.append((holds, holds or not is_on, line))
            elif found[1] in ("elif", "else", "endif"):
                if not branches:
                    raise SceneError(f"{line.place}: #{found[1]} with no #if")
                _, taken, opening = branches.pop()
                if found[1] != "endif":
                    holds = not taken and (found[1] == "else" or self._holds("if", found[2], line))
                    branches.append((holds, taken or holds, opening))
            elif is_on:
                if found[1] in ("define", "undef"):
                    done, pending = done + self._expand(pending) if pending else done, []
                self._obey(found[1], found[2], line)
        if branches:
            raise SceneError(
                f"{branches[-1][2].place}: this #if never ends; the file may be cut off"
            )
        return done + self._expand(pending)

    def _obey(self, directive: str, rest: str, line: Line) -> None:
        if directive == "error":
            raise InputError(f"{line.place}: {rest.strip()}")
        if directive == "define" and (found := _DEFINE.match(rest)):
            parameters = None if found[2] is None else re.findall(r"\w+", found[2])
            self.macros[found[1]] = _Macro(parameters, _TOKEN.findall(found[3]))
        elif directive == "undef":
            self.macros.pop(rest.strip(), None)
        elif directive:
            if directive == "extension":
                self.macros[rest.partition(":")[0].strip()] = _Macro(None, ["1"])
            self.directives.append(line)

    def _holds(self, directive: str, condition: str, line: Line) -> bool:
        names = re.findall(r"\w+", condition)
        self.asked_about.update(names)
        if directive != "if":
            return (bool(names) and names[0] in self.macros) == (directive == "ifdef")
        text = _DEFINED.sub(lambda found: f" {(found[1] or found[2]) in self.macros:d} ", condition)
        words = [token.text for token in reversed(self._expand(tokens_of(text, line)))]
        try:
            return bool(_value(words))
        except (IndexError, ValueError, RecursionError):
            raise SceneError(
                f"{line.place}: this condition is not a sum of whole numbers"
            ) from None

    def _expand(self, tokens: list[Token]) -> list[Token]:
        done, coming = [], tokens[::-1]
        while coming:
            name, line, hidden = token = coming.pop()
            macro = None if name in hidden else self.macros.get(name)
            is_call = bool(coming) and coming[-1].text == "("
            if macro is None or (macro.parameters is not None and not is_call):
                done.append(Token(str(line.number), line) if name == "__LINE__" else token)
                continue
            given = {}
            if macro.parameters is not None:
                arguments, closing = _arguments(coming, token)
                if len(arguments) != max(1, len(macro.parameters)):
                    raise SceneError(
                        f"{line.place}: {name} takes {len(macro.parameters)} arguments"
                    )
                given, hidden = (
                    dict(zip(macro.parameters, arguments, strict=False)),
                    hidden & closing.hidden,
                )
            body = self._substituted(macro.body, given, line, hidden | {name})
            if (budget := self._budget - len(body) - 1) < 0:
                raise InputError(f"{line.place}: macros grow past {MAX_TOKENS:,} words")
            self._budget = budget
            coming += reversed(body)
        return done

    def _substituted(
        self, body: list[str], given: dict[str, list[Token]], line: Line, hidden: frozenset[str]
    ) -> list[Token]:
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        for place, word in enumerate(body):
            if word == "##":
                continue
            is_pasted = "##" in body[max(0, place - 1) : place + 2]
            if word in given and not is_pasted and word not in expanded:
                expanded[word] = self._expand(given[word])
            source = (given if is_pasted else expanded).get(word, [Token(word, line)])
            tokens = [
                Token(t.text, line, t.hidden | hidden if t.hidden else hidden) for t in source
            ]
            if place and body[place - 1] == "##" and result and tokens:
                tokens[0] = tokens[0]._replace(text=result.pop().text + tokens[0].text)
            result += tokens
        return result


def _arguments(coming: list[Token], call: Token) -> tuple[list[list[Token]], Token]:
    """Takes them off the end of `coming`. Also returns the closing bracket."""
    arguments: list[list[Token]] = [[]]
    depth, _ = 1, coming.pop()
    while coming:
        token = coming.pop()
        depth += (token.text == "(") - (token.text == ")")
        if not depth:
            return arguments, token
        if token.text == "," and depth == 1:
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise SceneError(
        f"{call.line.place}: the call of {call.text} never ends; the file may be cut off"
    )


def _value(words: list[str], level: int = 0) -> int:
    """Of the expression at the end of `words`, which run backwards. An unknown name is 0."""
    if level < len(_LEVELS):
        value = _value(words, level + 1)
        while words and words[-1] in _LEVELS[level]:
            value = _LEVELS[level][words.pop()](value, _value(words, level + 1))
        return value
    if (word := words.pop()) == "(":
        value, _ = _value(words), words.pop()
        return value
    if word in _UNARY:
        return _UNARY[word](_value(words, level))
    if word.isidentifier():
        return 0
    digits = word.rstrip("uU")
    return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
