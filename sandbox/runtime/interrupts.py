"""Ctrl-C, and the other signals that end a run in the same way."""

import _thread
import ctypes
import faulthandler
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 1.5
_HANG_UP = getattr(signal, "SIGHUP", None)  # The terminal was closed. Windows sends SIGBREAK.
_ALL = (signal.SIGINT, signal.SIGTERM, _HANG_UP, getattr(signal, "SIGBREAK", None))
_ENDING = [number for number in _ALL if number]


def raise_on_signals(once: bool = False) -> None:
    """From now on each raises `KeyboardInterrupt(number)`; with `once`, only the first does."""

    def on_signal(number: int) -> None:
        if once:
            _handle(lambda _: None)
        raise KeyboardInterrupt(number)

    _handle(on_signal)


def interrupt_main_thread(number: signal.Signals = signal.SIGINT) -> None:
    if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep.
        signal.pthread_kill(threading.main_thread().ident or 0, number)
    else:
        _thread.interrupt_main(number)


@contextmanager
def ending_gently(ask_to_end: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `ask_to_end`, and is raised when the block has ended.

    A second, or a block that will not end, interrupts at once.
    """
    caught: list[int] = []
    impatience = threading.Timer(_PATIENCE, interrupt_main_thread)

    def on_signal(number: int) -> None:
        if caught:
            raise KeyboardInterrupt(caught[0])
        caught.append(number)
        ask_to_end()
        impatience.start()

    before = _handle(on_signal)
    try:
        yield
    finally:
        impatience.cancel()
        for number, handler in before.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                restore_handler(number, handler)
    if caught:
        raise KeyboardInterrupt(caught[0])


def restore_handler(number: int, handler: Any) -> None:
    """`handler` is what `signal.signal` returned: None for one in C, such as faulthandler's."""
    signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if handler is None and faulthandler.is_enabled():
        faulthandler.disable()
        faulthandler.enable(sys.__stderr__ or sys.stderr)


@contextmanager
def blocking_signals_in_child() -> Iterator[None]:
    """Ctrl-C does not reach a process that is started in the block, until `unblock_signals`.

    It would print a traceback from the middle of its imports.
    """
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    else:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Its own start would unblock the signals.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def unblock_signals() -> None:
    """A signal that has come meanwhile is dropped. The starting process has had it too."""
    if sys.platform != "win32":
        for number in signal.sigpending() & set(_ENDING):
            signal.sigwait([number])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING)


def _handle(on_signal: Callable[[int], None]) -> dict[int, Any]:
    """Returns the earlier handlers. Under `nohup`, a hang-up stays ignored."""

    def handler(number: int, _frame: object) -> None:
        if _HANG_UP:  # The system and the shell each send one, and teardown must outlast both.
            signal.signal(_HANG_UP, signal.SIG_IGN)
        on_signal(number)

    return {
        number: signal.signal(number, handler)
        for number in _ENDING
        if number != _HANG_UP or signal.getsignal(number) != signal.SIG_IGN
    }
