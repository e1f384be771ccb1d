"""The panel's Shader section, by its real input."""

import numpy as np
import pytest
from pytest import approx

from benchmarks.pretend_screen import PretendScreen
from sandbox.display.input.events import Key, Move
from sandbox.glsl.source import Place
from tests.live.test_panel import Hand

SIZE = (480, 500)
SHADER = """
    void mainImage(out vec4 o, vec2 p) {
        float left = step(p.x, 50.);
        for (int i = 0; i < 3; i++)
            left *= 0.5;
        o = vec4(0, 0, clamp(sqrt(p.y - 10.), 1., 1.), 1);
    }
"""
POINTER = Move(0, (20.5 / SIZE[0], 30.5 / SIZE[1]))


@pytest.fixture
def opened(play, write, monkeypatch):
    def opened(code, **options):
        hand = Hand(play(write("a.glsl", code), size=SIZE, **options), monkeypatch)
        hand.click("Shader")
        return hand, hand.panel.shader_view

    return opened


@pytest.mark.slow
def test_pick_a_line_and_point_at_the_picture(opened, write):
    hand, view = opened(SHADER)
    player = hand.player
    hand.click("line 4", 0.1)
    hand.send(POINTER)
    assert view.question.expression == "left" and view.pixel == (20, 30)
    assert view.reading.values == [[0.5], [0.25], [0.125]]
    assert player.picture()[300, [20, 90]].tolist() == [[32] * 3, [0] * 3]
    hand.type("value", "i * 2")
    assert view.reading.values == [[0], [2], [4]]
    hand.type("value", "nowhere")
    assert "no variable nowhere" in view.problem and player.picture()[300, 20, 2] == 255
    hand.type("value", "left")
    write("a.glsl", SHADER.replace("0.5", "0.25"))
    player.after_save()
    assert view.reading.values[0] == [0.25]
    player.press("f2")
    assert player.picture()[300, 20].tolist() == [0, 0, 255] and not view.is_instrumented


def test_the_margin_has_each_lines_cost_until_a_save(opened, write):
    hand, _ = opened(SHADER.replace("i < 3", "i < 300").replace("*= 0.5", "= sin(left + p.x)"))
    costs = hand.panel._shader_section._costs
    hand.player.frames(2)
    assert max(costs.shares, key=costs.shares.get).number == 4
    write("a.glsl", SHADER)
    hand.player.after_save()
    assert not costs.shares
    hand.click("Estimate costs")
    assert sum(costs.shares.values()) == approx(1, abs=0.2)


def test_one_click_names_a_hidden_nan_and_another_shows_it(opened):
    hand, view = opened(SHADER)
    hand.click("Find NaNs")
    assert [(each.place.number, each.pixels) for each in view.findings] == [(5, 4800)]
    assert hand.player.picture()[495, 20].tolist() == [0, 0, 255] and not view.is_instrumented
    hand.click("finding 0")
    assert view.question.expression == "sqrt(p.y - 10.)"
    red, green, blue = hand.player.picture()[495, 20]
    assert red == blue > 150 and green == 0


COUNTING = """
    #iChannel0 "self"
    void mainImage(out vec4 o, vec2 p) {
        o = texelFetch(iChannel0, ivec2(p), 0) + p.x;
    }
"""


@pytest.mark.slow
def test_a_paused_buffer_can_be_read_and_stays_as_it_is(opened):
    hand, view = opened(COUNTING, screen=PretendScreen())
    player = hand.player
    (buffer,) = player.scene._buffers.values()
    seen = {}

    def pick():
        seen["before"] = buffer.texture.read()
        view.pick(Place(player.session.file.path, "", 3))
        player.display.input.append(POINTER)

    def read():
        seen[view.pixel] = view.reading.values[0][0]
        seen["picture"] = view.probe.shown_values()
        player.display.input.append(Move(0, (40.5 / SIZE[0], 0.1)))

    def end():
        seen["after"] = buffer.texture.read()
        player.display.ask_to_close()

    steps = [pick, *[lambda: None] * 3, read, *[lambda: None] * 3, read, end]
    player.display.idle = lambda seconds: (player.clock.sleep(seconds), steps.pop(0)())[1]
    player.display.input.append(Key(0, "space", "press"))
    list(player._frames)
    stored = np.frombuffer(seen["before"], "f4").reshape(-1, 4)
    assert seen["after"] == seen["before"] and (seen["picture"] == stored).all()
    assert (seen[20, 30], seen[40, 49]) == approx((stored[20, 0], stored[40, 0]))
