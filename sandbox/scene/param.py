"""Scene parameters: set from the command line, by keys, or by the quality level."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Generic, Protocol, Self, TypeVar, cast, overload

from sandbox.errors import InputError
from sandbox.quality.levels import LEVELS, Quality

Value = bool | int | float | str | tuple[float, ...]
T = TypeVar("T", bool, int, float, str, tuple[float, ...])

_SWITCH = {"1": True, "true": True, "on": True, "yes": True}
_SWITCH |= {"0": False, "false": False, "off": False, "no": False}


class Param(Generic[T]):
    """A class attribute of a scene, read as `self.name`. Its type is that of its default.

    `by_quality` gives a value for each level, `minimum` first, used until the user sets one.
    Two to four numbers make a vector or, with `color`, a colour. `log` is for its slider and keys.
    """

    is_constant = False  # It stands for a constant of a shader file, which is compiled in.

    def __init__(
        self,
        default: T | None = None,
        low: float | None = None,
        high: float | None = None,
        *,
        step: float | None = None,
        choices: Sequence[T] = (),
        by_quality: Sequence[T] = (),
        color: bool = False,
        log: bool = False,
    ) -> None:
        default = _plain(default)
        by_quality = list(map(_plain, by_quality))
        if by_quality and len(by_quality) != len(LEVELS):
            raise ValueError(f"by_quality needs {len(LEVELS)} values, from minimum to ultra")
        if default is None and not by_quality:
            raise ValueError("a Param needs a default, or by_quality")
        self.default: T = by_quality[-1] if default is None else default
        if type(self.default) is int and float in map(type, [*choices, *by_quality]):
            self.default = float(self.default)  # type: ignore[assignment]
        if not isinstance(self.default, bool | int | float | str | tuple):
            raise TypeError(f"a Param holds a bool, a number, a str or a vector, not {default!r}")
        self.length: int | None = len(self.default) if isinstance(self.default, tuple) else None
        if self.length not in ((3, 4) if color else (None, 2, 3, 4)):
            raise ValueError(
                f"a {'color is 3' if color else 'vector is 2'} to 4 numbers, not {default!r}"
            )
        if log and not (low and low > 0):
            raise ValueError("log=True needs a `low` above 0")
        self.color = color
        self.log = log
        usual_low = 0.0 if color else -math.inf
        self.low = usual_low if low is None else low
        self.high = math.inf if high is None else high
        self.step = step
        self.choices: tuple[T, ...] = tuple(map(_plain, choices))
        self.by_quality: tuple[T, ...] = tuple(by_quality)
        self.name = ""
        values: list[Value] = [self.default, *by_quality]
        for value in values:
            if not self.allows(value):
                raise ValueError(f"this Param must be {self.domain}, and {value!r} is not")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    @overload
    def __get__(self, scene: None, owner: type) -> Self: ...
    @overload
    def __get__(self, scene: _Owner, owner: type) -> T: ...
    def __get__(self, scene: _Owner | None, owner: type) -> Self | T:
        if scene is None:
            return self
        scene._param_values.note_read(self.name)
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
        if self.length:
            kind = f"{self.length} numbers"
        if self.color:
            kind += " or #rrggbb"
        low = f" from {self.low:.10g}" if self.low > -math.inf else ""
        high = f" up to {self.high:.10g}" if self.high < math.inf else ""
        return kind + low + high

    def allows(self, value: Value) -> bool:
        if any(isinstance(value, kind) != isinstance(self.default, kind) for kind in (str, tuple)):
            return False
        if self.choices:
            return value in self.choices
        if isinstance(value, str):
            return True
        if isinstance(self.default, int) and not isinstance(value, int):
            return False
        numbers = _as_numbers(value)
        fit = all(self.low <= n <= self.high and abs(n) != math.inf for n in numbers)
        return fit and len(numbers) == (self.length or 1)

    def parse(self, given: object) -> Value:
        """Make a checked value from text, or from a value as JSON or a script has it."""
        try:
            value = self._converted(_plain(given))
            if self.allows(value):
                return value
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise InputError(f"{self.name} must be {self.domain}, not {given!r}")

    def _converted(self, given: Any) -> Value:
        kind: Any = type(self.default)
        if not isinstance(given, str | os.PathLike | int | float | tuple):
            raise TypeError
        if kind is bool:
            return _SWITCH[str(given).lower()]
        if kind is int and isinstance(given, float) and not given.is_integer():
            raise ValueError
        if kind is not tuple:
            return cast("Value", kind(given))
        if not isinstance(given, str):
            numbers: tuple[float, ...] = tuple(given)  # type: ignore[arg-type]
        elif self.color and given.strip().startswith("#"):
            numbers = tuple(round(byte / 255, 6) for byte in bytes.fromhex(given.strip()[1:]))
        else:
            numbers = tuple(map(float, re.split(r"[,;\s]+", given.strip("()[] "))))
        lacks_alpha = self.color and len(numbers) == 3 and self.length == 4
        return (*numbers, 1.0) if lacks_alpha else numbers

    def nudged(self, value: Value, direction: int) -> Value:
        """The value after one press of `-` (-1) or `=` (+1)."""
        if self.choices:
            options: list[Value] = list(self.choices)
            place = options.index(value) if value in options else 0
            return options[(place + direction) % len(options)]
        if isinstance(value, bool | str):
            return not value if isinstance(value, bool) else value
        if isinstance(value, tuple):
            return tuple(self._moved(number, direction) for number in value)
        return self._moved(value, direction)

    def _moved(self, value: float, direction: int) -> float:
        whole = isinstance(self.default, int)
        if self.log and not self.step:
            moved = float(f"{value * 10 ** (direction / 10):.3g}")  # ten presses to a factor of ten
            if whole and round(moved) == value:
                moved = value + direction
        else:
            moved = value + direction * (self.step or self._usual_step())
        moved = min(self.high, max(self.low, moved))
        return round(moved) if whole else float(f"{moved:.10g}")

    def _usual_step(self) -> float:
        """About a twentieth of its range or, if it has none, a tenth of its default."""
        span = self.high - self.low
        size = max(map(abs, _as_numbers(self.default)))
        rough = span / 20 if 0 < span < math.inf else size / 10 or 0.1
        step = float(f"{rough:.1g}")
        if isinstance(self.default, int):
            return 1 if span <= 64 else max(1, step)
        return step


def _plain(value: Any) -> Any:
    """Any sequence of numbers as a tuple of floats, and numpy's numbers as Python's."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(float, value)) if isinstance(value, list | tuple) else value


