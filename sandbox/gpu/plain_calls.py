"""What plain OpenGL calls tell the call log, when they are made through PyOpenGL or pyglet.

The public functions are replaced, since what lies under them differs from version to version.
PyOpenGL lets a caller leave some arguments out, so a few are read in two ways.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from operator import index
from typing import Any

from sandbox.after_import import Function
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.plain_objects import ObjectCalls, number

Namespace = dict[str, Any]  # the globals of a module that has OpenGL functions
Wrap = Callable[[str, Function], Function | None]  # None leaves that function as it is

# The places of a draw's count of vertices, and of its count of instances.
DRAWS: dict[str, tuple[int, int | None]] = {
    "glDrawArrays": (2, None),
    "glDrawArraysInstanced": (2, 3),
    "glDrawArraysInstancedBaseInstance": (2, 3),
    "glDrawElements": (1, None),
    "glDrawElementsBaseVertex": (1, None),
    "glDrawElementsInstanced": (1, 4),
    "glDrawElementsInstancedBaseInstance": (1, 4),
    "glDrawElementsInstancedBaseVertex": (1, 4),
    "glDrawElementsInstancedBaseVertexBaseInstance": (1, 4),
    "glDrawRangeElements": (3, None),
    "glDrawRangeElementsBaseVertex": (3, None),
}
# The places of the array of counts, and of its length.
_MULTI_DRAWS = {
    "glMultiDrawArrays": (2, 3),
    "glMultiDrawElements": (1, 4),
    "glMultiDrawElementsBaseVertex": (1, 4),
}
_DRAWS_OF_LISTS = "glDrawElementsub", "glDrawElementsus", "glDrawElementsui"  # PyOpenGL's own
_DRAWS_OF_UNKNOWN_SIZE = (
    "glCallList",
    "glCallLists",
    "glDrawArraysIndirect",
    "glDrawElementsIndirect",
    "glDrawTransformFeedback",
    "glMultiDrawArraysIndirect",
    "glMultiDrawElementsIndirect",
)
_VERTEX_PREFIXES = "glVertex2", "glVertex3", "glVertex4", "glArrayElement"

_open_primitive = ExitStack()  # the listeners of a `glBegin`


class _StandIn:
    """The base of the class that each replaced function gets."""


def log_functions(namespace: Namespace) -> None:
    """Replace the counted functions of a library's namespace."""
    objects = ObjectCalls(namespace["glGetIntegerv"])

    def counted(name: str, function: Function) -> Function | None:
        if isinstance(function, _StandIn):  # Two of pyglet's namespaces share their functions.
            return None
        return _drawing(name, function) or objects.wrap(name, function)

    replace(namespace, counted)


def replace(namespace: Namespace, wrap: Wrap) -> Callable[[], None]:
    """Wrap the functions, also where they were imported. Returns what undoes that."""
    old = {}
    new = {}
    for name, function in list(namespace.items()):
        if name.startswith("gl") and callable(function) and (call := wrap(name, function)):
            old[name] = function
            new[name] = _standing_in(function, call)
    _exchange(namespace, old, new)
    return partial(_exchange, namespace, new, old)


def _exchange(namespace: Namespace, old: Namespace, new: Namespace) -> None:
    """PyOpenGL's raw functions are left alone, since its public ones are built on them."""
    modules = [
        each for name, each in list(sys.modules.items()) if not name.startswith("OpenGL.raw")
    ]
    for members in namespace, *(getattr(module, "__dict__", {}) for module in modules):
        for name in old.keys() & members.keys():
            if members[name] is old[name]:
                members[name] = new[name]


def _standing_in(function: Function, call: Function) -> Function:
    """Programs ask `bool(glFunction)` whether the driver has it, and read its attributes."""
    members = {
        "__call__": staticmethod(call),
        "__bool__": lambda _: bool(function),
        "__getattr__": lambda _, name: getattr(function, name),
        "__setattr__": lambda _, name, value: setattr(function, name, value),
        "__repr__": lambda _: repr(function),
        "__doc__": function.__doc__,
    }
    stand_in: Function = type("Function", (_StandIn,), members)()
    return stand_in


def _drawing(name: str, function: Function) -> Function | None:
    if name in DRAWS:
        return _draw(name, function, partial(_vertices, *DRAWS[name]))
    if name in _MULTI_DRAWS:
        return _draw(name, function, partial(_summed_vertices, *_MULTI_DRAWS[name]))
    if name in _DRAWS_OF_LISTS:
        return _draw(name, function, lambda arguments: _count_of(arguments[1]))
    if name in _DRAWS_OF_UNKNOWN_SIZE:
        return _draw(name, function, lambda _: None)
    if name.startswith("glRect"):
        return _draw(name, function, lambda _: 4)
    if name.startswith(_VERTEX_PREFIXES):
        return _vertex(function)
    return {"glBegin": _begin, "glEnd": _end}.get(name, lambda _: None)(function)


def _draw(name: str, function: Function, count: Callable[[Sequence[Any]], int | None]) -> Function:
    def draw(*arguments: Any, **options: Any) -> Any:
        try:
            vertices = count(arguments)
        except (IndexError, TypeError, AttributeError):  # The library has its own words for it.
            vertices = None
        if LOG.listeners:
            repeat = partial(function, *arguments, **options)
            with LOG.heard(LoggedDraw(name, None, arguments, vertices, repeat)):
                result = repeat()
        else:
            result = function(*arguments, **options)
        LOG.draws += 1
        LOG.vertices += vertices or 0
        return result

    return draw


def _vertices(place: int, instances_place: int | None, arguments: Sequence[Any]) -> int:
    count = arguments[place]
    each = count if type(count) is int else number(count)
    return each if instances_place is None else each * number(arguments[instances_place])


def _summed_vertices(place: int, length_place: int, arguments: Sequence[Any]) -> int:
    return sum(map(index, arguments[place][: number(arguments[length_place])]))


def _count_of(indices: Any) -> int:
    """Count a list of indices, which may hold a list for each face."""
    return sum(len(each) if isinstance(each, Iterable) else 1 for each in indices)  # type: ignore[arg-type, misc]


def _vertex(function: Function) -> Function:
    def vertex(*arguments: Any, **options: Any) -> Any:
        LOG.vertices += 1
        return function(*arguments, **options)

    return vertex


def _begin(function: Function) -> Function:
    def begin(*arguments: Any, **options: Any) -> Any:
        if LOG.listeners:
            _open_primitive.enter_context(LOG.heard(LoggedDraw("glBegin", None, arguments)))
        LOG.draws += 1
        return function(*arguments, **options)

    return begin


def _end(function: Function) -> Function:
    def end() -> Any:
        try:
            return function()
        finally:
            if LOG.listeners:
                _open_primitive.close()

    return end
