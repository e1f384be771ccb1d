import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from slimgui import imgui

from sandbox import Param
from sandbox.display.input.events import Button, Key, Move, Typed, Wheel
from sandbox.errors import InputError
from sandbox.measure.time_queries import Plausibility
from sandbox.measure.timers import QueryTimer
from tests.support import cli, flat, pixels, rendered, said

SIZE = (640, 720)
_WIDGETS = (
    "button checkbox combo slider_float drag_float input_text color_edit3 drag_float2 "
    "collapsing_header selectable small_button"
)


class Hand:
    """Works the panel by its real input events. A widget is named by its label, after its row's."""

    def __init__(self, player, monkeypatch):
        self.player, self.boxes, self._row = player, {}, ""
        for name in _WIDGETS.split():
            monkeypatch.setattr(imgui, name, self._noting(getattr(imgui, name)))
        push, pop = imgui.push_id, imgui.pop_id
        monkeypatch.setattr(imgui, "push_id", lambda n: (setattr(self, "_row", n), push(n)))
        monkeypatch.setattr(imgui, "pop_id", lambda: (setattr(self, "_row", ""), pop()))
        player.press("f2")
        player.frames(2)
        self.panel = player.run._panel.shown

    def _noting(self, widget):
        def noted(label, *arguments, **options):
            result = widget(label, *arguments, **options)
            name = f"{self._row} {label.rpartition('#')[2]}".strip()
            self.boxes[name] = *imgui.get_item_rect_min(), *imgui.get_item_rect_max()
            return result

        return noted

    def send(self, *events):
        self.player.display.input.extend(events)
        return self.player.frames(len(events) + 2)

    def at(self, name, share=0.5, lower=0):
        left, top, right, bottom = self.boxes[name]
        width, height = self.panel.backend.area
        return Move(
            0, ((left + share * (right - left)) / width, 1 - ((top + bottom) / 2 + lower) / height)
        )

    def click(self, name, share=0.5, lower=0):
        return self.send(
            self.at(name, share, lower), Button(0, "left", True), Button(0, "left", False)
        )

    def pick(self, name, place):
        self.click(name)
        self.click(name, 0.2, 26 + 20 * place)

    def type(self, name, text):
        self.click(name)
        keys = [e for c in text for e in (Key(0, c, "press"), Typed(0, c, c), Key(0, c, "release"))]
        return self.send(*keys, Key(0, "enter", "press"), Key(0, "enter", "release"))


@pytest.fixture
def hand(play, scene, monkeypatch):
    return lambda body, **options: Hand(play(scene(body), size=SIZE, **options), monkeypatch)


TUNED = """
gain = Param(0.5, low=0, high=2)
count = Param(3, low=1, high=9)
pitch = Param(1.0, low=0.001, high=1000, log=True)
tint = Param((1.0, 0.5, 0.2), color=True)
wire = Param(False)
kind = Param("a", choices=("a", "b", "c"))
title = Param("")
def setup(self): self.built = self.count
def update(self, dt): self.background = self.tint
"""


@pytest.mark.slow
def test_each_kind_of_parameter_is_set_typed_reset_and_saved(hand):
    hand = hand(TUNED)
    player = hand.player
    hand.click("gain slider", 0.99)
    hand.click("count slider", 0.5)
    hand.click("pitch slider", 0.3)
    hand.click("wire switch", 0.3)
    hand.pick("kind choice", 2)
    scene = player.scene
    assert (scene.gain, scene.built, scene.wire, scene.kind) == (2, 5, True, "c")
    assert 0.01 < scene.pitch < 0.1
    hand.type("gain typed", "0.123456789")
    assert not said(hand.type("title typed", "q r.-")) and player.quality.name == "medium"
    assert (player.scene.gain, player.scene.title) == (0.123456789, "q r.-")
    assert "gain must be a number from 0 up to 2, not '7'" in said(hand.type("gain typed", "7"))
    hand.click("count reset")
    hand.click("tint color", 0.1)
    hand.send(
        *(Typed(0, c, c) for c in "0.25"), Key(0, "enter", "press"), Key(0, "enter", "release")
    )
    assert player.scene.built == 3 and player.scene.tint == (0.25, 0.5, 0.2)
    assert "saved demo.params.json" in said(hand.click("Save"))
    saved = json.loads(Path("demo.params.json").read_text())
    assert saved["format_version"] == 1 and "count" not in saved["params"]
    assert rendered("demo.py", 0.1)[0, 0].tolist() == approx([64, 128, 51], abs=1)