def _as_numbers(value: Any) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (value,)


@dataclass
class ParamValues:
    """The parameters of one running scene."""

    given: dict[str, Value]  # by the user, or by the scene itself
    quality: Quality
    is_drawing: bool = False
    # The names that hooks have read. Others that the governor turns have names with a dot.
    read: set[str] = field(default_factory=set)
    read_outside_drawing: set[str] = field(default_factory=set)

    def of(self, param: Param[Any]) -> Value:
        if param.name in self.given:
            return self.given[param.name]
        if param.by_quality:
            return cast("Value", param.by_quality[self.quality.level_of(param.name)])
        return cast("Value", param.default)

    def note_read(self, name: str) -> None:
        self.read.add(name)
        if not self.is_drawing:
            self.read_outside_drawing.add(name)

    def give(self, name: str, value: Value | None) -> None:
        """Set a parameter. A value of None gives it back its default."""
        if value is None:
            self.given.pop(name, None)
        else:
            self.given[name] = value

    def take_read(self) -> set[str]:
        """The names that have been read since the last call."""
        read = self.read
        self.read = set()
        self.read_outside_drawing = set()
        return read


class _Owner(Protocol):
    _param_values: ParamValues


def params_of(scene_type: type) -> dict[str, Param[Any]]:
    members = {name: v for base in reversed(scene_type.__mro__) for name, v in vars(base).items()}
    return {
        member.name or name: member for name, member in members.items() if isinstance(member, Param)
    }


def edited_params(old: Mapping[str, Param[Any]], new: Mapping[str, Param[Any]]) -> set[str]:
    """The names of the parameters that have another default in the scene's new version."""
    return {
        name
        for name in old.keys() & new.keys()
        if (old[name].default, old[name].by_quality) != (new[name].default, new[name].by_quality)
    }


def parse_values(params: Mapping[str, Param[Any]], texts: Mapping[str, object]) -> dict[str, Value]:
    for name in texts.keys() - params.keys():
        known = get_close_matches(name, params) or params
        hint = f"try {', '.join(known)}" if known else "it has none"
        raise InputError(f"the scene has no parameter {name!r}; {hint}")
    return {name: params[name].parse(text) for name, text in texts.items()}


def format_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple | list) and all(isinstance(n, float) for n in value):
        return ",".join(f"{number:.4g}" for number in value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)
