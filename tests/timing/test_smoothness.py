import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from benchmarks.smoothness import play as simulate
from sandbox import Session
from sandbox.measure.events import VsyncChanged
from sandbox.timing.smoothing import DeltaSmoother
from tests.support import cli, flat, read_capture_rows, rendered


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("queue", [0, 2])
@pytest.mark.parametrize("hz", [30, 59.94, 75, 144])
@pytest.mark.own_driver
@pytest.mark.slow
def test_scene_moves_by_whole_periods_within_a_second(hz, queue, seed):
    raw, ours, shown = simulate(PretendScreen(hz, 0.003, queue, seed=seed), 4)[round(hz) :].T
    assert np.percentile(abs(raw - shown), 95) > 0.0015
    assert np.percentile(abs(ours - shown), 95) < 1e-4


@pytest.mark.parametrize("hz", [59.94, 144])
def test_missed_refresh_counts_in_full(hz):
    _, ours, shown = simulate(PretendScreen(hz, 0.003), 8, slow_every=37)[round(2 * hz) :].T
    assert (shown > 1.5 / hz).sum() > 5 and ours[1:] == approx(shown[:-1], abs=2e-4)


def smoothed(deltas, period):
    smoother = DeltaSmoother()
    return np.array([smoother.smooth(delta, period) for delta in deltas])


@pytest.mark.parametrize("believed", [59.94, 60, 60.5])
@pytest.mark.slow
@pytest.mark.own_driver
def test_no_drift_in_an_hour_even_with_a_wrong_period(believed):
    rng = np.random.default_rng(0)
    refreshes = rng.choice([1, 2], 216_000, p=[0.99, 0.01]).cumsum()
    raw = np.diff(refreshes / 59.94 + rng.uniform(0, 0.003, len(refreshes)))
    assert abs((smoothed(raw, 1 / believed) - raw).cumsum()).max() < 1 / 59.94


@pytest.mark.parametrize("limits", [(0.008, 0.016), (0.0095, 0.0105), (0.0001, 0.0002)])
def test_frames_that_do_not_land_keep_their_raw_deltas(limits):
    raw = [1 / 144] * 100 + list(np.random.default_rng(0).uniform(*limits, 600))
    ours = smoothed(raw, 1 / 144)
    assert ours[200:] == approx(raw[200:]) and ours.sum() == approx(sum(raw))


def test_queue_that_absorbs_slow_frames_never_lets_the_scene_drift():
    raw, ours, _ = simulate(PretendScreen(60, 0.002, queue=2), 20, slow_every=23).T
    assert abs((ours - raw).cumsum()).max() < 1 / 60


def test_deltas_follow_the_limiter_and_records_stay_raw(play, scene):
    player, rng = play(scene("pass"), fps=50, pacing="timer"), random.Random(0)
    player.frame_cost = lambda: setattr(player.clock, "oversleep", rng.uniform(0, 0.002)) or 0.001
    records = player.seconds(3)[50:]
    assert np.diff([record.scene_time for record in records]) == approx(0.02, abs=1e-9)
    assert np.std([record.frame_time for record in records]) > 0.0005
    assert {record.animation_error for record in records} == {None}


def row(player, label):
    status = player.run.status()
    rows = {row.label: row.value + row.detail for row in (*status.settings, *status.rates)}
    return rows.get(label)


def rate(records):
    return len(records) / sum(record.frame_time for record in records)


@pytest.mark.parametrize("queue", [0, 2])
@pytest.mark.own_driver
@pytest.mark.slow
def test_vsync_that_stops_and_returns_is_followed(play, scene, queue):
    screen = PretendScreen(59.94, 0.001, queue, changes=[(3.1, 0), (8.3, 59.94)])
    player = play(scene("background = (0, 1, 0)"), screen=screen)
    player.frame_cost, pictures, present = lambda: 0.0013, set(), player.display.present
    player.frames(3)
    player.display.present = lambda: pictures.add(player.display.screen.read((1, 1))) or present()
    player.seconds(5.1 - player.clock.now)
    assert row(player, "vsync") == "on, but ignored; limiting to 60"
    assert rate(player.seconds(3)) == approx(60, abs=0.1) and not row(player, "animation error")
    player.seconds(10.3 - player.clock.now)
    assert row(player, "FPS cap") == "none"
    player.seconds(2)
    assert row(player, "vsync") == "on, 59.9 Hz measured"
    changes = [e.rate for r in player.records for e in r.events if isinstance(e, VsyncChanged)]
    assert changes == [None, approx(60, abs=2)] and pictures == {bytes([0, 255, 0])}


