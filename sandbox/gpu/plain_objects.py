"""The objects that plain OpenGL calls make, fill and delete."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import index
from typing import Any

import numpy as np

from sandbox.after_import import Function
from sandbox.gpu.call_log import LOG
from sandbox.gpu.gl import CUBE_FACES, CUBE_MAP, RENDERBUFFER
from sandbox.gpu.program_sources import forget_sources, keep_sources

Arguments = Sequence[Any]

_KINDS = {
    "Buffers": "buffer",
    "Framebuffers": "framebuffer",
    "Queries": "query",
    "Renderbuffers": "renderbuffer",
    "Samplers": "sampler",
    "Textures": "texture",
    "VertexArrays": "vertex array",
}
# By target: the kind of its objects, and OpenGL's name for the one that is bound.
_BINDINGS = {
    0x8892: ("buffer", 0x8894),  # vertices
    0x8893: ("buffer", 0x8895),  # indices
    0x88EB: ("buffer", 0x88ED),  # packed pixels
    0x88EC: ("buffer", 0x88EF),  # unpacked pixels
    0x8A11: ("buffer", 0x8A28),  # uniforms
    0x8C2A: ("buffer", 0x8C2A),  # texels
    0x8C8E: ("buffer", 0x8C8F),  # transform feedback
    0x8F36: ("buffer", 0x8F36),  # the source of a copy
    0x8F37: ("buffer", 0x8F37),  # the target of a copy
    0x8F3F: ("buffer", 0x8F43),  # indirect draws
    0x90D2: ("buffer", 0x90D3),  # storage
    0xDE0: ("texture", 0x8068),  # 1D
    0xDE1: ("texture", 0x8069),  # 2D
    0x806F: ("texture", 0x806A),  # 3D
    0x84F5: ("texture", 0x84F6),  # rectangle
    0x8C1A: ("texture", 0x8C1D),  # 2D array
    0x9100: ("texture", 0x9104),  # multisampled
    **dict.fromkeys((CUBE_MAP, *CUBE_FACES), ("texture", 0x8514)),
    RENDERBUFFER: ("renderbuffer", 0x8CA7),
}
# The bytes of a texel, by internal format. Any other has 4.
_TEXEL_BYTES = {
    **dict.fromkeys((1, 0x1903, 0x1906, 0x1909, 0x8229, 0x8231, 0x8232, 0x8D48), 1),
    **dict.fromkeys((2, 0x190A, 0x8227, 0x822A, 0x822B, 0x822D, 0x8233, 0x8234, 0x81A5), 2),
    **dict.fromkeys((3, 0x1907, 0x8051, 0x8C40, 0x8C41, 0x8D7D), 3),
    **dict.fromkeys((0x8054, 0x881B), 6),
    **dict.fromkeys((0x805B, 0x8230, 0x881A, 0x8CAD, 0x8D76, 0x8D88), 8),
    **dict.fromkeys((0x8815, 0x8D71, 0x8D83), 12),
    **dict.fromkeys((0x8814, 0x8D70, 0x8D82), 16),
}
# The components of a pixel, by format. Any other has 1.
_COMPONENTS = {
    **dict.fromkeys((0x190A, 0x8227, 0x8228), 2),
    **dict.fromkeys((0x1907, 0x80E0, 0x8D98), 3),
    **dict.fromkeys((0x1908, 0x80E1, 0x8D99), 4),
}
_COMPONENT_BYTES = {0x1400: 1, 0x1401: 1, 0x1402: 2, 0x1403: 2, 0x1404: 4, 0x1405: 4, 0x1406: 4}
_COMPONENT_BYTES |= {0x140B: 2}
_PACKED_IN_2_BYTES = 0x8033, 0x8034, 0x8363, 0x8364, 0x8365, 0x8366  # The other types take 4.
_MAP_WRITE_BIT = 2


def number(value: Any) -> int:
    """Convert an integer of Python's, numpy's or ctypes'."""
    return index(getattr(value, "value", value))


