"""All that timing and measuring ask of the system, as one value that a test can replace."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

Clock = Callable[[], float]
Job = Callable[[], float]  # returns the seconds until it is to run again


@dataclass(frozen=True, slots=True)
class Clocks:
    now: Clock
    sleep: Callable[[float], None]
    thread_time: Clock  # the CPU time of the calling thread
    process_time: Clock
    clock_of_threads: Callable[[Sequence[int]], Clock]  # their CPU time, by the system's ids
    repeating: Callable[[Job], AbstractContextManager[None]]  # runs the job beside the block


def system_clocks() -> Clocks:
    return Clocks(
        now=time.perf_counter,
        sleep=time.sleep,
        thread_time=time.thread_time,
        process_time=time.process_time,
        clock_of_threads=_clock_of_threads,
        repeating=_repeating_in_thread,
    )


def _clock_of_threads(threads: Sequence[int]) -> Clock:
    # Linux's id for the CPU clock of a thread that Python did not start.
    ids = [~thread << 3 | 6 for thread in threads]
    return lambda: sum(map(time.clock_gettime, ids))


@contextmanager
def _repeating_in_thread(job: Job) -> Iterator[None]:
    def repeat() -> None:
        while is_wanted:
            time.sleep(job())

    is_wanted = True
    thread = threading.Thread(target=repeat, name="sandbox sampler", daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_wanted = False
        thread.join()
