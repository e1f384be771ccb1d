import json
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from pytest import approx

from sandbox.quality.levels import LEVELS
from tests.desktop import xvfb
from tests.soak import abuse
from tests.support import eventually, flat, pixels, read_capture_rows

SMALL = ("--size", "480x360")


def last_quality(capture):
    return read_capture_rows(capture)["quality"].dropna().iloc[-1]


@pytest.mark.slow
def test_vsync_and_quality_keys_in_one_window(window):
    options = "--quality", "ultra", "--capture", "c.csv", "--verbose"
    app = window("spinning_cube", *SMALL, *options).ready()
    assert "spinning_cube" in app.xdotool("getwindowname", app.id)
    for level in 3, 2, 1, 0, 4:
        app.press("q", f"quality {LEVELS[level].name}, pinned")
        eventually(lambda level=level: last_quality("c.csv") == level, lambda: app.output)
    app.press("v", "vsync off")
    app.press("v", "vsync on, but ignored; limiting to 60")
    app.press("F12", "saved spinning_cube-001.png")
    app.press("F12", "saved spinning_cube-002.png")
    assert app.xdotool("search", "--name", " FPS") == app.id
    assert "at minimum:" in app.finish()
    rows = read_capture_rows("c.csv")
    assert rows["quality"][rows["quality"].diff() != 0].tolist() == [4, 3, 2, 1, 0, 4]
    assert rows["fps_cap"][rows["vsync"] == 0].isna().all() and rows["fps_cap"].iloc[-1] == 60
    assert pixels("spinning_cube-001.png").shape == (360, 480, 3)


@pytest.mark.real_clock
def test_vsync_really_blocks_under_weston(vsynced_window):
    app = vsynced_window(
        "spinning_cube", "--size", "160x120", "--quality", "medium", "--capture", "c.csv"
    )
    eventually(
        lambda: Path("c.csv").exists() and len(read_capture_rows("c.csv")) > 60, lambda: app.output
    )
    app.press("v", "vsync off")

    def runs_free():  # A busy machine can put this off, and only a swap that waits can prevent it.
        rows = read_capture_rows("c.csv")
        return 1.5 * rows["frame_ms"][rows["vsync"] == 0].rolling(60).median().min() < 15

    eventually(runs_free, lambda: app.output)
    app.press("v", "Hz measured")
    app.finish()
    rows = read_capture_rows("c.csv")
    on = rows[rows["vsync"] == 1]
    assert on["frame_ms"].median() > 15
    assert on["wait_ms"].median() > 8 and on["fps_cap"].isna().all()


REPORTING = """
    background = (0, 0, 1)
    def update(self, dt):
        assert self.ctx.error == "GL_NO_ERROR"
        state = self.size, self.camera.position.round(3).tolist(), sorted(self.keys)
        if state != getattr(self, "state", None):
            self.state = state
            print(*state, flush=True)
"""


@pytest.mark.slow
def test_the_governors_look_at_the_window_leaves_no_gl_error(window, scene):
    body = """
        def setup(self): self.add(cube())
        def update(self, dt):
            assert self.ctx.error == "GL_NO_ERROR"
            time.sleep(0.05)
    """
    output = window(scene(body), "--size", "96x64", "--frames", 20).finish(key=None)
    assert "governor" in output and "AssertionError" not in output


@pytest.mark.slow
def test_resize_fullscreen_and_minimise(window, scene):
    options = "--quality", "medium", "--capture", "c.csv", "--screenshot", "s.png"
    app = window(scene(REPORTING), *SMALL, *options).ready()
    for width, height in (1, 1), (700, 500):
        app.xdotool("windowsize", app.id, width, height)
        app.expect(f"({width}, {height})")
    app.press("F11", "(1400, 900)")
    app.press("F11", "(700, 500)")
    app.xdotool("windowminimize", "--sync", app.id)
    time.sleep(0.5)
    eventually(lambda: rests_for_a_second(app.process.pid), lambda: "the process to rest", 5)
    app.ready()
    eventually(lambda: "hidden" in Path("c.csv").read_text(), lambda: "the window to come back")
    app.finish()
    assert read_capture_rows("c.csv")["wait_ms"].max() > 1400
    picture = pixels("s.png")
    assert picture.shape == (500, 700, 3) and picture[5, 695].tolist() == [0, 0, 255]
    assert picture[12, 12, 2] < 80  # the HUD's panel


def rests_for_a_second(pid):
    """Wake-ups are counted too, since what one costs depends on the machine."""

    def used():
        wakings = sum(psutil.Process(t.id).num_ctx_switches().voluntary for t in process.threads())
        return np.array([sum(process.cpu_times()[:2]), wakings])

    process = psutil.Process(pid)
    before = used()
    time.sleep(1)
    cpu_time, wakings = used() - before
    return cpu_time < 0.05 and wakings < 100


