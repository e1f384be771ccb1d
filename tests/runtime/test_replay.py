import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from sandbox import Param, Scene, Session, Spin, cube, run_suite
from sandbox.errors import InputError, SandboxError
from sandbox.input.events import Button, Key, Move, Wheel
from tests.gallery import alike
from tests.support import RELEASED, cli, pixels, rendered, said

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
def recorded(play, scene, capsys):
    """A run in which everything happens. Gives its last picture, and what it printed last."""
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
    player.run.hud._messages.clear()
    player.seconds(0.3)
    picture, total = player.picture(), float(player.scene.total)
    player.stop()
    return picture, f"total {total!r}"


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


def test_a_cut_off_recording_replays_as_far_as_it_goes_and_a_damaged_one_is_named(recorded):
    text, replay = Path("run.jsonl").read_text(), ("demo.py", "--headless", "--replay", "x.jsonl")
    lines = text.splitlines()
    Path("x.jsonl").write_text("\ufeff" + "\r\n\r\n".join([*lines[:22], lines[22][:30]]), "utf-8")
    done = cli(*replay)
    assert "cut off after 20 frames" in done.stderr and " 20 frames in" in done.stdout
    for wrong, message in {
        text.replace(lines[9], '[{"updates":[["x"]]}]'): "x.jsonl:10: this frame is damaged",
        text.replace('"format_version":2', '"format_version":3'): "recording format 3",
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


def test_a_session_measures_a_replay_by_its_own_seconds(recorded):
    frames = pictures_in("run.jsonl")
    with Session("demo.py", replay="run.jsonl") as session:
        first = session.measure(1).frames
        assert 30 < first < 55 and first + session.measure().frames == frames - 1
        with pytest.raises(InputError, match="at its end"):
            session.measure()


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


@pytest.mark.parametrize("name", ["game.py", "still.py", "trails.glsl"])
def test_recordings_of_format_1_replay_to_the_picture_that_the_release_drew(name):
    path = RELEASED / "recordings" / name
    done = cli("render", path, "--replay", path.with_suffix(".jsonl"), "-o", "a.png")
    assert alike(pixels("a.png"), pixels(path.with_suffix(".png"))) and not done.stderr
    assert name != "game.py" or "total 8.446490\nWrote" in done.stdout