def test_a_drag_or_the_wheel_on_it_never_reaches_the_camera_or_the_scene(hand):
    hand = hand(TUNED)
    camera, mouse = hand.player.scene.camera, hand.player.scene.mouse
    start = camera.position.tolist()
    hand.send(hand.at("gain slider"), Button(0, "left", True), Wheel(0, 3), Move(0, (0.1, 0.1)))
    assert not mouse.buttons
    hand.send(Button(0, "left", False))
    assert camera.position.tolist() == start and hand.player.scene.gain == 0
    hand.send(Button(0, "left", True), hand.at("gain slider"), Button(0, "left", False))
    assert camera.position.tolist() != start and hand.player.scene.gain == 0 and not mouse.buttons


def test_quality_cap_and_speed_by_mouse(hand):
    hand = hand("pass")
    hand.pick("quality", 4)
    hand.pick("cap", 2)
    hand.click("speed", 0.99)
    (record,) = hand.player.frames()
    assert (record.quality.grade, record.fps_cap, hand.player.time.scale) == (1, 30, approx(16))


def test_it_is_not_loaded_until_shown_and_leaves_no_trace_when_closed(play, scene):
    body = "def update(self, dt): print('slimgui' in __import__('sys').modules)"
    assert "True" not in cli(scene(body), "--headless", "--frames", 3, "--size", "64x48").stdout
    player = play(scene("pass"), size=SIZE)
    plain = player.picture()
    player.press("f2")
    assert (player.picture() != plain).any()
    assert not player.press("f2")[-1].spans and (player.picture() == plain).all()


def test_it_is_twice_as_fine_on_hidpi(play, scene, monkeypatch):
    player = play(scene(TUNED), size=(1280, 1440))
    player.display.scale = 2.0
    hand = Hand(player, monkeypatch)
    hand.click("gain slider", 0.99)
    assert player.scene.gain == 2
    left, top, right, bottom = (round(2 * n) for n in hand.boxes["Save"])
    text = player.picture()[top:bottom, left:right, 0]
    assert abs(np.diff(text, axis=1)).max() > 170  # Scaled up, no edge would be one pixel wide.


def test_a_drag_or_typing_that_fits_inside_one_frame_counts_in_full(hand):
    hand = hand(TUNED)
    press, release = Button(0, "left", True), Button(0, "left", False)
    start, end = hand.at("gain slider", 0.25), hand.at("gain slider", 1.2)
    hand.player.display.input.extend([start, press, end, release, Move(0, (0.1, 0.1))])
    hand.player.frames()
    assert hand.player.scene.gain == 2
    keys = [e for c in "1.25" for e in (Key(0, c, "press"), Typed(0, c, c), Key(0, c, "release"))]
    enter = [Key(0, "enter", "press"), Key(0, "enter", "release")]
    hand.player.display.input.extend([hand.at("gain typed"), press, release, *keys, *enter])
    hand.player.frames()
    assert hand.player.scene.gain == 1.25 and not hand.player.time.paused


def test_the_pixel_under_the_mouse_is_read_without_waiting_for_the_gpu(hand, monkeypatch):
    monkeypatch.setattr(Plausibility, "accepts", lambda *_: True)  # The clock is a fake one.
    # The GPU's times are real, and on a busy machine would bring slices, which do wait.
    monkeypatch.setattr("sandbox.live.frames.slow_frames.SLOW", float("inf"))
    hand = hand("background = (0, 1, 0)", timer=QueryTimer)
    monkeypatch.setattr(QueryTimer, "wait_for", lambda *_: pytest.fail("it waited"))
    for name in "the picture", "scene":
        hand.panel.inspector.choose(name)
        hand.send(Move(0, (0.1255, 0.5)))
        hand.player.frames(4)
        assert hand.panel.inspector.pixel[:2] == (80, 359)
        assert np.sign(hand.panel.inspector.pixel.values[:3]).tolist() == [0, 1, 0]


def test_without_its_library_f2_says_what_is_missing(play, monkeypatch):
    monkeypatch.setitem(sys.modules, "slimgui", None)
    player = play("spinning_cube")
    assert "pip install slimgui" in said(player.press("f2"))[0] and not player.run._panel.shown


