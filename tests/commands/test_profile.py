import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_window import FakeClock
from sandbox.measure.heat import SCALE_HEIGHT
from sandbox.runtime.session import Session
from sandbox.runtime.settings import Settings
from sandbox.tools.profile.kept_memory import kept_memory
from sandbox.tools.profile.profile import profile
from tests.support import cli, pixels, said, started

LOOP = """
uniform int u_rounds;
in vec2 v_uv;
out vec4 color;
void main() {
    vec2 value = gl_FragCoord.xy;
    int rounds = v_uv.x < 0.5 ? u_rounds : v_uv.y < 0.5 ? u_rounds / 4 : 0;
    for (int i = 0; i < rounds; i++) value = sin(value.yx * 1.7 + 0.3);
    if (value.x < 2.0 && v_uv.y > 0.9) discard; else color = vec4(value, 0.0, 1.0);
}
"""
SCENE = """
def setup(self):
    self.add(cube(2), shader="loop.frag", name="wall").uniforms["u_rounds"] = 400
    for x in range(20): self.add(cube(0.05), (x / 10 - 1, 1, 1))
    self.loop = self.program("loop.frag")
def think(self, seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end: pass
def update(self, dt):
    print("noise")
    self.think(0.004)
def draw(self):
    if self.time.elapsed > 4.9:
        self.ctx.disable(moderngl.DEPTH_TEST)
        self.loop["u_rounds"] = 2000
        with self.timed("veil"): self.loop.draw()
"""


def profiled(*arguments):
    return json.loads(cli("profile", *arguments, "--json", "--size", "128x96").stdout)


@pytest.mark.real_clock
def test_draws_passes_and_functions(scene, write):
    write("loop.frag", LOOP)
    # Draws and frames are timed in turn, and a busy machine may slow one turn and not the other.
    runs = [profiled(scene(SCENE), "--duration", 1.5) for _ in range(4)]
    for found in runs:
        wall, cubes = found["draws"]
        assert (wall["name"], cubes["name"]) == ("wall", "demo.py:6")
        assert found["functions"][0]["name"] == "think (demo.py:8)"
    wall, cubes = (min(found["draws"][n]["gpu_ms"] for found in runs) for n in range(2))
    assert wall > 3 * cubes and wall == approx(min(found["gpu_ms"] for found in runs), rel=0.6)
    later = profiled("demo.py", "--at", 5, "--duration", 0.3, "--quality", "high")
    assert (later["draws"][0]["name"], later["draws"][0]["inside"]) == (
        "loop.frag (demo.py:18)",
        "veil",
    )
    assert {"(scene)", "veil", "(bloom)"} <= {each["name"] for each in later["passes"]}
    assert "wall" in cli("profile", "demo.py", "--size", "64x48", "--duration", 0.1).stdout


@pytest.mark.slow
def test_a_function_gets_the_time_that_it_takes(scene):
    clock = FakeClock(tick=1e-5)
    path = scene("""
        def think(self): self.wait(0.004)
        def update(self, dt):
            self.think()
            self.wait(0.001)
    """)
    settings = Settings(size=(16, 16), quality="medium", headless=True, duration=6)
    with Session(path, settings, "profile", clocks=clock.clocks()) as session:
        session.file.scene_type.wait = staticmethod(clock.sleep)
        costs = {
            cost.function.function: cost
            for cost in profile(started(session), 0.0, session.settings.duration).functions.costs
        }
    assert costs["think"].total_time == approx(0.004, rel=0.1)
    assert costs["update"].total_time == approx(0.005, rel=0.1)


INTERRUPTED = """
frame = 0
def setup(self): self.buffer = self.ctx.buffer(reserve=4)
def update(self, dt):
    self.frame += 1
    self.wait(0.004)
    self.lose_the_core()
    self.buffer.write(b"1234", self)
def __index__(self): return self.lose_the_core()
"""


@pytest.mark.slow
def test_time_that_other_programs_took_is_no_cost_of_a_line_or_a_call(scene):
    clock = FakeClock(tick=1e-5)
    lost = []

    def lose_the_core(scene):
        if scene.frame % 5 == 0:
            lost.append(0.05)
            clock.now += 0.05
            clock.sleep(0)
        return 0

    clocks = replace(clock.clocks(), process_time=lambda: clock.now - sum(lost))
    settings = Settings(size=(16, 16), quality="medium", headless=True)
    with Session(scene(INTERRUPTED), settings, "profile", clocks=clocks) as session:
        session.file.scene_type.wait = staticmethod(clock.sleep)
        session.file.scene_type.lose_the_core = lose_the_core
        found = profile(started(session), 0.0, 6)
    first, *others = (line.seconds for line in found.lines)
    assert first == approx(0.004, rel=0.2) and sum(others) < 0.001
    assert {call.call: call.seconds for call in found.calls}["Buffer.write"] < 0.001


