import ctypes
import ctypes.util
import gc
import os
import sys
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import Session
from sandbox.display.input.events import Button, Key, Move, Wheel
from sandbox.errors import SceneError
from sandbox.measure.events import Reloaded
from tests.support import cli, flat

SHADED = """
    def setup(self):
        self.add(cube(), shader="s.frag")
        self.updates = 0
    def update(self, dt):
        self.updates += 1
"""


def test_reload_keeps_time_pose_camera_and_chosen_values(play, scene):
    body = """
        chosen, default = Param(1), Param({})
        def setup(self):
            self.node = self.add(cube(), spin=Spin(degrees_per_second=45), velocity=(1, 0, 0))
            self.node.name = self.default
    """
    player = play(scene(body.format(1)))
    player.seconds(1)
    drag = Button(0, "left", True), Move(0, (0.1, 0.1)), Button(0, "left", False)
    player.display.input.extend([Key(0, "left", "press"), *drag, Wheel(0, 2)])
    player.press("=", "space")
    player.press("left")
    assert player.scene.camera.moves.yaw and any(player.scene.camera.moves.shift)
    old, elapsed = player.scene, player.time.elapsed
    scene(body.format(7))
    assert [Reloaded(["demo.py"], keeps_state=False)] in [
        record.events for record in player.after_save()
    ]
    new = player.scene
    assert (new is not old, new.chosen, new.default, new.time.elapsed) == (True, 2, 7, elapsed)
    assert new.node.matrix == approx(old.node.matrix) and new.camera.view == approx(
        old.camera.view, abs=1e-5
    )
    player.press("r")
    assert (player.scene.time.elapsed, player.scene.chosen) == (0, 2)


def test_include_saved_by_rename_swaps_in_without_disturbing_the_scene(play, scene, write):
    write("s.frag", '#include "tint.glsl"\nuniform float gain;\n' + flat("TINT"))
    write("tint.glsl", "#define TINT 1, 0, 0")
    player = play(scene(SHADED))
    player.scene.program("s.frag")["gain"] = 0.2
    assert player.centre() == [255, 0, 0]
    write("draft", "#define TINT 0, gain, 0").replace("tint.glsl")
    player.after_save()
    assert player.centre() == [0, 51, 0]
    assert player.scene.updates == len(player.records)


def test_helper_texture_and_model_reload(play, write):
    def save_model(size):
        write("m.obj", f"v {-size} {-size} 0\nv {size} {-size} 0\nv 0 {size} 0\nf 1 2 3\n")

    write("palette.py", "TINT = (1, 1, 1)")
    Image.new("RGB", (2, 2), (200, 200, 0)).save("t.png")
    save_model(1)
    source = """
        from palette import TINT
        from sandbox import Scene, load_model
        class Demo(Scene):
            def setup(self):
                self.add(load_model("m.obj"), color=TINT, texture="t.png", shader="unlit.frag")
    """
    player = play(write("demo.py", source))
    for save, expected in (
        (lambda: write("palette.py", "TINT = (0, 1, 1)"), [0, 200, 0]),
        (lambda: write("palette.py", "TINT = (1, 0, 1)"), [200, 0, 0]),
        (lambda: Image.new("RGB", (2, 2), (90, 0, 90)).save("t.png"), [90, 0, 90]),
        (lambda: Image.new("RGB", (3, 3), (50, 0, 50)).save("t.png"), [50, 0, 50]),
        (lambda: save_model(0.001), [14, 17, 23]),
    ):
        save()
        player.after_save()
        assert player.centre() == expected


@pytest.mark.parametrize(
    ("name", "broken", "place"),
    [
        ("s.frag", "\nout vec4 c;\nvoid main() { c = nope; }", "s.frag:2:"),
        ("demo.py", "x = (\n", "demo.py:1:"),
        (
            "demo.py",
            "from sandbox import Scene\nclass A(Scene):\n def setup(self): 1 / 0",
            "demo.py:3:",
        ),
        ("demo.py", "import sys\nsys.exit()", "demo.py:2:"),
        (
            "demo.py",
            "from sandbox import *\nclass A(Scene):\n def setup(s): s.add().children[''] = None",
            "demo.py: AttributeError: 'str' object",
        ),
        ("demo.py", "", "demo.py has no Scene subclass"),
    ],
)
@pytest.mark.slow
def test_mistake_leaves_the_last_good_version_running(
    play, scene, write, caplog, name, broken, place
):
    write("s.frag", flat("1, 0, 0"))
    player = play(scene(SHADED), forgiving=True, size=(320, 240))
    good, clean = Path(name).read_text(), player.picture()
    write(name, broken)
    player.after_save()
    assert place in player.run.hud.error and place in caplog.text
    assert player.scene.updates == len(player.records)
    assert (player.picture() != clean).any()
    write(name, good)
    player.after_save()
    player.seconds(3)
    assert (player.picture() == clean).all()


