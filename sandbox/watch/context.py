"""An OpenGL context that belongs to the watched program."""

import ctypes
from itertools import count

from sandbox.gpu.current_context import NativeContext
from sandbox.gpu.driver import Driver
from sandbox.gpu.gl import RENDERER, TIMESTAMP, Functions
from sandbox.gpu.state import StateFunctions

# Each context is marked with a query whose name no other context has reached.
_mark_numbers = count(1000)


class ForeignContext:
    """Made while it is current. The program may end it at any time, so ask `is_current` first."""

    def __init__(self, native: NativeContext) -> None:
        self.address_of = native.address_of
        self.gl = StateFunctions(native.address_of, keep_gil=True)
        self.waiting_gl = Functions(native.address_of)  # for the calls that wait
        self.driver = Driver(self.gl.string(RENDERER))
        # Wayland waits in the swap, and would keep a buffer taken early through the next resize.
        self.may_wait_after_swap = not native.may_be_wayland
        self._handle = native.handle
        self._current_handle = native.handle_getter()
        self._mark = self._make_mark() if self.gl.is_modern else None

    def is_current(self) -> bool:
        """A window that is made again often gets the old one's handle, but never its mark."""
        if self._current_handle() != self._handle:
            return False
        return self._mark is None or bool(self.gl.glIsQuery(self._mark))

    def give_up(self) -> None:
        """Treat the context as never current again, so that nothing calls into its driver."""
        self._current_handle = lambda: None

    def _make_mark(self) -> int:
        names = (ctypes.c_uint * next(_mark_numbers))()
        self.gl.glGenQueries(len(names), names)
        mark: int = names[-1]
        self.gl.glQueryCounter(mark, TIMESTAMP)  # Only one that has been used is a query.
        self.gl.glDeleteQueries(len(names) - 1, names)
        return mark
