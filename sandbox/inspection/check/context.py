"""Plain OpenGL in whichever context is current, with all that is changed put back."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np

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
RGBA = 0x1908
UNSIGNED_BYTE = 0x1401
FLOAT = 0x1406

_COLOR_MASK = 0xC23
_DEPTH_MASK = 0xB72
_STENCIL_MASKS = {0x404: 0xB98, 0x405: 0x8CA5}  # by face
_COPY_BUFFER = 0x8F36
# The next two have those for reading pixels, and then those for uploading them.
_PIXEL_BUFFERS = (0x88EB, 0x88ED), (0x88EC, 0x88EF)  # with the names of their bindings
_PIXEL_LAYOUT = 0xD02, 0xD03, 0xD04, 0xCF2, 0xCF3, 0xCF4
_PIXEL_TYPES = {"u1": UNSIGNED_BYTE, "f4": FLOAT}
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
        self.is_modern = self.version >= (3, 3)
        self.is_compatibility = self.is_modern and not self.is_core_profile()

    @contextmanager
    def temporary(self, kind: str) -> Iterator[int]:
        """A new object for the block. `kind` is as in a function's name, such as "Buffers"."""
        name = self.ask(f"glGen{kind}", 1)
        try:
            yield name
        finally:
            getattr(self, f"glDelete{kind}")(1, ctypes.byref(ctypes.c_uint(name)))

    def setting(self, name: int, write: Callable[..., None], *arguments: int) -> Setting:
        """The setting that this call makes. `name` reads back what its last argument sets."""
        *which, wanted = arguments
        return Setting(lambda: [self.integer(name)], partial(write, *which), [wanted])

    def changed(self, *settings: Setting, off: Iterable[int] = ()) -> AbstractContextManager[None]:
        """In the block, those settings are as wanted and those switches are off."""
        return KeptState(self, list(off), settings)

    def framebuffer(self, name: int) -> Setting:
        return self.setting(
            DRAW_FRAMEBUFFER_BINDING, self.glBindFramebuffer, DRAW_FRAMEBUFFER, name
        )

    def read_from(self, name: int) -> Setting:
        return self.setting(READ_BINDING, self.glBindFramebuffer, READ_FRAMEBUFFER, name)

    def viewport(self, *wanted: int) -> Setting:
        return Setting(lambda: list(self.rectangle(VIEWPORT)), self.glViewport, list(wanted))

    def switch(self, is_on: bool, name: int, *index: int) -> Setting:
        """With an index, it is the switch of that draw buffer alone."""
        suffix = "i" if index else ""

        def call(function: str) -> Any:
            return getattr(self, function + suffix)(name, *index)

        def write(on: int) -> None:
            call("glEnable" if on else "glDisable")

        return Setting(lambda: [call("glIsEnabled")], write, [is_on])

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
            self.setting(name, self.glStencilMaskSeparate, face, 0)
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
        result: list[int] = []
        with self.temporary("Queries") as query:
            self.glBeginQuery(kind, query)
            try:
                yield result
            finally:
                self.glEndQuery(kind)
            result.append(self.ask("glGetQueryObjectuiv", query, QUERY_RESULT))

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
        return self.changed(self.setting(_COPY_BUFFER, self.glBindBuffer, _COPY_BUFFER, buffer))

    def plain_pixels(self) -> list[Setting]:
        """Settings with which pixels go to and from memory, in rows of whole words with no gaps."""
        return [
            *(self.setting(name, self.glPixelStorei, name, 0) for name in _PIXEL_LAYOUT),
            self.setting(_PACK_ALIGNMENT, self.glPixelStorei, _PACK_ALIGNMENT, 4),
            *(self.setting(name, self.glBindBuffer, kind, 0) for kind, name in _PIXEL_BUFFERS),
        ]

    def read_pixels(self, bottom: int, width: int, height: int, dtype: str) -> np.ndarray:
        """Read a row of RGBA for each pixel. It needs the settings of `plain_pixels`."""
        pixels = np.zeros((width * height, 4), dtype)
        address = ctypes.c_void_p(pixels.ctypes.data)
        self.glReadPixels(0, bottom, width, height, RGBA, _PIXEL_TYPES[dtype], address)
        return pixels