def test_vsync_that_begins_to_work_late_is_found(play, scene):
    player = play(scene("pass"), screen=PretendScreen(50, changes=[(0, 0), (2, 50)]))
    player.frame_cost = lambda: 0.001
    player.seconds(6)
    assert row(player, "vsync") == "on, 50.0 Hz measured"


@pytest.mark.parametrize("reported", [True, False])
@pytest.mark.parametrize(("old", "new"), [(60, 144), (144, 60), (120, 60), (60, 75), (60, 50)])
@pytest.mark.own_driver
@pytest.mark.slow
def test_move_to_a_monitor_of_another_rate(play, scene, old, new, reported):
    screen = PretendScreen(old, 0.002, changes=[(3, new)])
    if not reported:  # as on Wayland, where a window does not know where it is
        screen.reported = lambda now: old
    player = play(scene("pass"), screen=screen)
    player.frame_cost = lambda: 0.001
    player.seconds(6)
    assert float(row(player, "vsync").split()[1]) == approx(new, rel=0.002)
    assert np.diff([r.scene_time for r in player.seconds(1)]) == approx(1 / new, abs=1e-4)


@pytest.mark.parametrize("costs", [(0.019, 0.028), (0.01, 0.025), (0.04, 0.2)])
@pytest.mark.own_driver
@pytest.mark.slow
def test_slow_scene_casts_no_doubt_on_the_screen(play, scene, costs):
    player, rng = play(scene("pass"), screen=PretendScreen(60, 0.002)), random.Random(0)
    player.frame_cost = lambda: rng.uniform(*costs)
    assert max(record.wait_time for record in player.seconds(20)) < 0.021
    assert float(row(player, "vsync").split()[1]) == approx(60, rel=0.003)


@pytest.mark.parametrize(("fps", "least", "most"), [(None, 0, 0.1), (30, 0, 0.1), (45, 5, 12)])
@pytest.mark.own_driver
def test_animation_error_agrees_with_the_screen(play, scene, fps, least, most):
    player = play(scene("pass"), screen=PretendScreen(60, 0.001), fps=fps)
    player.frame_cost, shown, present = lambda: 0.001, [], player.display.present
    player.seconds(2)
    player.display.present = lambda: present() or shown.append(player.display.shown)
    first = player.frames(3)[-1].index
    records = player.seconds(3)
    assert least <= float(row(player, "animation error").removesuffix(" ms, estimated")) <= most
    assert records[0].index == first + 1
    true = (
        np.diff([r.scene_time for r in records])
        - np.diff(shown[2 + (fps is None) :])[: len(records) - 1]
    )
    assert [r.animation_error for r in records[1:]] == approx(true.tolist(), abs=1e-4)
    player.time.scale = 0
    assert player.frames(3)[-1].animation_error is None


@pytest.mark.own_driver
@pytest.mark.slow
def test_in_a_real_window_with_a_late_swap(window, driver):
    options = "--size", "64x48", "--quality", "medium", "--capture", "c.csv", "--duration", 3
    window("rocket", *options, env=driver(jitter=0.003, fake_clock=True)).finish(key=None)
    rows = read_capture_rows("c.csv")[60:]
    assert rows["frame_ms"].std() > 0.8
    assert abs(rows["scene_time_s"].diff() * 1e3 - 1e3 / 59.94).max() < 0.1
    Path("pm.csv").write_text("Application,MsBetweenPresents,MsAnimationError\na,9,NA\na,9,-2\n")
    ours, theirs = json.loads(cli("report", "c.csv", "pm.csv", "--json").stdout)
    errors = read_capture_rows("c.csv")["animation_error_ms"].dropna().abs()
    assert len(errors) > 120 and errors.loc[60:].max() < 0.1
    assert ours["animation_error"]["mean_ms"] == approx(errors.mean())
    assert ours["animation_error"]["estimated"]
    assert theirs["animation_error"] == {"mean_ms": 2, "p95_ms": 2, "frames": 1, "estimated": False}
    assert "(estimated)" in cli("report", "c.csv").stdout


