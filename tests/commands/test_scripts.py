import random
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from pytest import approx

import sandbox
from sandbox import Param, Scene, Session, Spin, cube, run_suite
from sandbox.errors import InputError, SandboxError
from tests.desktop import xvfb
from tests.support import cli, rendered

pytestmark = pytest.mark.own_driver

SCRIPT = """
from sandbox import *
class Other(Scene): pass
class Mine(Scene):
    gain = Param(1)
    def setup(self): print("set up", self.gain, WORD, flush=True)
WORD = "first"
{call}
"""


@pytest.mark.parametrize("guard", ["", 'if __name__ == "__main__": '])
@pytest.mark.slow
def test_run_from_a_script_reloads_it(write, guard):
    text = SCRIPT.format(call=guard + 'run(Mine, headless=True, size=(32, 32), params={"gain": 3})')
    path = write("mine.py", text)
    with subprocess.Popen([sys.executable, path], stdout=subprocess.PIPE, text=True) as script:
        assert script.stdout.readline() == "set up 3 first\n"
        time.sleep(0.05)
        write("mine.py", text.replace("first", "second"))
        assert "set up 3 second\n" in iter(script.stdout.readline, "")
        write("mine.py", "broken(")
        assert script.wait(30) == 1


@pytest.mark.slow
def test_run_suite_takes_a_class_from_a_script(write):
    options = "headless=True, size=(32, 32), duration=0.1"
    call = f"print([(r.name, r.status) for r in run_suite([Mine, 'rocket'], {options})])"
    done = subprocess.run(
        [sys.executable, write("mine.py", SCRIPT.format(call=call))], capture_output=True
    )
    assert b"[('Mine', 'done'), ('rocket', 'done')]" in done.stdout

    class Local(Scene):
        pass

    with pytest.raises(InputError, match="top level"):
        list(run_suite([Local]))


class Counter(Scene):
    tint = Param((1.0, 0.0, 0.0), color=True)

    def setup(self):
        self.steps = 0
        self.box = self.add(cube(), color=self.tint, spin=Spin(), shader="unlit.frag")

    def fixed_update(self, dt):
        self.steps += 1

    def draw(self):
        time.sleep(0.003)


@pytest.mark.real_clock
def test_a_session_steps_seeks_measures_and_takes_the_pictures_of_render():
    with Session(Counter, size=(64, 48), params={"tint": (0, 1, 0)}) as session:
        session.step(30)
        assert session.scene.steps == 30 and session.picture().getpixel((32, 24)) == (0, 255, 0)
        for seconds in 2, 1:
            session.seek(seconds)
            assert (session.scene.steps, session.scene.box.angle) == (
                60 * seconds,
                approx(45 * seconds),
            )
        figures = session.measure(0.5)
        assert figures.frames == 30 and 3 < figures["p50_ms"] < 30 and session.scene.steps == 90
        assert session._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="closed"):
        session.step()
    for name in "particles", "raymarch", "spinning_cube":
        with Session(name, size="64x48", quality="medium") as session:
            session.seek(3), session.seek(1.3)
            assert abs(np.asarray(session.picture()) - rendered(name, 1.3)).max() <= 1


def helped(scene, write, folder, color):
    write(f"{folder}/helper.py", f"COLOR = {color}")
    body = "def update(self, dt):\n    import helper\n    self.background = helper.COLOR"
    return scene(
        body + "\ndef setup(self): self.add(cube(), texture='checker')", f"{folder}/demo.py"
    )


@pytest.mark.slow
def test_sessions_do_not_disturb_each_other_or_their_caller(scene, write):
    paths, search_path = (
        [helped(scene, write, n, c) for n, c in (("a", (1, 0, 0)), ("b", (0, 0, 1)))],
        sys.path[:],
    )
    with Session(paths[0], size=(40, 30)) as a:
        with Session(paths[1], size=(30, 40), quality="low") as b:
            for session in a, b, a, b:
                session.step(2)
            assert b.picture().getpixel((0, 0)) == (0, 0, 255)
            first = a.picture()
        with pytest.raises(SandboxError, match="division"):
            Session(scene("def setup(self): 1 / 0"))
        assert a.picture() == first and first.getpixel((0, 0)) == (255, 0, 0)
    assert sys.path == search_path and "helper" not in sys.modules
    corners = {}

    def work(path):
        with Session(path, size=(40, 30)) as session:
            for _ in range(20):
                session.step()
            corners[path] = session.picture().getpixel((0, 0))

    threads = [threading.Thread(target=work, args=[path]) for path in paths]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert [corners[path] for path in paths] == [(255, 0, 0), (0, 0, 255)]


def test_a_session_presses_keys_and_sets_parameters(scene, capsys):
    body = """
        count = Param(1, low=0, high=5)
        def setup(self): self.built, self.seen = self.count, []
        def update(self, dt): self.seen.append((sorted(self.pressed), sorted(self.keys)))
        def teardown(self): print(f"ended at {self.time.elapsed:.2f}")
    """
    with Session(scene(body), size=(8, 8)) as session:
        session.press("F"), session.hold("w"), session.step(2), session.hold(), session.step()
        assert session.scene.seen[-3:] == [(["f", "w"], ["w"]), ([], ["w"]), ([], [])]
        session.seek(0)
        assert capsys.readouterr().out == "ended at 0.05\n"
        session.set(count=3)
        assert session.scene.built == 3
        with pytest.raises(InputError, match="up to 5"):
            session.set(count=6)


