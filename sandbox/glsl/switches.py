"""The names that `#ifdef` asks about, as constants that are true or false."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.glsl.constants import Constant, Number, Value
from sandbox.glsl.source import Line, joined
from sandbox.glsl.tokens import Origin

_ASKING = re.compile(r"#\s*ifn?def\s+(\w+)|\bdefined\b[\s(]*(\w+)")
_DEFINING = re.compile(r"\s*#\s*(define|undef)\s+(\w+)(.*)")
# The driver, the sandbox or another viewer decides these.
_NOT_THE_AUTHORS = re.compile(
    r"(GL_|__|PLATFORM_|SANDBOX|MODEL_|(DOUBLE_)?BUFFER_|SCENE_|CONVOLUTION_|PYRAMID_)\w*"
    r"|GLSLVIEWER|HW_PERFORMANCE|POSTPROCESSING|BACKGROUND|FLOOR|(VERTEX|FRAGMENT)_SHADER"
)


@dataclass(frozen=True)
class IfdefSwitch(Constant):
    """A name that `#ifdef` asks about. One that is on has the origin of its word `define`, which
    `undef` can replace. One that is off has no token, so its place is negative, and its new text is
    a line for the top of the file.
    """

    def words_for(self, value: Value) -> dict[Origin, str]:
        (number,) = self.numbers
        if bool(value) == number.value:
            return {}
        return {number.origin: "undef" if number.value else f"#define {self.name}"}


def switches_of(lines: list[Line]) -> Iterator[IfdefSwitch]:
    """Find the author's switches.

    An include guard is none: it is asked about before it is defined.
    """
    directives = [line for line in lines if line.text.lstrip().startswith("#")]
    asked: dict[str, Line] = {}
    definitions: dict[str, list[Line]] = {}
    others = set()
    for line in directives:
        if found := _DEFINING.match(line.text):
            definitions.setdefault(found[2], []).append(line)
            if found[1] == "undef" or found[3].strip() or found[2] in asked:
                others.add(found[2])
        else:
            for names in _ASKING.findall(line.text):
                asked.setdefault("".join(names), line)
    code = joined([line for line in lines if not line.text.lstrip().startswith("#")])
    for number, (name, line) in enumerate(asked.items()):
        if name in others or _NOT_THE_AUTHORS.fullmatch(name) or re.search(rf"\b{name}\b", code):
            continue
        for defining in definitions.get(name, ()):
            if defining.is_authors:
                yield IfdefSwitch(name, (Number(Origin(defining, 1), True),))
        if name not in definitions and line.is_authors:
            yield IfdefSwitch(name, (Number(Origin(line, -1 - number), False),))