@pytest.mark.slow
def test_camera_works_while_paused(window, scene):
    app = window(scene(REPORTING), *SMALL).ready()

    def position():
        *_, last = re.findall(r"\) (\[.*?\])", app.output)
        return np.array(json.loads(last))

    def moves_to(expected):
        eventually(lambda: position() == approx(expected, abs=0.01), lambda: app.output)

    app.press("space", "paused")
    start = position()
    app.xdotool("mousemove", "--window", app.id, 400, 300, "sleep", 0.2, "click", 4)
    moves_to(0.9 * start)
    app.xdotool("mousedown", 1, "mousemove_relative", "--", -120, 0, "sleep", 0.2, "mouseup", 1)
    turned = 0.9 * start[[2, 1, 0]]
    moves_to(turned)
    app.xdotool("keydown", "Right")
    eventually(lambda: position()[2] < turned[2] - 5, lambda: app.output)
    app.xdotool("keyup", "Right")
    assert "['right']" in app.output and position()[:2] == approx(turned[:2], abs=0.01)
    app.finish()


@pytest.mark.slow
def test_mistake_never_closes_the_window(window, scene, write):
    write("s.frag", flat("1, 0, 0"))
    path = scene('def draw(self): self.program("s.frag").draw()')
    app = window(path, *SMALL, "--hud", "off", "--screenshot", "s.png").ready()
    write("s.frag", flat("1, 0, nope"))
    app.expect("s.frag:2:")
    scene("def draw(self): 1 / 0")
    app.expect("demo.py:4: ZeroDivisionError")
    scene("background = (0, 1, 0)")
    app.expect("reloaded demo.py")
    app.finish()
    assert pixels("s.png")[50, 50].tolist() == [0, 255, 0]


@pytest.mark.slow
def test_monitors_and_modes(window):
    info = window("info", "--json").finish(key=None)
    assert json.loads(info)["vsync"]["blocks"] is False
    assert json.loads(info)["monitors"][0]["modes"][0].startswith("1400x900@")
    assert "it has 1400x900@" in window("stress", "--mode", "640x480@75").finish(2, key=None)
    assert "no monitor 3" in window("stress", "--monitor", 3).finish(2, key=None)
    window("stress", "--fullscreen", "--duration", 1, "--screenshot", "s.png").finish(key=None)
    assert pixels("s.png").shape == (900, 1400, 3)


@pytest.mark.slow
def test_bench_n_skips_and_escape_cancels(window):
    app = window("bench", "stress", "rocket", "swarm", "-o", "out", *SMALL, "--duration", 60)
    app.ready("stress .1 of").press("n", "stress: skipped")
    app.ready("rocket .2 of").finish()
    assert json.loads(Path("out/results.json").read_text())["unfinished"] == [
        "stress",
        "rocket",
        "swarm",
    ]


@pytest.mark.slow
def test_hidpi_sizes_are_true_and_the_default_window_fits(hidpi_window):
    options = "--frames", 3, "--capture", "c.csv", "--screenshot", "s.png"
    for size, expected in (("--size", "320x180"), (640, 360)), ((), (1400, 788)):
        hidpi_window("spinning_cube", *size, "--quality", "medium", *options).finish(key=None)
        assert "# size={}x{}\n".format(*expected) in Path("c.csv").read_text()
        assert set(read_capture_rows("c.csv")["width"]) == {expected[0]}
        assert pixels("s.png").shape[1::-1] == expected
    hidpi_window("bench", "rocket", "-o", "out", "--size", "320x180", "--duration", 0.2).finish(
        key=None
    )
    assert json.loads(Path("out/results.json").read_text())["settings"]["size"] == "640x360"


@pytest.mark.slow
def test_window_fits_a_screen_at_150_percent(window):
    env = window("info").env
    subprocess.run(["xrdb", "-nocpp", "-merge"], input=b"Xft.dpi: 144\n", env=env, check=True)
    options = "--quality", "medium", "--frames", 1, "--capture", "c.csv"
    for size, expected in ((), (1400, 788)), (("--size", "400x200"), (600, 300)):
        window("rocket", *size, *options).finish(key=None)
        assert read_capture_rows("c.csv")[["width", "height"]].iloc[0].tolist() == approx(
            expected, abs=2
        )


@pytest.mark.slow
@pytest.mark.real_clock
def test_short_soak():
    abuse(xvfb, 15).check()


@pytest.mark.slow
def test_the_choice_of_x11_is_not_handed_to_other_processes(window, scene):
    body = "def setup(self): import os; print('sees', [n for n in os.environ if 'GLFW' in n])"
    assert "sees []" in window(scene(body), "--frames", 1).finish(key=None)
