"""The keyboard and the mouse as they stand after some events."""

from dataclasses import dataclass, field, replace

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
        self.clicked = False
        self.drag = (0.0, 0.0)
        self.wheel = 0.0


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The input of one frame. The fields after `pressed` are the mouse's."""

    keys: tuple[str, ...] = ()
    pressed: tuple[str, ...] = ()
    position: Point = (0.0, 0.0)
    buttons: tuple[str, ...] = ()
    clicked: bool = False
    click_position: Point = (0.0, 0.0)
    drag_position: Point = (0.0, 0.0)
    drag: Point = (0.0, 0.0)
    wheel: float = 0.0

    def at_rest(self) -> "Snapshot":
        """As it is a frame later. If that is no different, it is this very object."""
        if not (self.pressed or self.clicked or self.wheel or any(self.drag)):
            return self
        return replace(self, pressed=(), clicked=False, drag=(0.0, 0.0), wheel=0.0)

    def released(self) -> "Snapshot":
        return replace(self.at_rest(), keys=(), buttons=())


NO_INPUT = Snapshot()


class InputState:
    """It follows either events, or the snapshots that were taken of another one.

    `keys` and `mouse` stay the same objects, since a scene may hold on to them.
    """

    def __init__(self) -> None:
        self.keys: set[str] = Names()
        self.pressed = NO_KEYS
        self.mouse = Mouse()
        self._snapshot = NO_INPUT
        self._has_changed = False

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing from other handlers."""
        mouse = self.mouse
        self._has_changed = True
        match event:
            case Key(_, name, "press"):
                self.keys.add(name)
                self.pressed |= {name}
            case Key(_, name, "release"):
                self.keys.discard(name)
            case Move(_, (across, up)):
                old = mouse.position
                mouse.position = (across, up)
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

    def take_snapshot(self) -> Snapshot:
        """A press, a click or a drag is in one only. While nothing changes, it is one object."""
        if self._has_changed:
            mouse = self.mouse
            self._snapshot = Snapshot(
                tuple(self.keys),
                tuple(self.pressed),
                mouse.position,
                tuple(mouse.buttons),
                mouse.clicked,
                mouse.click_position,
                mouse.drag_position,
                mouse.drag,
                mouse.wheel,
            )
            self.pressed = NO_KEYS
            mouse.end_update()
            self._has_changed = self._snapshot.at_rest() is not self._snapshot
        return self._snapshot

    def follow(self, snapshot: Snapshot) -> None:
        """Take the next frame's."""
        if snapshot is self._snapshot:
            self.pressed = NO_KEYS
            return
        self._snapshot = snapshot
        self.keys.clear()
        self.keys.update(snapshot.keys)
        self.pressed = FrozenNames(snapshot.pressed)
        mouse = self.mouse
        mouse.position = snapshot.position
        mouse.buttons.clear()
        mouse.buttons.update(snapshot.buttons)
        mouse.clicked = snapshot.clicked
        mouse.click_position = snapshot.click_position
        mouse.drag_position = snapshot.drag_position
        mouse.drag = snapshot.drag
        mouse.wheel = snapshot.wheel
