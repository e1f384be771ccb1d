"""The plain numbers of a shader that can be given other values."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sandbox.glsl.parsing.syntax import Unit
from sandbox.glsl.rewrite import Rewrite
from sandbox.glsl.source import Line
from sandbox.glsl.tokens import Origin, Token, is_number, replace_tokens, tokens_of, value_of

Scalar = bool | int | float
Value = Scalar | tuple[float, ...]
Values = dict[str, Value]  # of constants, by their names

_VECTORS = {"vec2": 2, "vec3": 3, "vec4": 4}
_SCALARS: dict[str, type[Scalar]] = {"bool": bool, "int": int, "uint": int, "float": float}


@dataclass(frozen=True)
class Number:
    """A numeric or boolean literal, as its author wrote it."""

    origin: Origin
    value: Scalar
    is_negated: bool = False  # A minus stands before it, and is part of the value.
    is_unsigned: bool = False

    def text_for(self, value: Scalar) -> str:
        """Write a value as a literal of this one's type."""
        if isinstance(self.value, bool):
            return "true" if value else "false"
        shown = type(self.value)(-value if self.is_negated else value)
        text = f"{shown}u" if self.is_unsigned else str(shown)
        return f"({text})" if text.startswith("-") else text


@dataclass(frozen=True)
class Constant:
    """A named number, or a vector of them, that can be given another value."""

    name: str
    numbers: tuple[Number, ...]

    @property
    def line(self) -> Line:
        return self.numbers[0].origin.line

    @property
    def value(self) -> Value:
        values = tuple(number.value for number in self.numbers)
        return values if len(values) > 1 else values[0]

    def words_for(self, value: Value) -> dict[Origin, str]:
        """The new literal for each number. There are none if an edit has changed its length."""
        values = value if isinstance(value, tuple) else (value,)
        if len(values) != len(self.numbers):
            return {}
        pairs = zip(self.numbers, values, strict=True)
        return {number.origin: number.text_for(each) for number, each in pairs}


def defined_constants(lines: Iterable[Line]) -> Iterator[Constant]:
    """Each numeric `#define` of the author's, with the value that was written."""
    for line in lines:
        if "define" in line.text and line.is_authors:
            tokens = tokens_of(Line(line.written or line.text, line.path, line.number, line.tab))
            is_definition = [token.text for token in tokens[:2]] == ["#", "define"]
            if is_definition and (numbers := numbers_in(tokens[3:])):
                yield Constant(tokens[2].text, numbers)


def global_constants(unit: Unit) -> Iterator[Constant]:
    """Each global `const` with numbers of its own. One that is set from a macro follows that."""
    for variable in unit.globals:
        if "const" in variable.qualifiers and variable.initial and variable.line.is_authors:
            tokens = unit.tokens[variable.initial.start : variable.initial.end]
            numbers = numbers_in(tokens, _SCALARS.get(variable.type))
            if numbers and not any(token.hidden for token in tokens if is_number(token.text)):
                yield Constant(variable.name, numbers)


def literal_at(token: Token) -> Constant | None:
    """A number anywhere in the author's code, named after where it was written."""
    numbers = numbers_in([token]) if token.origin and token.origin.line.is_authors else ()
    if not numbers:
        return None
    line, place = numbers[0].origin
    return Constant(f"{line.place}#{place}", numbers)


def literals_of(unit: Unit) -> Iterator[Constant]:
    return filter(None, map(literal_at, unit.tokens))


def with_words(lines: list[Line], words: Mapping[Origin, str]) -> list[Line]:
    """Put each word at its origin. One with a negative place is a new line for the top."""
    added = []
    changed: dict[Line, dict[int, str]] = {}
    for (line, place), word in words.items():
        if place < 0:
            added.append(Line(word))
        else:
            changed.setdefault(line, {})[place] = word
    return added + [replace_tokens(line, changed.get(line, {})) for line in lines]


def set_in_code(rewrite: Rewrite, values: Values) -> None:
    """Give global `const`s and literals other values."""
    if not values:
        return
    if words := words_for([*global_constants(rewrite.unit), *literals_of(rewrite.unit)], values):
        for place, token in enumerate(rewrite.unit.tokens):
            if token.origin in words:
                rewrite.replace_word(place, words[token.origin])


def words_for(constants: Iterable[Constant], values: Values) -> dict[Origin, str]:
    """The new text of each literal, for the constants that are named in `values`."""
    words: dict[Origin, str] = {}
    for constant in constants:
        if constant.name in values:
            words |= constant.words_for(values[constant.name])
    return words


def numbers_in(tokens: Sequence[Token], kind: type[Scalar] | None = None) -> tuple[Number, ...]:
    """The literals of one plain number or of a full vector. Any other code gives none."""
    words = [token.text for token in tokens]
    if words[:1] == ["("] and words[-1] == ")":
        return numbers_in(tokens[1:-1], kind) if words[1] != "(" else ()
    if words[1:2] == ["("] and words[0] in _VECTORS and words[-1] == ")":
        ends = [place for place, word in enumerate(words[:-1]) if word == ","] + [len(words) - 1]
        parts = [tokens[start + 1 : end] for start, end in zip([1, *ends], ends, strict=False)]
        found = tuple(number for part in parts if (number := _number(part, float)))
        return found if len(found) == len(parts) == _VECTORS[words[0]] else ()
    number = _number(tokens, kind)
    return (number,) if number else ()


def _number(tokens: Sequence[Token], kind: type[Scalar] | None) -> Number | None:
    signs = [token.text for token in tokens[:-1]]
    if not tokens or signs not in ([], ["-"], ["+"]):
        return None
    word, _, origin, _ = tokens[-1]
    if origin and word in ("true", "false"):
        return Number(origin, word == "true")
    if not (origin and is_number(word)):
        return None
    try:
        value = value_of(word)
        if not math.isfinite(value):
            return None
    except (ValueError, OverflowError):
        return None
    is_negated = signs == ["-"]
    signed = -value if is_negated else value
    is_unsigned = word[-1] in "uU" and kind is not float
    return Number(origin, (kind or type(value))(signed), is_negated, is_unsigned)
