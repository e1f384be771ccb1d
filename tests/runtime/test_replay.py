import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import Session
from sandbox.display.input.events import Button, Key, Move, Wheel
from sandbox.errors import InputError
from sandbox.runtime.recording import Recording
from tests.gallery import alike
from tests.support import RELEASED, cli, flat, pixels, rendered, said

pytestmark = pytest.mark.own_driver

PLAYED = """
push = Param(1.0, low=0, high=9)
cubes = Param(2, low=1, high=9)
detail = Param(by_quality=(1, 2, 3, 4, 5))
def setup(self):
    import random
    self.total = random.random() + np.random.random()
    self.all = [self.add(cube(0.4), (n - 1, 0, 0), spin=Spin()) for n in range(self.cubes)]
def fixed_update(self, dt):
    self.total += self.push * dt * ("w" in self.keys) + len(self.pressed) + self.detail * dt
    self.all[0].position[1] = np.sin(5 * self.total)
    self.cost()
def update(self, dt):
    origin, direction = self.camera.ray(self.mouse.position)
    self.total += dt * direction[0] + self.mouse.clicked + self.mouse.wheel + self.time.real_delta
def draw(self):
    self.total *= 0.9999
    self.text(f"{self.total:.4f}", (0.5, 0.1))
def cost(self): pass
def teardown(self): print("total", repr(float(self.total)))
"""


def pictures_in(name):
    return sum(line.startswith("[") for line in Path(name).read_text().splitlines())


@pytest.fixture
def recorded(play, scene, capsys, monkeypatch):
    """A run in which everything happens. Gives its last picture, and what it printed last."""
    # A window is drawn upside down, which in the odd pose rounds one pixel the other way.
    monkeypatch.setattr("secrets.randbits", lambda bits: 1)
    player = play(scene(PLAYED), size=(160, 120), record=Path("run.jsonl"), quality="high")
    costs = np.random.default_rng(5)
    player.frame_cost = lambda: costs.uniform(0.002, 0.04)
    drag = Button(0, "left", True), Move(0, (0.4, 0.6)), Button(0, "left", False), Wheel(0, 2)
    for events in [Key(0, "w", "press")], drag, [Key(0, "w", "release"), Key(0, "up", "press")]:
        player.display.input.extend(events)
        player.seconds(0.2)
    for key in "up", "=", "tab", "=", "r", "]", "q", "space", ".", "space", "p", "j", "p":
        player.press(key)
        player.seconds(0.1)
    player.display.resize((200, 120))
    type(player.scene).cost = lambda _: player.clock.sleep(0.06)
    assert any("dropped" in event for event in said(player.frames(4)))
    type(player.scene).cost = lambda _: None
    player.run.scrubber.go_to(0.6)
    player.seconds(0.4)
    player.run.hud.messages.clear()
    player.seconds(0.3)
    picture, total = player.picture(), float(player.scene.total)
    player.stop()
    return picture, f"total {total!r}"


@pytest.mark.slow
def test_a_replay_reaches_the_same_state_and_picture_in_every_command(recorded, window):
    picture, total = recorded
    replay = "demo.py", "--replay", "run.jsonl"
    live = *replay, "--hud", "off", "--screenshot", "a.png"
    for run in (
        lambda: cli(*live, "--headless").stdout,
        lambda: window(*live).finish(key=None),
        lambda: cli("render", *replay, "-o", "a.png").stdout,
    ):
        assert total in run() and (pixels("a.png") == picture).all()
        Path("a.png").unlink()
    with Session("demo.py", replay="run.jsonl") as session:
        for seconds in 1e3, 0.5, 1e3:
            session.seek(seconds)
            last = np.asarray(session.picture())
        assert (last == picture).all() and f"total {float(session.scene.total)!r}" == total


@pytest.mark.slow
def test_a_played_run_becomes_a_video_a_benchmark_a_comparison_and_a_profile(recorded):
    replay = "demo.py", "--replay", "run.jsonl"
    frames = pictures_in("run.jsonl")
    assert recorded[1] in cli("render", *replay, "-o", "a.gif", "--fps", 10).stdout
    with Image.open("a.gif") as gif:
        assert gif.size == (160, 120) and 20 < gif.n_frames < 45
    cli("bench", *replay, "--headless", "-o", "base")
    (result,) = json.loads(Path("base/results.json").read_text())["scenes"]
    assert (result["frames"], result["replay"]) == (frames, "run.jsonl")
    found = json.loads(cli("compare", *replay, "--b", "push=3", "--duration", 0.1, "--json").stdout)
    assert found["pairs"] * found["frames_per_block"] >= frames and found["pictures_differ"]
    assert json.loads(cli("profile", *replay, "--at", 1, "--duration", 0.2, "--json").stdout)[
        "draws"
    ]


