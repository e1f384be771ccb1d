"""A watched program runs and draws as it would alone."""

import os
import re
import signal
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.support import SANDBOX, ZINK, cli, eventually, pixels, read_capture_rows

pytestmark = pytest.mark.own_driver

AWKWARD = Path(__file__).with_name("awkward_program.py")
GLFW = """
import glfw, sys, time
from OpenGL import GL
from PIL import ImageGrab
glfw.init()
def window(width=480, height=360):
    made = glfw.create_window(width, height, "watched", None, None)
    glfw.make_context_current(made)
    return made
def draw(shown, count=1):
    for _ in range(count):
        glfw.make_context_current(shown)
        GL.glViewport(0, 0, *glfw.get_framebuffer_size(shown))
        GL.glClearColor(0.2, 0.4, 0.6, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        glfw.swap_buffers(shown)
        glfw.poll_events()
def save(shown, name):
    time.sleep(0.1)
    (x, y), (width, height) = glfw.get_window_pos(shown), glfw.get_framebuffer_size(shown)
    ImageGrab.grab((x, y, x + width, y + height)).save(name)
"""
BACKGROUND = [51, 102, 153]


@pytest.fixture
def watch_glfw(write, x_display):
    def watch(body, *options, status=0, env=None):
        program = write("game.py", GLFW + textwrap.dedent(body))
        return cli("watch", *options, program, status=status, env=x_display | (env or {}))

    return watch


def drawn_over(name):
    return (pixels(name) != BACKGROUND).any(axis=2)


def has_only_the_counter(name):
    rows, columns = np.nonzero(drawn_over(name))
    height, width = drawn_over(name).shape
    return len(rows) > 400 and rows.min() > height - 30 and columns.min() > width - 90


@pytest.mark.parametrize(
    ("profile", "env"),
    [
        ("core", {}),
        ("compatibility", {}),
        ("core", ZINK),
        ("core", {"MESA_GL_VERSION_OVERRIDE": "4.1FC"}),
        ("compatibility", {"MESA_GL_VERSION_OVERRIDE": "3.3COMPAT"}),
    ],
)
@pytest.mark.slow
def test_state_errors_queries_and_pixels_stay_the_programs(profile, env, x_display):
    done = cli("watch", "--hud", "full", AWKWARD, profile, env=x_display | env)
    said = [line for line in done.stderr.splitlines() if line.startswith("sandbox:")]
    assert all(re.match(r"sandbox: awkward_program.py:\d+  GL_INVALID", line) for line in said)
    assert "glLineWidth" in done.stderr and "average" in done.stderr
    if env != ZINK:  # It shows nothing on an X screen.
        covered = drawn_over("shown.png")
        assert covered[15:150, 15:280].all() and pixels("shown.png")[15:150, 15:280].max() > 230
        # Its two errors are shown above the counter.
        assert covered[-20, -20] and not covered[:220, 290:].any() and not covered[335:, :380].any()


@pytest.mark.slow
def test_the_hud_follows_a_resize_and_a_window_that_is_made_again(watch_glfw):
    body = """
        first = window()
        draw(first, 5)
        glfw.set_window_size(first, 600, 400)
        while glfw.get_framebuffer_size(first) != (600, 400):
            draw(first)
        time.sleep(0.2)
        draw(first, 5)
        save(first, "resized.png")
        for again in range(3):
            glfw.terminate()
            glfw.init()
            draw(second := window(), 10)
        save(second, "remade.png")
    """
    done = watch_glfw(body, "--hud", "fps", "--capture", "run.csv")
    assert "sandbox:" not in done.stderr
    assert has_only_the_counter("resized.png") and has_only_the_counter("remade.png")
    assert read_capture_rows("run.csv")["width"].drop_duplicates().tolist() == [480, 600]


@pytest.mark.slow
def test_two_windows_make_one_frame_and_the_one_left_takes_over(watch_glfw):
    body = """
        first, second = window(), window(320, 240)
        glfw.set_window_pos(first, 20, 50)
        glfw.set_window_pos(second, 700, 50)
        time.sleep(0.3)
        for _ in range(20):
            draw(first)
            draw(second)
        save(first, "first.png")
        save(second, "second.png")
        glfw.destroy_window(first)
        draw(second, 20)
        save(second, "left.png")
    """
    watch_glfw(body, "--hud", "fps", "--capture", "run.csv")
    assert has_only_the_counter("first.png") and has_only_the_counter("left.png")
    assert not drawn_over("second.png").any()
    assert (read_capture_rows("run.csv")["width"] == 480).sum() == 19


def test_an_old_context_gets_figures_and_is_told_why_it_has_no_hud(watch_glfw):
    body = "draw(shown := window(), 30)\nsave(shown, 'shown.png')"
    done = watch_glfw(body, "--capture", "run.csv", env={"MESA_GL_VERSION_OVERRIDE": "2.1"})
    assert done.stderr.count("needs OpenGL 3.3") == 1 and "game: 29 frames" in done.stderr
    assert not drawn_over("shown.png").any() and read_capture_rows("run.csv")["gpu_ms"].min() > 0


