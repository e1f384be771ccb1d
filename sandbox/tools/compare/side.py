"""One side of a comparison: a process that draws frames only when it is asked to.

`Side` is all that a comparison needs of it. `_serve` is the other end, for a scene.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sandbox.measure.timers import TimerType, best_timer_type
from sandbox.runtime.loading.loader import freeze_libraries
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.compare.revision import Revision
from sandbox.tools.compare.stoppable_time import StoppableTime
from sandbox.tools.worker import JobPipe, Worker

Request = int | Literal["picture", "facts"]  # A number asks for that many frames.


class Variant(NamedTuple):
    """What one side runs."""

    path: Path
    settings: Settings
    at: float = 0.0
    revision: Revision | None = None


class SideFacts(NamedTuple):
    renderer: str
    has_pixels: bool  # If the driver gives no pixels back, the pictures tell nothing.
    has_gpu_time: bool  # On some drivers, no amount of drawing takes any time.
    files: list[Path]  # that the side has read so far


class Side:
    """A side runs only while it is asked something, so its threads cannot slow the other side.

    Making one waits until its scene is set up. With no `timer_type`, it chooses the GPU timer.
    """

    def __init__(self, worker: Worker, timer_type: TimerType | None) -> None:
        self.worker = worker
        self.timer_type: TimerType = worker.ask(timer_type)
        self.blocks: list[float] = []  # the time of each block that `time_block` has run
        self.frames: list[float] = []  # the time of each frame in those blocks

    def draw(self, frames: int) -> float:
        """Draw frames that are not to count, and return the time that they took."""
        return float(self.worker.ask(frames)[0])

    def time_block(self, frames: int) -> None:
        seconds, frame_times = self.worker.ask(frames)
        self.blocks.append(seconds)
        self.frames += frame_times

    def picture(self) -> np.ndarray:
        return np.asarray(self.worker.ask("picture"))

    def facts(self) -> SideFacts:
        return SideFacts(*self.worker.ask("facts"))


@contextmanager
def started(
    variants: Sequence[Variant], timer_type: TimerType | None = None
) -> Iterator[list[Side]]:
    """Start each variant from its beginning, in a new process. All use the same GPU timer."""
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(each.path.name, _serve, *each)) for each in variants]
        first = Side(workers[0], timer_type)
        yield [first, Side(workers[1], first.timer_type)]
        for worker in workers:
            worker.finish()


def _serve(
    pipe: JobPipe, path: Path, settings: Settings, at: float, revision: Revision | None
) -> None:
    """Answer a `Side`'s requests, in the side's own process, until the request is None."""
    os.dup2(2, 1)  # What a scene prints must stay out of the JSON.
    timer_type = pipe.receive()
    if revision:
        revision.enter()
    own_time = StoppableTime()
    own_time.install()
    freeze_libraries(path)
    with Session(path, replace(settings, headless=True), "compare") as session:
        timer_type = timer_type or best_timer_type(session.display.ctx)
        session.start(timer_type)
        session.seek_start(at)
        session.warm_up()
        answer = timer_type
        while True:
            with own_time.stopped():
                pipe.send(answer)
                request = pipe.receive()
            if request is None:
                return
            answer = _answer(session, request)


def _answer(session: Session, request: Request) -> Any:
    if request == "picture":
        return np.asarray(session.picture())
    if request == "facts":
        driver = session.display.driver
        files = list(session.file.sources.stamps)
        return driver.renderer, driver.picture.ok, driver.gpu_timing != "none", files
    return _time_frames(session, request)


def _time_frames(session: Session, count: int) -> tuple[float, list[float]]:
    """Time the frames together, and each. A replay starts again at its end, which is not timed."""
    replay = session.replay
    loop = session.loop()
    seconds = 0.0
    each: list[float] = []
    while left := count - len(each):
        if replay and replay.is_at_end:
            session.timeline.play(replay.rewinding())
        start = session.clocks.now()  # The last record comes when the GPU has finished.
        records = loop.frames(left, until=lambda: replay is not None and replay.is_at_end)
        each += [record.work_time or record.frame_time for record in records]
        seconds += session.clocks.now() - start
    return seconds, each
