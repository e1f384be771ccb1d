"""llvmpipe cuts long loops short. No picture or verdict may come of that in silence."""

from pathlib import Path

import pytest

from sandbox import Session
from sandbox.errors import SceneError
from sandbox.gpu.driver import driver_of
from tests.support import cli, rendered

pytestmark = pytest.mark.beyond_macos

LONG = """
#iUniform int outer = 512
void mainImage(out vec4 o, vec2 p) {
    float sum = 0.0;
    for (int a = 0; a < (iTime > 0.49 ? outer : 1); a++)
        for (int b = 0; b < 300; b++) sum += step(p.x = fract(p.x * 1.37 + 0.1), 2.0);
    if (sum < 2.0 && p.y < 0.0) discard;
    o = vec4(sum / float(outer * 300));
}
"""
ALWAYS = LONG.replace("iTime > 0.49", "true")


@pytest.fixture(autouse=True)
def on_llvmpipe():
    with Session("spinning_cube", size=(8, 8)) as session:
        if not driver_of(session.scene.ctx).loops.are_cut_short:
            pytest.skip("this driver has no such limit")


@pytest.mark.parametrize("ending", ["false", "sum < 1e5"])
def test_a_picture_is_right_or_refused(write, ending):
    path = write("long.glsl", LONG.replace("sum < 2.0 && p.y < 0.0", f"outer > 200 && {ending}"))
    assert (rendered(path, 1, (8, 8), outer="200") == 255).all()
    with pytest.raises(SceneError, match=r"long\.glsl: .* 65,535 iterations"):
        rendered(path, 1, (8, 8))


def test_a_simulation_is_checked_too(scene, write):
    step = "for (int n = 0; n < 70000 + gl_VertexID; n++) next = sin(next + 1.0);"
    write("step.vert", f"out float next; void main() {{ next = 0.0; {step} }}")
    body = """
        def update(self, dt):
            shader = self.program("step.vert", varyings=["next"])
            self.ctx.vertex_array(shader, []).transform(self.ctx.buffer(reserve=4), vertices=1)
    """
    with pytest.raises(SceneError, match=r"step\.vert"):
        rendered(scene(body))


@pytest.mark.own_driver
@pytest.mark.parametrize(
    "command",
    ["render -o a.png", "bench --headless -o out", "compare --b outer=600", "profile --json"],
)
@pytest.mark.slow
def test_commands_fail_and_say_why(write, command):
    name, *options = command.split()
    short = ["--duration", 0.1] if name != "render" else []
    done = cli(name, write("long.glsl", ALWAYS), *options, *short, "--size", "4x4", status=1)
    assert "65,535" in done.stdout + done.stderr and not Path("a.png").exists()


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_run_that_ends_in_a_screenshot_fails(write):
    options = "--headless", "--size", "4x4", "--frames", 2, "--screenshot", "a.png"
    assert "65,535" in cli(write("long.glsl", ALWAYS), *options, status=1).stderr


def test_a_live_run_says_so_for_as_long_as_it_is_true(play, write, caplog):
    player = play(write("long.glsl", LONG), size=(4, 4))
    player.frame_cost = lambda: 0.1
    player.frames(3)
    assert player.run.hud.error is None
    player.seconds(3)
    assert player.run.hud.error.startswith("long.glsl: ") and caplog.text.count("65,535") == 1
    write("long.glsl", LONG.replace("512", "2"))
    player.after_save(), player.seconds(2)
    assert player.run.hud.error is None