class ObjectCalls:
    """Wraps one library's functions. It asks that library which object is bound."""

    def __init__(self, get_integers: Function) -> None:
        self._get_integers = get_integers
        self._notes: dict[str, Callable[[Arguments, Any], None]] = {
            "glBufferData": self._fill_buffer,
            "glBufferStorage": self._fill_buffer,
            "glBufferSubData": _write_buffer,
            "glNamedBufferData": _fill_named_buffer,
            "glNamedBufferStorage": _fill_named_buffer,
            "glNamedBufferSubData": _write_buffer,
            "glMapBufferRange": _map_buffer,
            "glDrawPixels": lambda given, _: _upload_pixels(given[:2], *given[2:]),
            "glCreateShader": partial(_create, "shader"),
            "glDeleteShader": partial(_delete, "shader"),
            "glCreateProgram": partial(_create, "program"),
            "glDeleteProgram": _delete_program,
            "glLinkProgram": lambda given, _: keep_sources(number(given[0])),
            "glGenerateMipmap": self._add_mipmaps,
            "glRenderbufferStorage": partial(self._store, 1, 0),
            "glRenderbufferStorageMultisample": partial(self._store, 2, 1),
            "glTexImage2DMultisample": partial(self._store, 2, 1),
            "glGenLists": lambda given, first: _add("display list", _lists(first, given[0])),
            "glDeleteLists": lambda given, _: _remove("display list", _lists(*given)),
        }
        for plural, kind in _KINDS.items():
            self._notes[f"glGen{plural}"] = partial(_generate, kind, 0)
            has_target = kind in ("query", "texture")
            self._notes[f"glCreate{plural}"] = partial(_generate, kind, int(has_target))
            self._notes[f"glDelete{plural}"] = partial(_delete, kind)
        for axes in 1, 2, 3:
            self._notes[f"glTexImage{axes}D"] = partial(self._fill_texture, axes)
            self._notes[f"glTexStorage{axes}D"] = self._store_texture
            self._notes[f"glTextureStorage{axes}D"] = _store_named_texture
            self._notes[f"glTexSubImage{axes}D"] = partial(_write_texture, axes)
            self._notes[f"glTextureSubImage{axes}D"] = partial(_write_texture, axes)

    def wrap(self, name: str, function: Function) -> Function | None:
        note = self._notes.get(name)

        def call(*arguments: Any, **options: Any) -> Any:
            assert note
            result = function(*arguments, **options)
            try:  # noqa: SIM105 - `suppress` would double the cost
                note((*arguments, *options.values()), result)
            except Exception:  # A call in a form that is not known here goes uncounted.
                pass
            return result

        return call if note else None

    def _bound(self, target: Any) -> tuple[str, int]:
        """Outside the core profile, a program may bind a name that it never generated."""
        kind, binding = _BINDINGS[number(target)]
        name = (ctypes.c_int * 1)()
        self._get_integers(binding, name)
        LOG.add_object((kind, name[0]), kind)
        return kind, name[0]

    def _fill_buffer(self, given: Arguments, _: object) -> None:
        LOG.set_size(self._bound(given[0]), _upload_bytes(given[1:-1]))

    def _fill_texture(self, axes: int, given: Arguments, _: object) -> None:
        target, level, internal_format, *rest = given
        size = rest[:axes]
        part = number(target), number(level)
        LOG.set_size(self._bound(target), _image_bytes(internal_format, size), part)
        _upload_pixels(size, *rest[axes + 1 :])

    def _store_texture(self, given: Arguments, _: object) -> None:
        faces = 6 if number(given[0]) == CUBE_MAP else 1
        LOG.set_size(self._bound(given[0]), faces * _storage_bytes(*given[1:]))

    def _store(self, format_place: int, samples_place: int, given: Arguments, _: object) -> None:
        samples = number(given[samples_place]) if samples_place else 1
        size = _image_bytes(given[format_place], given[format_place + 1 : format_place + 3])
        LOG.set_size(self._bound(given[0]), size * max(1, samples))

    def _add_mipmaps(self, given: Arguments, _: object) -> None:
        key = self._bound(given[0])
        is_cube = number(given[0]) == CUBE_MAP
        images = CUBE_FACES if is_cube else [number(given[0])]
        LOG.set_size(key, sum(LOG.size_of(key, (image, 0)) for image in images) // 3, "mipmaps")


def _names(held: Any, count: int | None = None) -> list[int]:
    """Read object names from a number, a list, an array or a pointer."""
    held = getattr(held, "_obj", held)  # What `byref` points to.
    if isinstance(held, ctypes.c_void_p):
        held = ctypes.cast(held, ctypes.POINTER(ctypes.c_uint))
    if isinstance(held, ctypes._Pointer):
        return list(held[:count])
    return [number(name) for name in np.ravel(getattr(held, "value", held))[:count]]


def _lists(first: Any, count: Any) -> range:
    return range(number(first), number(first) + number(count))


def _add(kind: str, names: Sequence[int]) -> None:
    for name in names:
        LOG.add_object((kind, name), kind)


def _remove(kind: str, names: Sequence[int]) -> None:
    for name in names:
        LOG.remove_object((kind, name))


def _generate(kind: str, count_place: int, given: Arguments, result: Any) -> None:
    count, *filled = given[count_place:]
    _add(kind, _names(filled[0] if filled else result, number(count)))


def _create(kind: str, _given: Arguments, result: Any) -> None:
    _add(kind, [number(result)])


def _delete(kind: str, given: Arguments, _: object) -> None:
    _remove(kind, _names(given[-1], number(given[0]) if len(given) > 1 else None))


def _delete_program(given: Arguments, _: object) -> None:
    _delete("program", given, None)
    forget_sources(number(given[0]))


def _fill_named_buffer(given: Arguments, _: object) -> None:
    LOG.set_size(("buffer", number(given[0])), _upload_bytes(given[1:-1]))


def _store_named_texture(given: Arguments, _: object) -> None:
    LOG.set_size(("texture", number(given[0])), _storage_bytes(*given[1:]))


def _write_buffer(given: Arguments, _: object) -> None:
    _upload_bytes(given[2:])


def _map_buffer(given: Arguments, _: object) -> None:
    if number(given[3]) & _MAP_WRITE_BIT:
        LOG.upload(None, number(given[2]))


def _write_texture(axes: int, given: Arguments, _: object) -> None:
    _upload_pixels(given[2 + axes : 2 + 2 * axes], *given[2 + 2 * axes :])


def _upload_bytes(size_and_data: Arguments) -> int:
    """Returns the size, which PyOpenGL lets a caller leave out."""
    data = size_and_data[-1]
    is_given = len(size_and_data) > 1 and size_and_data[0] is not None
    size = number(size_and_data[0]) if is_given else memoryview(data).nbytes
    if _is_data(data):
        LOG.upload(data, size)
    return size


def _upload_pixels(size: Arguments, layout: Any, kind: Any, pixels: Any) -> None:
    if not _is_data(pixels):
        return
    if each := _COMPONENT_BYTES.get(number(kind)):
        pixel = each * _COMPONENTS.get(number(layout), 1)
    else:
        pixel = 2 if number(kind) in _PACKED_IN_2_BYTES else 4
    LOG.upload(pixels, pixel * math.prod(map(number, size)))


def _is_data(data: Any) -> bool:
    """A null pointer asks only for the memory."""
    if isinstance(data, int | ctypes.c_void_p | ctypes._Pointer):
        return bool(data)
    return data is not None


def _image_bytes(internal_format: Any, size: Arguments) -> int:
    return _TEXEL_BYTES.get(number(internal_format), 4) * math.prod(map(number, size))


def _storage_bytes(levels: Any, internal_format: Any, *size: Any) -> int:
    return sum(_image_bytes(internal_format, size) >> 2 * n for n in range(number(levels)))
