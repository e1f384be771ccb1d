"""The keyboard and the mouse as they stand after some events."""

from dataclasses import dataclass, field, replace

from sandbox.display.input.events import Button, InputEvent, Key, Move, Point, Wheel
from sandbox.display.input.names import FrozenNames, Names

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
    motion: Point = (0.0, 0.0)  # pixels to the right and up since the last update
    is_freed: bool = False  # The user has taken it back from a scene that captures it.
    is_wanted: bool = False  # by the scene
    requests: int = 0  # how often the scene has asked for it

    @property
    def captured(self) -> bool:
        """Set it to hide the pointer and keep it in the window. False while Esc has freed it."""
        return self.is_wanted and not self.is_freed

    @captured.setter
    def captured(self, is_wanted: bool) -> None:
        self.is_wanted = bool(is_wanted)
        if self.is_wanted:
            self.requests += 1

    def end_update(self) -> None:
        self.clicked = False
        self.drag = (0.0, 0.0)
        self.wheel = 0.0
        self.motion = (0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The input of one frame. All but `keys`, `pressed` and `released` is the mouse's."""

    keys: tuple[str, ...] = ()
    pressed: tuple[str, ...] = ()
    position: Point = (0.0, 0.0)
    buttons: tuple[str, ...] = ()
    clicked: bool = False
    click_position: Point = (0.0, 0.0)
    drag_position: Point = (0.0, 0.0)
    drag: Point = (0.0, 0.0)
    wheel: float = 0.0
    released: tuple[str, ...] = ()
    motion: Point = (0.0, 0.0)
    is_freed: bool = False

    def at_rest(self) -> "Snapshot":
        """The state one frame later. If that is no different, it is this very object."""
        has_moved = self.wheel or any(self.drag) or any(self.motion)
        if not (self.pressed or self.released or self.clicked or has_moved):
            return self
        still = (0.0, 0.0)
        return replace(
            self, pressed=(), released=(), clicked=False, drag=still, wheel=0.0, motion=still
        )

    def with_nothing_held(self) -> "Snapshot":
        return replace(self.at_rest(), keys=(), buttons=())


NO_INPUT = Snapshot()


class InputState:
    """It follows either events, or the snapshots that were taken of another one.

    `keys` and `mouse` stay the same objects, since a scene may hold on to them.
    """

    def __init__(self) -> None:
        self.keys: set[str] = Names()
        self.pressed = NO_KEYS
        self.released = NO_KEYS
        self.mouse = Mouse()
        self._snapshot = NO_INPUT
        self._has_changed = False
        self._later: list[InputEvent] = []

    @property
    def was_clicked(self) -> bool:
        """Whether this frame had a click. `mouse.clicked` ends with the first update."""
        return self._snapshot.clicked

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing from other handlers."""
        mouse = self.mouse
        self._has_changed = True
        match event:
            case Key(_, name, "press"):
                self.keys.add(name)
                self.pressed |= {name}
            case Key(_, name, "release") if name in self.keys:
                self.keys.remove(name)
                self.released |= {name}
            case Move(_, (across, up), (right, upwards)):
                if not mouse.is_freed:
                    mouse.motion = (mouse.motion[0] + right, mouse.motion[1] + upwards)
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

    def after_next_frame(self, event: InputEvent) -> None:
        """Handle it once the next snapshot has been taken."""
        self._later.append(event)

    def set_last_drag(self, start: Point, end: Point) -> None:
        self.mouse.click_position = start
        self.mouse.drag_position = end
        self._has_changed = True

    def set_freed(self, is_freed: bool) -> None:
        self.mouse.is_freed = is_freed
        self._has_changed = True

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
                tuple(self.released),
                mouse.motion,
                mouse.is_freed,
            )
            self.pressed = self.released = NO_KEYS
            mouse.end_update()
            self._has_changed = self._snapshot.at_rest() is not self._snapshot
            while self._later:
                self.handle(self._later.pop(0))
        return self._snapshot

    def follow(self, snapshot: Snapshot) -> None:
        """Take the next frame's."""
        if snapshot is self._snapshot:
            self.pressed = self.released = NO_KEYS
            return
        self._snapshot = snapshot
        self.keys.clear()
        self.keys.update(snapshot.keys)
        self.pressed = FrozenNames(snapshot.pressed)
        self.released = FrozenNames(snapshot.released)
        mouse = self.mouse
        mouse.position = snapshot.position
        mouse.buttons.clear()
        mouse.buttons.update(snapshot.buttons)
        mouse.clicked = snapshot.clicked
        mouse.click_position = snapshot.click_position
        mouse.drag_position = snapshot.drag_position
        mouse.drag = snapshot.drag
        mouse.wheel = snapshot.wheel
        mouse.motion = snapshot.motion
        mouse.is_freed = snapshot.is_freed
