"""A shader file's own uniforms and its constants, as parameters."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sandbox.errors import InputError
from sandbox.glsl.automatic_uniforms import is_automatic
from sandbox.glsl.constants import Constant
from sandbox.glsl.source import Line
from sandbox.scene.param import Param
from sandbox.scene.viewers.shader_passes import ShaderPass

_NUMBER = re.compile(r"(?<![\w.])[-+]? ?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\btrue\b|\bfalse\b")
_DIRECTIVE = re.compile(
    r"\s*#\s*iUniform\s+(\w+)\s+(\w+)\s*(?:=(.*?))?\s*(?:\bin\s*\{(.*)\})?\s*(?:\bstep\b(.*?))?;?\s*$"
)
_TYPE = re.compile(r"float|u?int|bool|(?:[iu]?vec|color)([234])")
_CONSTANT = re.compile(r"\s*(\w+\s*\()?[-+\d.eEfu,\s]*(true|false)?\s*\)?\s*")


class OwnUniform(NamedTuple):
    name: str
    type: str
    initial: str
    limits: str = ""
    step: str = ""
    place: str = ""  # of its `#iUniform`

    def param(self) -> Param[Any]:
        length = int(self.type[-1]) if self.type[-1].isdigit() else 1
        numbers = _numbers(self.initial) or [0.0]
        limits = _numbers(self.limits)
        low = high = None
        if half := len(limits) // 2:  # A vector's are two vectors.
            if not self.initial:
                numbers = [min(limits[:half])]
            low = min(limits[:half] + numbers)
            high = max(limits[half:] + numbers)
        default: Any = tuple((numbers * length)[:length]) if length > 1 else numbers[0]
        if self.type in ("int", "uint"):
            default = int(default)
        elif self.type == "bool":
            default = bool(default)
        step = next(iter(_numbers(self.step)), None)
        is_color = "color" in self.type or _looks_like_color(self.name, default)
        try:
            return Param(default, low, high, step=step, color=is_color and length > 2)
        except ValueError as error:
            raise InputError(f"{self.place}: {error}") from None


def own_uniforms(passes: Iterable[ShaderPass]) -> dict[str, OwnUniform]:
    found: dict[str, OwnUniform] = {}
    for each in passes:
        for variable in each.code.used_uniforms():
            initial = each.code.unit.text_of(variable.initial) if variable.initial else ""
            is_plain = _TYPE.fullmatch(variable.type) and _CONSTANT.fullmatch(initial)
            is_channel_size = variable.name.removesuffix("Resolution") in each.channels
            is_filled_in = is_channel_size or is_automatic(variable.name, variable.type)
            if is_plain and not (variable.dimensions or is_filled_in):
                found.setdefault(variable.name, OwnUniform(variable.name, variable.type, initial))
        for line in each.code.directives:
            if line.directive == "iUniform":
                declared = _declared_by(line)
                found[declared.name] = declared
    return found


def _declared_by(directive: Line) -> OwnUniform:
    parts = _DIRECTIVE.match(directive.text)
    if not (parts and _TYPE.fullmatch(parts[1])):
        example = "#iUniform float NAME = 1.0 in {0.0, 2.0}"
        raise InputError(f"{directive.place}: write it as {example}")
    kind, name, initial, limits, step = parts.groups("")
    return OwnUniform(name, kind, initial, limits, step, directive.place)


class ConstantParam(Param[Any]):
    """A constant in a shader's code. A new value takes a recompile."""

    is_constant = True

    def __init__(self, constant: Constant) -> None:
        low = 0 if constant.numbers[0].is_unsigned and not constant.numbers[0].is_negated else None
        is_color = _looks_like_color(constant.name, constant.value)
        super().__init__(constant.value, low, color=is_color)


def constant_params(passes: Sequence[ShaderPass]) -> dict[str, Param[Any]]:
    """A parameter sets every constant of its name. Its default is that of the image's last."""
    constants = {each.name: each for found in passes for each in found.code.constants}
    return {name: ConstantParam(constant) for name, constant in constants.items()}


def _looks_like_color(name: str, value: object) -> bool:
    fits = isinstance(value, tuple) and len(value) > 2 and min(value) >= 0
    return fits and bool(re.search(r"(?i)colou?r|tint", name))


def _numbers(text: str) -> list[float]:
    words = (word.replace(" ", "") for word in _NUMBER.findall(text))
    return [float({"true": 1, "false": 0}.get(word, word)) for word in words]
