import numpy as np
from pytest import approx

from sandbox.display.input.events import Button, InputQueue, Key, Move, Typed, Wheel, pressed_key
from sandbox.display.input.state import InputState


def test_handler_keeps_an_event_or_passes_it_on():
    queue = InputQueue([Key(1, "a", "press"), Key(2, "b", "press"), Wheel(3, 2)])
    before, after = InputState(), InputState()
    queue.dispatch([before.handle, lambda event: pressed_key(event) == "a", after.handle])
    assert (before.keys, after.keys, after.mouse.wheel, len(queue)) == ({"a", "b"}, {"b"}, 2, 0)


def test_click_inside_one_frame_is_not_lost():
    state = InputState()
    events = Move(0, (0.25, 0.5)), Button(1, "left", True), Move(2, (0.75, 0.5))
    InputQueue([*events, Button(3, "left", False), Move(4, (0, 0))]).dispatch([state.handle])
    mouse = state.mouse
    assert (mouse.clicked, mouse.click_position, mouse.drag) == (True, (0.25, 0.5), (0.5, 0))
    assert not mouse.buttons


def test_only_some_keys_act_again_while_held(play, scene):
    player = play(scene("count = Param(0, step=1)"))
    player.display.input.extend([*[Typed(0, "=", "=", repeat=True)] * 2, Key(0, "space", "repeat")])
    player.frames()
    assert (player.scene.count, player.time.paused) == (2, False)


def test_keys_come_in_one_order_whatever_their_hashes():
    state, letters = InputState(), list("zyxwvutsrqponm")
    for letter in letters:
        state.handle(Key(0, letter, "press"))
        state.handle(Button(0, letter, True))
    keys, pressed, some = state.keys, state.pressed, set(letters)
    derived = keys & some, some & keys, pressed | keys, keys - {"a"}, pressed.intersection(letters)
    for names in keys, pressed, state.mouse.buttons, keys.copy(), *derived:
        assert list(names) == sorted(letters) and names == some
    assert (keys.pop(), repr(keys & {"o", "n"})) == ("m", "{'n', 'o'}")


def test_arrows_move_the_camera_by_real_time_while_paused(play, scene):
    player = play(scene("pass"))
    player.press("space")
    start = player.scene.camera.position.copy()
    player.display.input.append(Key(0, "right", "press"))
    player.seconds(1)
    moved = player.scene.camera.position - start
    assert np.linalg.norm(moved) == approx(10, abs=0.5) and moved[1] == 0
