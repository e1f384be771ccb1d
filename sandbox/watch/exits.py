"""Hearing of an end of the process that skips Python's own.

freeglut calls C's `exit` when its window closes, and so does pyglet on macOS after Ctrl-C or Cmd-Q.
SIGTERM and SIGHUP end a program that does not handle them.
"""

import atexit
import ctypes
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_int, c_void_p
from functools import partial

_DEADLY = () if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)
_PATIENCE = 1.0
_PIPE_BYTES = 65_536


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


class DeadlySignals:
    """From `listen` to `close`, `action` runs before such a signal ends the process, as it still
    does. It runs on a thread of its own, and waits for `lock`, which it never gives back.

    faulthandler takes the signal, since its handler is in C. So it works while the program waits
    inside a library, and the program still finds `SIG_DFL` there and can set a handler of its own.
    """

    def __init__(self, action: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self._action = action
        self._taken: dict[int, tuple[int, int]] = {}  # our handler's address, and where it writes
        self._forking = threading.local()

    def listen(self) -> None:
        """Call it late: SDL takes SIGTERM for itself only if nobody else has."""
        for number in _DEADLY:
            if not _handler_in_c(number):
                reading, writing = os.pipe()
                faulthandler.register(number, writing)
                self._taken[number] = _handler_in_c(number), writing
                wait = partial(self._wait, number, reading)
                threading.Thread(target=wait, name="sandbox exit", daemon=True).start()
        if self._taken:
            os.register_at_fork(
                before=self._block, after_in_parent=self._unblock, after_in_child=self._in_child
            )

    def close(self) -> None:
        while self._taken:
            number, (handler, writing) = self._taken.popitem()
            if _handler_in_c(number) == handler:  # Otherwise the program has put its own there.
                faulthandler.unregister(number)
                os.close(writing)

    def _block(self) -> None:
        """A child must not tell us of a signal that is its own."""
        self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._taken)

    def _unblock(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _in_child(self) -> None:
        self.lock = threading.RLock()
        self.close()
        self._unblock()

    def _wait(self, number: int, reading: int) -> None:
        with open(reading, "rb", buffering=0) as pipe:
            if not pipe.read(_PIPE_BYTES):
                return
            try:
                self.lock.acquire(timeout=_PATIENCE)
                self._action()
            finally:
                faulthandler.unregister(number)
                os.kill(os.getpid(), number)


def _handler_in_c(number: int) -> int:
    """0 for `SIG_DFL`."""
    return ctypes.PYFUNCTYPE(c_void_p, c_int)(("PyOS_getsig", ctypes.pythonapi))(number) or 0