@pytest.mark.slow
def test_any_buffer_or_pass_with_exact_values_and_visible_nan(hand, write):
    odd = "v_uv.x < 0.1 ? u_zero / u_zero : v_uv.x < 0.2 ? 1.0 / u_zero : 1234.5"
    write("odd.frag", "in vec2 v_uv; uniform float u_zero;" + flat(f"{odd}, -0.1, 0"))
    write("grey.frag", flat("0.5, 0.5, 0.5"))
    body = """
        def setup(self):
            self.add(cube(9), (0, 0, -8))
            self.post("odd.frag", 0), self.post("grey.frag", 0)
            self.ids = self.framebuffer((4, 4), "u4")
            self.ids.color.write(np.full((4, 4, 4), 2**31 + 1, "u4"))
    """
    hand = hand(body, quality="ultra")
    inspector, player = hand.panel.inspector, hand.player
    hand.send(Move(0, (0.3, 0.5)))
    assert inspector.pixel == (192, 359, approx([128] * 3, abs=1))
    names = inspector.names()
    assert {"scene", "scene: depth", "bloom", "odd", "grey", "ids", "ids: depth"} <= set(names)
    hand.pick("show", names.index("odd"))
    hand.send(Move(0, (0.3, 0.5)))
    assert inspector.pixel.text == "1234.5  -0.1\n0.0  1.0"
    picture = player.picture()
    assert picture[300:308, 20].max(axis=0).tolist() == [255, 0, 255]
    assert picture[300:308, 90].max(axis=0).tolist() == [0, 255, 255]
    hand.send(Move(0, (0.05, 0.5)))
    assert math.isnan(inspector.pixel.values[0])
    for name in names:
        inspector.choose(name)
        player.frames(2)
        assert inspector.chosen == name and player.display.ctx.error == "GL_NO_ERROR"
    inspector.choose("ids")
    player.frames(2)
    assert inspector.pixel.values == [2**31 + 1] * 4
    inspector.choose("scene: depth")
    hand.send(Move(0, (0.4, 0.7)))
    assert 0.9 < inspector.pixel.values[0] < 1 and np.ptp(player.picture()[:, 100:290]) > 100


GAME = """
def setup(self):
    import random
    self.luck, self.height, self.steps = random.random(), 0.0, 0
    self.box = self.add(cube(), spin=Spin(degrees_per_second=10))
def fixed_update(self, dt):
    self.steps += 1
    self.height += dt * ("w" in self.keys) + 100 * ("j" in self.pressed)
    self.cost()
def cost(self): pass
"""


@pytest.mark.slow
def test_scrubbing_either_way_brings_back_what_was_played(hand):
    hand = hand(GAME)
    player, timeline, seen = hand.player, hand.player.run.scrubber, {}

    def state():
        return player.scene.luck, player.scene.steps, player.scene.height, player.scene.box.angle

    for event in (
        Key(0, "w", "press"),
        Key(0, "j", "press"),
        Key(0, "w", "release"),
        Move(0, (0, 0)),
    ):
        player.display.input.append(event)
        player.seconds(0.37)
        seen[player.time.elapsed] = state()
    player.press("space")
    for seconds in [*reversed(seen), *seen]:
        timeline.go_to(seconds)
        player.frames(2)
        assert state() == seen[seconds] and player.time.paused
    hand.click("time", 0.5)
    assert player.time.elapsed == approx(5, abs=0.1) and player.scene.box.angle == approx(50, abs=1)
    before = player.time.elapsed
    player.press(",", ",", ".")
    assert player.time.elapsed == approx(before - 1 / 60)


def test_a_long_replay_shows_progress_and_keeps_the_window_alive(hand):
    hand = hand(GAME)
    player, timeline = hand.player, hand.player.run.scrubber
    type(player.scene).cost = lambda _: player.clock.sleep(0.002)
    timeline.go_to(9)
    records = player.frames(5)
    assert max(record.frame_time for record in records) < 0.06 and 0.1 < timeline.progress < 0.9
    assert any(row.label == "going to" for row in player.run.status().settings)
    player.frames(30)
    assert timeline.target is None and 9 < player.time.elapsed < 9.3


@pytest.mark.parametrize(
    "body", [GAME, "def setup(self): self.box = self.add(spin=Spin((0, 1, 0), 10))"]
)
@pytest.mark.slow
@pytest.mark.own_driver
def test_a_range_loops(hand, body):
    hand = hand(body)
    hand.click("loops", 0.3)
    hand.player.run.scrubber.set_loop((0.5, 1.0))
    times = [record.scene_time for record in hand.player.seconds(3)][100:]
    assert (min(times), max(times)) == approx((0.5, 1.0), abs=0.02)
    assert hand.player.scene.box.angle == approx(10 * times[-1])


