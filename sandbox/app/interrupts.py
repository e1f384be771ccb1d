"""Letting Ctrl-C end a run between two frames."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sandbox.display.display import Display

_PATIENCE = 1.5


@contextmanager
def closing_on_interrupt(display: Display) -> Iterator[None]:
    """The first signal asks the display to close, and is raised when the block has ended.

    A second, or a frame that will not end, interrupts at once.
    """
    caught: list[int] = []
    impatience = threading.Timer(_PATIENCE, _thread.interrupt_main)

    def on_signal(number: int, _frame: object) -> None:
        if caught:
            raise KeyboardInterrupt(caught[0])
        caught.append(number)
        display.closing = True
        impatience.start()

    before = {
        number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        impatience.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt(caught[0])
