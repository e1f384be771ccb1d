"""The window answers while the scene draws a slow frame."""

import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sandbox.measure.events import Abandoned, GovernorDecision
from tests.live.slow_gpu import RINGS, Sitting
from tests.support import flat, pixels, rendered, said

STEPS = """
void mainImage(out vec4 color, vec2 place) { color = vec4(float(iFrame + 1) / 255.0, 0, 1, 1); }
"""
COUNTER = """
#iChannel0 "self"
uniform float gain = 1.0;
void mainImage(out vec4 color, vec2 place) {
    float count = texelFetch(iChannel0, ivec2(place), 0).r + 1.0 / 255.0;
    color = vec4(count, float(iFrame + 1) / 255.0, gain, 1);
}
"""
WITH_POST = """
    def setup(self): self.post("slow.frag", min_level=0)
"""


def is_even(picture):
    """Above the messages."""
    return (picture[: len(picture) // 2] == picture[0, 0]).all()


def abandoned(records):
    return [event for r in records for event in r.events if isinstance(event, Abandoned)]


@pytest.mark.parametrize("kind", ["shader", "buffer", "post effect", "hook"])
@pytest.mark.slow
def test_input_is_taken_from_the_first_frame_on_and_no_half_picture_shows(play, write, scene, kind):
    write("slow.frag", flat("1, 0, 1"))
    path = {
        "shader": lambda: write("slow.glsl", STEPS),
        "buffer": lambda: write("slow.glsl", COUNTER),
        "post effect": lambda: scene(WITH_POST),
        "hook": lambda: scene('def draw(self): self.program("slow.frag").draw()'),
    }[kind]()
    sitting = Sitting(play, path, cost=1 if kind == "buffer" else 2)  # A buffer is a second draw.
    records = sitting.run(5)
    assert len(records) == 3 and np.diff([0, *sitting.polls]).max() < 0.1
    assert all(is_even(each.picture) for each in sitting.shown)
    assert not sitting.picture_at(1.5).any() and sitting.picture_at(3.5)[0, 0, 2] == 255
    assert np.diff([each.time for each in sitting.shown]).max() < 0.35


@pytest.mark.slow
def test_a_key_shows_at_once_over_the_last_picture(play, write):
    sitting = Sitting(play, write("slow.glsl", STEPS), cost=5, size=(640, 360))
    sitting.press(7, "f1")
    sitting.run(8)
    assert is_even(sitting.picture_at(7)) and not is_even(sitting.picture_at(7.06))
    assert sitting.picture_at(7.06)[0, -1].tolist() == [1, 0, 255]


@pytest.mark.slow
def test_the_figures_are_those_of_the_scenes_frames(play, write):
    sitting = Sitting(play, write("slow.glsl", STEPS), cost=1, hud="full")
    sitting.player.display.work = 0.01
    records = sitting.run(4)[1:]
    assert len(sitting.shown) > 3 * len(records)
    for record in records:
        assert record.gpu_time == approx(1, abs=0.01) and record.cpu_time < 0.02
        assert record.frame_time == approx(1.05, abs=0.03) and not record.hidden_time
    assert sitting.player.run.hud.counter.fps == approx(0.95, abs=0.03)


def test_a_fast_scene_is_sliced_only_until_its_cost_is_known(play, write):
    sitting = Sitting(play, write("fast.glsl", STEPS), cost=0.01)
    records = sitting.run(1)
    later = [time for time in sitting.draws if time > 0.5]
    assert np.diff(later).min() > 0.0099 and len(records) > 60


@pytest.mark.slow
def test_a_scene_that_turns_slow_is_sliced_from_the_next_frames_on(play, write):
    sitting = Sitting(play, write("fast.glsl", STEPS), cost=0.01)
    sitting.at(1, lambda: setattr(sitting, "cost", 1))
    sitting.run(6)
    assert (np.diff(sitting.polls) > 0.1).sum() == 1


@pytest.mark.slow
def test_esc_does_not_wait_for_the_frame(play, write):
    sitting = Sitting(play, write("slow.glsl", COUNTER), cost=20, size=(1280, 720))
    sitting.press(3, "escape")
    assert sitting.run(60) == [] and sitting.now < 3.1


@pytest.mark.parametrize("change", ["save", "parameter", "resize", "quality"])
@pytest.mark.slow
def test_a_change_abandons_the_picture(play, write, change):
    path = write("slow.glsl", "uniform float gain = 1.0;" + STEPS.replace("0, 1, 1", "0, gain, 1"))
    sitting = Sitting(play, path, cost=4, size=(640, 360))
    if change == "save":
        sitting.at(5, lambda: write("slow.glsl", STEPS + "\n"))
    elif change == "resize":
        sitting.at(5, lambda: sitting.player.display.resize((600, 360)))
    else:
        sitting.press(5, {"parameter": "-", "quality": "q"}[change])
    sitting.at(5.01, lambda: time.sleep(0.1))  # A file must have stood still, by its own clock.
    records = sitting.run(9)
    assert len(abandoned(records)) == 1
    assert records[1].hidden_time == approx(1.1, abs=0.25) and records[1].visible_time < 4.1
    assert all(is_even(each.picture) for each in sitting.shown)


def test_buffers_go_back_to_their_last_whole_picture_and_a_replay_agrees(play, write):
    path = write("slow.glsl", COUNTER)
    sitting = Sitting(play, path, cost=1, record=Path("run.rec"))
    sitting.press(2.5, "-")
    sitting.press(4.2, "-")
    records = sitting.run(6)
    last = sitting.shown[-1].picture
    assert len(abandoned(records)) == 2
    assert is_even(last) and last[0, 0, :2].tolist() == [len(records)] * 2
    replay = play(path, replay=Path("run.rec"), size=(256, 144))
    list(replay.run.frames())
    assert (np.asarray(replay.display.read()) == last[0, 0]).all()


def test_a_hook_finds_its_drawing_state_as_it_left_it(play, scene, write):
    write("slow.frag", "uniform sampler2D tint;\n" + flat("texture(tint, vec2(0.5)).rgb"))
    path = scene("""
        def setup(self):
            self.tint = self.ctx.texture((1, 1), 3, bytes([20, 40, 60]))
        def draw(self):
            self.tint.use(0)
            self.ctx.enable_only(moderngl.BLEND)
            self.ctx.blend_func = moderngl.ONE, moderngl.ONE
            self.target.viewport = (500, 200, 140, 160)
            self.program("slow.frag").draw()
            self.program("slow.frag").draw()
    """)
    sitting = Sitting(play, path, cost=10, size=(640, 360), hud="fps")
    sitting.press(0.2, "f2")
    sitting.press(1.2, "f2")
    sitting.run(1.9)
    expected = rendered(path, size=(640, 360))
    assert (sitting.shown[-1].picture[:200] == expected[:200]).all()
    assert (expected[0, -1] - expected[0, 0]).tolist() == [40, 80, 120]


@pytest.mark.slow
def test_f12_saves_the_best_picture_and_with_shift_the_screen(play, write):
    path = write("rings.glsl", RINGS)
    sitting = Sitting(play, path, cost=0.01, size=(640, 360), hud="full", quality="minimum")
    sitting.press(0.1, "f12")
    sitting.press(0.2, "left_shift", "f12")
    records = sitting.run(0.3)
    assert (pixels("rings-001.png") == rendered(path, size=(640, 360), quality="ultra")).all()
    assert any((pixels("rings-002.png") == each.picture).all() for each in sitting.shown)
    assert (pixels("rings-002.png") != rendered(path, size=(640, 360), quality="minimum")).any()
    assert {record.quality.grade for record in records} == {0}
    assert not [record for record in records[2:] if record.cause], said(records)


def test_shift_f12_works_in_a_scene_that_has_all_other_keys(play, scene):
    sitting = Sitting(play, scene("controls = False"), cost=0.01)
    sitting.press(0.1, "left_shift", "f12")
    assert "saved demo-001.png" in said(sitting.run(0.3))


@pytest.mark.parametrize("keys", [[], ["f2"]])
def test_most_of_a_small_window_stays_visible(play, scene, keys):
    player = play(scene("background = (1, 0, 1)"), size=(640, 360), hud="full")
    player.seconds(1.2)
    player.press(*keys, "]", "v")
    player.frames(3)
    is_visible = (player.picture() == (255, 0, 255)).all(axis=2)
    assert is_visible.mean() > 2 / 3 and is_visible[215:280, 290:380].all()


@pytest.mark.parametrize("declared", ["uniform float gain = 1.0;", "#define gain 1.0"])
@pytest.mark.slow
def test_a_fast_scene_stays_in_one_piece_while_a_parameter_changes(play, write, declared):
    path = write("fast.glsl", declared + STEPS.replace("0, 1, 1", "0, gain, 1"))
    sitting = Sitting(play, path, cost=0.01)
    for step in range(5):
        sitting.press(0.5 + 0.1 * step, "-")
    records = sitting.run(1.2)
    assert sitting.shown[-1].picture[0, 0, 2] < 250 and not abandoned(records)
    later = {area for time, area in zip(sitting.draws, sitting.areas, strict=True) if time > 0.4}
    assert {area for area in later if area > 300} == {256 * 144}  # Tiny draws only compile.


def test_a_save_that_makes_a_fast_scene_slow_is_sliced_at_once(play, write):
    sitting = Sitting(play, write("fast.glsl", STEPS), cost=0.01)
    sitting.at(0.5, lambda: write("fast.glsl", STEPS + "\n"))
    sitting.at(0.51, lambda: time.sleep(0.1))  # A file must have stood still, by its own clock.
    reload = sitting.player.run._editor._reload
    sitting.player.run._editor._reload = lambda: setattr(sitting, "cost", 2) or reload()
    sitting.run(4)
    assert sitting.cost == 2 and np.diff(sitting.polls).max() < 0.1


@pytest.mark.slow
def test_the_governor_gives_no_rate_for_a_frame_that_it_gave_up(play, write):
    records = Sitting(play, write("slow.glsl", STEPS), cost=30, quality="auto").run(4)
    decisions = [e for r in records for e in r.events if isinstance(e, GovernorDecision)]
    assert decisions[0].text.startswith("governor: too slow: resolution")
