"""Hearing of an end of the process that skips Python's own.

freeglut calls C's `exit` when its window closes, and so does pyglet on macOS after Ctrl-C or Cmd-Q.
SIGTERM and SIGHUP end a program that does not handle them.
"""

import atexit
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_int, c_void_p

_DEADLY = () if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)
_PATIENCE = 1.0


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
    does. One that the program or its library handles is left alone. Inside a `with` block on this
    object, the signal waits for the block's end.
    """

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._caught = 0
        self._is_held = False
        self._ending = threading.Lock()
        self._wakeup = -1  # the end of a pipe, to which Python writes each signal's number

    def __enter__(self) -> None:
        self._is_held = True

    def __exit__(self, *_: object) -> None:
        self._is_held = False
        if self._caught:
            self._end(self._caught)

    def listen(self) -> None:
        """Call it late: SDL takes SIGTERM for itself only if nobody else has."""
        if not (_DEADLY and threading.current_thread() is threading.main_thread()):
            return
        handler_in_c = ctypes.PYFUNCTYPE(c_void_p, c_int)(("PyOS_getsig", ctypes.pythonapi))
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        if (theirs := signal.set_wakeup_fd(writing, warn_on_full_buffer=False)) == -1:
            self._wakeup = writing
        else:  # An event loop has it, and wakes Python for each signal.
            signal.set_wakeup_fd(theirs)
            os.close(writing)
        threading.Thread(
            target=self._wait, args=[reading], name="sandbox exit", daemon=True
        ).start()
        os.register_at_fork(after_in_child=self.close)  # A child's signals are not ours.
        for number in _DEADLY:
            if not handler_in_c(number):
                signal.signal(number, self._on_signal)

    def close(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        for number in filter(self._is_ours, _DEADLY):
            signal.signal(number, signal.SIG_DFL)
        if self._wakeup != -1:
            if (present := signal.set_wakeup_fd(-1)) != self._wakeup:
                signal.set_wakeup_fd(present)
            os.close(self._wakeup)
            self._wakeup = -1

    def _is_ours(self, number: int) -> bool:
        return signal.getsignal(number) == self._on_signal

    def _on_signal(self, number: int, _frame: object) -> None:
        self._caught = number
        if not self._is_held:
            self._end(number)

    def _wait(self, reading: int) -> None:
        """Python's handler cannot run while the program waits inside a library."""
        with open(reading, "rb", buffering=0) as pipe:
            while number := pipe.read(1):
                if self._is_ours(number[0]):
                    time.sleep(_PATIENCE)
                    self._end(number[0])

    def _end(self, number: int) -> None:
        if not self._ending.acquire(blocking=False):
            return
        try:
            self._action()
        finally:
            ctypes.CDLL(None).signal(number, None)  # Python's own works only on the main thread.
            os.kill(os.getpid(), number)
