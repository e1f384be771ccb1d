"""One draw as OpenGL has it, so that it can be made again with another state or program."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from sandbox.gpu.call_log import LoggedDraw
from sandbox.gpu.plain_calls import DRAWS
from sandbox.gpu.plain_objects import number
from sandbox.inspection.check.context import Gl

POINTS = 0
TRIANGLES = 4

_INDEX_SIZES = {0x1401: 1, 0x1403: 2, 0x1405: 4}
_INDEX_TYPES = {size: kind for kind, size in _INDEX_SIZES.items()}
_LIST_INDEX = 0xB33
_COMPILE_AND_EXECUTE = 0x1301


@dataclass
class Redraw:
    """What is None is known only to the driver."""

    issue: Callable[[], object]  # with whichever program is in use
    mode: int | None = None
    count: int | None = None
    instances: int = 1
    first: int | None = None  # a vertex, or with indices a byte of their buffer
    index_size: int = 0
    is_sized_by_buffers: bool = False  # moderngl has worked the count out.
    display_list: int = 0  # Whoever recorded the draw deletes it.


@contextmanager
def recorded(gl: Gl, draw: LoggedDraw) -> Iterator[Redraw]:
    """Make the draw in the block. Vertices that are given one by one go into a display list."""
    if draw.name == "glBegin":
        name = gl.glGenLists(1)
        gl.glNewList(name, _COMPILE_AND_EXECUTE)
        try:
            yield Redraw(partial(gl.glCallList, name), number(draw.arguments[0]), display_list=name)
        finally:
            gl.glEndList()
        return
    if draw.name == "render":
        yield _of_moderngl(gl, draw.owner, *draw.arguments)
    else:
        assert draw.repeat
        yield _of_plain_call(draw, Redraw(draw.repeat))


def can_repeat(draw: LoggedDraw) -> bool:
    """Whether it is one call that draws vertices, and so can be made again."""
    return draw.name == "render" or bool(draw.repeat)


def is_being_compiled(gl: Gl) -> bool:
    """A draw that goes into a display list is checked when the list is called."""
    return bool(gl.is_compatibility and gl.integer(_LIST_INDEX))


def scope_of(draw: LoggedDraw) -> Any:
    """moderngl sets a vertex array's scope only inside its draw."""
    return getattr(draw.owner, "scope", None) or nullcontext()


def _of_moderngl(
    gl: Gl, array: Any, mode: int | None, vertices: int, first: int, instances: int
) -> Redraw:
    mode = int(array.mode if mode is None else mode)
    count = int(array.vertices if vertices < 0 else vertices)
    instances = int(array.instances if instances < 0 else instances)
    if not array.index_buffer:
        issue = partial(gl.glDrawArraysInstanced, mode, int(first), count, instances)
        return Redraw(issue, mode, count, instances, int(first), is_sized_by_buffers=vertices < 0)
    size = array.index_element_size
    start = ctypes.c_void_p(int(first) * size)
    issue = partial(gl.glDrawElementsInstanced, mode, count, _INDEX_TYPES[size], start, instances)
    return Redraw(issue, mode, count, instances, int(first) * size, size)


def _of_plain_call(draw: LoggedDraw, redraw: Redraw) -> Redraw:
    given = draw.arguments
    if "Draw" in draw.name:
        redraw.mode = number(given[0])
    if draw.name not in DRAWS or draw.vertices is None:
        return redraw
    count_place, instances_place = DRAWS[draw.name]
    redraw.count = number(given[count_place])
    redraw.instances = number(given[instances_place]) if instances_place else 1
    if "Arrays" in draw.name:
        redraw.first = number(given[1])
    elif "BaseVertex" not in draw.name and len(given) > count_place + 2:
        indices = given[count_place + 2]
        if indices is None or isinstance(indices, int | ctypes.c_void_p):  # It is an offset.
            redraw.first = (indices.value if isinstance(indices, ctypes.c_void_p) else indices) or 0
        redraw.index_size = _INDEX_SIZES.get(number(given[count_place + 1]), 0)
    return redraw
