"""An upper bound on how often a shader's loops go round, where their text makes that plain."""

import math
import re
from collections import Counter
from dataclasses import dataclass

_NUMBER = r"-? ?(?:\d+\.?\d*|\.\d+)"
_CONSTANT = re.compile(rf"(?m)(?:#\s*define|\bconst\s+\w+)\s+(\w+)[ =]+({_NUMBER})\s*(?:;|$)")
_NAMED = re.compile(r"(?:#\s*define|\b(?:u?int|float))\s+(\w+)")
_COUNTING = re.compile(
    r"for\s*\(\s*(?:int|float)\s+(?P<counter>\w+)\s*=(?P<first>[^;]+);"
    r"\s*(?P=counter)\s*<=?(?P<last>[^;]+);"
    r"\s*(?:(?P=counter)\s*\+\+|\+\+\s*(?P=counter)|(?P=counter)\s*\+=(?P<step>[^(),]+))\s*\)"
)
_PART = re.compile(rf"\b{_COUNTING.pattern}\s*(?P<braced>(?={{))?|(?P<word>\w+)|[{{}}]")
_KEYWORDS = {"for", "while"}


@dataclass
class _Loop:
    rounds: float
    depth: int  # of braces. The loop has ended when they fall below it.


def most_iterations(code: str) -> float:
    """Of all loops together, in one run of `main`. Infinite if it cannot tell."""
    constants = _constants(code)
    macros = " ".join(re.findall(r"(?m)^\s*#\s*define\b.*", code))
    in_macros = set(re.findall(r"\w+", macros))
    costs: dict[str, float] = {}  # by the function's name. Overloads are summed.
    loops: list[_Loop] = []
    function = ""
    depth = 0
    for part in _PART.finditer(code):
        word = part["word"]
        repeats = math.prod(loop.rounds for loop in loops)
        if part["counter"]:
            rounds = _rounds(part, constants)
            costs[function] = costs.get(function, 0) + repeats * rounds
            # One with no braces is taken to last until the end of its block.
            loops.append(_Loop(rounds, depth + (part["braced"] is not None)))
        elif word in _KEYWORDS:
            return math.inf
        elif word and depth and word in costs:
            costs[function] = costs.get(function, 0) + repeats * costs[word]
        elif word and not depth and _is_definition(code, part.end()):
            function = word
        elif not word:
            depth += 1 if part[0] == "{" else -1
            loops = [loop for loop in loops if loop.depth <= depth]
    is_hidden = in_macros & {*costs, *_KEYWORDS} or _has_prototype(code, costs)
    return math.inf if is_hidden else sum(costs.values())


def _constants(code: str) -> dict[str, float]:
    """Those whose names mean nothing else."""
    definitions = Counter(_NAMED.findall(code))
    found = _CONSTANT.findall(code)
    return {name: _number(value, {}) for name, value in found if definitions[name] == 1}


def _rounds(header: re.Match[str], constants: dict[str, float]) -> float:
    counter = header["counter"]
    rest = _COUNTING.sub("", header.string[header.end() :])
    if re.search(rf"\b{counter}\s*([-+*/]?=(?!=)|--)|--\s*{counter}\b", rest):
        return math.inf
    span = _number(header["last"], constants) - _number(header["first"], constants)
    step = _number(header["step"] or "1", constants)
    return abs(span) / step + 2 if step > 0 and not math.isnan(span) else math.inf


def _number(text: str, constants: dict[str, float]) -> float:
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        return float(text.replace(" ", ""))
    return constants.get(text, math.nan)


def _is_definition(code: str, after_name: int) -> bool:
    return bool(re.compile(r"\s*\([^(){};]*\)\s*\{").match(code, after_name))


def _has_prototype(code: str, functions: dict[str, float]) -> bool:
    """Such a function may be called before its cost is known."""
    declared = re.findall(r"\b(?!return\b|else\b)\w+\s+(\w+)\s*\([^(){};]*\)\s*;", code)
    return any(name in functions for name in declared)