@pytest.mark.parametrize(
    ("body", "missing", "mended"),
    [
        ("def setup(self): import helper", None, ("helper.py", "")),
        ("def setup(self): import helper", "x = (", ("helper.py", "x = 1")),
        ('def setup(self): self.program("new.frag")', None, ("new.frag", flat("1, 1, 1"))),
    ],
)
def test_mending_a_file_that_never_loaded_clears_the_error(
    play, scene, write, body, missing, mended
):
    player = play(scene("pass"), forgiving=True)
    if missing:
        write(mended[0], missing)
    scene(body)
    player.after_save()
    assert player.run.hud.error
    write(*mended)
    player.after_save()
    assert player.run.hud.error is None


@pytest.mark.parametrize("hook", ["update(self, dt)", "fixed_update(self, dt)", "draw(self)"])
def test_exception_in_a_hook_holds_the_scene_until_a_save(play, scene, caplog, hook):
    player = play(scene(f"def {hook}:\n    assert self.time.elapsed < 0.5"), forgiving=True)
    assert player.seconds(2)[-1].scene_time == approx(0.5, abs=0.03)
    assert caplog.text.count("demo.py:5: AssertionError") == 1
    scene("pass")
    assert player.after_save()[-1].scene_time > 0.55 and player.run.hud.error is None


def test_helper_in_a_folder_without_init_reloads(play, scene, write):
    write("lib/util.py", "X = 1")
    player = play(scene("from lib import util"))
    write("lib/util.py", "X = 2")
    player.after_save()
    assert player.scene.util.X == 2


def test_shader_asked_for_on_every_frame_still_reloads(play, scene, write):
    write("s.frag", flat("1, 0, 0"))
    player = play(scene('def draw(self): self.program("s.frag").draw()'))
    player.frames(2)
    write("s.frag", flat("0, 1, 0"))
    player.after_save()
    assert player.centre() == [0, 255, 0]


def test_without_a_window_a_bad_save_ends_the_run(play, scene):
    player = play(scene("pass"))
    scene("def broken(")
    with pytest.raises(SceneError, match=r"demo\.py:4: SyntaxError"):
        player.after_save()


def test_parameter_that_setup_reads_sets_up_again(play, scene):
    player = play(scene("count = Param(3)\ndef setup(self): self.made = self.count"))
    player.press("=")
    assert player.scene.made == 4


def test_object_bound_in_setup_and_dropped_stays_alive(play, scene, write):
    write("s.frag", "uniform sampler2D zero;\n" + flat("texture(zero, vec2(0)).rgb"))
    body = """
        def setup(self):
            self.ctx.texture((1, 1), 3, bytes([9, 99, 199])).use(0)
            self.ctx.buffer(reserve=4).release()
        def draw(self):
            self.ctx.buffer(reserve=4).release()
            self.program("s.frag").draw()
    """
    player = play(scene(body))
    player.frames(3)
    assert player.centre() == [9, 99, 199]


def living_gl_objects():
    """Asked of the driver itself."""
    gl = ctypes.CDLL(ctypes.util.find_library("GL"))
    kinds = "Buffer", "Texture", "Framebuffer", "Renderbuffer", "VertexArray", "Program", "Shader"
    checks = {kind: getattr(gl, f"glIs{kind}") for kind in kinds}
    return {kind: sum(check(n) & 1 for n in range(1, 6000)) for kind, check in checks.items()}


