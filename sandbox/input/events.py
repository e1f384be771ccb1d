"""What the keyboard and the mouse did, in order. `time` is the clock's reading on arrival."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

Point = tuple[float, float]  # fractions of the picture, from its lower left


class Key(NamedTuple):
    time: float
    name: str
    action: Literal["press", "repeat", "release"]


class Button(NamedTuple):
    time: float
    name: str
    down: bool


class Move(NamedTuple):
    time: float
    position: Point


class Wheel(NamedTuple):
    time: float
    notches: float


InputEvent = Key | Button | Move | Wheel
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
