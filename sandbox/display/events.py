"""From GLFW's key and mouse events to `Input`."""

from typing import Any

from sandbox.display.platform import glfw
from sandbox.input.state import Input

_KEY_NAMES = {
    code: name.removeprefix("KEY_").lower()
    for name, code in vars(glfw).items()
    if name.startswith("KEY_") and name != "KEY_LAST"
} | {code: chr(code) for code in b"',-./;=[\\]`"}
_BUTTON_NAMES = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}
_REPEATING = (".", "-", "=")


def listen(window: Any, state: Input, typed: list[str]) -> None:
    mouse = state.mouse

    def on_key(_window: Any, key: int, scancode: int, action: int, _modifiers: int) -> None:
        name = _key_name(key, scancode)
        if action == glfw.RELEASE:
            state.keys.discard(name)
        elif action == glfw.PRESS:
            state.keys.add(name)
            state.pressed |= {name}
            typed.append(name)
        elif name in _REPEATING:
            typed.append(name)

    def on_move(_window: Any, x: float, y: float) -> None:
        width, height = glfw.get_window_size(window)
        old, mouse.position = mouse.position, (x / max(1, width), 1 - y / max(1, height))
        if "left" in mouse.buttons:
            across, up = mouse.drag_position = mouse.position
            mouse.drag = (mouse.drag[0] + across - old[0], mouse.drag[1] + up - old[1])

    def on_button(_window: Any, button: int, action: int, _modifiers: int) -> None:
        name = _BUTTON_NAMES.get(button, str(button))
        if action == glfw.RELEASE:
            mouse.buttons.discard(name)
            return
        mouse.buttons.add(name)
        if name == "left":
            mouse.clicked = True
            mouse.click_position = mouse.drag_position = mouse.position

    def on_wheel(_window: Any, _across: float, notches: float) -> None:
        mouse.wheel += notches

    on_move(window, *glfw.get_cursor_pos(window))
    glfw.set_key_callback(window, on_key)
    glfw.set_cursor_pos_callback(window, on_move)
    glfw.set_mouse_button_callback(window, on_button)
    glfw.set_scroll_callback(window, on_wheel)


def _key_name(key: int, scancode: int) -> str:
    """A Latin letter is what the key prints, so Q is Q on any layout. Others go by position."""
    printed: str = glfw.get_key_name(key, scancode) or ""
    if printed.isascii() and printed.isalpha():
        return printed.lower()
    return _KEY_NAMES.get(key, "unknown")