WHERE = """
    #ifdef VERTEX_SHADER
    #include "sandbox/mesh.glsl"
    flat out vec3 where;
    void main() {
        place(vec3(0, 0, 1), in_normal);
        where = gl_Position.xyw;
        gl_Position = vec4(in_position.xz * 4.0, 0, 1);
    }
    #else
    flat in vec3 where;
    out vec4 color;
    void main() { color = vec4(0.5 + where.x / 4.0, 0, 0, 1); }
    #endif
"""
MOVED = """
    steps = 0
    def setup(self):
        self.camera.position, self.camera.fov, self.thing = (0, 0, 4), 90, self.{make}
        self.thing.shader = self.program("where.glsl")
    def fixed_update(self, dt):
        self.steps += 1
        x = {path}
        {move}
    def draw(self):
        self.seen = {seen}, self.steps
"""
NODE, BATCH = "add(plane())", "add_many(plane(), np.zeros((1, 3)))"
MOVERS = {
    "node": (NODE, "self.thing.position[0] = x", "self.thing.position[0]"),
    "instance": (BATCH, "self.thing.positions[0, 0] = x", "self.thing.positions[0, 0]"),
    "camera": (
        NODE,
        "self.camera.position[0] = self.camera.target[0] = -x",
        "-self.camera.position[0]",
    ),
    "rotation": (
        NODE,
        "self.thing.rotation = (0, np.degrees(np.arcsin(x)) % 360, 0)",
        "np.sin(np.radians(self.thing.rotation[1]))",
    ),
}


def drawn_places(play, scene, write, mover, path, frames):
    write("where.glsl", WHERE)
    make, move, seen = MOVERS[mover]
    player = play(scene(MOVED.format(make=make, path=path, move=move, seen=seen)), size=(8, 8))
    player.frame_cost, places = lambda: 1 / 144, []
    for _ in range(frames):
        place = 4 * (player.centre()[0] / 255 - 0.5)
        places.append((place, player.time.elapsed, player.time.blend, *player.scene.seen))
    return np.array(places).T


@pytest.mark.parametrize("mover", MOVERS)
def test_what_fixed_update_moves_is_drawn_between_its_steps(play, scene, write, mover):
    drawn, time, blend, true, steps = drawn_places(
        play, scene, write, mover, "-0.06 * self.steps", 28
    )
    assert drawn == approx(-3.6 * time, abs=0.011)
    assert true == approx(-0.06 * steps) and steps - 1 + blend == approx(60 * time)


@pytest.mark.parametrize("mover", ["node", "instance", "camera"])
def test_wrap_around_is_no_streak(play, scene, write, mover):
    drawn, *_ = drawn_places(play, scene, write, mover, "(0.1 * self.steps + 1) % 2 - 1", 140)
    moves = np.diff(drawn)
    assert (moves < -1.7).sum() == 3 and abs(moves[moves > -1.7]).max() < 0.07


COPYING = """
    x = 0.0
    def setup(self):
        self.camera.position, self.camera.fov = (0, 0, 4), 90
        self.thing = self.add(plane(), shader="where.glsl")
    def fixed_update(self, dt):
        self.x -= 0.03
    def update(self, dt):
        {move}
"""
LOOKING = "self.camera.position[0] = -self.x; self.camera.target = self.camera.position + "


@pytest.mark.parametrize("fps", [144, 45])
@pytest.mark.parametrize(
    "move",
    [
        "self.thing.position[0] = self.x",
        "self.camera.position[0] = self.camera.target[0] = -self.x",
        LOOKING + "(0, 0.01 * self.rng.random(), -0.2)",  # as with a hand on the mouse
        "self.thing.position = self.x, 0.1 * np.sin(5 * self.time.elapsed), 0",
        "self.thing.position[0] -= 1.8 * dt",
        "self.camera.position[0] += 1.8 * dt; self.camera.target[0] += 1.8 * dt",
        "self.thing.position[0] = self.x + 0.03 * (1 - self.time.blend)",
    ],
)
@pytest.mark.slow
def test_what_update_copies_from_the_steps_is_smooth_and_the_rest_is_left(
    play, scene, write, move, fps
):
    write("where.glsl", WHERE)
    player = play(scene(COPYING.format(move=move)), size=(8, 8))
    player.frame_cost = lambda: 1 / fps
    player.seconds(0.3)
    while player.time.elapsed < 1:
        drawn = 4 * (player.centre()[0] / 255 - 0.5)
        assert drawn == approx(-1.8 * player.time.elapsed, abs=0.011)


