"""Each command once, on any system. The set is small enough to run under an emulator."""

import ctypes
import json
import sys
from pathlib import Path

import pytest

from sandbox import Session
from tests.support import cli, pixels, read_capture_rows

pytestmark = [pytest.mark.own_driver, pytest.mark.slow]

SMALL = "--size", "64x48"
SHADER = """
    #define STEPS 400
    void mainImage(out vec4 o, vec2 p) {
        float x = 0.25;
        for (int i = 0; i < STEPS * 3; i++) p.x = cos(p.x);
        for (int i = 0; i < STEPS; i++) p.y = cos(p.y);
        o = vec4(p, x, 1);
    }
"""
PROGRAM = """
    import glfw
    glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)
    window = glfw.create_window(320, 240, "", None, None)
    glfw.make_context_current(window)
    for _ in range(6):
        glfw.swap_buffers(window)
"""


@pytest.fixture(autouse=True)
def started_desktop():
    """Wine starts its desktop from the first process to need it, and that holds our pipes open."""
    if sys.platform == "win32":
        ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture
def desktop(request):
    """The environment of a display. Only Linux needs one to be started."""
    return request.getfixturevalue("x_display") if sys.platform == "linux" else {}


def figures(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def test_a_live_run_and_its_report(desktop):
    outputs = "--capture", "é.csv", "--trace", "t.json", "--screenshot", "s.png"
    cli(
        "spinning_cube",
        "--size",
        "320x240",
        "--quality",
        "medium",
        "--frames",
        4,
        *outputs,
        env=desktop,
    )
    assert pixels("s.png").std() > 10 and json.loads(Path("t.json").read_text("utf-8"))
    (report,) = figures("report", "é.csv")
    assert report["frames"] == 4 and "display=window" in Path("é.csv").read_text("utf-8")


def test_new_list_and_render():
    cli("new", "idea")
    assert "idea" in cli("list").stdout
    cli("render", "idea", "-o", "idea.png", "--quality", "medium", *SMALL)
    assert pixels("idea.png").std() > 5


def test_info(desktop):
    info = figures("info", env=desktop)
    assert info["opengl"] >= "4.1" and info["monitors"]


def test_profile(write):
    found = figures("profile", write("a.glsl", SHADER), "--duration", 0.1, *SMALL)
    assert [line["line"] for line in found["shader_lines"][:2]] == [4, 5] and found["renderer"]


def test_probe(write):
    found = figures("probe", write("a.glsl", SHADER), "--line", 3, *SMALL)
    assert found["values"] == [0.25] and found["renderer"]


def test_tune(write):
    found = figures("tune", write("a.glsl", SHADER), "--duration", 1, "--size", "32x24")
    assert found["tried"] >= 1 and found["renderer"]


def test_compare(write):
    options = "--b", "STEPS=20", "--duration", 0.2, *SMALL
    found = figures("compare", write("a.glsl", SHADER), *options)
    assert found["ratio"] < 0.8 and found["renderer"]


def test_bench():
    cli("bench", "spinning_cube", "-o", "out", "--headless", "--duration", 0.2, *SMALL)
    assert json.loads(Path("out/results.json").read_text("utf-8"))["renderer"]


def test_watch(write, desktop):
    said = cli("watch", "--capture", "run.csv", write("game.py", PROGRAM), env=desktop).stderr
    assert "sandbox:" not in said and len(read_capture_rows("run.csv")) == 5


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no compute shaders")
def test_a_session_has_compute_shaders(scene, write):
    code = """
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) buffer Found { int answer; };
        void main() { answer = 42; }
    """
    write("answer.comp", code)
    path = scene("""
        def setup(self):
            self.found = self.ctx.buffer(reserve=4)
            self.found.bind_to_storage_buffer(0)
            self.compute("answer.comp").run()
            self.answer = self.found.read()[0]
    """)
    with Session(path, size=(8, 8)) as session:
        assert session.scene.answer == 42
