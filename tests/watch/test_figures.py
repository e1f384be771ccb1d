"""What watching measures, and the causes that it names."""

import json
import os
import re
import sched
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.harness import PROGRAMS
from benchmarks.hitches import judged_run
from benchmarks.pretend_window import FakeClock
from benchmarks.watched import RIGHT_WHEN_WATCHED, WATCH
from sandbox import Watch
from sandbox.display.headless import Headless
from sandbox.errors import InputError
from sandbox.graphics.shader import built_in
from sandbox.watch.surface import Shape, Surface
from sandbox.watch.timers import known_time
from sandbox.watch.watcher import Watcher, WatchOptions
from tests.support import ZINK, cli, read_capture_rows

PLAIN = Surface("window", lambda: Shape((64, 48)), lambda: None, uses_opengl=False)


@pytest.mark.own_driver
@pytest.mark.parametrize(("cap", "frame_ms"), [(None, 10), (50, 20)])
def test_running_is_cpu_time_and_the_rest_is_waiting(cap, frame_ms):
    clock = FakeClock()
    clocks = replace(clock.clocks(), thread_time=lambda: clock.now - clock.slept)
    watcher = Watcher("game", WatchOptions(Path("run.csv"), fps=cap), clocks)
    watcher.open()
    for _ in range(30):
        clock.now += 0.003
        clocks.sleep(0.005)
        watcher.swap(PLAIN, lambda: clocks.sleep(0.002))
    watcher.close("")
    rows = read_capture_rows("run.csv")
    expected = [frame_ms, 3, frame_ms - 3]
    assert rows[["frame_ms", "cpu_ms", "wait_ms"]].median().tolist() == pytest.approx(
        expected, 0.01
    )
    assert len(rows) == 29 and rows[["gpu_ms", "quality", "vsync"]].isna().all(axis=None)


@pytest.mark.own_driver
@pytest.mark.real_clock
@pytest.mark.parametrize(
    "library",
    ["glfw", "pygame", "pygame-surface", "pyglet", "window-glfw", "window-pygame", "window-pyglet"],
)
def test_planted_hitches_are_named_in_each_library(library, x_display):
    program = PROGRAMS / "planted_program.py", library, 1, 4, "python", "sleep"
    judged = list(judged_run(WATCH, program, x_display, RIGHT_WHEN_WATCHED, first_frame=1))
    # On a busy machine, some are rightly put down to the system.
    assert [outcome for _, outcome, _ in judged].count("right") >= 2, judged


@pytest.mark.own_driver
@pytest.mark.parametrize(
    ("making", "swap", "has_hud"),
    [
        ("pygame.display.set_mode((320, 240))", "pygame.display.update()", False),
        ("pygame.display.set_mode((320, 240), flags=pygame.OPENGL)", "pygame.display.flip()", True),
        ("w = pygame.Window(opengl=True)", "w.flip()", True),
        ("w = pygame.Window(); w.get_surface()", "w.flip()", False),
        ("r = video.Renderer(pygame.Window())", "r.present()", False),
    ],
)
@pytest.mark.slow
def test_each_of_pygames_ways_to_show_a_frame(write, x_display, making, swap, has_hud):
    imports = "import pygame, pygame._sdl2.video as video\npygame.display.init()\n"
    write("game.py", f"{imports}{making}\nfor _ in range(9): {swap}")
    said = cli(
        "watch", "--capture", "run.csv", "--trace", "run.json", "game.py", env=x_display
    ).stderr
    assert "game: 8 frames" in said and ("without OpenGL" not in said) == has_hud
    assert json.loads(cli("report", "run.csv", "--json", "-o", "run.html").stdout)[0]["frames"] == 8
    assert sum(event["name"] == "frame" for event in json.loads(Path("run.json").read_text())) == 8


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_an_installed_package_that_is_watched_is_a_cause(write, x_display):
    code = """
        import pygame, time
        def load_level():
            time.sleep(0.2)
        pygame.display.set_mode((64, 48))
        for frame in range(30):
            time.sleep(0.003) if frame != 25 else load_level()
            pygame.display.flip()
    """
    folder = write("site-packages/shipped/__main__.py", code).parent.parent
    said = cli("watch", "-m", "shipped", env=x_display | {"PYTHONPATH": str(folder)}).stderr
    assert "load_level (__main__.py:3)" in said


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_wait_in_a_toolkits_event_loop_is_no_hitch_and_one_in_the_program_is():
    def paint(number):
        if number == 20:
            time.sleep(0.4)
        watch.frame()

    event_loop = sched.scheduler()
    with Watch(capture="run.csv") as watch:
        for number in range(30):
            event_loop.enter(0.005 * number + 1.5 * (number >= 10), 0, paint, [number])
        event_loop.run()
    rows = read_capture_rows("run.csv")
    assert rows["hidden_ms"][9] > 1000 and rows["hidden_ms"][19] == 0 and rows["frame_ms"][19] > 400


