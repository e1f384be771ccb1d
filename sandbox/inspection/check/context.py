"""Plain OpenGL in whichever context is current, with all that is changed put back."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from sandbox.gpu.current_context import current_context
from sandbox.gpu.gl import (
    COUNTING_QUERIES,
    CURRENT_QUERY,
    DRAW_FRAMEBUFFER_BINDING,
    QUERY_RESULT,
    READ_FRAMEBUFFER,
    VIEWPORT,
    Functions,
)
from sandbox.gpu.state import KeptState, Setting

CULL_FACE = 0xB44
CURRENT_PROGRAM = 0x8B8D
DRAW_FRAMEBUFFER = 0x8CA9
RASTERIZER_DISCARD = 0x8C89
SAMPLES_PASSED = 0x8914
STENCIL_TEST = 0xB90
READ_BINDING = 0x8CAA

_COLOR_MASK = 0xC23
_DEPTH_MASK = 0xB72
_STENCIL_MASKS = {0x404: 0xB98, 0x405: 0x8CA5}  # by face
_COPY_BUFFER = 0x8F36
_PACK_BUFFER = 0x88EB
_PACK_BINDING = 0x88ED
_PACK_LAYOUT = 0xD02, 0xD03, 0xD04
_PACK_ALIGNMENT = 0xD05
_BUFFER_SIZE = 0x8764
_BUFFER_MAPPED = 0x88BC
_CONSERVATIVE_QUERY = 0x8D6A


class Gl(Functions):
    """The functions of the current context, which has OpenGL 3.3 if it `is_modern`."""

    def __init__(self) -> None:
        native = current_context()
        assert native
        super().__init__(native.address_of, keep_gil=True)
        major, _, minor = self.glGetString(0x1F02).partition(b".")
        self.version = (int(major), int(minor[:1])) if major.isdigit() else (0, 0)
        self.is_modern = self.version >= (3, 3)
        self.is_compatibility = self.is_modern and not self.is_core_profile()

    def generate(self, kind: str) -> int:
        """`kind` is as in the function's name, such as "Buffers"."""
        return self.ask(f"glGen{kind}", 1)

    def delete(self, kind: str, name: int) -> None:
        getattr(self, f"glDelete{kind}")(1, ctypes.byref(ctypes.c_uint(name)))

    def setting(
        self, name: int, write: Callable[[int], None], wanted: int | None = None
    ) -> Setting:
        return Setting(lambda: [self.integer(name)], write, None if wanted is None else [wanted])

    def changed(self, *settings: Setting, off: Iterable[int] = ()) -> AbstractContextManager[None]:
        """In the block, those settings are as wanted and those switches are off."""
        return KeptState(self, list(off), settings)

    def program(self, name: int) -> Setting:
        return self.setting(CURRENT_PROGRAM, self.glUseProgram, name)

    def framebuffer(self, name: int) -> Setting:
        bind = partial(self.glBindFramebuffer, DRAW_FRAMEBUFFER)
        return self.setting(DRAW_FRAMEBUFFER_BINDING, bind, name)

    def viewport(self, *wanted: int) -> Setting:
        return Setting(lambda: list(self.rectangle(VIEWPORT)), self.glViewport, list(wanted))

    def switch(self, name: int, is_on: bool) -> Setting:
        def write(on: int) -> None:
            (self.glEnable if on else self.glDisable)(name)

        return Setting(lambda: [self.glIsEnabled(name)], write, [is_on])

    def indexed_switch(self, name: int, index: int, is_on: bool) -> Setting:
        def write(on: int) -> None:
            (self.glEnablei if on else self.glDisablei)(name, index)

        return Setting(lambda: [self.glIsEnabledi(name, index)], write, [is_on])

    def color_mask(self, index: int = 0) -> list[int]:
        mask = (ctypes.c_int * 4)()
        self.glGetIntegeri_v(_COLOR_MASK, index, mask)
        return list(mask)

    def color_masks(self, is_on: bool) -> list[Setting]:
        """Settings that turn the colour mask of each draw buffer on or off."""
        return [
            Setting(partial(self.color_mask, n), partial(self.glColorMaski, n), [int(is_on)] * 4)
            for n in range(8)
        ]

    def writing_nothing(self) -> list[Setting]:
        stencil = [
            self.setting(name, partial(self.glStencilMaskSeparate, face), 0)
            for face, name in _STENCIL_MASKS.items()
        ]
        return [*self.color_masks(False), self.setting(_DEPTH_MASK, self.glDepthMask, 0), *stencil]

    @property
    def writes_depth(self) -> bool:
        return bool(self.integer(_DEPTH_MASK))

    @property
    def has_open_query(self) -> bool:
        kinds = (*COUNTING_QUERIES, *[_CONSERVATIVE_QUERY] * (self.version >= (4, 3)))
        return any(self.ask("glGetQueryiv", kind, CURRENT_QUERY) for kind in kinds)

    @contextmanager
    def counting(self, kind: int = SAMPLES_PASSED) -> Iterator[list[int]]:
        """After the block, the list holds the count."""
        query = self.generate("Queries")
        result: list[int] = []
        self.glBeginQuery(kind, query)
        try:
            yield result
        finally:
            self.glEndQuery(kind)
            result.append(self.ask("glGetQueryObjectuiv", query, QUERY_RESULT))
            self.delete("Queries", query)

    def samples_of(self, draw: Callable[[], object]) -> int:
        with self.counting() as count:
            draw()
        return count[0]

    def buffer_size(self, buffer: int) -> int:
        with self._copying_from(buffer):
            return self.ask("glGetBufferParameteriv", _COPY_BUFFER, _BUFFER_SIZE)

    def read_buffer(self, buffer: int, start: int, size: int) -> bytes:
        """Nothing is read from one that is mapped."""
        data = ctypes.create_string_buffer(size)
        with self._copying_from(buffer):
            if self.ask("glGetBufferParameteriv", _COPY_BUFFER, _BUFFER_MAPPED):
                return b""
            self.glGetBufferSubData(_COPY_BUFFER, *map(ctypes.c_ssize_t, (start, size)), data)
        return data.raw

    def _copying_from(self, buffer: int) -> AbstractContextManager[None]:
        bind = partial(self.glBindBuffer, _COPY_BUFFER)
        return self.changed(self.setting(_COPY_BUFFER, bind, buffer))


def reading_plainly(gl: Gl) -> AbstractContextManager[None]:
    """In the block, pixels are read into memory, in rows of whole words with no gaps."""
    layout = [gl.setting(name, partial(gl.glPixelStorei, name), 0) for name in _PACK_LAYOUT]
    alignment = gl.setting(_PACK_ALIGNMENT, partial(gl.glPixelStorei, _PACK_ALIGNMENT), 4)
    buffer = gl.setting(_PACK_BINDING, partial(gl.glBindBuffer, _PACK_BUFFER), 0)
    return gl.changed(*layout, alignment, buffer)


def read_from(gl: Gl, framebuffer: int) -> Setting:
    return gl.setting(READ_BINDING, partial(gl.glBindFramebuffer, READ_FRAMEBUFFER), framebuffer)
