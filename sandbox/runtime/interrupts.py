"""Ctrl-C, and the other signals that end a run in the same way."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 1.5
_HANG_UP = getattr(signal, "SIGHUP", None)  # The terminal was closed. Windows sends SIGBREAK.
_ALL = (signal.SIGINT, signal.SIGTERM, _HANG_UP, getattr(signal, "SIGBREAK", None))


def raise_on_signals(once: bool = False) -> None:
    """From now on each raises `KeyboardInterrupt(number)`; with `once`, only the first does."""

    def on_signal(number: int) -> None:
        if once:
            _handle(lambda _: None)
        raise KeyboardInterrupt(number)

    _handle(on_signal)


def interrupt_main_thread() -> None:
    if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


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
                signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt(caught[0])


def _handle(on_signal: Callable[[int], None]) -> dict[int, Any]:
    """Returns the earlier handlers. Under `nohup`, a hang-up stays ignored."""

    def handler(number: int, _frame: object) -> None:
        if _HANG_UP:  # The system and the shell each send one, and teardown must outlast both.
            signal.signal(_HANG_UP, signal.SIG_IGN)
        on_signal(number)

    return {
        number: signal.signal(number, handler)
        for number in filter(None, _ALL)
        if number != _HANG_UP or signal.getsignal(number) != signal.SIG_IGN
    }