def test_a_fault_of_ours_turns_the_watching_off_once(watch_glfw):
    body = """
        from sandbox.hud.hud import Hud
        draw(shown := window(), 10)
        Hud.draw_as_set = lambda self: 1 / 0
        draw(shown, 10)
        print(GL.glIsEnabled(GL.GL_BLEND), GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM))
    """
    done = watch_glfw(body, "--capture", "run.csv")
    assert done.stdout == "0 0\n" and done.stderr.count("watching is off") == 1
    assert "game: 9 frames" in done.stderr and len(read_capture_rows("run.csv")) == 9


@pytest.mark.slow
def test_a_program_that_waits_for_events_has_no_hitch_and_still_ends(watch_glfw):
    body = """
        import threading
        draw(shown := window(), 25)
        threading.Timer(0.4, glfw.post_empty_event).start()
        while not glfw.window_should_close(shown):
            glfw.wait_events()
            draw(shown)
        print("closed")
    """
    assert watch_glfw(body, "--duration", 1.5, "--capture", "run.csv").stdout == "closed\n"
    rows = read_capture_rows("run.csv")
    assert rows["hidden_ms"].max() > 250 and not (rows["cause_ms"] > 250).any()


@pytest.mark.slow
def test_a_program_that_will_not_close_is_ended_after_the_duration(watch_glfw):
    body = "shown = window()\ntry:\n    draw(shown, 10**9)\nfinally:\n    print('left')"
    done = watch_glfw(body, "--duration", 0.5, "--fps", 20, "--capture", "run.csv")
    assert done.stdout == "left\n" and 2 < len(read_capture_rows("run.csv")) <= 11


def test_a_loop_on_another_thread_is_watched(watch_glfw):
    body = """
        import threading
        shown = window()
        glfw.make_context_current(None)
        threading.Thread(target=draw, args=(shown, 10)).start()
    """
    assert "game: 9 frames" in watch_glfw(body).stderr


def test_ctrl_c_gives_the_summary_and_ends_as_python_does(write, x_display):
    write("game.py", GLFW + "draw(shown := window(), 5)\nopen('ready', 'w')\ndraw(shown, 10**9)")
    command = [*SANDBOX, "watch", "game.py"]
    # A test run in the background inherits Ctrl-C as ignored.
    as_usual = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"env": os.environ | x_display, "stderr": subprocess.PIPE, "preexec_fn": as_usual}
    with subprocess.Popen(command, **options) as process:
        eventually(Path("ready").exists, lambda: "the first frames")
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == -signal.SIGINT
    assert "KeyboardInterrupt" in said and "average" in said and "sandbox/watching" not in said


TELLING = """
import atexit, pickle, signal, sys
import statistics
class Mine: pass
atexit.register(lambda: print(len(pickle.dumps(Mine()))))
print(sys.argv, sys.path[0], __name__, __file__, __package__, sorted(globals()), input())
print(statistics.__file__, type(sys.stdout), signal.getsignal(signal.SIGTERM))
print("glfw" in sys.modules)
"""


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        (["app/main.py", "--hud", "-m", "--", "x y"], "sys.exit(7)"),
        (["app/main.py"], "def fail(): raise ValueError('no')\nfail()"),
        (["app/main.py"], "sys.exit('in words')"),
        (["app/main.py"], "def broken(:"),
        (["-m", "app.main", "--help"], "1 / 0"),
        (["-mapp"], ""),
        (["app"], ""),
        (["-m", "missing"], ""),
    ],
)
@pytest.mark.slow
def test_it_runs_as_python_would(write, words, ending):
    for name in "main", "__main__":
        write(f"app/{name}.py", TELLING + ending)
    write("app/statistics.py", "")

    def run(*command):
        done = subprocess.run([*command, *words], input="typed\n", capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr.splitlines()

    status, output, errors = run(*SANDBOX, "watch")
    assert (status, output, errors[:-1]) == run(sys.executable)
    assert "no frame was seen" in errors[-1] and "sandbox.Watch" in errors[-1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a program"),
        (["missing.py"], "cannot open missing.py"),
        (["--capture", "notes.csv", "game.py"], "is not a capture"),
        (["--fps", "0", "game.py"], "--fps must be"),
        (["--duration", "-1", "game.py"], "--duration must be"),
        (["--vsync", "on", "game.py"], "unrecognized"),
    ],
)
@pytest.mark.slow
def test_bad_options_are_refused_before_the_program_runs(write, words, message):
    write("game.py", "print('ran')")
    write("notes.csv", "mine")
    done = cli("watch", *words, status=2)
    assert message in done.stderr and not done.stdout and Path("notes.csv").read_text() == "mine"


@pytest.mark.slow
def test_its_finalizers_never_run_in_a_thread_of_ours(watch_glfw):
    body = """
        import gc, threading
        draw(shown := window(), 3)
        threads = []
        gc.callbacks.append(lambda *_: threads.append(threading.current_thread().name))
        gc.set_threshold(20)
        for _ in range(20):
            draw(shown)
            time.sleep(0.05)  # Meanwhile only the sampler allocates.
        print(*set(threads))
    """
    assert watch_glfw(body).stdout == "MainThread\n"
