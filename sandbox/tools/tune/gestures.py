"""Uses of the mouse and the keys, under which a change must stay unseen too."""

from contextlib import suppress

from sandbox.display.input.events import Button, InputEvent, Key, Move, Point
from sandbox.glsl.key_codes import KEY_CODES
from sandbox.glsl.tokens import is_number, value_of
from sandbox.scene.viewers.shader_scene import ShaderScene

Gesture = tuple[InputEvent, ...]  # What it holds down stays down until the next.

_DRAGS = [((0.5, 0.5), (0.3, 0.62)), ((0.2, 0.3), (0.78, 0.25)), ((0.6, 0.4), (0.57, 0.86))]
_USUAL_KEYS = "w", "a", "s", "d", "up", "left", "down", "right", "space"
_MOST_KEYS = 12


def gestures_of(scene: ShaderScene) -> list[Gesture]:
    """List gestures for the input that the shader reads, the likeliest to show something first."""
    kinds = scene._input_in_use()
    gestures = [_drag(*each) for each in _DRAGS] if "buttons" in kinds else []
    return gestures + [(Key(0.0, key, "press"),) for key in keys_of(scene)]


def keys_of(scene: ShaderScene) -> list[str]:
    """List the keys whose codes or names are in the shader's code, or else the usual ones."""
    if "keys" not in scene._input_in_use():
        return []
    words = {word for each in scene.passes for word in each.code.uses}
    numbers = set()
    for word in filter(is_number, words):
        with suppress(ValueError, OverflowError):
            numbers.add(int(value_of(word)))
    by_name = {word.lower().removeprefix("key_") for word in words if word.startswith("Key_")}
    named = [key for key, code in KEY_CODES.items() if code in numbers or key in by_name]
    named.sort(key=lambda key: (key not in _USUAL_KEYS, len(key)))
    return (named or list(_USUAL_KEYS))[:_MOST_KEYS]


def _drag(start: Point, end: Point) -> Gesture:
    return Move(0.0, start), Button(0.0, "left", True), Move(0.0, end)
