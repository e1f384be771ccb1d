"""A program with a loop of its own, as a subject that gives frames when it is asked.

It runs in a greenlet on the main thread, where its window and its context are. Its swap switches
back to the tool once the frames that were asked for are drawn.
"""

import math
import os
import sys
import threading
import time
import traceback
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeVar

import numpy as np
from greenlet import getcurrent, greenlet

from sandbox.after_import import AfterImport
from sandbox.authored import Site, main_thread_site
from sandbox.errors import SceneError
from sandbox.gpu.call_log import LOG, Ledger
from sandbox.gpu.current_context import current_context
from sandbox.gpu.driver import NO_OPENGL, Driver
from sandbox.gpu.errors import keeping_error, log_error
from sandbox.gpu.libraries import log_libraries
from sandbox.inspection.subject import Subject
from sandbox.measure.meter import FrameMeter
from sandbox.measure.profiler import Profiler
from sandbox.measure.record import FrameRecord
from sandbox.runtime.interrupts import interrupt_main_thread
from sandbox.runtime.random_state import seed_generators
from sandbox.sizes import Size
from sandbox.timing.clocks import system_clocks
from sandbox.timing.pacer import Pacer
from sandbox.timing.time_source import STEP
from sandbox.watch.context import ForeignContext
from sandbox.watch.followed import SWAPS_TO_TAKE_OVER, FollowedWindow
from sandbox.watch.libraries import KNOWN_LOOPS, hooks_for
from sandbox.watch.overlay.state import for_reading_window
from sandbox.watch.program import Program, programs_part
from sandbox.watch.program_errors import ProgramErrors
from sandbox.watch.steady_clock import SteadyClock
from sandbox.watch.surface import Surface

T = TypeVar("T")

PATIENCE = 30.0  # without a frame, after which the program counts as hung
_TRACING_SLOWS = 30  # times, at worst, while `profile` looks for the line that keeps memory
_LEAST_SLEEP_MS = 1.0  # of a frame
_TIME_TO_STOP = 3.0
_LOOK_EVERY = 0.25