@pytest.mark.slow
@pytest.mark.own_driver
def test_200_reloads_resizes_and_quality_changes_leak_nothing(play, scene, write):
    body = """
        def setup(self):
            self.add(cube(), texture="checker", shader="s.frag")
            self.add_many(sphere(), np.zeros((5, 3)))
            self.post("sandbox/copy.frag", min_level=0)
            self.own = self.ctx.simple_framebuffer((32, 32)), self.ctx.buffer(reserve=1000)
            self.cycle = self
        def draw(self):
            self.ctx.texture((4, 4), 4)
    """
    write("s.frag", flat("1, 0, 0"))
    player = play(scene(body), hud="full", forgiving=True)
    player.frame_cost = lambda: 0.06

    def churn(rounds):
        for n in range(rounds):
            player.display.size = size = (64 - n % 10, 48 - n % 10)
            player.display.screen.viewport = (0, 0, *size)
            write("s.frag", flat("1, 0, 0") + " " * (n % 10) + "broken" * (n % 10 == 3))
            if n % 2:
                scene(body + " " * (n % 10))
            player.press("q")
            player.frames(3)
        player.records.clear()
        gc.collect()
        player.frames(2)
        return living_gl_objects(), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        (objects, memory), (objects_later, memory_later) = churn(30), churn(200)
    finally:
        tracemalloc.stop()
    assert objects["Texture"] > 3 and objects_later == objects
    assert memory_later - memory < 1_500_000
    assert player.display.ctx.error == "GL_NO_ERROR" and np.ptp(player.picture()) > 0


def test_restart_forgets_the_rest_of_a_fixed_step(play, scene):
    player = play(scene("steps = 0\ndef fixed_update(self, dt): self.steps += 1"))
    player.frame_cost = lambda: 0.0052

    def steps_by_frame():
        return [player.frames() and player.scene.steps for _ in range(12)]

    player.frames(2)
    fresh = steps_by_frame()
    player.frames(2)
    player.press("r")
    assert steps_by_frame() == fresh


def test_reading_from_a_shader_leaves_it_swappable(play, scene, write):
    write("s.frag", flat("1, 0, 0"))
    player = play(scene(SHADED))
    before, shader = player.scene, player.scene.program("s.frag")
    assert shader.glo and shader["in_position"].location >= 0 and not hasattr(shader, "nothing")
    assert not hasattr(shader, "mglo") and not shader.is_transform
    write("s.frag", flat("0, 1, 0"))
    player.after_save()
    assert (player.centre(), player.scene) == ([0, 255, 0], before)


HELPED = """
    import sys
    from pathlib import Path
    from sandbox import Scene
    sys.path.append(str(Path(__file__).parent / "lib"))
    class Demo(Scene):
        def update(self, dt):
            import beside, below
            below.calls += 1
            self.seen = beside.NAME, below.NAME, below.calls
"""


def test_two_scenes_in_one_process_keep_their_helpers_and_leave_nothing(write, monkeypatch):
    for side in "ab":
        write(f"{side}/beside.py", f"NAME = {side!r}")
        write(f"{side}/lib/below.py", f"NAME, calls = {side!r}, 0")
    monkeypatch.syspath_prepend(Path("a").absolute())  # as `python -m sandbox` does, run in there
    path_before = sys.path[:]
    with ExitStack() as stack:
        paths = [write(f"{side}/demo.py", HELPED) for side in "ab"]
        sessions = [stack.enter_context(Session(path, size=(8, 8))) for path in paths]
        for session in sessions * 2:
            session.step()
        assert [session.scene.seen for session in sessions] == [("a", "a", 3), ("b", "b", 3)]
    assert sys.path == path_before and not {"beside", "below"} & sys.modules.keys()
    assert not [name for name in sys.modules if "demo" in name]


@pytest.mark.parametrize("name", ["demo.py", "wave.py", "Été 1.5.PY"])
@pytest.mark.slow
@pytest.mark.own_driver
def test_scenes_own_function_works_in_a_pool_that_spawns(write, name):
    source = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from helper import FACTOR
        from sandbox import Scene
        def scaled(number): return FACTOR * number
        class Demo(Scene):
            def update(self, dt):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    print("got", pool.submit(scaled, 6).result())
    """
    write("away/helper.py", "FACTOR = 7")
    assert "got 42" in cli(write(f"away/{name}", source), "--headless", "--frames", 1).stdout


def test_a_storm_of_restarts_sets_the_scene_up_once(play, scene, capsys):
    player = play(scene("def setup(self): print('set up')"))
    player.frames(3)
    player.press(*"r" * 30)
    assert capsys.readouterr().out.count("set up") == 2


def test_a_save_that_is_still_settling_is_soon_looked_at_again(play, scene):
    path = scene("pass")
    player = play(path)
    delays = []
    for phase in range(10):
        player.frames(20 + phase)
        path.write_text(path.read_text() + "\n")
        os.utime(path, (time.time() + 60,) * 2)  # However slow this machine is, it is fresh.
        saved = player.clock.now
        while not any(isinstance(event, Reloaded) for event in player.frames()[0].events):
            assert player.clock.now < saved + 1
        delays.append(player.clock.now - saved)
    assert max(delays) < 0.175