def test_a_pool_that_swells_for_a_few_slow_frames_is_no_leak(scene):
    clock = FakeClock(tick=1e-6)
    path = scene("""
        pool = []
        def update(self, dt):
            import tracemalloc
            if tracemalloc.is_tracing():
                self.wait(0.1)
                self.pool = self.pool[-30:] + [np.zeros(9999)]
    """)
    settings = Settings(size=(16, 16), quality="medium", headless=True)
    with Session(path, settings, "profile", clocks=clock.clocks()) as session:
        session.file.scene_type.wait = staticmethod(clock.sleep)
        assert kept_memory(started(session), 0.1) == []


@pytest.mark.slow
def test_a_scene_that_fails_in_the_search_for_growth_keeps_its_figures(scene):
    path = scene("""
        def setup(self): self.add(cube(), name="box")
        def update(self, dt):
            import tracemalloc
            assert not tracemalloc.is_tracing()
    """)
    done = cli("profile", path, "--size", "16x16", "--duration", 0.3, status=1)
    assert "box" in done.stdout and "Nothing grew" not in done.stdout
    assert "demo.py:7: AssertionError" in done.stderr


@pytest.mark.slow
def test_a_replay_that_runs_out_is_not_called_free_of_growth(scene):
    path = scene("def update(self, dt): self.ctx.buffer(reserve=sum(range(99_999)) % 9 + 1)")
    cli(path, "--headless", "--frames", 200, "--size", "16x16", "--record", "run.jsonl")
    said = cli("profile", path, "--replay", "run.jsonl").stdout
    assert "median frame" in said and "Nothing grew" not in said


def thirds(picture):
    """The brightness of the left half, and of the lower and the upper right quarter."""
    height, width, _ = picture.shape
    light = picture.sum(axis=2)
    left, right = light[:, : width // 2 - 4], light[:, width // 2 + 4 :]
    return np.median(left), np.median(right[height // 2 :]), np.median(right[: height // 2])


OWN_VERTEX_ARRAY = """
def setup(self):
    shader = self.program("loop.frag")
    shader["u_rounds"] = 200
    self.cover = self.ctx.vertex_array(shader, [])
def draw(self): self.cover.render(vertices=3)
"""


@pytest.mark.own_driver
@pytest.mark.parametrize("own_vertex_array", [False, True])
@pytest.mark.real_clock
@pytest.mark.parametrize("lacking", ["", "-GL_ARB_shader_clock"], ids=["clock", "counts"])
def test_heat_map_follows_the_work(monkeypatch, scene, write, own_vertex_array, lacking):
    monkeypatch.setenv("MESA_EXTENSION_OVERRIDE", lacking)
    path = write("loop.frag", LOOP.replace("u_rounds;\nin", "u_rounds = 200;\nin"))
    profiled(
        scene(OWN_VERTEX_ARRAY) if own_vertex_array else path, "-o", "heat.png", "--duration", 0.1
    )
    heat = pixels("heat.png")
    assert heat.shape == (96 + SCALE_HEIGHT, 128, 3)
    most, some, least = thirds(heat[:96])
    assert most > some + 50 > least + 100
    assert np.median(heat[:8, :56].sum(axis=2)) == approx(most, abs=40)  # Discarding is not free.


@pytest.mark.slow
def test_the_key_shows_it_live_and_gives_the_picture_back(play, scene, write):
    write("loop.frag", LOOP)
    player = play(scene(OWN_VERTEX_ARRAY), size=(400, 300))
    before = player.picture()[:200]
    assert "heat map on" in said(player.press("f3") + player.frames(5))
    most, _, least = thirds(player.picture()[:200])
    assert most > least + 100
    player.press("f3")
    assert (player.picture()[:200] == before).all()


@pytest.mark.own_driver
@pytest.mark.slow
def test_a_driver_without_images_says_so():
    without = {"MESA_EXTENSION_OVERRIDE": "-GL_ARB_shader_image_load_store"}
    options = "--size", "64x48", "--duration", 0.1, "-o", "heat.png"
    done = cli("profile", "raymarch", *options, env=without, status=2)
    assert "cannot measure a heat map" in done.stderr and "raymarch.glsl" in done.stdout
    assert not Path("heat.png").exists()


UNEVEN = """
frame = 0
def setup(self):
    for n in range(100): self.add(cube(0.01), name=f"crate {n}")
def steer(self): time.sleep(0.002)
def plan(self): time.sleep(0.03)
def update(self, dt):
    self.frame += 1
    self.steer()
    if self.frame % 3 == 0 and self.time.elapsed > 0.55: self.plan()
"""


@pytest.mark.real_clock
def test_work_in_every_third_frame_counts_and_a_crowd_is_one_draw(scene):
    found = profiled(scene(UNEVEN), "--duration", 4)
    own = {each["name"].split()[0]: each["own_ms"] for each in found["functions"]}
    assert own["plan"] == approx(10, rel=0.4) and own["steer"] == approx(2, rel=0.4)
    assert found["mean_cpu_ms"] > 2 * found["cpu_ms"]
    assert [(draw["name"], draw["calls"]) for draw in found["draws"]] == [
        ("crate 0 and 99 more", 1)
    ]
