"""A paused picture gets sharp, and then costs nothing."""

import time

import pytest
from pytest import approx

from sandbox.display.input.events import Move, Wheel
from sandbox.measure.events import GovernorDecision, Priced
from tests.live.slow_gpu import RINGS, Sitting
from tests.support import rendered

SIZE = (256, 144)


def events_of(records, kind):
    return [event for record in records for event in record.events if isinstance(event, kind)]


def paused_at_1(play, write, cost=0.01, **options):
    sitting = Sitting(play, write("rings.glsl", RINGS), cost, **{"quality": "minimum"} | options)
    sitting.press(1, "space")
    return sitting


@pytest.mark.parametrize("cost", [0.01, 2])
@pytest.mark.slow
def test_it_equals_renders_picture_and_then_nothing_is_drawn(play, write, cost):
    sitting = paused_at_1(play, write, cost)
    sitting.at(8, lambda: sitting.player.display.input.append(Move(0, (0.5, 0.5))))
    sitting.run(20)
    assert (sitting.picture_at(6) == rendered("rings.glsl", size=SIZE, quality="ultra")).all()
    assert sitting.last_draw_before(20) < 1.6 + 1.5 * cost
    assert not [each for each in sitting.shown if 6 < each.time < 20]
    assert sum(10 < time < 20 for time in sitting.polls) <= 101
    assert sitting.now == approx(20, abs=0.1)


@pytest.mark.parametrize("change", ["parameter", "save", "resize", "wheel", "step"])
@pytest.mark.slow
def test_a_change_wakes_it_and_it_gets_sharp_again(play, write, change):
    sitting = paused_at_1(play, write)
    display = sitting.player.display
    actions = {
        "save": lambda: (write("rings.glsl", RINGS.replace("90.0", "70.")), time.sleep(0.1)),
        "resize": lambda: display.resize((200, 100)),
        "wheel": lambda: display.input.append(Wheel(0, 1)),
    }
    if change in actions:
        sitting.at(5, actions[change])
    else:
        sitting.press(5, {"parameter": "-", "step": "."}[change])
    sitting.run(15)
    assert 5 < sitting.last_draw_before(15) < 8
    size = display.size
    gain = {name: str(value) for name, value in sitting.player.session.file.chosen.items()}
    sharp = rendered("rings.glsl", size=size, quality="ultra", **gain)
    assert (sitting.picture_at(14) == sharp).all()


@pytest.mark.slow
def test_idle_time_is_in_no_figure_and_moves_no_scene(play, write):
    sitting = paused_at_1(play, write, cost=0.04, hud="full")
    sitting.at(9, lambda: rates.append(sitting.player.run.hud.counter.fps))
    sitting.press(11, "space")
    rates = []
    records = sitting.run(12)
    assert sum(record.hidden_time for record in records) == approx(10, abs=0.3)
    assert max(record.visible_time for record in records[2:]) < 0.012
    assert not any(record.cause for record in records[2:])
    assert rates == [approx(100, rel=0.05)]
    assert records[-1].scene_time == approx(2, abs=0.15)


@pytest.mark.slow
def test_a_save_still_gets_its_price(play, write):
    sitting = paused_at_1(play, write, cost=0.04)

    def save():
        write("rings.glsl", RINGS + "\n")
        time.sleep(0.1)
        sitting.cost = 0.08

    sitting.at(5, save)
    sitting.press(10, "space")
    (price,) = events_of(sitting.run(11), Priced)
    assert price.time < 7 and "+100%" in price.text


@pytest.mark.slow
def test_the_governor_rests(play, write):
    sitting = paused_at_1(play, write, quality="auto")
    sitting.at(1.05, lambda: setattr(sitting, "cost", 0.2))
    for seconds in range(20, 60):
        sitting.at(seconds / 10, lambda: sitting.player.display.input.append(Wheel(0, 1)))
    records = sitting.run(7)
    assert len(records) > 110 and not events_of(records, GovernorDecision)


@pytest.mark.slow
def test_time_scale_0_goes_on_drawing(play, write):
    sitting = Sitting(play, write("rings.glsl", RINGS), 0.01, time_scale=0)
    assert len(sitting.run(3)) > 250


def test_a_scene_that_pauses_itself_goes_on_drawing(play, scene):
    sitting = Sitting(play, scene("def update(self, dt): self.time.paused = True"), 0, fps=50)
    assert len(sitting.run(3)) == approx(150, abs=3)


def test_sharpening_leaves_the_scenes_state_alone(play, scene):
    path = scene("""
        count = Param(by_quality=(1, 2, 2, 3, 4))
        def setup(self):
            self.made, self.run = self.count, 0.0
        def update(self, dt):
            self.run += dt
    """)
    sitting = Sitting(play, path, 0, quality="low", fps=50)
    first = sitting.player.scene
    sitting.press(1, "space")
    sitting.at(2.5, lambda: levels.append(first.quality.name))
    levels = []
    sitting.run(3)
    assert sitting.player.scene is first and first.run == approx(1, abs=0.1)
    assert levels == ["medium"]
