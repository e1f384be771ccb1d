"""Makes a real window's vsync behave as real drivers' does."""

import json
import os
import threading
import time
from pathlib import Path

from benchmarks.pretend_screen import PretendScreen

ROOT = Path(__file__).parent.parent
_OPTIONS = "PRETEND_DRIVER"


def environment(folder, **options):
    """Variables that put every Python process, the sandbox's workers too, on this driver.

    `options` are the fields of `PretendScreen`, `waits_in`: "swap" or "clear", and `fake_clock`.
    """
    (folder / "sitecustomize.py").write_text("from tests.pretend_driver import install\ninstall()")
    return {_OPTIONS: json.dumps(options), "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}


def install():
    # Importing glfw starts another Python, which must not do the same, without end.
    if (text := os.environ.pop(_OPTIONS, None)) is None:
        return
    options = json.loads(text)
    if clock := options.pop("fake_clock", False) and _Clock():
        time.perf_counter, time.sleep = clock.read, clock.sleep
    import moderngl

    from sandbox.display.platform import glfw

    os.environ[_OPTIONS] = text
    waits_in, screen = options.pop("waits_in", "swap"), PretendScreen(**options)
    swap, video_mode, started = glfw.swap_buffers, glfw.get_video_mode, time.perf_counter()

    def now():
        return time.perf_counter() - started

    def wait():
        time.sleep(max(0.0, screen.released - now() - 0.001))
        while now() < screen.released:
            pass

    def pretend_swap(window):
        nonlocal started
        if clock and not clock.now:  # Until here, the check of the GPU timers needs real time.
            clock.now = started = clock.read()
        wait()
        swap(window)
        screen.swap(now())
        if waits_in == "swap":
            wait()

    def after_waiting(method):
        return lambda *arguments, **named: wait() or method(*arguments, **named)

    glfw.swap_buffers = pretend_swap
    glfw.swap_interval = lambda interval: setattr(screen, "vsync", bool(interval))
    glfw.get_video_mode = lambda m: video_mode(m)._replace(refresh_rate=screen.reported(now()))
    moderngl.Framebuffer.clear = after_waiting(moderngl.Framebuffer.clear)
    moderngl.Context.finish = after_waiting(moderngl.Context.finish)


class _Clock:
    """Real until `now` is set. Then only the main thread moves it, so no busy machine can make a
    frame miss its refresh.
    """

    def __init__(self):
        self.now = None
        self._read, self._sleep = time.perf_counter, time.sleep

    def read(self):
        self._advance(2e-6)
        return self.now or self._read()

    def sleep(self, seconds):
        self._advance(seconds)
        self._sleep(seconds)

    def _advance(self, seconds):
        if self.now and threading.current_thread() is threading.main_thread():
            self.now += seconds
