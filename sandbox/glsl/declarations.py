"""What a preprocessed shader declares, and WebGL's rule that every variable starts at zero."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sandbox.glsl.preprocessor import Token, tokens_of
from sandbox.glsl.source import Line

_PLAIN_TYPE = re.compile(r"float|u?int|bool|[biu]?vec[234]|mat[234](x[234])?")
_OTHER_TYPE = re.compile(r"void|[iu]?(sampler|image)([123]D|Cube)\w*")
_INPUTS = {"in", "varying", "attribute"}
_NOT_OURS = {"uniform", "out", "inout", "const", "buffer", "shared", *_INPUTS}
_QUALIFIERS = {"highp", "mediump", "lowp", "flat", "smooth", "invariant", "centroid", *_NOT_OURS}
_ODD = re.compile(r"[1357]\.0*f? \)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Variable(NamedTuple):
    name: str
    type: str
    dimensions: int  # of an array
    qualifiers: frozenset[str]
    initial: str  # empty if it has none
    line: Line
    start: int  # the places of its type,
    end: int  # and of the comma or semicolon after it

    @property
    def is_input(self) -> bool:
        return bool(self.qualifiers & _INPUTS)


class Declarations:
    """A type with a name after it is a declaration wherever it stands, so no grammar is needed."""

    def __init__(self, tokens: list[Token]) -> None:
        self.globals: list[Variable] = []
        self.functions: set[str] = set()
        self.at_start: list[str] = []  # statements, for before `main`
        self._tokens = tokens
        self._words = [token.text for token in tokens] + [";"] * 3
        self._structs: dict[str, list[Variable]] = {}
        self._before: defaultdict[int, str] = defaultdict(str)  # what goes in before each token
        self._dropped: set[int] = set()
        self._scan()

    def zeroed(self) -> list[Token]:
        tokens: list[Token] = []
        for place, token in enumerate(self._tokens):
            if place in self._before:
                tokens += tokens_of(self._before[place], tokens[-1].line if tokens else token.line)
            if place not in self._dropped:
                tokens.append(token)
        return tokens

    def define_negative_powers(self) -> None:
        """GLSL leaves them open, and browsers drop the sign, unless they can multiply instead."""
        words = self._words
        if {"pow", "abs"} & self.functions or any(
            a == "abs" and b != "(" for a, b in pairwise(words)
        ):
            return
        for place in (n for n, pair in enumerate(pairwise(words)) if pair == ("pow", "(")):
            comma = self._end_of_value(place + 2)
            if words[comma] == "," and not _ODD.fullmatch(" ".join(words[comma + 1 : comma + 3])):
                self._before[place + 2] += "abs("
                self._before[comma] += ")"

    def make_plain(self, variable: Variable) -> None:
        """So that it is an ordinary global, as is any that is declared along with it."""
        place = variable.start - 1
        while self._words[place] in _QUALIFIERS:
            self._dropped.add(place)
            place -= 1

    def _scan(self) -> None:
        words, depth, place = self._words, 0, 0
        while place < len(self._tokens):
            word = words[place]
            if word == "struct":
                place = self._struct(place, depth)
            elif word == "{" and not depth and words[place - 1] != ")":  # a block of uniforms
                place = self._after(place)
            elif (
                self._is_type(word) and words[name := self._past_brackets(place + 1)].isidentifier()
            ):
                is_function = words[name + 1] == "("
                place = self._function(name) if is_function else self._declare(place, word, depth)
            else:
                depth, place = depth + (word == "{") - (word == "}"), place + 1

    def _is_type(self, word: str) -> bool:
        return word in self._structs or bool(
            _PLAIN_TYPE.fullmatch(word) or _OTHER_TYPE.fullmatch(word)
        )

    def _struct(self, place: int, depth: int) -> int:
        words = self._words
        opening = place + 1 + (words[place + 1] != "{")
        name, end, fields = words[place + 1], self._after(opening), []
        field = opening + 1
        while field < end - 1:
            found = (
                list(self._variables(field, words[field])) if self._is_type(words[field]) else []
            )
            fields += found
            field = found[-1].end + 1 if found else field + 1
        self._structs[name] = fields
        return self._declare(end - 1, name, depth) if words[end].isidentifier() else end

    def _function(self, name: int) -> int:
        words, end = self._words, self._after(name + 1)
        if words[end] == "{":
            self.functions.add(words[name])
            for place in range(name + 2, end):
                if self._is_type(words[place]) and "out" in self._qualifiers(place):
                    for parameter in list(self._variables(place, words[place]))[:1]:
                        self._before[end + 1] += self._zeroing(parameter.name, parameter)
        return end

    def _declare(self, place: int, kind: str, depth: int) -> int:
        variables = list(self._variables(place, kind))
        self.globals += variables * (not depth)
        in_a_list = self._words[place - 1 - len(self._qualifiers(place))] in ("(", ")", "else")
        for variable in variables:
            if variable.initial or variable.qualifiers & _NOT_OURS:
                continue
            end = variable.end
            if _PLAIN_TYPE.fullmatch(kind) and not variable.dimensions:
                self._before[end] += f"= {kind}(0)"
            elif not depth:
                self.at_start.append(self._zeroing(variable.name, variable))
            elif not in_a_list and kind != "{":
                # The rest of the list gets a declaration of its own.
                self._before[end] += "; " + self._zeroing(variable.name, variable)
                if self._words[end] == ",":
                    self._dropped.add(end)
                    brackets = self._words[place + 1 : self._past_brackets(place + 1)]
                    self._before[end] += " ".join([kind, *brackets])
        return variables[-1].end if variables else place + 1

    def _variables(self, start: int, kind: str) -> Iterator[Variable]:
        words, qualifiers = self._words, self._qualifiers(start)
        place = self._past_brackets(start + 1)
        shared = words[start + 1 : place].count("[")
        while place < len(self._tokens) and words[place].isidentifier():
            end = self._end_of_value(named := self._past_brackets(place + 1))
            dimensions = shared + (named > place + 1)
            initial, line = " ".join(words[named + 1 : end]), self._tokens[place].line
            yield Variable(words[place], kind, dimensions, qualifiers, initial, line, start, end)
            if words[end] != ",":
                return
            place = end + 1

    def _zeroing(self, target: str, variable: Variable, level: int = 0) -> str:
        if variable.dimensions:
            n, inner = f"sandbox_n{level}", variable._replace(dimensions=variable.dimensions - 1)
            body = self._zeroing(f"{target}[{n}]", inner, level + 1)
            return f"for (int {n} = 0; {n} < {target}.length(); {n}++) {{ {body} }} "
        if _PLAIN_TYPE.fullmatch(variable.type):
            return f"{target} = {variable.type}(0); "
        fields = self._structs.get(variable.type, ()) if level < 16 else ()
        return "".join(self._zeroing(f"{target}.{each.name}", each, level + 1) for each in fields)

    def _qualifiers(self, place: int) -> frozenset[str]:
        first = place
        while self._words[first - 1] in _QUALIFIERS:
            first -= 1
        return frozenset(self._words[first:place])

    def _end_of_value(self, place: int) -> int:
        while self._words[place] not in (",", ";", ")", "}"):
            place = self._after(place) if self._words[place] in _CLOSERS else place + 1
        return place

    def _past_brackets(self, place: int) -> int:
        while self._words[place] == "[":
            place = self._after(place)
        return place

    def _after(self, opening: int) -> int:
        """The place after the bracket that closes this one, or the end."""
        words, depth = self._words, 0
        for place in range(opening, len(self._tokens)):
            depth += (words[place] in _CLOSERS) - (words[place] in (")", "]", "}"))
            if depth <= 0:
                return place + 1
        return len(self._tokens)
