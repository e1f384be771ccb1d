"""A captured mouse, its motion, and keys that were just let go."""

import json

import pytest

from sandbox import Session
from sandbox.display.input.events import Button, Key, Move
from tests.support import cli

LOOKER = """
controls = False
def setup(self):
    self.mouse.captured = True
    self.turn, self.lets_go, self.in_physics = np.zeros(2), [], []
def fixed_update(self, dt):
    self.in_physics += self.released
def update(self, dt):
    self.turn += self.mouse.motion
    self.lets_go += self.released
    if self.pressed or self.mouse.clicked:
        print("captured" if self.mouse.captured else "free", *self.pressed, flush=True)
def teardown(self):
    print([self.turn.tolist(), self.lets_go, self.mouse.captured + 0].__repr__().replace("'", '"'))
"""


@pytest.mark.own_driver
@pytest.mark.real_clock
def test_the_view_turns_past_the_edge_and_esc_frees_before_it_quits(window, scene):
    app = window(scene(LOOKER), "--size", "200x150", "--record", "run.jsonl").ready()
    app.press("a", "captured a")
    for _ in range(12):
        app.xdotool("mousemove_relative", "--", 60, -10, "sleep", 0.05)
    app.press("Escape", "mouse freed")
    app.xdotool("mousemove", "--window", app.id, 50, 50, "sleep", 0.1)
    app.press("b", "free b")
    app.xdotool("click", 1)
    app.expect("captured")
    app.press("Escape", "mouse freed")
    live = next(line for line in app.finish().splitlines() if line.startswith("["))
    (right, up), lets_go, is_captured = json.loads(live)
    assert 600 <= right <= 760 and 100 <= up <= 150 and lets_go == ["a", "b"] and not is_captured
    assert live in cli("demo.py", "--replay", "run.jsonl", "--headless").stdout


def give(player, *events):
    player.display.input.extend(events)
    player.frames(2)


@pytest.mark.parametrize(("asks", "comes_back"), [("True", False), ("'m' in self.pressed", True)])
def test_only_a_new_request_takes_a_freed_mouse_back(play, scene, asks, comes_back):
    player = play(
        scene(f"""
        def setup(self): self.mouse.captured = True
        def update(self, dt):
            if {asks}: self.mouse.captured = True
    """)
    )
    player.frames(3)
    player.press("escape")
    assert not player.scene.mouse.captured and not player.display.closing
    player.press("m")
    assert player.scene.mouse.captured == comes_back
    give(player, Button(0, "left", True))
    assert player.scene.mouse.captured


def test_each_hook_sees_a_release_once_and_motion_adds_up(play, scene):
    player = play(scene(LOOKER))
    player.frame_cost = lambda: 0.003  # Most frames have no fixed step.
    give(player, Key(0, "w", "press"), Move(0, (0.5, 0.5), (3, 1)), Move(0, (0.5, 0.5), (4, -2)))
    give(player, Key(0, "w", "release"), Key(0, "x", "release"))
    player.frames(20)
    assert player.scene.lets_go == player.scene.in_physics == ["w"]
    assert player.scene.turn.tolist() == [7, -1]


def test_a_session_moves_and_clicks_the_mouse_and_changes_its_quality(scene):
    path = scene("""
        def setup(self):
            self.seen = []
            self.add(cube(), rotation=(20, 30, 0))
        def update(self, dt):
            mouse = self.mouse
            self.seen.append((mouse.position, mouse.motion, mouse.clicked, list(mouse.buttons)))
    """)
    with Session(path, size=(100, 50)) as session:
        session.click((0.25, 0.5))
        session.step(2)
        session.move_mouse(by=(25, 0))
        session.hold_buttons("right")
        session.step(2)
        expected = [
            ((0.25, 0.5), (25, 25), True, ["left"]),
            ((0.25, 0.5), (0, 0), False, []),
            ((0.5, 0.5), (25, 0), False, ["right"]),
            ((0.5, 0.5), (0, 0), False, ["right"]),
        ]
        assert session.scene.seen[1:] == expected
        session.seek(0)
        session.seek(4 / 60)
        assert session.scene.seen[1:] == expected
        sharp = session.picture()
        session.set_quality("minimum")
        assert session.picture() != sharp and session.scene.size == (50, 25)
