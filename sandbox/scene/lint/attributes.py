"""Assignments to misspelt attributes, such as `node.positon`.

A `__setattr__` would slow every right assignment. So the source is searched for names that may be
wrong, and only those get a trap, which tells whether the object is one of ours.
"""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from sandbox.display.input.state import Mouse
from sandbox.hints import is_misspelling, name_slip, probably_meant
from sandbox.timing.time_source import TimeSource
from sandbox.world.camera import Camera
from sandbox.world.instances import Instances
from sandbox.world.light import Light
from sandbox.world.node import Node

_EXAMPLES: dict[type, tuple[str, Callable[[], object]]] = {
    Light: ("a light", lambda: Light(Node(), None, None, None, None, False)),
    Node: ("a node", Node),
    Instances: ("a batch", lambda: Instances(None, None, [(0, 0, 0)])),  # type: ignore[arg-type]
    Camera: ("the camera", Camera),
    TimeSource: ("the time", TimeSource),
    Mouse: ("the mouse", Mouse),
}
_HABITS = {
    **dict.fromkeys(("pos", "location", "translation"), "position"),
    **dict.fromkeys(("lookat", "center"), "target"),
    **dict.fromkeys(("rot", "euler"), "rotation"),
    **dict.fromkeys(("capture", "locked", "grabbed", "exclusive"), "captured"),
    **dict.fromkeys(("fieldofview", "fovy"), "fov"),
    "vel": "velocity",
    "size": "scale",
    "speed": "scale",
    "timescale": "scale",
    "dt": "delta",
    "radius": "range",
    "znear": "near",
    "zfar": "far",
    "hidden": "visible",
}
_ONLY_OF_TIME = ("speed", "timescale")
_INTERNAL = {
    "cells",
    "row",
    "table",
    "material",
    "moves",
    "lag",
    "requests",
    "is_wanted",
    "is_freed",
    "is_origin",
}


def set_traps(assigned: Collection[str], read: Collection[str]) -> None:
    """Of the attribute names in the author's code. One that is also read is the author's own."""
    for kind, (words, _) in _EXAMPLES.items():
        for name in assigned:
            trap = vars(kind).get(name)
            meant = None if name in _members(kind) else meant_attribute(kind, name)
            if meant and (name not in read or is_misspelling(name, meant)):
                message = f"{words} has no {name}, so this does nothing; did you mean {meant}?"
                setattr(kind, name, _Trap(name, message))
            elif isinstance(trap, _Trap):
                delattr(kind, name)


def meant_attribute(kind: type, name: str) -> str | None:
    """None unless the class is one of ours."""
    if kind not in _EXAMPLES or name.startswith("_"):
        return None
    habits = {k: v for k, v in _HABITS.items() if kind is TimeSource or k not in _ONLY_OF_TIME}
    return probably_meant(name, sorted(_members(kind) - _INTERNAL), habits)


@cache
def _members(kind: type) -> set[str]:
    example = _EXAMPLES[kind][1]()
    names = (name for name in dir(example) if not name.startswith("_"))
    return {name for name in names if not _is_trapped(kind, name)}


def _is_trapped(kind: type, name: str) -> bool:
    return any(isinstance(vars(base).get(name), _Trap) for base in kind.__mro__)


class _Trap:
    """But for its warning, it behaves as if it were not there."""

    def __init__(self, name: str, message: str) -> None:
        self._name = name
        self._message = message

    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None or self._name not in vars(holder):
            message = f"{owner.__name__!r} object has no attribute {self._name!r}"
            raise AttributeError(message, name=self._name, obj=holder)
        return vars(holder)[self._name]

    def __set__(self, holder: Any, value: object) -> None:
        kind: type = type(holder)
        is_ours = kind in _EXAMPLES and self._name not in _members(kind)
        if is_ours and self._name not in vars(holder):
            name_slip(self._message)
        vars(holder)[self._name] = value

    def __delete__(self, holder: Any) -> None:
        del vars(holder)[self._name]
