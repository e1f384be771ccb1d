"""One side of a comparison: a process that draws frames only when it is asked to.

`Side` is all that a comparison needs of it. `_serve` is the other end, and a request is a
function that it calls with its subject.
"""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sandbox.errors import SceneError
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.measure.timers import TimerType, best_timer_type
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.compare.revision import Revision
from sandbox.tools.compare.stoppable_time import StoppableTime
from sandbox.tools.worker import JobPipe, Worker


class Variant(NamedTuple):
    """What one side runs."""

    path: Path
    settings: Settings
    at: float = 0.0
    revision: Revision | None = None
    arguments: list[str] | None = None  # for a program with its own loop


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
        # On Windows, a library that the other side loads may wait for a process of this side.
        self.timer_type: TimerType | None = worker.ask(timer_type, suspends=False) or None
        self.blocks: list[float] = []  # the time of each block that `time_block` has run
        self.frames: list[float] = []  # the time of each frame in those blocks

    def draw(self, frames: int) -> float:
        """Draw frames that are not to count, and return the time that they took."""
        return float(self.worker.ask(partial(_time_frames, frames))[0])

    def time_block(self, frames: int) -> None:
        seconds, frame_times = self.worker.ask(partial(_time_frames, frames))
        self.blocks.append(seconds)
        self.frames += frame_times

    def picture(self) -> np.ndarray:
        return np.asarray(self.worker.ask(methodcaller("picture")))

    def facts(self) -> SideFacts:
        return SideFacts(*self.worker.ask(_facts))


@contextmanager
def started(
    variants: Sequence[Variant], timer_type: TimerType | None = None
) -> Iterator[list[Side]]:
    """Start each variant from its beginning, in a new process. All use the same GPU timer."""
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(each.path.name, _serve, each)) for each in variants]
        first = Side(workers[0], timer_type)
        yield [first, Side(workers[1], first.timer_type)]
        for worker in workers:
            worker.finish()


def _serve(pipe: JobPipe, variant: Variant) -> None:
    """Answer a `Side`'s requests, in the side's own process, until the request is None."""
    os.dup2(2, 1)  # What a scene prints must stay out of the JSON.
    timer_type = pipe.receive()
    if variant.revision:
        variant.revision.enter()
    own_time = StoppableTime()
    own_time.install()
    with ExitStack() as stack:
        subject: Subject
        if variant.arguments is None:
            gc.freeze()  # What is imported so far stays out of the scene's collections.
            settings = replace(variant.settings, headless=True)
            session = stack.enter_context(Session(variant.path, settings, "compare"))
            timer_type = timer_type or best_timer_type(session.display.ctx)
            session.start(timer_type)
            session.seek_start(variant.at)
            session.warm_up()
            subject = SceneSubject(session)
        else:
            subject = _started_program(variant.path, variant.arguments)
            subject.go_to(variant.at)
        answer = timer_type or False  # None would pass for a crash.
        while True:
            if subject.ending:
                raise SceneError(f"{subject.ending} It must run on for as long as it is compared.")
            with own_time.stopped():
                pipe.send(answer)
                request = pipe.receive()
            if request is None:
                return
            answer = request(subject)


def _started_program(path: Path, arguments: list[str]) -> Subject:
    from sandbox.watch.program import Program
    from sandbox.watch.running_program import RunningProgram

    program = RunningProgram(Program(str(path), False, arguments))
    program.start()
    return program


def _facts(subject: Subject) -> SideFacts:
    driver = subject.driver
    has_pixels = subject.picture().size > 3 if subject.has_own_loop else driver.picture.ok
    has_gpu_time = subject.has_own_loop or driver.gpu_timing != "none"
    return SideFacts(driver.renderer, has_pixels, has_gpu_time, subject.files)


def _time_frames(count: int, subject: Subject) -> tuple[float, list[float]]:
    """Time the frames together, and each. A replay starts again at its end, which is not timed."""
    if not isinstance(subject, SceneSubject):
        # A program's request ends with a real swap, which may wait for the screen.
        each = [record.frame_time for record in subject.frames(count, is_finished=True)]
        return sum(each), each
    session = subject.session
    replay = session.replay
    loop = session.loop()
    seconds = 0.0
    each = []
    while left := count - len(each):
        if replay and replay.is_at_end:
            session.timeline.play(replay.rewinding())
        start = session.clocks.now()  # The last record comes when the GPU has finished.
        records = loop.frames(left, until=lambda: subject.is_over)
        each += [record.work_time or record.frame_time for record in records]
        seconds += session.clocks.now() - start
    return seconds, each