@pytest.mark.real_clock
def test_watch_times_a_loop_of_its_users_own(capfd):
    def think():
        time.sleep(0.15)

    with closing(Headless((400, 300))) as display:
        shader = built_in(display.ctx, "busy.frag", vertex="fullscreen.vert")
        for doublings in range(9):  # A short draw would be lost in a busy machine's noise.
            shader["u_rounds"] = 60 << doublings
            alone = []
            for _ in range(6):
                started = time.perf_counter()
                shader.draw()
                display.ctx.finish()
                alone.append(1e3 * (time.perf_counter() - started))
            if min(alone) > 10:
                break
        with Watch(capture="run.csv", hud="fps") as watch, watch.timed("all"):
            for frame in range(20):
                time.sleep(0.002) if frame != 15 else think()
                with watch.timed("busy"):
                    shader.draw()
                watch.frame()
        assert display.ctx.error == "GL_NO_ERROR"
        assert np.asarray(display.read())[-20, -12].max() < 40
    rows = read_capture_rows("run.csv")
    on_gpu = rows["sections"].str.extract(r"busy=[\d.]+/([\d.]+)")[0].astype(float)
    assert len(rows) == 19 and 0.5 < on_gpu.min() / min(alone) < 2
    assert 0.5 < rows["gpu_ms"][1:].min() / min(alone) < 2
    assert re.search(r"think \(test_figures.py:\d+\) 1\d\d ms", capfd.readouterr().err)


@pytest.mark.own_driver
def test_watch_refuses_bad_options_and_says_when_it_saw_nothing(capfd):
    interval = sys.getswitchinterval()
    with pytest.raises(InputError, match="hud is one of"):
        Watch(hud="all")
    with Watch() as watch, watch.timed("early"):
        pass
    assert "no frame was seen" in capfd.readouterr().err and sys.getswitchinterval() == interval


@pytest.mark.own_driver
@pytest.mark.parametrize(
    ("start", "sent", "end", "known"),
    [
        (10.0, 9.99, 10.004, 0.004),  # The GPU began when all had been sent.
        (10.0, 10.0002, 10.004, 0.004),
        (10.0, 10.016, 10.0161, None),  # It kept up, so it may have idled for most of the time.
    ],
)
def test_a_gpu_time_is_true_or_left_out(start, sent, end, known):
    assert known_time(start, sent, end) == pytest.approx(known)


FLUSHING = """
    import time
    from sandbox import Watch
    from sandbox.display.headless import Headless
    from sandbox.gpu.gl import Functions
    from sandbox.graphics.shader import built_in
    display = Headless((400, 300))
    shader = built_in(display.ctx, "busy.frag", vertex="fullscreen.vert")
    shader["u_rounds"] = 10
    with Watch(capture="run.csv", hud="off") as watch:
        for frame in range(12):
            shader.draw()
            Functions(display.ctx).glFlush()
            time.sleep(0.06)
            watch.frame()
"""


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_a_gpu_that_keeps_up_does_not_read_near_zero(write):
    subprocess.run([sys.executable, write("own.py", FLUSHING)], env=os.environ | ZINK, check=True)
    assert not (read_capture_rows("run.csv")["gpu_ms"] < 1).any()
