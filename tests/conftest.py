import gc
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.pretend_window import FakeClock, PretendWindow
from sandbox.display.headless import Headless
from sandbox.gpu.libraries import log_libraries
from sandbox.measure.timers import FinishTimer
from sandbox.runtime.loading.catalog import find_scene
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.sources import active_sources
from sandbox.timing.clocks import system_clocks
from tests import pretend_driver, pretend_time
from tests.desktop import App, weston, xvfb
from tests.support import Player

log_libraries()  # Otherwise a test that patches moderngl could take these patches off again.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under `nohup` the sandbox would rightly ignore the tests' hang-ups. A handler is not inherited.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_folder_and_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))  # Without one, zink complains.


@pytest.fixture(autouse=True)
def quick_collections():
    """Each reload collects garbage, which would go through all that pytest holds."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def no_running_scene():
    active_sources.set(None)


@pytest.fixture
def write():
    def write(name, text):
        path = Path(name).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def scene(write):
    """Writes a scene from its class body, which starts on line 4."""

    def scene(body, name="demo.py"):
        head = "import numpy as np, moderngl, time\nfrom sandbox import *\nclass Demo(Scene):\n"
        return write(name, head + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n")

    return scene


@pytest.fixture
def play():
    """A live run on a real offscreen context and, unless told otherwise, a fake clock."""
    with ExitStack() as stack:

        def play(
            path, timer=FinishTimer, real_clock=False, forgiving=False, screen=None, **options
        ):
            stack.close()
            chosen = Settings(**{"size": (64, 48), "quality": "medium", "hud": "off", **options})
            clock = FakeClock()
            clocks = system_clocks() if real_clock else clock.clocks()
            display = PretendWindow(chosen.size, screen, clock) if screen else Headless(chosen.size)
            display.idle = clocks.sleep
            session = Session(find_scene(str(path)), chosen, "live", None, display, clocks)
            stack.enter_context(session).start(timer, can_seek=True)
            player = Player(session, clock)
            if forgiving:
                session.timeline.survives_failures = True
            stack.callback(player.stop)
            return player

        yield play


def _desktop(start):
    if sys.platform != "linux":
        pytest.skip("needs Xvfb")
    with start() as environment, ExitStack() as stack:

        def start_sandbox(*arguments, env=None, layout=()):
            if layout:
                subprocess.run(["setxkbmap", *layout], env=environment, check=True)
            return stack.enter_context(App(arguments, environment | (env or {})))

        yield start_sandbox


@pytest.fixture
def window():
    """Starts the sandbox in a real window, under Xvfb and openbox."""
    yield from _desktop(xvfb)


@pytest.fixture(scope="module")
def x_display():
    """The environment of a display that a file's tests share."""
    if sys.platform != "linux":
        pytest.skip("needs Xvfb")
    with xvfb() as environment:
        yield {"DISPLAY": environment["DISPLAY"], "PYGAME_HIDE_SUPPORT_PROMPT": "1"}


@pytest.fixture
def vsynced_window():
    """The same under Weston, whose swaps really block."""
    yield from _desktop(weston)


@pytest.fixture
def hidpi_window():
    """Under Weston, with two pixels to a unit: the screen is 700x450 units."""
    yield from _desktop(lambda: weston(scale=2))


@pytest.fixture
def fake_time(tmp_path_factory, monkeypatch):
    """For `bench` and `compare`, so that a scene's frames take exactly as long as it sleeps."""
    for name, value in pretend_time.environment(tmp_path_factory.mktemp("site")).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def driver(tmp_path_factory):
    """Gives the `env` of a window with a pretend driver."""
    return lambda **options: pretend_driver.environment(tmp_path_factory.mktemp("site"), **options)