@pytest.mark.slow
def test_a_cut_off_recording_replays_as_far_as_it_goes_and_a_damaged_one_is_named(recorded):
    text, replay = Path("run.jsonl").read_text(), ("demo.py", "--headless", "--replay", "x.jsonl")
    lines = text.splitlines()
    Path("x.jsonl").write_text("\ufeff" + "\r\n\r\n".join([*lines[:22], lines[22][:30]]), "utf-8")
    done = cli(*replay)
    assert "cut off after 20 frames" in done.stderr and " 20 frames in" in done.stdout
    for wrong, message in {
        text.replace(lines[9], '[{"updates":[["x"]]}]'): "x.jsonl:10: this frame is damaged",
        text.replace('"format_version":3', '"format_version":4'): "recording format 4",
        lines[0]: "has no frames",
        "{}": "is not a recording",
    }.items():
        Path("x.jsonl").write_text(wrong)
        assert message in cli(*replay, status=2).stderr
    assert "is not a recording" in cli("demo.py", "--record", "x.jsonl", status=2).stderr
    Path("demo.py").write_text(Path("demo.py").read_text() + "\n# edited\n")
    assert (
        "has changed since"
        in cli("render", "demo.py", "--replay", "run.jsonl", "-o", "a.png").stderr
    )


@pytest.mark.slow
def test_the_gallerys_game_is_played_with_all_the_keys_and_replayed(window):
    options = "breakout", "--hud", "off", "--screenshot"
    app = window(*options, "a.png", "--size", "320x200", "--record", "game.jsonl").ready()
    for x in 40, 280, 120:
        app.xdotool("mousemove", "--window", app.id, x, 150, "click", 4, "sleep", 0.3)
    app.xdotool("key", "q", "space", "keydown", "Left", "sleep", 0.2, "keyup", "Left")
    app.press("F12", "saved")
    output = app.finish()
    assert (
        "paused" not in output
        and "pinned" not in output
        and '"steer"' not in Path("game.jsonl").read_text()
    )
    cli(*options, "b.png", "--headless", "--replay", "game.jsonl")
    assert abs(pixels("a.png") - pixels("b.png")).max() <= 2


def test_without_controls_the_scene_gets_all_but_esc_and_the_f_keys(play, scene):
    body = "controls = False\nseen = set()\ndef update(self, dt): self.seen |= self.pressed"
    player = play(scene(body))
    assert said(player.press("q", "space", "]", "tab", "f1", "up")) == []
    assert player.scene.seen == {"q", "space", "]", "tab", "up"}


def test_text_is_in_the_picture_for_one_frame_on_the_screen_or_in_the_world(scene):
    body = """
        background = (0, 0, 0)
        def update(self, dt):
            if self.time.elapsed < 1:
                self.text("corner", (0, 1), 60, color=(1, 0, 0))
                self.text("origin", (0, 0, 0), 60, color=(0, 1, 0))
                self.text("behind", (0, 3, 9), 60, color=(0, 0, 1))
    """
    red, green, blue = (rendered(scene(body), 0.5, (320, 240), "minimum") > 200).transpose(2, 0, 1)
    assert np.argwhere(green).mean(axis=0) == approx((120, 160), abs=4) and not blue.any()
    assert np.argwhere(red).min() > 2 and np.argwhere(red).max() < 80
    assert rendered("demo.py", 1.1).max() == 0


@pytest.mark.slow
def test_a_session_measures_a_replay_by_its_own_seconds(recorded):
    frames = pictures_in("run.jsonl")
    with Session("demo.py", replay="run.jsonl") as session:
        first = session.measure(1).frames
        assert 30 < first < 55 and first + session.measure().frames == frames - 1
        with pytest.raises(InputError, match="at its end"):
            session.measure()


@pytest.mark.parametrize("name", ["game.py", "still.py", "trails.glsl"])
@pytest.mark.slow
def test_recordings_of_format_1_replay_to_the_picture_that_the_release_drew(name):
    path = RELEASED / "recordings" / name
    done = cli("render", path, "--replay", path.with_suffix(".jsonl"), "-o", "a.png")
    assert alike(pixels("a.png"), pixels(path.with_suffix(".png"))) and not done.stderr
    assert name != "game.py" or "total 8.446490\nWrote" in done.stdout


def test_a_recording_of_format_2_with_steps_back_replays_as_in_its_release():
    folder = RELEASED / "recordings"
    done = cli("render", folder / "game.py", "--replay", folder / "game2.jsonl", "-o", "a.png")
    assert alike(pixels("a.png"), pixels(folder / "game2.png")) and not done.stderr
    assert done.stdout.startswith("total 16.632803\ntotal 15.138873\ntotal 29.432736\nWrote")


def run_and_record(play, path, frames=20):
    player = play(path, record=Path("run.jsonl"))
    player.frames(frames)
    return player


