"""Hearing of an end of the process that skips Python's own.

freeglut calls C's `exit` when its window closes, and so does pyglet on macOS after Ctrl-C or Cmd-Q.
"""

import atexit
import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_void_p


@contextmanager
def calling_at_c_exit(action: Callable[[], None]) -> Iterator[None]:
    """If C's `exit` is called in the block, `action` runs. Libraries may have shut down by then."""
    libc = None if sys.platform == "win32" else ctypes.CDLL(None)
    # Only these two can take a handler off again. One that outlasted Python would crash.
    if not (libc and (sys.platform == "darwin" or hasattr(libc, "gnu_get_libc_version"))):
        yield
        return
    is_wanted = True

    @CFUNCTYPE(None, c_void_p)  # type: ignore[untyped-decorator]
    def handler(_argument: object) -> None:
        if is_wanted:
            action()

    def take_off() -> None:
        """The only way is to run it, as if a library with its address were being unloaded."""
        nonlocal is_wanted
        is_wanted = False
        libc["__cxa_finalize"](handler)

    libc["__cxa_atexit"](handler, None, handler)
    atexit.register(take_off)  # A daemon thread may never leave the block.
    try:
        yield
    finally:
        atexit.unregister(take_off)
        take_off()