def test_a_picture_changes_no_state_and_shows_what_a_program_has_changed(scene):
    body = """
        shade, draws = Param(0.0), 0
        def setup(self): self.box = self.add(cube(), shader="unlit.frag")
        def before_draw(self): self.box.position[0] += 0.3 * self.time.delta
        def draw(self):
            self.draws += 1
            if self.shade: self.ctx.clear(self.shade)
    """
    with Session(scene(body), size=(32, 32), quality="medium") as session:
        session.seek(1)
        first = session.picture()
        assert (session.scene.draws, session.picture()) == (61, first)
        session.scene.box.color = (0, 1, 0)
        assert session.picture().getpixel((19, 16)) == (0, 255, 0)
        session.set(shade=1)
        assert session.picture().getpixel((0, 0)) == (255, 0, 0)
        assert (session.scene.draws, session.scene.box.position[0]) == (63, approx(0.3))


@pytest.mark.parametrize(
    ("call", "option"),
    [
        *(("Session", name) for name in ("capture", "trace", "record", "screenshot", "duration")),
        *(("Session", name) for name in ("pacing", "min_fps", "frames", "hud", "fullscreen")),
        *(("run_suite", name) for name in ("capture", "record", "fps", "frames", "vsync")),
        *((call, "scene_class") for call in ("Session", "run_suite", "run")),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(call, option, capsys):
    with pytest.raises((InputError, SystemExit)) as refusal:
        list(getattr(sandbox, call)(["rocket"] if call == "run_suite" else "rocket", **{option: 1}))
    assert f"has no option {option!r}" in str(refusal.value) + capsys.readouterr().err


def test_a_sessions_fps_is_its_step(scene):
    body = "updates = 0\ndef update(self, dt): self.updates += 1"
    with Session(scene(body), size=(8, 8), fps=24, headless=True) as session:
        session.step(12), session.seek(1)
        assert (session.scene.updates, session.measure(0.5).frames) == (25, 12)


@pytest.mark.slow
def test_a_session_has_random_numbers_of_its_own(scene):
    body = """
        def setup(self): self.drawn = []
        def update(self, dt): self.drawn += [__import__("random").random(), np.random.random()]
    """
    cli(scene(body), "--headless", "--size", "8x8", "--frames", 9, "--record", "run.jsonl")
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2:]
    with Session("demo.py", replay="run.jsonl") as a, Session("demo.py", replay="run.jsonl") as b:
        with Session("demo.py", size=(8, 8)) as plain:
            for session in [a, plain, b] * 5:
                session.step(), session.seek(0), session.step(3)
        assert a.scene.drawn == b.scene.drawn != plain.scene.drawn
    assert (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2:],
    ) == before


HOST = """
import glfw, moderngl, os, psutil
from sandbox import Session, run
def cores(): return {{len(os.sched_getaffinity(t.id)) for t in psutil.Process().threads()}}
{open_context}
before, target = cores(), ctx.simple_framebuffer((2, 2))
def check():
    target.use(), target.clear(0, 1, 0)
    assert target.read()[:3] == bytes([0, 255, 0]) and ctx.error == "GL_NO_ERROR"
    assert moderngl.get_context() is ctx and bytes(glfw.get_current_context()) == bytes(window)
with Session("spinning_cube", size=(16, 16)) as session:
    check(), session.step(), session.scene.camera, check()
    first = session.picture()
    run("rocket", size=(32, 32), frames=3)
    check()
    assert session.picture() == first
check()
assert cores() == before
print("as it was")
"""
IN_A_WINDOW = """
glfw.init(), glfw.make_context_current(window := glfw.create_window(9, 9, "host", None, None))
ctx = moderngl.create_context()
"""
OFFSCREEN = """
glfw.init()
window, ctx = glfw.get_current_context(), moderngl.create_context(standalone=True{})
"""


@pytest.mark.parametrize(
    "open_context",
    [IN_A_WINDOW, OFFSCREEN.format(""), OFFSCREEN.format(', backend="egl"')],
    ids=["window", "glx", "egl"],
)
@pytest.mark.slow
def test_a_program_keeps_its_own_context(write, open_context):
    source = HOST.format(open_context=open_context)
    assert "as it was" in in_a_display(write("host.py", source))


@pytest.mark.slow
def test_run_opens_its_window_while_a_session_has_lent_its_context(write):
    source = """
        from sandbox import Session, run
        with Session("rocket", size=(8, 8)) as session:
            buffer = session.scene.ctx.buffer(b"kept")
            run("rocket", size=(32, 32), frames=3)
            session.step()
            print(buffer.read())
        run("rocket", size=(32, 32), frames=3)
    """
    assert "b'kept'" in in_a_display(write("host.py", source))


def in_a_display(script):
    with xvfb() as env:
        done = subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "no display" not in done.stderr, done.stderr
    return done.stdout
