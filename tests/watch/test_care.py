"""The program's own names, waits, callbacks and signals."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import cli, read_capture_rows

pytestmark = pytest.mark.own_driver

WINDOW = """import glfw, os, signal, sys, time
from OpenGL.GL import *
glfw.init()
window = glfw.create_window(320, 240, "", None, None)
glfw.make_context_current(window)
def frames(count):
    for _ in range(count):
        glClear(GL_COLOR_BUFFER_BIT); glfw.swap_buffers(window)
        glfw.poll_events(); time.sleep(0.02)
"""
OWN_NAMES = """frames(5)
for name in range(1, 9):
    glBindTexture(GL_TEXTURE_2D, name)
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, b"T" * 256)
    glBindBuffer(GL_ARRAY_BUFFER, name)
    glBufferData(GL_ARRAY_BUFFER, 64, b"B" * 64, GL_STATIC_DRAW)
frames(60)
for name in range(1, 9):
    glBindTexture(GL_TEXTURE_2D, name)
    assert bytes(glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE)) == b"T" * 256
    glBindBuffer(GL_ARRAY_BUFFER, name)
    assert bytes(glGetBufferSubData(GL_ARRAY_BUFFER, 0, 64)) == b"B" * 64
"""
WAITS = """saves = []
def save_file(*_): saves.append(time.sleep(0.4))
for timeout in 0.12, 0.5:
    frames(8)
    glfw.wait_events_timeout(timeout)
frames(8)
glfw.set_window_pos_callback(window, save_file)
glfw.set_window_pos(window, 77, 77)
while not saves: glfw.wait_events()
assert glfw.set_window_pos_callback(window, slice) is save_file
frames(3)
"""


@pytest.mark.slow
def test_a_program_that_numbers_its_own_objects_keeps_them(write, x_display):
    done = cli("watch", write("game.py", WINDOW + OWN_NAMES), env=x_display)
    assert "game: 64 frames" in done.stderr and "watching is off" not in done.stderr


@pytest.mark.slow
def test_a_timed_wait_is_idling_and_a_callback_in_a_wait_is_not(write, x_display):
    cli("watch", "--capture", "a.csv", write("game.py", WINDOW + WAITS), env=x_display)
    rows = read_capture_rows("a.csv")
    assert (rows["hidden_ms"][[7, 15]] > [120, 500]).all()
    assert rows["frame_ms"][23] - rows["hidden_ms"][23] > 400


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("then", ["time.sleep(60)", "while True: glfw.wait_events()"])
@pytest.mark.slow
def test_a_signal_still_ends_it_but_after_the_summary(write, x_display, name, then):
    write("game.py", f"{WINDOW}frames(20)\nprint('ready', flush=True)\n{then}")
    command = [sys.executable, "-m", "sandbox", "watch", "--capture", "a.csv", "game.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | x_display, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(getattr(signal, name))
        assert "game: 19 frames" in process.communicate(timeout=30)[1]
    assert process.returncode == -getattr(signal, name)
    assert len(read_capture_rows("a.csv")) == 19


OWN_WAYS = {
    "forks": """import multiprocessing
for _ in range(20):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[9])
    child.start(); child.terminate(); child.join()
    assert child.exitcode == -15
time.sleep(0.3)""",
    "handles it later": """assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
os.kill(os.getpid(), signal.SIGTERM); time.sleep(9); sys.exit(1)""",
    "exits at once": "os._exit(0)",
}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("way", OWN_WAYS)
@pytest.mark.slow
def test_a_programs_own_use_of_signals_and_exits_loses_nothing(write, x_display, way):
    path = write("game.py", f"{WINDOW}frames(20)\n{OWN_WAYS[way]}")
    cli("watch", "--capture", "a.csv", path, env=x_display)
    assert len(read_capture_rows("a.csv")) == 19
