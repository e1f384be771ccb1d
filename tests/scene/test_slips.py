"""Mistakes that would do nothing are named, and an author's own names are not."""

import subprocess
import sys

import glfw
import pytest

from sandbox import Camera, Session, bundled
from sandbox.display.events import _KEY_NAMES
from sandbox.errors import SandboxError
from sandbox.runtime.loading.loader import open_scene
from sandbox.scene.lint.keys import why_no_key
from tests.support import ROOT

pytestmark = pytest.mark.own_driver

WITH_NODE = (
    "def setup(self): self.node = self.add(cube(), shader='own.frag')\ndef update(self, dt): "
)


@pytest.fixture
def warnings(scene, write, caplog):
    write("own.frag", "uniform int count; out vec4 c; void main() { c = vec4(count); }")

    def warnings(body):
        with Session(scene(body), size=(8, 8), quality="medium") as session:
            session.step(3)
        return [record.getMessage().rpartition("demo.py:")[2] for record in caplog.records]

    return warnings


@pytest.mark.parametrize(
    ("body", "line", "meant"),
    [
        ("def updat(self, dt): pass", 4, "update()"),
        ("\ndef draw(self): pass\ndef fixedUpdate(self, dt): pass", 5, "fixed_update()"),
        ("def on_draw(self): pass", 4, "draw()"),
        ("def Setup(self): pass", 4, "setup()"),
        ("backgroud = (1, 0, 0)", 4, "background?"),
        ("HDR = True", 4, "hdr?"),
        ("def setup(self): self.background_color = (1, 0, 0)", 4, "background?"),
        (WITH_NODE + "self.node.positon = (1, 2, 3)", 5, "position?"),
        (WITH_NODE + "self.node.colour = (1, 0, 0)", 5, "color?"),
        (WITH_NODE + "self.node.pos = (1, 0, 0)", 5, "position?"),
        (WITH_NODE + "self.camera.fovy = 70", 5, "fov?"),
        (WITH_NODE + "self.time.pause = True", 5, "paused?"),
        (WITH_NODE + "self.mouse.capture = True", 5, "captured?"),
        (WITH_NODE + "self.light().shadows = True", 5, "shadow?"),
        (WITH_NODE + "self.add_many(cube(), [(0, 0, 0)]).position = 1", 5, "positions?"),
        (WITH_NODE + "dt > 1 and 'W' in self.keys", 5, "'w'?"),
        (WITH_NODE + "'spacebar' in self.pressed", 5, "'space'?"),
        (WITH_NODE + "87 in self.keys", 5, "'w'?"),
        (WITH_NODE + "self.keys & {'a', 'shift'}", 5, "'left_shift'?"),
        (WITH_NODE + "[key in self.keys for key in ('w', 'ESC')]", 5, "'escape'?"),
        ("def setup(self): self.time = 0", 4, "self.time.scale"),
        ("def setup(self): self.keys = set()", 4, "hides the sandbox's self.keys"),
        (WITH_NODE + "self.node.shader['count'] = 2.5 + dt", 5, "2.5 loses its fraction"),
        (WITH_NODE + "self.node.uniforms['count'] = 2.5", 4, "2.5 loses its fraction"),
        (WITH_NODE + "self.node.position += np.nan", 4, "NaN or infinite position"),
    ],
)
@pytest.mark.slow
def test_a_slip_is_named_once_with_its_line(warnings, body, line, meant):
    (warning,) = warnings(body)
    assert warning.startswith(f"{line}: ") and meant in warning


def test_an_authors_own_names_draw_no_warning(warnings):
    body = """
        BLOOM_STEP, score_total, control = 0.1, 0, Param(1)
        def setup(self):
            self.size, self.target, self.mode, self.sky = 2, None, "easy", 1
            self.node = node = self.add(cube(), shader="own.frag")
            node.health = node.speed = node.old_position = node.positions = node.colour = 1
            node.uniforms["count"] = 2.0
            self.camera.yaw = self.time.left = 3
            self.thing = type("Thing", (), {})()
            self.thing.positon = self.thing.fovy = 1
            self.updates = 0
        def update(self, dt):
            self.render()
            self.updates += self.node.positions + self.node.colour + self.node.speed
            return self.keys & {"w", "1", ",", "é", "left_shift", "f2", "kp_0"}
        def render(self): pass
        def update_enemies(self): pass
        def draw_hud(self): pass
        def reset(self): pass
    """
    assert warnings(body) == []


def test_no_bundled_scene_has_a_slip(caplog):
    for path in bundled.SCENES.glob("*.py"):
        open_scene(path)
    assert not caplog.records


def test_every_key_of_glfws_has_a_known_name():
    assert not any(map(why_no_key, _KEY_NAMES.values()))
    assert "'up'" in why_no_key(glfw.KEY_UP) and "'space'" in why_no_key(glfw.KEY_SPACE)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (WITH_NODE + "self.node.positon[0] = 1", "5: AttributeError.*did you mean position"),
        (WITH_NODE + "self.camrea", "5: AttributeError.*did you mean camera"),
        (WITH_NODE + "self.texture('checker').pin('mipmap')", "5: .*'trilinear' has mipmaps"),
        (WITH_NODE + "Mesh([0, 0, 0, 1, 0, 0, 0, 1, 0])", "5: .*flat list of 9 numbers"),
        (
            WITH_NODE + "self.node.uniforms['count'] = 'many'",
            "4: .*count takes numbers, not 'many'",
        ),
        (WITH_NODE + "self.node.uniforms['count'] = None", "4: .*count takes numbers, not None"),
        (WITH_NODE + "self.node.uniforms['count'] = 1, 2", "4: .*count takes 1 numbers, not 2"),
        (WITH_NODE + "self.node.uniforms = 2", "5: .*uniforms is a dict"),
    ],
)
def test_an_error_says_what_was_wanted(warnings, body, message):
    with pytest.raises(SandboxError, match=f"demo.py:{message}"):
        warnings(body)


@pytest.mark.slow
def test_an_editor_knows_the_types(write):
    program = write(
        "typed.py",
        """
        from sandbox import Scene, Session, run
        class Mine(Scene):
            lives = 3
        reveal_type(Session(Mine).scene.lives)
        reveal_type(Session("named").scene.camera.fov)
        reveal_type(Session(Mine, size=(8, 8)).measure().p99_ms)
        Session("named").scene.anything
        run(Mine, vsinc=False)
        """,
    )
    command = [sys.executable, "-m", "mypy", program]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [line.rpartition(" ")[2].strip('"').removeprefix("builtins.") for line in found[:3]] == [
        "int",
        "float",
        "float",
    ]
    assert 'did you mean "vsync"' in found[3] and "Found 1 error" in found[-1]


def test_a_slip_on_a_camera_of_the_scenes_own_is_named_and_leaves_the_class_alone(warnings):
    before = set(vars(Camera))
    (warning,) = warnings("def setup(self): self.sun = type(self.camera)(); self.sun.fovy = 9")
    assert warning.startswith("4: ") and "fov?" in warning
    assert set(vars(Camera)) == before