class RunningProgram(Subject):
    """Making one takes over the process's clocks and libraries, so a process can run only one.

    The frames are not shown, but for the last of each request. So no screen slows them.
    """

    has_own_loop = True

    def __init__(self, program: Program) -> None:
        program.check()
        self.path = Path(program.target).absolute()
        self.clocks = system_clocks()
        self.meter = FrameMeter(self.clocks)
        self.steady = SteadyClock(lambda: getcurrent() is self._greenlet and not self._is_in_swap)
        self._program = program
        self._errors = ProgramErrors(log_error)
        self._tool = getcurrent()
        self._greenlet = greenlet(self._run)
        self._is_in_swap = False
        self._followed: FollowedWindow | None = None
        self._other_swaps = 0
        self._frames = 0
        self._records: list[FrameRecord] = []
        self._last_frame = 0.0  # These three are of the request that is being served.
        self._duration = 0.0
        self._pixels: list[np.ndarray] | None = None
        self._is_finished = False
        self._idle_looks = 0.0
        self._is_running = False
        self._hung_in: Site | str | None = None

    def start(self) -> None:
        """Run it to the end of its first frame."""
        log_libraries()
        LOG.ledger = Ledger()
        self._errors.listen()
        seed_generators(0)
        threading.Thread(target=self._watch_for_hang, args=[time.sleep], daemon=True).start()
        self.steady.install()
        AfterImport(hooks_for(self)).install()
        self.frames(1)
        if not self._followed:
            raise SceneError(self.ending)
        self.steady.slept.clear()  # That was its loading.
        self.steady.clock_loops.clear()

    @property
    def followed(self) -> FollowedWindow:
        assert self._followed
        return self._followed

    @property
    def driver(self) -> Driver:
        return self.followed.context.driver if self.followed.context else Driver(NO_OPENGL)

    @property
    def profiler(self) -> Profiler:
        return self.followed.profiler

    @property
    def size(self) -> Size:
        return self.followed.shape.size

    @property
    def elapsed(self) -> float:
        return self.steady.elapsed

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def go_to(self, seconds: float) -> None:
        while self.elapsed < seconds - STEP and not self.ending:
            self.frames(1 + int((seconds - self.elapsed) / STEP / 4))

    def frames(
        self, count: int | None, duration: float | None = None, is_finished: bool = False
    ) -> list[FrameRecord]:
        self._records = []
        if not self.ending:
            self._last_frame = self._frames + (count or math.inf)
            self._duration = duration or math.inf
            self._is_finished = is_finished
            self._is_running = True
            self._greenlet.switch()
            self._is_running = False
        return self._records

    def draw(self, is_moving: bool = False) -> None:
        self.frames(1)

    def finish(self) -> None:
        if context := self.followed.context:
            context.waiting_gl.glFinish()

    def picture(self) -> np.ndarray:
        """The next frame's picture. It is one black pixel if that cannot be read."""
        pictures = self._pixels = []
        self.frames(1)
        self._pixels = None
        return pictures[0] if pictures else np.zeros((1, 1, 3), "u1")

    def clock_notes(self) -> Iterator[str]:
        for site, seconds in self.steady.slept.items():
            if (ms := seconds / self._frames * 1e3) >= _LEAST_SLEEP_MS:
                yield f"{site.place} sleeps {ms:.1f} ms a frame, which is left out."
        for site in sorted(filter(None, self.steady.clock_loops)):
            yield (
                f"{site.place} reads the clock thousands of times. If it waits for the clock, "
                "which is fixed here, only `sandbox watch` gives its real time."
            )

    def swap(self, surface: Surface, swap: Callable[[], T]) -> T | None:
        if getcurrent() is not self._greenlet or self._is_in_swap:
            return swap()
        self._is_in_swap = True
        try:
            return self._end_frame(surface, swap)
        finally:
            self._is_in_swap = False

    def wait_for_events(self, wait: Callable[[], T], wake: Callable[[], object]) -> T:
        # In pyglet, the steady clock has already cut the wait short.
        if "pyglet.app" not in sys.modules and not self.steady.skip_to_timer():
            wake()
        return wait()

    def before_callback(self) -> None:
        pass

    def _end_frame(self, surface: Surface, swap: Callable[[], T]) -> T | None:
        followed = self._followed
        if followed and followed.is_at(surface):
            self._other_swaps = 0
            self._measure(followed)
        else:
            self._other_swaps += 1
            if followed and self._other_swaps < SWAPS_TO_TAKE_OVER:
                return swap()
            followed = self._follow(surface)
        if surface.ask_to_draw:
            surface.ask_to_draw()
        self.steady.end_frame()
        self._frames += 1
        self._idle_looks = 0
        has_time = self.clocks.now() - self.meter.origin < self._duration
        if self._frames < self._last_frame and has_time:
            followed.end_own_work()
            return None
        self._records += followed.profiler.completed(drain=True)
        result = swap()
        self._tool.switch()
        self.meter.start_run()
        followed.start(finds_causes=False)
        return result

    def _measure(self, followed: FollowedWindow) -> None:
        context = followed.context
        if self.errors and self.errors.wants_frames:
            self.errors.end_frame()
        followed.before_swap()
        if self._is_finished:
            self.finish()
        if context and self._pixels is not None:
            self._pixels.append(_read_window(context, followed.shape.size))
        elif followed.surface.read and self._pixels is not None:
            self._pixels.append(followed.surface.read())
        self._records += followed.after_swap(is_seen=False)

    def _follow(self, surface: Surface) -> FollowedWindow:
        native = current_context() if surface.uses_opengl else None
        context = ForeignContext(native) if native else None
        pacer = Pacer(lambda _: False, self.clocks)
        followed = FollowedWindow(surface, context, None, self.meter, pacer, self.clocks)
        self._followed = followed
        if context:
            self._errors.follow()
            self.errors = self._errors.watch
        self.meter.leave_out_loading()
        followed.start(finds_causes=False)
        return followed

    def _run(self) -> None:
        """The greenlet's whole life."""
        how = "ended"
        try:
            self._program.run()
        except SystemExit as exit_:
            how = f"exited with {exit_.code!r}" if exit_.code else how
        except KeyboardInterrupt:
            if not self._hung_in:
                raise
        except Exception as error:
            traceback.print_exception(error.with_traceback(programs_part(error.__traceback__)))
            how = "failed, as shown above,"
        self.has_failed = how != "ended" or bool(self._hung_in)
        self.ending = self._hang_in_words() if self._hung_in else self._end_in_words(how)

    def _end_in_words(self, how: str) -> str:
        if self._frames:
            return f"{self.path.name} {how} after {self._frames:,} frames."
        advice = f" {KNOWN_LOOPS}" if how == "ended" else ""
        return f"{self.path.name} {how} before it showed a frame.{advice}"

    def _hang_in_words(self) -> str:
        after = f"after {self._frames:,} frames" if self._frames else "from its start"
        advice = "" if self._frames else f" {KNOWN_LOOPS}"
        stood = f"showed no frame for {PATIENCE:g} s, {after}"
        return f"{self.path.name} {stood}. It was in {self._hung_in}.{advice}"

    def _watch_for_hang(self, sleep: Callable[[float], None]) -> None:
        """It counts its own looks, so that time in which the process was suspended is left out."""
        while self._idle_looks * _LOOK_EVERY < PATIENCE:
            sleep(_LOOK_EVERY)
            if self._is_running:
                self._idle_looks += 1 / _TRACING_SLOWS if tracemalloc.is_tracing() else 1
        self._hung_in = main_thread_site() or "a library"
        interrupt_main_thread()
        sleep(_TIME_TO_STOP)
        if not self.ending:  # It is inside a library that does not come back to Python.
            print(self._hang_in_words(), file=sys.__stderr__)
            end_process(1)


def _read_window(context: ForeignContext, size: Size) -> np.ndarray:
    with LOG.uncounted(), for_reading_window(context.gl), keeping_error(context.gl):
        pixels = context.waiting_gl.read_pixels(0, *size, "u1")
    return pixels.reshape(*size[::-1], 4)[::-1, :, :3].copy()


def end_process(status: int) -> NoReturn:
    """The program is in the middle of its loop, and its threads and processes would run on."""
    import psutil

    for stream in sys.__stdout__, sys.__stderr__:
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()  # type: ignore[union-attr]
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(status)
