"""Assignments to misspelt attributes, such as `node.positon`.

A `__setattr__` would slow every right assignment. So the source is searched for names that may be
wrong, and only if there are any are the scene's objects searched for them, now and then.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cache

from sandbox.display.input.state import Mouse
from sandbox.hints import is_misspelling, probably_meant, warn_once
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
_INTERNAL = {"cells", "row", "table", "material", "is_origin", "moves", "lag"}
_INTERNAL |= {"requests", "is_wanted", "is_freed", "is_merge", "has_own_meshes"}

# By class and attribute name: each FILE:LINE that assigns to that name.
Suspects = dict[tuple[type, str], list[str]]


def find_suspects(assigned: Mapping[str, list[str]], read: Collection[str]) -> Suspects:
    """The names that would be mistakes on an object of ours. A name that the author's code also
    reads is taken for the author's own, unless it is plainly misspelt.
    """
    suspects: Suspects = {}
    for kind in _EXAMPLES:
        for name in assigned.keys() - _members(kind):
            meant = meant_attribute(kind, name)
            if meant and (name not in read or is_misspelling(name, meant)):
                suspects[kind, name] = assigned[name]
    return suspects


def check_attributes(suspects: Suspects, objects: Collection[object]) -> None:
    """Warn of each suspect name that one of those objects has been given."""
    for (kind, name), places in suspects.items():
        if any(type(each) is kind and name in vars(each) for each in objects):
            what = f"{_EXAMPLES[kind][0]} has no {name}, so this does nothing"
            for place in places:
                warn_once(f"{what}; did you mean {meant_attribute(kind, name)}?", place)


def meant_attribute(kind: type, name: str) -> str | None:
    """The attribute that was probably meant by that name, if the class is one of ours."""
    if kind not in _EXAMPLES or name.startswith("_"):
        return None
    habits = {k: v for k, v in _HABITS.items() if kind is TimeSource or k not in _ONLY_OF_TIME}
    return probably_meant(name, sorted(_members(kind) - _INTERNAL), habits)


@cache
def _members(kind: type) -> set[str]:
    example = _EXAMPLES[kind][1]()
    return {name for name in dir(example) if not name.startswith("_")}
