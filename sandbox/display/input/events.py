"""What the keyboard and the mouse did, in order. `time` is the clock's reading on arrival."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

Point = tuple[float, float]  # fractions of the picture, from its lower left


class Key(NamedTuple):
    time: float
    name: str
    action: Literal["press", "repeat", "release"]


class Typed(NamedTuple):
    """A character, as the keyboard's layout and the modifiers make it."""

    time: float
    character: str
    shortcut: str  # the same, but on a layout with no Latin letters, what a US keyboard has there
    repeat: bool = False


class Button(NamedTuple):
    time: float
    name: str
    down: bool


class Move(NamedTuple):
    time: float
    position: Point
    motion: Point = (0.0, 0.0)  # in pixels, to the right and up


class Wheel(NamedTuple):
    time: float
    notches: float


InputKind = Literal["keys", "pointer", "buttons"]  # A drag and the wheel count as buttons.
InputEvent = Key | Typed | Button | Move | Wheel
Handler = Callable[[InputEvent], bool]  # True keeps the event from the handlers after it


class InputQueue(deque[InputEvent]):
    def dispatch(self, handlers: Iterable[Handler]) -> None:
        while self:
            event = self.popleft()
            for handler in handlers:
                if handler(event):
                    break


def pressed_key(event: InputEvent) -> str | None:
    return event.name if isinstance(event, Key) and event.action == "press" else None
