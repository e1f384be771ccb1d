"""Encoding on another thread, while the next pictures are drawn."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import TypeVar

T = TypeVar("T")

_AHEAD = 4  # pictures
_LOOK_EVERY = 0.1


class _AbandonedError(Exception):
    """The drawing has failed, so the writer must not finish its file."""


def write_beside(items: Iterable[T], write: Callable[[Iterator[T]], None]) -> None:
    """The items are made on this thread. An error on either side ends both, and is raised."""
    queue: Queue[tuple[T] | None] = Queue(_AHEAD)
    is_abandoned = False

    def taken() -> Iterator[T]:
        while not is_abandoned:
            with suppress(Empty):
                item = queue.get(timeout=_LOOK_EVERY)
                if item is None:
                    return
                yield item[0]
        raise _AbandonedError

    def give(item: tuple[T] | None) -> None:
        while not writing.done():
            with suppress(Full):
                queue.put(item, timeout=_LOOK_EVERY)
                return
        writing.result()

    with ThreadPoolExecutor(1, "sandbox encoder") as pool:
        writing = pool.submit(write, taken())
        try:
            for each in items:
                give((each,))
            give(None)
            writing.result()
        finally:
            is_abandoned = True
