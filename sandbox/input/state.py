"""The keyboard and the mouse as they stand after some events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sandbox.input.events import Button, InputEvent, Key, Move, Point, Wheel
from sandbox.input.names import FrozenNames, Names

NO_KEYS: frozenset[str] = FrozenNames()


@dataclass
class Mouse:
    """Points are fractions of the picture, from its lower left, so quality does not move them."""

    position: Point = (0.0, 0.0)
    buttons: set[str] = field(default_factory=Names)  # held: "left", "right", "middle"
    clicked: bool = False  # The left button went down since the last update.
    click_position: Point = (0.0, 0.0)  # where it last went down
    drag_position: Point = (0.0, 0.0)  # where it was last held
    drag: Point = (0.0, 0.0)  # how far it moved while held, since the last update
    wheel: float = 0.0  # notches since the last update

    def end_update(self) -> None:
        self.clicked, self.drag, self.wheel = False, (0.0, 0.0), 0.0


class Snapshot(NamedTuple):
    keys: list[str]
    pressed: list[str]
    position: Point
    buttons: list[str]
    clicked: bool
    click_position: Point
    drag_position: Point
    drag: Point
    wheel: float

    def at_rest(self) -> "Snapshot":
        """As it is an update later."""
        return self._replace(pressed=[], clicked=False, drag=(0.0, 0.0), wheel=0.0)


NO_INPUT = Snapshot([], [], (0.0, 0.0), [], False, (0.0, 0.0), (0.0, 0.0), (0.0, 0.0), 0.0)


@dataclass
class InputState:
    keys: set[str] = field(default_factory=Names)
    pressed: frozenset[str] = NO_KEYS
    mouse: Mouse = field(default_factory=Mouse)
    changed: bool = False  # until someone takes note

    def snapshot(self) -> Snapshot:
        mouse = {name: getattr(self.mouse, name) for name in Snapshot._fields[2:]}
        mouse["buttons"] = sorted(self.mouse.buttons)
        return Snapshot(sorted(self.keys), sorted(self.pressed), **mouse)

    def restore(self, fields: Sequence[Any]) -> None:
        """In place, since a scene may hold on to `keys` or `mouse`."""
        seen, mouse, self.changed = Snapshot(*fields), self.mouse, True
        for held, names in (self.keys, seen.keys), (mouse.buttons, seen.buttons):
            held.clear()
            held.update(names)
        self.pressed, mouse.clicked, mouse.wheel = (
            FrozenNames(seen.pressed),
            seen.clicked,
            seen.wheel,
        )
        for name in "position", "click_position", "drag_position", "drag":
            setattr(mouse, name, tuple(getattr(seen, name)))

    def release_all(self) -> None:
        self.keys.clear()
        self.mouse.buttons.clear()

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing from other handlers."""
        mouse, self.changed = self.mouse, True
        match event:
            case Key(_, name, "press"):
                self.keys.add(name)
                self.pressed |= {name}
            case Key(_, name, "release"):
                self.keys.discard(name)
            case Move(_, (across, up)):
                old, mouse.position = mouse.position, (across, up)
                if "left" in mouse.buttons:
                    mouse.drag_position = mouse.position
                    mouse.drag = (mouse.drag[0] + across - old[0], mouse.drag[1] + up - old[1])
            case Button(_, name, True):
                mouse.buttons.add(name)
                if name == "left":
                    mouse.clicked = True
                    mouse.click_position = mouse.drag_position = mouse.position
            case Button(_, name, False):
                mouse.buttons.discard(name)
            case Wheel(_, notches):
                mouse.wheel += notches
        return False