def test_vectors_colours_and_log_steps():
    tint = Param((1, 0.5, 0.2, 1), color=True)
    assert tint.parse("#ff0080") == (1, 0, 0.501961, 1) and tint.parse("(0, 1, 0)") == (0, 1, 0, 1)
    assert Param((0.0, 1.0)).parse("2 -3.5") == Param((0, 1)).parse([2, -3.5]) == (2, -3.5)
    for wrong in "1,2", "#ff", "1,-1,0", "nan,0,0", 1, None:
        with pytest.raises(InputError, match="4 numbers or #rrggbb"):
            tint.parse(wrong)
    assert Param(100.0, 1, 1e4, log=True).nudged(100.0, 1) == 126
    with pytest.raises(ValueError, match="above 0"):
        Param(1.0, log=True)


@pytest.mark.own_driver
@pytest.mark.slow
def test_every_command_uses_the_saved_file_says_so_and_records_it_but_set_wins(scene):
    path, small = scene(TUNED), ("--size", "32x32")
    saved = '\ufeff{"format_version": 1,\r\n"params": {"tint": [0, 1, 0], "gain": 1, "gone": 2}}'
    Path("demo.params.json").write_text(saved, encoding="utf-8")
    error = cli("render", path, *small, "--at", 0.1, "-o", "a.png").stderr
    assert "Using demo.params.json: tint=" in error and "no parameter 'gone'" in error
    assert pixels("a.png")[0, 0].tolist() == [0, 255, 0]
    cli("render", path, *small, "--at", 0.1, "-o", "a.png", "--set", "tint=#0000ff")
    assert pixels("a.png")[0, 0].tolist() == [0, 0, 255]
    brief = *small, "--headless", "--duration", 0.1
    runs = [
        cli(path, *brief, "--capture", "c.csv"),
        cli("bench", path, *brief, "-o", "base"),
        cli("compare", path, *brief, "--json"),
        cli("profile", path, *brief, "--json"),
    ]
    assert all("Using demo.params.json" in run.stderr for run in runs)
    results = Path("c.csv").read_text(), Path("base/results.json").read_text()
    assert all("demo.params.json" in text for text in (*results, runs[2].stdout, runs[3].stdout))
    Path("demo.params.json").write_text('{"gain": 2}')
    assert "params of demo" in cli("bench", path, *brief, "-o", "new", "--baseline", "base").stderr
    Path("demo.params.json").write_text('{"gain": ')
    assert "not valid JSON" in cli("render", path, "-o", "a.png", status=2).stderr


@pytest.mark.own_driver
@pytest.mark.skipif(sys.platform != "linux", reason="needs setxkbmap")
@pytest.mark.parametrize("layout", [("de",), ("fr",), ("us", "-variant", "dvorak")])
@pytest.mark.slow
def test_keys_do_what_is_printed_on_them(window, scene, layout):
    body = """
        a, b, c = Param(5), Param(1), Param(2)
        def update(self, dt):
            for key in self.pressed: print("pressed", key, flush=True)
    """
    app = window(scene(body), "--size", "160x120", "--quality", "high", layout=layout).ready()
    app.press("apostrophe")
    for key, answer in {
        "minus": "a = 4",
        "equal": "a = 5",
        "plus": "a = 6",
        "shift+Tab": "c = 2",
        "bracketright": "speed 2x",
        "bracketleft": "speed 1x",
        "period": "one step",
        "comma": "one step back",
        "q": "quality medium",
        "w": "pressed w\n",
    }.items():
        app.press(key, answer)
    assert app.finish().count("quality") == 1


def test_a_slider_that_is_held_still_sets_the_scene_up_once(hand):
    hand = hand(TUNED)
    hand.send(hand.at("count slider", 0.47), Button(0, "left", True))
    scene = hand.player.scene
    hand.player.frames(5)
    assert scene.built == 5 and hand.player.scene is scene


def test_the_panel_lists_a_framebuffer_that_only_a_helper_holds(play, scene):
    body = """
        def setup(self):
            own = self.ctx.framebuffer(self.ctx.texture((8, 8), 4))
            self.paint = lambda: (own.use(), self.program("unlit.frag").draw())
        def before_draw(self): self.paint()
    """
    player = play(scene(body), size=(800, 600))
    player.press("f2")
    player.frames(2)
    assert "target of demo.py:6" in player.run._panel.shown.inspector.names()
