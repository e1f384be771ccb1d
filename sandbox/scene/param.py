"""Scene parameters: set from the command line, by keys, or by the quality level."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Generic, Protocol, Self, TypeVar, cast, overload

from sandbox.errors import InputError
from sandbox.world.quality import LEVELS

Value = bool | int | float | str
T = TypeVar("T", bool, int, float, str)

_SWITCH = {"1": True, "true": True, "on": True, "yes": True}
_SWITCH |= {"0": False, "false": False, "off": False, "no": False}


class Param(Generic[T]):
    """A class attribute of a scene, read as `self.name`. Its type is that of its default.

    `by_quality` gives a value for each level, `minimum` first, used until the user sets one.
    """

    def __init__(
        self,
        default: T | None = None,
        low: float | None = None,
        high: float | None = None,
        *,
        step: float | None = None,
        choices: Sequence[T] = (),
        by_quality: Sequence[T] = (),
    ) -> None:
        if by_quality and len(by_quality) != len(LEVELS):
            raise ValueError(f"by_quality needs {len(LEVELS)} values, from minimum to ultra")
        if default is None and not by_quality:
            raise ValueError("a Param needs a default, or by_quality")
        self.default: T = by_quality[-1] if default is None else default
        if not isinstance(self.default, Value):
            raise TypeError(f"a Param holds a bool, int, float or str, not {default!r}")
        self.low = -math.inf if low is None else low
        self.high = math.inf if high is None else high
        self.step = step
        self.choices: tuple[T, ...] = tuple(choices)
        self.by_quality: tuple[T, ...] = tuple(by_quality)
        self.name = ""
        values: list[Value] = [self.default, *by_quality]
        for value in values:
            if not self.allows(value):
                raise ValueError(f"this Param must be {self.domain}, and {value!r} is not")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, scene: None, owner: type) -> Self: ...
    @overload
    def __get__(self, scene: _Owner, owner: type) -> T: ...
    def __get__(self, scene: _Owner | None, owner: type) -> Self | T:
        if scene is None:
            return self
        scene._param_values.read.add(self.name)
        return cast("T", scene._param_values.of(self))

    def __set__(self, scene: _Owner, value: T) -> None:
        scene._param_values.given[self.name] = value

    @property
    def domain(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        if isinstance(self.default, bool | str):
            return "on or off" if isinstance(self.default, bool) else "text"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        low = f" from {self.low:.10g}" if self.low > -math.inf else ""
        return kind + low + (f" up to {self.high:.10g}" if self.high < math.inf else "")

    def allows(self, value: Value) -> bool:
        if isinstance(value, str) != isinstance(self.default, str):
            return False
        if self.choices or isinstance(value, str):
            return not self.choices or value in self.choices
        if isinstance(self.default, int) and not isinstance(value, int):
            return False
        return self.low <= value <= self.high and abs(value) != math.inf

    def parse(self, text: str) -> Value:
        try:
            kind = type(self.default)
            value: Value = _SWITCH[text.lower()] if kind is bool else kind(text)
            if self.allows(value):
                return value
        except (KeyError, ValueError):
            pass
        raise InputError(f"{self.name} must be {self.domain}, not {text!r}")

    def nudged(self, value: Value, direction: int) -> Value:
        """The value after one press of `-` (-1) or `=` (+1)."""
        if self.choices:
            options: list[Value] = list(self.choices)
            place = options.index(value) if value in options else 0
            return options[(place + direction) % len(options)]
        if isinstance(value, bool | str):
            return not value if isinstance(value, bool) else value
        span = self.high - self.low
        rough = span / 20 if 0 < span < math.inf else abs(float(self.default)) / 10 or 0.1
        step = self.step or float(f"{rough:.1g}")
        whole = isinstance(self.default, int)
        if whole and not self.step:
            step = 1 if span <= 64 else max(1, step)
        moved = min(self.high, max(self.low, value + direction * step))
        return round(moved) if whole else float(f"{moved:.10g}")


@dataclass
class ParamValues:
    """The parameters of one running scene."""

    given: dict[str, Value]  # by the user, or by the scene itself
    level: int
    read: set[str] = field(default_factory=set)

    def of(self, param: Param[Any]) -> Value:
        default = param.by_quality[self.level] if param.by_quality else param.default
        return self.given.get(param.name, default)


class _Owner(Protocol):
    _param_values: ParamValues


def params_of(scene_type: type) -> dict[str, Param[Any]]:
    members = {name: v for base in reversed(scene_type.__mro__) for name, v in vars(base).items()}
    return {name: member for name, member in members.items() if isinstance(member, Param)}


def parse_values(params: Mapping[str, Param[Any]], texts: Mapping[str, str]) -> dict[str, Value]:
    for name in texts.keys() - params.keys():
        known = get_close_matches(name, params) or params
        hint = f"try {', '.join(known)}" if known else "it has none"
        raise InputError(f"the scene has no parameter {name!r}; {hint}")
    return {name: params[name].parse(text) for name, text in texts.items()}


def format_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
