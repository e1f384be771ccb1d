"""The keyboard and the mouse, as a scene sees them."""

from dataclasses import dataclass, field

Point = tuple[float, float]

NO_KEYS: frozenset[str] = frozenset()


@dataclass
class Mouse:
    """Points are fractions of the picture, from its lower left, so quality does not move them."""

    position: Point = (0.0, 0.0)
    buttons: set[str] = field(default_factory=set)  # held: "left", "right", "middle"
    clicked: bool = False  # the left button went down in this pass
    click_position: Point = (0.0, 0.0)  # where it last went down
    drag_position: Point = (0.0, 0.0)  # where it was last held
    drag: Point = (0.0, 0.0)  # how far it moved in this pass while held
    wheel: float = 0.0  # notches in this pass

    def end_pass(self) -> None:
        self.clicked, self.drag, self.wheel = False, (0.0, 0.0), 0.0


@dataclass
class Input:
    keys: set[str] = field(default_factory=set)
    pressed: frozenset[str] = NO_KEYS
    mouse: Mouse = field(default_factory=Mouse)

    def take_pressed(self) -> frozenset[str]:
        pressed, self.pressed = self.pressed, NO_KEYS
        return pressed
