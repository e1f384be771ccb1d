"""GLSL's preprocessor: from lines to the tokens that the compiler sees."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from sandbox.errors import InputError, SceneError
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import BRACKETS, MAX_BRACKETS, Token, tokens_of, value_of

MAX_TOKENS = 1_000_000  # that come out of macros
MAX_MACRO_DEPTH = 200  # of calls within the arguments of calls

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)")
_DEFINE = re.compile(r"\s*(\w+)(\()?")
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
        "%": lambda a, b: int(math.fmod(a, b)) if b else 0,
    },
)
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_, "-": operator.neg, "+": operator.pos, "~": operator.invert,
}  # fmt: skip


class RunawayError(InputError):
    """A driver would take very long over this code, or run out of stack."""


class Macro(NamedTuple):
    parameters: list[str] | None
    body: list[Token]


class _Branch(NamedTuple):
    """The current branch of an `#if` that is still open."""

    is_on: bool
    is_settled: bool  # No later branch of this `#if` can be on.
    opening: Line


class Preprocessor:
    """Expands macros and follows conditions. Its macros last from one `run` to the next."""

    def __init__(self, defines: Mapping[str, str]) -> None:
        self.macros = {name: _plain_macro(value) for name, value in defines.items()}
        self.definitions: list[Line] = []  # every #define and #undef that was in force
        self.directives: list[Line] = []  # those in force that are not its own
        self.asked_about: set[str] = set()  # the names that conditions have looked for
        self._budget = MAX_TOKENS
        self._depth = 0

    def run(self, lines: Iterable[Line]) -> list[Token]:
        done: list[Token] = []
        pending: list[Token] = []
        branches: list[_Branch] = []
        for line in lines:
            is_on = not branches or branches[-1].is_on
            if not (found := _DIRECTIVE.match(line.text)):
                if is_on:
                    pending += tokens_of(line)
            elif found[1] in ("if", "ifdef", "ifndef"):
                holds = is_on and self._holds(found[1], found[2], line)
                branches.append(_Branch(holds, holds or not is_on, line))
            elif found[1] in ("elif", "else", "endif"):
                if not branches:
                    raise SceneError(f"{line.place}: #{found[1]} with no #if")
                _, taken, opening = branches.pop()
                if found[1] != "endif":
                    holds = not taken and (found[1] == "else" or self._holds("if", found[2], line))
                    branches.append(_Branch(holds, taken or holds, opening))
            elif is_on:
                if found[1] in ("define", "undef"):
                    done += self._expand(pending)
                    pending = []
                self._obey(found[1], found[2], line)
        if branches:
            place = branches[-1].opening.place
            raise SceneError(f"{place}: this #if never ends; the file may be cut off")
        done += self._expand(pending)
        _check_depth(done)
        return done

    def _obey(self, directive: str, rest: str, line: Line) -> None:
        if directive == "error":
            raise InputError(f"{line.place}: {rest.strip()}")
        if directive == "define" and (found := _DEFINE.match(rest)):
            self.macros[found[1]] = _defined(tokens_of(line)[3:], has_parameters=bool(found[2]))
            self.definitions.append(line)
        elif directive == "undef":
            self.macros.pop(rest.strip(), None)
            self.definitions.append(line)
        elif directive:
            if directive == "extension":
                self.macros[rest.partition(":")[0].strip()] = _plain_macro("1")
            self.directives.append(line)

    def _holds(self, directive: str, condition: str, line: Line) -> bool:
        names = re.findall(r"\w+", condition)
        self.asked_about.update(names)
        if directive != "if":
            is_defined = bool(names) and names[0] in self.macros
            return is_defined if directive == "ifdef" else not is_defined
        text = _DEFINED.sub(lambda found: f" {(found[1] or found[2]) in self.macros:d} ", condition)
        words = [token.text for token in reversed(self._expand(tokens_of(line.rewritten(text))))]
        try:
            return bool(_value(words))
        except (IndexError, TypeError, ValueError, OverflowError, RecursionError):
            raise SceneError(
                f"{line.place}: this condition is not a sum of whole numbers"
            ) from None

    def _expand(self, tokens: list[Token]) -> list[Token]:
        done = []
        coming = tokens[::-1]
        while coming:
            token = coming.pop()
            name, line, _, hidden = token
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
                self._spend(sum(map(len, arguments)), line)
                given = dict(zip(macro.parameters, arguments, strict=False))
                hidden &= closing.hidden
            coming += reversed(self._substituted(macro.body, given, line, hidden | {name}))
        return done

    def _expand_argument(self, tokens: list[Token], line: Line) -> list[Token]:
        if self._depth == MAX_MACRO_DEPTH:
            raise RunawayError(f"{line.place}: macros are nested over {MAX_MACRO_DEPTH} deep")
        self._depth += 1
        expanded = self._expand(tokens)
        self._depth -= 1
        return expanded

    def _substituted(
        self, body: list[Token], given: dict[str, list[Token]], line: Line, hidden: frozenset[str]
    ) -> list[Token]:
        self._spend(1 + len(body), line)
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        follows_paste = False
        for place, (word, _, origin, _) in enumerate(body):
            if word == "##":
                follows_paste = True
                continue
            if word not in given:
                tokens = [Token(word, line, origin, hidden)]
            else:
                leads_paste = place + 1 < len(body) and body[place + 1].text == "##"
                if not (follows_paste or leads_paste or word in expanded):
                    expanded[word] = self._expand_argument(given[word], line)
                source = given[word] if follows_paste or leads_paste else expanded[word]
                self._spend(len(source), line)
                tokens = [
                    Token(t.text, line, t.origin, t.hidden | hidden if t.hidden else hidden)
                    for t in source
                ]
            if follows_paste and result and tokens:
                pasted = result.pop().text + tokens[0].text
                self._spend(len(pasted), line)
                tokens[0] = Token(pasted, line, None, tokens[0].hidden)
            follows_paste = False
            result += tokens
        return result

    def _spend(self, tokens: int, line: Line) -> None:
        self._budget -= tokens
        if self._budget < 0:
            raise RunawayError(f"{line.place}: macros grow past {MAX_TOKENS:,} words")


def driver_preprocessor(strict_lines: list[Line], extensions: Iterable[str]) -> Preprocessor:
    """A preprocessor with the macros that a driver defines for this strict shader."""
    version = strict_lines[0].text.split()[1]
    macros = dict.fromkeys([*extensions, "GL_core_profile"], "1")
    return Preprocessor(macros | {"__VERSION__": version, "__FILE__": "0"})


def _check_depth(tokens: list[Token]) -> None:
    depths = accumulate(BRACKETS.get(token.text, 0) for token in tokens)
    for token, depth in zip(tokens, depths, strict=True):
        if depth > MAX_BRACKETS:
            raise RunawayError(
                f"{token.line.place}: brackets are nested over {MAX_BRACKETS:,} deep"
            )


def _plain_macro(value: str) -> Macro:
    return Macro(None, [Token(value, Line(""))])


def _defined(after_name: list[Token], has_parameters: bool) -> Macro:
    words = [token.text for token in after_name]
    if not (has_parameters and ")" in words):
        return Macro(None, after_name)
    closing = words.index(")")
    return Macro([word for word in words[1:closing] if word != ","], after_name[closing + 1 :])


def _arguments(coming: list[Token], call: Token) -> tuple[list[list[Token]], Token]:
    """Pop a macro call's arguments off `coming`. Also returns the closing bracket."""
    arguments: list[list[Token]] = [[]]
    coming.pop()  # the opening bracket
    depth = 1
    while coming:
        token = coming.pop()
        if token.text == "(":
            depth += 1
        elif token.text == ")":
            depth -= 1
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
    """Evaluate the expression at the end of `words`, which run backwards. An unknown name is 0."""
    if level < len(_LEVELS):
        value = _value(words, level + 1)
        while words and words[-1] in _LEVELS[level]:
            value = _LEVELS[level][words.pop()](value, _value(words, level + 1))
        return value
    if (word := words.pop()) == "(":
        value = _value(words)
        words.pop()  # the closing bracket
        return value
    if word in _UNARY:
        return _UNARY[word](_value(words, level))
    if word.isidentifier():
        return 0
    return operator.index(value_of(word))  # type: ignore[arg-type]
