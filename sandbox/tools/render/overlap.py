"""Encoding on another thread, while the next pictures are drawn."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Full, Queue

from sandbox.world.arrays import Pixels

_AHEAD = 4  # pictures
_LOOK_EVERY = 0.1


class _AbandonedError(Exception):
    """The drawing has failed, so the writer must not finish its file."""


def write_in_thread(pictures: Iterable[Pixels], write: Callable[[Iterator[Pixels]], None]) -> None:
    """The pictures are made on this thread. An error on either side ends both, and is raised."""
    queue: Queue[Pixels | None] = Queue(_AHEAD)
    is_abandoned = False

    def taken() -> Iterator[Pixels]:
        while not is_abandoned:
            with suppress(Empty):
                picture = queue.get(timeout=_LOOK_EVERY)
                if picture is None:
                    return
                yield picture
        raise _AbandonedError

    def give(picture: Pixels | None) -> None:
        while not writing.done():
            with suppress(Full):
                queue.put(picture, timeout=_LOOK_EVERY)
                return
        writing.result()

    with ThreadPoolExecutor(1, "sandbox encoder") as pool:
        writing = pool.submit(write, taken())
        try:
            for each in pictures:
                give(each)
            give(None)
            writing.result()
        finally:
            is_abandoned = True
