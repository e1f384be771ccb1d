"""Plain OpenGL in whichever context is current, with all that is changed put back."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sandbox.gpu.current_context import current_context
from sandbox.gpu.gl import (
    DEPTH_MASK,
    QUERY_RESULT,
    SAMPLES_PASSED,
    VIEWPORT,
)
from sandbox.gpu.state import Setting, StateFunctions

RASTERIZER_DISCARD = 0x8C89
STENCIL_TEST = 0xB90

_COPY_BUFFER = 0x8F36
_BUFFER_SIZE = 0x8764
_BUFFER_MAPPED = 0x88BC


class Gl(StateFunctions):
    """The functions of the current context."""

    def __init__(self) -> None:
        native = current_context()
        assert native
        super().__init__(native.address_of, keep_gil=True)

    @contextmanager
    def temporary(self, kind: str) -> Iterator[int]:
        """A new object for the block. `kind` is as in a function's name, such as "Buffers"."""
        name = self.ask(f"glGen{kind}", 1)
        try:
            yield name
        finally:
            getattr(self, f"glDelete{kind}")(1, ctypes.byref(ctypes.c_uint(name)))

    def viewport(self, *wanted: int) -> Setting:
        return self.array_setting(self.glViewport, ctypes.c_int * 4, VIEWPORT, wanted=list(wanted))

    def color_mask(self, index: int = 0) -> list[int]:
        return self.masking(index).read()

    @property
    def writes_depth(self) -> bool:
        return bool(self.integer(DEPTH_MASK))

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
        return [*self.plain_reading(4), *self.plain_uploading()]