def replay_png(*options, **checks):
    return cli("render", "demo.py", "--replay", "run.jsonl", "-o", "a.png", *options, **checks)


LUCKY = """
    import random
    from helper import FACTOR
    from sandbox import Scene
    LUCK = random.random()
    class Demo(Scene):
        def setup(self): self.total = FACTOR * LUCK + random.random()
        def teardown(self): print(self.total)
"""


@pytest.mark.slow
def test_a_save_is_replayed_with_the_random_numbers_of_its_module(play, write):
    write("helper.py", "FACTOR = 1")
    player = run_and_record(play, write("demo.py", LUCKY))
    write("demo.py", LUCKY.replace("FACTOR * LUCK", "LUCK * FACTOR"))
    assert "reloaded demo.py: set up again" in said(player.after_save())
    total = player.scene.total
    player.stop()
    done = replay_png()
    assert f"{total}\nWrote" in done.stdout and "helper.py" not in done.stderr
    write("helper.py", "FACTOR = 2")
    assert "helper.py has changed since run.jsonl" in replay_png().stderr


@pytest.mark.parametrize("name", ["helper.py", "s.frag"])
@pytest.mark.slow
def test_an_edit_during_the_recording_is_named_also_if_it_was_undone(play, scene, write, name):
    write("helper.py", "FACTOR = 1"), write("s.frag", flat("1, 0, 0"))
    body = 'import helper\ndef draw(self): self.program("s.frag").draw()'
    player, original = run_and_record(play, scene(body)), Path(name).read_text()
    for text in original.replace("1", "0"), original:
        write(name, text)
        assert any(text.startswith(f"reloaded {name}") for text in said(player.after_save()))
    player.stop()
    assert f"{name} was edited while run.jsonl was recorded" in replay_png().stderr


@pytest.mark.parametrize("taken", [True, False])
@pytest.mark.slow
def test_the_heat_map_leaves_a_replay_as_it_is(play, scene, taken):
    body = f"""
        def setup(self):
            self.total, shader = 0.0, self.program("stress.frag")
            self.taken = {taken} and shader.program
        def update(self, dt): self.total += np.random.random()
    """
    player = run_and_record(play, scene(body))
    total = player.scene.total
    player = play("demo.py", replay=Path("run.jsonl").absolute())
    records = player.frames(5) + player.press("f3") + player.frames(13)
    answer = "no heat map: it would set this scene up again" if taken else "heat map on"
    assert player.scene.total == total and any(answer in text for text in said(records))


@pytest.mark.slow
def test_every_command_ends_where_a_recorded_game_did(scene):
    body = "def update(self, dt):\n    self.background = (self.time.elapsed, 0, 0)"
    scene(body + "\n    if self.time.elapsed > 0.3: exit()")
    cli("demo.py", "--headless", "--size", "8x8", "--fps", 60, "--record", "run.jsonl")
    replay, frames = ("demo.py", "--replay", "run.jsonl"), pictures_in("run.jsonl")
    replay_png()
    assert pixels("a.png")[0, 0, 0] > 0.3 * 255
    cli("render", *replay, "-o", "a.gif", "--duration", 100, "--fps", 10)
    with Image.open("a.gif") as gif:
        assert 3 <= gif.n_frames <= 7
    cli("bench", *replay, "--headless", "-o", "out")
    assert json.loads(Path("out/results.json").read_text())["scenes"][0]["frames"] == frames
    cli("compare", *replay, "--duration", 0.1), cli("profile", *replay, "--duration", 0.1)
    with Session("demo.py", replay="run.jsonl") as session:
        session.step(1000), session.step()
        assert 0.3 < session.scene.time.elapsed < 0.6
        session.seek(0.1)
        assert session.scene.time.elapsed <= 0.1


@pytest.mark.parametrize(
    "option",
    ["--time-scale=2", "--pacing=skip", "--quality=auto", "--min-fps=9", "--record=b.jsonl"],
)
@pytest.mark.slow
def test_an_option_that_a_replay_would_ignore_is_refused(option):
    recording = RELEASED / "recordings" / "still.jsonl"
    error = cli("rocket", "--replay", recording, option, status=2).stderr
    assert option.partition("=")[0] in error and "cannot go with --replay" in error


def test_a_recording_of_any_length_opens_in_little_memory(play, scene):
    run_and_record(play, scene("pass")).stop()
    with Path("run.jsonl").open("r+b") as file:
        last_line = file.readlines()[-1]
        file.write(last_line * 20_000)
        tracemalloc.start()
        assert Recording(Path("run.jsonl")).length().pictures == 20_020
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    with Session("demo.py", replay="run.jsonl") as session:
        session.seek(1)
        assert session.scene.time.elapsed == approx(1, abs=0.02) and peak < 500_000
