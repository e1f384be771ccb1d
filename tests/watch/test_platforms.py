"""Watching on what other systems and library versions do."""

import json
import sys
from pathlib import Path

import pytest

from tests.desktop import App, weston
from tests.support import cli, read_capture_rows

pytestmark = pytest.mark.own_driver

PYGLET_3 = Path(sys.prefix, "pyglet3")  # where scripts/test puts it
PYGLET = """
    import ctypes, pyglet, sys
    window = pyglet.window.Window(320, 240)
    frames = 0
    @window.event
    def on_draw():
        global frames
        frames += 1
        window.clear()
        if frames == 21:
            print(pyglet.version, flush=True)
            {ending}
    pyglet.app.run()
"""
ON_WAYLAND = """
    import glfw
    from sandbox.watch.overlay.overlay import Overlay
    Overlay.touch_back_buffer = lambda *_: print("touched")
    glfw.init()
    window = glfw.create_window(320, 240, "", None, None)
    glfw.make_context_current(window)
    for _ in range(10):
        glfw.swap_buffers(window)
    print(glfw.get_platform() == glfw.PLATFORM_WAYLAND)
"""


@pytest.mark.parametrize("major", ["2", "3"])
@pytest.mark.parametrize("ending", ["sys.exit(3)", "ctypes.CDLL(None).exit(3)"])
@pytest.mark.slow
def test_pyglet_keeps_its_summary_and_files_however_it_ends(write, x_display, major, ending):
    """On macOS it ends by C's `exit`."""
    if major == "3" and not PYGLET_3.exists():
        pytest.skip("needs pyglet 3")
    env = x_display | ({"PYTHONPATH": str(PYGLET_3)} if major == "3" else {})
    write("game.py", PYGLET.format(ending=ending))
    done = cli("watch", "--capture", "a.csv", "--trace", "a.json", "game.py", env=env, status=3)
    assert done.stdout.startswith(major) and done.stderr.count("game: 19 frames") == 1
    assert len(read_capture_rows("a.csv")) == 19
    assert sum(event["name"] == "frame" for event in json.loads(Path("a.json").read_text())) == 19


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Weston")
def test_the_back_buffer_is_left_alone_on_wayland_and_only_there(write):
    write("game.py", ON_WAYLAND)
    with weston() as wayland:
        x11 = {name: wayland[name] for name in wayland.keys() - {"WAYLAND_DISPLAY"}}
        said = []
        for env in wayland, x11 | {"XDG_SESSION_TYPE": "x11"}:
            with App(["watch", "game.py"], env | {"force_gl_renderer": "Pretend GPU"}) as app:
                said.append(app.finish(key=None))
    assert "True" in said[0] and "touched" not in said[0] and "9 frames" in said[0]
    assert "False" in said[1] and "touched" in said[1]
