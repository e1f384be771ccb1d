"""From GLFW's key and mouse events to ours."""

import unicodedata
from time import perf_counter
from typing import Any, Literal

from sandbox.display.input.events import Button, InputQueue, Key, Move, Point, Typed, Wheel
from sandbox.display.platform import glfw

_KEY_NAMES = {
    code: name.removeprefix("KEY_").lower()
    for name, code in vars(glfw).items()
    if name.startswith("KEY_") and name != "KEY_LAST"
} | {code: chr(code) for code in b"',-./;=[\\]`"}
_MIDDLE = (0.5, 0.5)
_BUTTON_NAMES = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}
_ACTIONS: dict[int, Literal["press", "repeat", "release"]] = {
    glfw.PRESS: "press",
    glfw.REPEAT: "repeat",
    glfw.RELEASE: "release",
}


class Pointer:
    """Reports the mouse's moves. While it is captured, it stays in the middle of the picture."""

    def __init__(self, window: Any, queue: InputQueue) -> None:
        self._window = window
        self._queue = queue
        self._is_captured = False
        self._start_here()
        glfw.set_cursor_pos_callback(window, self._on_move)
        glfw.set_cursor_enter_callback(window, self._on_crossing)

    def capture(self, is_captured: bool) -> None:
        self._is_captured = is_captured
        mode = glfw.CURSOR_DISABLED if is_captured else glfw.CURSOR_NORMAL
        glfw.set_input_mode(self._window, glfw.CURSOR, mode)
        self._start_here()

    def _start_here(self) -> None:
        self._last: Point | None = None
        self._on_move(self._window, *glfw.get_cursor_pos(self._window))

    def _on_crossing(self, _window: Any, _is_inside: int) -> None:
        """Count no motion between where the pointer left and where it comes back."""
        if not self._is_captured:
            self._last = None

    def _on_move(self, _window: Any, x: float, y: float) -> None:
        last_x, last_y = self._last or (x, y)
        self._last = x, y
        position = _MIDDLE
        if not self._is_captured:
            width, height = glfw.get_window_size(self._window)
            position = x / max(1, width), 1 - y / max(1, height)
        self._queue.append(Move(perf_counter(), position, (x - last_x, last_y - y)))


def listen(window: Any, queue: InputQueue) -> None:
    """Queue all of a window's events, except the pointer's moves."""
    last_key = ""
    repeats = False

    def on_key(_window: Any, key: int, scancode: int, action: int, _modifiers: int) -> None:
        nonlocal last_key, repeats
        last_key = _key_name(key, scancode)
        repeats = action == glfw.REPEAT
        queue.append(Key(perf_counter(), last_key, _ACTIONS[action]))

    def on_character(_window: Any, code: int) -> None:
        shortcut = last_key if _is_other_script(chr(code)) else chr(code)
        queue.append(Typed(perf_counter(), chr(code), shortcut, repeats))

    def on_button(_window: Any, button: int, action: int, _modifiers: int) -> None:
        name = _BUTTON_NAMES.get(button, str(button))
        queue.append(Button(perf_counter(), name, action != glfw.RELEASE))

    def on_wheel(_window: Any, _across: float, notches: float) -> None:
        queue.append(Wheel(perf_counter(), notches))

    glfw.set_key_callback(window, on_key)
    glfw.set_char_callback(window, on_character)
    glfw.set_mouse_button_callback(window, on_button)
    glfw.set_scroll_callback(window, on_wheel)


def _key_name(key: int, scancode: int) -> str:
    """What is printed on the key. Digits, the keypad and other scripts go by position."""
    printed: str = glfw.get_key_name(key, scancode) or ""
    by_position = _KEY_NAMES.get(key, "unknown")
    if not printed or _is_other_script(printed) or by_position.isdigit() or "kp_" in by_position:
        return by_position
    return printed.lower()


def _is_other_script(character: str) -> bool:
    return character.isalpha() and not unicodedata.name(character[0], "").startswith("LATIN")
