"""A clock for a program that a tool runs: one fixed step a frame, and no waiting."""

import sched
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any

from sandbox.after_import import AfterImport, Function
from sandbox.authored import Site, innermost_site
from sandbox.timing.time_source import STEP

_ROUNDING = 1e-7  # A program that asks whether a whole step has passed must find that it has.
_NO_TIME = 1e-5  # Less than this is only the rounding of a few waits.
_MOST_READINGS = 5000  # With so many in a frame, the program is waiting for the time to pass.
_LONGEST_LIMITER = 0.25  # A frame's sleeps beyond it are also really slept.
_GLUT_ELAPSED_TIME = 700
_system_sleep = time.sleep


class SteadyClock:
    """Once installed, the program's own thread reads this clock, and its sleeps only move it on.

    So a run goes as fast as it can and is the same each time. Other threads, asyncio, `datetime`
    and GLUT's timers keep the system's time.
    """

    def __init__(self, is_program: Callable[[], bool]) -> None:
        self.elapsed = 0.0
        self.slept: defaultdict[Site, float] = defaultdict(float)  # as asked of `time.sleep`
        self.clock_loops: set[Site | None] = set()  # the lines that read it until it moved
        self._is_program = is_program
        self._frame_start = 0.0
        self._readings = 0
        self._timers = sched.scheduler(lambda: self.elapsed, self.wait)  # pygame's

    def install(self) -> None:
        monotonic = time.monotonic
        for name in "time", "perf_counter", "monotonic":
            system_clock = getattr(time, name)

            def read(origin: float = system_clock()) -> float:
                return origin + self.read()

            setattr(time, name, self._instead(system_clock, read))
            in_ns = getattr(time, f"{name}_ns")
            setattr(time, f"{name}_ns", self._instead(in_ns, lambda read=read: int(read() * 1e9)))
        time.sleep = self._instead(time.sleep, self._sleep)

        def hook_asyncio(events: Any) -> None:
            events.BaseEventLoop.time = staticmethod(monotonic)

        hooks = {
            "asyncio.base_events": hook_asyncio,
            "direct.showbase.ShowBase": _hook_panda,
            "glfw": self._hook_glfw,
            "OpenGL.GLUT": self._hook_glut,
            "pygame": self._hook_pygame,
            "pyglet.app": self._hook_pyglet,
        }
        AfterImport(hooks).install()

    def end_frame(self) -> None:
        self.elapsed = self._frame_start = max(self.elapsed, self._frame_start + STEP + _ROUNDING)
        self._readings = 0
        self._timers.run(blocking=False)

    def skip_to_timer(self) -> bool:
        """Move on to the next timer, unless an event is waiting. Returns whether there is one."""
        if self._timers.empty():
            return False
        if not sys.modules["pygame"].event.peek():
            self.wait(self._timers.queue[0].time - self.elapsed)
            self._timers.run(blocking=False)
        return True

    def read(self) -> float:
        self._readings += 1
        if self._readings % _MOST_READINGS == 0:
            self.elapsed += STEP
            self.clock_loops.add(innermost_site(sys._getframe()))
        return self.elapsed

    def wait(self, seconds: float) -> None:
        self.elapsed += max(0.0, seconds) + _ROUNDING

    def _sleep(self, seconds: float) -> None:
        """A loop that waits for another process or thread would race the clock ahead."""
        caller = sys._getframe(3)  # beyond the two layers of `_instead`
        if caller.f_globals.get("__name__") in sys.stdlib_module_names:
            return _system_sleep(seconds)
        if self.elapsed - self._frame_start > _LONGEST_LIMITER:
            _system_sleep(seconds)
        if site := innermost_site(caller):
            self.slept[site] += seconds
        return self.wait(seconds)

    def _instead(self, system: Function, steady: Function) -> Any:
        def call(*arguments: Any) -> Any:
            return steady(*arguments) if self._is_program() else system(*arguments)

        return wraps(system)(_Unbound(call))

    def _hook_glfw(self, glfw: Any) -> None:
        offset = 0.0

        def set_time(seconds: float) -> None:
            nonlocal offset
            offset = seconds - self.elapsed

        glfw.get_time = lambda: self.read() + offset
        glfw.set_time = set_time

    def _hook_glut(self, glut: Any) -> None:
        get = glut.glutGet
        glut.glutGet = lambda name: self._ms() if name == _GLUT_ELAPSED_TIME else get(name)

    def _hook_pygame(self, pygame: Any) -> None:
        def wait(ms: int) -> int:
            self.wait(ms / 1e3)
            return ms

        def set_timer(event: Any, millis: int, loops: int = 0) -> None:
            event = pygame.event.Event(event) if isinstance(event, int) else event
            for timer in self._timers.queue:
                if timer.argument[0].type == event.type:
                    self._timers.cancel(timer)
            if millis > 0:
                arm(event, self.elapsed, millis, loops)

        def arm(event: Any, since: float, millis: int, loops: int) -> None:
            due = since + millis / 1e3
            self._timers.enterabs(due, 0, fire, (event, due, millis, loops))

        def fire(event: Any, due: float, millis: int, loops: int) -> None:
            pygame.event.post(event)
            if loops != 1:
                arm(event, due, millis, loops - 1)

        pygame.time.set_timer = set_timer
        pygame.time.get_ticks = self._ms
        pygame.time.wait = pygame.time.delay = wait
        pygame.time.Clock = pygame.Clock = type("Clock", (_PygameClock,), {"steady": self})

    def _hook_pyglet(self, app: Any) -> None:
        step = app.PlatformEventLoop.step
        last_turn = 0.0

        def step_at_once(loop: Any, timeout: float | None = None) -> Any:
            """With `clock.schedule`, the loop never waits, and spins until a frame is due."""
            nonlocal last_turn
            is_spinning = timeout == 0 and self.elapsed - last_turn < _NO_TIME
            self.wait(STEP if timeout is None or is_spinning else timeout)
            last_turn = self.elapsed
            return step(loop, 0.0)

        app.PlatformEventLoop.step = step_at_once

    def _ms(self) -> int:
        return int(1e3 * self.read())


class _Unbound:
    """A function that stays one as a class's attribute, as Python's own clocks do."""

    def __init__(self, call: Function) -> None:
        self._call = call

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)


class _PygameClock:
    """pygame's own is written in C, and reads the system's time."""

    steady: SteadyClock

    def __init__(self) -> None:
        self._last = self.steady.elapsed
        self._ms = 0

    def tick(self, framerate: float = 0) -> int:
        if framerate:
            self.steady.wait(self._last + 1 / framerate - self.steady.elapsed)
        self._ms = int(1e3 * self.steady.elapsed) - int(1e3 * self._last)
        self._last = self.steady.elapsed
        return self._ms

    tick_busy_loop = tick

    def get_time(self) -> int:
        return self._ms

    get_rawtime = get_time

    def get_fps(self) -> float:
        return float(round(1e3 / self._ms, -1)) if self._ms else 0.0


def _hook_panda(_module: Any) -> None:
    core = sys.modules["panda3d.core"]
    core.load_prc_file_data("", "sync-video false")
    clock = core.ClockObject.get_global_clock()
    clock.set_mode(core.ClockObject.M_non_real_time)
    clock.set_dt(STEP)
