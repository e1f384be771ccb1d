"""Whether a draw's buffers hold what its format says."""

import ctypes
from typing import NamedTuple

import numpy as np

from sandbox.gpu.gl import FLOAT
from sandbox.inspection.check.context import Gl
from sandbox.inspection.check.draw import TRIANGLES, Redraw
from sandbox.inspection.check.findings import Kind, Loss
from sandbox.inspection.check.programs import LinkedProgram

_ENABLED = 0x8622
_FIELDS = 0x889F, 0x8623, 0x8625, 0x8624, 0x88FE  # buffer, components, type, stride and divisor
_POINTER = 0x8645
_INDEX_BUFFER = 0x8895
_TYPE_SIZES = {0x1400: 1, 0x1401: 1, 0x1402: 2, 0x1403: 2, 0x1404: 4, 0x1405: 4, FLOAT: 4}
_TYPE_SIZES |= {0x140A: 8, 0x140B: 2}
_MOST_BYTES = 1 << 16  # of a buffer, that are looked at for their type
_LEAST_WORDS = 12
_WHOLE_FLOATS = range(0x3F800000, 0x4B800000)  # the bits of 1.0 up to 16 million


class _Attribute(NamedTuple):
    name: str
    buffer: int
    components: int
    kind: int
    stride: int
    divisor: int
    offset: int


def wrong_layout(gl: Gl, program: LinkedProgram, redraw: Redraw) -> Loss | None:
    """This holds also for a draw that shows something, since that is then garbage."""
    attributes = _attributes(gl, program)
    last_vertex = _last_vertex(gl, redraw)
    if isinstance(last_vertex, str):
        return _loss(last_vertex)
    if redraw.is_sized_by_buffers and redraw.mode == TRIANGLES and (redraw.count or 0) % 3:
        return _loss(
            f"by its format, its buffers hold {redraw.count:,} vertices: no whole triangles"
        )
    for each in attributes:
        size = gl.buffer_size(each.buffer)
        has_only_floats = all(n.kind == FLOAT for n in attributes if n.buffer == each.buffer)
        start = gl.read_buffer(each.buffer, 0, min(size, _MOST_BYTES) // 8 * 8)
        if has_only_floats and (held := _other_type(start)):
            return _loss(f"`{each.name}` is read as 32-bit floats, but its buffer holds {held}")
        width = each.components * _TYPE_SIZES.get(each.kind, 0)
        last = (redraw.instances - 1) // each.divisor if each.divisor else last_vertex
        if last is not None and width:
            needed = each.offset + last * (each.stride or width) + width
            if needed > size:
                what = "instance" if each.divisor else "vertex"
                by = f", by indices of {redraw.index_size} bytes" if redraw.index_size else ""
                return _loss(
                    f"`{each.name}` reads past its buffer{by}: {what} {last:,} needs {needed:,} "
                    f"bytes, and there are {size:,}"
                )
    return None


def missing_buffer(gl: Gl, program: LinkedProgram) -> Loss | None:
    """Such an attribute is a constant, which explains vertices that are all at one point."""
    for each in program.attributes:
        if not gl.ask("glGetVertexAttribiv", each.location, _ENABLED):
            return _loss(f"`{each.name}` has no buffer, so all its vertices are the same")
    return None


def _loss(words: str) -> Loss:
    return Loss(Kind.VERTEX_LAYOUT, words, is_whole=True)


def _attributes(gl: Gl, program: LinkedProgram) -> list[_Attribute]:
    """The program's attributes that come from a buffer."""
    found = []
    for name, _, location in program.attributes:
        fields = [gl.ask("glGetVertexAttribiv", location, field) for field in _FIELDS]
        offset = ctypes.c_void_p()
        gl.glGetVertexAttribPointerv(location, _POINTER, ctypes.byref(offset))
        if gl.ask("glGetVertexAttribiv", location, _ENABLED) and fields[0] and fields[1] <= 4:
            found.append(_Attribute._make((name, *fields, offset.value or 0)))
    return found


def _last_vertex(gl: Gl, redraw: Redraw) -> int | str | None:
    """The highest that it reads, or what is wrong with its indices. None if it is not known."""
    if redraw.first is None or not redraw.count:
        return None
    if not redraw.index_size:
        return redraw.first + redraw.count - 1
    buffer = gl.integer(_INDEX_BUFFER)
    if not buffer:
        return None if redraw.first else "it draws by indices, and no index buffer is bound"
    size = redraw.count * redraw.index_size
    if redraw.first + size > (has := gl.buffer_size(buffer)):
        return f"its indices need {redraw.first + size:,} bytes, and their buffer has {has:,}"
    indices = np.frombuffer(gl.read_buffer(buffer, redraw.first, size), f"u{redraw.index_size}")
    if len(indices) >= 6 and not indices[1::2].any() and len(set(indices[::2].tolist())) > 2:
        return f"its indices are read as {8 * redraw.index_size}-bit integers, but are wider"
    indices = indices[indices != np.iinfo(indices.dtype).max]  # That one restarts a strip.
    if not len(indices):
        return None
    last = int(indices.max())
    return "its indices are floats, and not integers" if last in _WHOLE_FLOATS else last


def _other_type(data: bytes) -> str | None:
    """It is named only if the bytes make no sense as floats, and good sense as that type."""
    words = np.frombuffer(data, "u4")
    if not words.any():
        return None
    if (abs(words.view("i4").astype(int)) < 1 << 20).all():
        return "integers"
    if len(words) < _LEAST_WORDS:
        return None
    with np.errstate(all="ignore"):
        doubles = abs(words.view("f8"))
        low, high = abs(words.view("f4")).reshape(-1, 2).T
        is_sane = ((doubles == 0) | ((doubles > 1e-18) & (doubles < 1e7))).all()
        has_wild_floats = (~(low < 1e7) | ((low > 0) & (low < 1e-20))).mean() > 0.05
        # A double such as 0.5 or 3 has only zeros in its low word.
        are_round = not low.any() and ((high == 0) | ((high > 1) & (high < 4))).all()
    return "64-bit ones" if is_sane and (has_wild_floats or are_round) else None
