"""All that timing and measuring ask of the system, as one value that a test can replace."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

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
    cpu_tick: float = 0.0  # by how much the two CPU clocks move at a time
    # In the block, waits end as promptly as can be. It yields the tick that they still go by.
    fine_waits: Callable[[], AbstractContextManager[float]] = lambda: nullcontext(0.0)


def system_clocks() -> Clocks:
    clocks = Clocks(
        now=time.perf_counter,
        sleep=time.sleep,
        thread_time=time.thread_time,
        process_time=time.process_time,
        clock_of_threads=_clock_of_threads,
        repeating=_repeating_in_thread,
    )
    if not _is_coarse(time.thread_time):
        return clocks
    from sandbox.timing import windows

    clocks = replace(clocks, fine_waits=windows.fine_waits)
    if fine := windows.cycle_clocks():
        return replace(clocks, thread_time=fine.thread_time, process_time=fine.process_time)
    return replace(clocks, cpu_tick=windows.TICK)


def _is_coarse(cpu_clock: Clock) -> bool:
    """Windows' claims a resolution that it does not have."""
    readings = set()
    for _ in range(4):
        sum(range(1000))
        readings.add(cpu_clock())
    return len(readings) <= 2


def _clock_of_threads(threads: Sequence[int]) -> Clock:
    # Linux's id for the CPU clock of a thread that Python did not start.
    ids = [~thread << 3 | 6 for thread in threads]
    last = 0.0

    def clock() -> float:
        nonlocal last
        try:  # noqa: SIM105 - `suppress` would triple the cost
            last = sum(map(time.clock_gettime, ids))
        except OSError:  # The threads have ended, as with a watched program's window.
            pass
        return last

    return clock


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