@pytest.mark.parametrize("fps", [144, 45])
@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    "move",
    [
        "self.thing.positions[:, 0] = self.x",
        "self.thing.positions = self.x, 0.1 * np.sin(5 * self.time.elapsed), 0",
        "self.thing.positions[:, 0] -= 1.8 * dt",
        "self.thing.positions[:, 0] = self.x + 0.03 * (1 - self.time.blend)",
    ],
)
@pytest.mark.slow
def test_so_are_instances(play, scene, write, move, count, fps):
    write("where.glsl", WHERE)
    many = f"add_many(plane(), np.zeros(({count}, 3))"
    player = play(scene(COPYING.format(move=move).replace("add(plane()", many)), size=(8, 8))
    player.frame_cost = lambda: 1 / fps
    player.seconds(0.4)
    while player.time.elapsed < 1:
        drawn = 4 * (player.centre()[0] / 255 - 0.5)
        assert drawn == approx(-1.8 * player.time.elapsed, abs=0.011)


HAT = """
    background, bloom, antialias = (0, 0, 0), 0, False
    def setup(self):
        self.camera.position, self.camera.height = (0, 0, 10), 4
        self.body = self.add(cube(0.4), (-3, 0, 0), color=(1, 0, 0), shader="unlit.frag")
        self.hat = self.add(cube(0.4), (-3, 1, 0), color=(0, 1, 0), shader="unlit.frag")
        self.speed = 0
    def fixed_update(self, dt):
        if self.time.elapsed > 0.21:
            self.speed += 60 * dt
            self.body.position[0] = (self.body.position[0] + 3 + self.speed * dt) % 6 - 3
    def update(self, dt):
        self.hat.position = self.body.position + (0, 1, 0)
"""


def is_hat_on_body(picture):
    body, hat = (np.flatnonzero(np.asarray(picture)[..., n].any(axis=0)) for n in (0, 1))
    return len(body) > 0 and body.tolist() == hat.tolist()


@pytest.mark.parametrize("fps", [20, 30, 45, 59.94, 60, 144])
@pytest.mark.slow
def test_a_copy_stays_with_its_body_from_its_first_move_and_on_every_path(play, scene, fps):
    path = scene(HAT)
    player = play(path, size=(200, 100))
    player.frame_cost = lambda: 1 / fps
    while player.time.elapsed < 0.8:
        assert is_hat_on_body(player.picture()), player.time.elapsed
    player.stop()
    with Session(path, size=(200, 100), fps=fps, quality="medium") as session:
        for seconds in 0.222, 0.402, 0.715, 0.31:
            session.seek(seconds)
            assert is_hat_on_body(session.picture()), seconds


def test_a_label_stays_with_the_body_that_the_camera_follows(play, scene):
    body = """
        background = (0, 0, 0)
        x = 0.0
        def fixed_update(self, dt):
            self.x += 0.2
        def update(self, dt):
            self.camera.position, self.camera.target = (self.x, 0, 4), (self.x, 0, 0)
            self.text("O", (self.x + 0.01, 0, 0), size=120)
    """
    player = play(scene(body), size=(160, 90))
    player.frame_cost = lambda: 1 / 144
    player.seconds(0.3)
    assert len({player.picture().tobytes() for _ in range(12)}) == 1


def test_blending_follows_nodes_that_come_and_go(play, scene):
    body = """
        def setup(self): self.live, self.batch = [], self.add_many(cube(), np.zeros((5, 3)))
        def fixed_update(self, dt):
            self.live.append(self.add(cube()))
            self.batch.count = len(self.live) % 6
            self.batch.positions += 0.01
            for node in self.live:
                node.position += 0.01
            if len(self.live) == 7:
                for node in self.live: node.remove()
                self.live = []
    """
    player = play(scene(body))
    player.seconds(1)
    assert player.scene.batch.positions == approx(0.01 * math.ceil(60 * player.time.elapsed))


def test_shader_time_wraps_only_in_a_live_run_and_by_whole_turns(play, scene, write):
    write("t.frag", "uniform float u_time;\n" + flat("u_time / 20000.0, 0, 0"))
    path = scene('def setup(self): self.post("t.frag", 0)')
    assert [rendered(path, at)[0, 0, 0] for at in (4000, 16000)] == [51, 204]
    assert (
        rendered(
            write("t.glsl", "void mainImage(out vec4 o, vec2 p) { o = vec4(iTime / 2e4); }"),
            16000,
            fps=0.1,
        )[0, 0, 0]
        == 204
    )
    player = play(path)
    player.time.elapsed = 14_200 + 4000
    assert player.centre()[0] == 51 and math.sin(14_200) == approx(0, abs=0.002)
