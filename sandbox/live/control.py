"""What the controls of a live run have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sandbox.display.input.events import InputEvent, Key, Typed
from sandbox.hud.rows import Row
from sandbox.measure.events import Event, KeyAction
from sandbox.runtime.loop import Plan

Action = Callable[[], str | None]  # returns its acknowledgement, unless its effect is one
Announce = Callable[[Event], None]  # tells the HUD, the terminal and the capture


class Binding(NamedTuple):
    """One line of the key help, and what its keys do."""

    label: str
    help: str
    actions: Mapping[str, Action] = {}
    repeating: Sequence[str] = ()  # the keys that act again while held


class Control:
    """One concern of a live run. It brings its own keys, HUD rows and calls for each frame."""

    def add_to(self, plan: Plan) -> None:
        """Add the calls that it needs as things now stand. While it is not in use, add none."""

    def bindings(self) -> list[Binding]:
        return []

    def rows(self) -> list[Row]:
        return []


class Edits:
    """Changes to the scene that wait for the gap between two frames, in their order.

    Input may come between the slices of a drawing, when the scene must not change. After any of
    these, the cost of a frame is unknown.
    """

    def __init__(self, invalidate: Callable[[], None]) -> None:
        self.invalidate = invalidate  # makes the frames' plan stale
        self.waiting: list[Callable[[], None]] = []
        self.end_instance = False  # One of them puts a new instance in the scene's place.

    def add(self, edit: Callable[[], None], ends_instance: bool = False) -> None:
        # One set-up does as much as a storm of them, which would hold Esc up for as long.
        if ends_instance and edit in self.waiting:
            self.waiting.remove(edit)
        self.waiting.append(edit)
        self.end_instance |= ends_instance
        self.invalidate()

    def make(self) -> None:
        self.end_instance = False
        while self.waiting:
            self.waiting.pop(0)()


def is_always_ours(key: str) -> bool:
    """Whether a key stays the sandbox's even where a scene has `controls = False`."""
    return key == "escape" or (key[0] == "f" and key[1:].isdigit())


class Keymap:
    """Letters and named keys go by the key. Signs go by what is typed, which on many layouts takes
    Shift or AltGr.
    """

    def __init__(
        self, bindings: Sequence[Binding], announce: Announce, has_controls: Callable[[], bool]
    ) -> None:
        self._actions = {key: action for b in bindings for key, action in b.actions.items()}
        self._repeating = {key for binding in bindings for key in binding.repeating}
        self._announce = announce
        self._has_controls = has_controls
        self._shifts: set[str] = set()

    def handle(self, event: InputEvent) -> bool:
        """A scene with controls sees every key, also those that are controls."""
        match event:
            case Key(_, "left_shift" | "right_shift" as name, action):
                if action == "release":
                    self._shifts.discard(name)
                else:
                    self._shifts.add(name)
            case Key(_, name, action) if not _is_sign(name):
                shifted = f"shift+{name}" if self._shifts else name
                if action != "release":
                    self._act(shifted if shifted in self._actions else name, action == "repeat")
                return is_always_ours(name) and not self._has_controls()
            case Typed(_, _, sign, repeat) if _is_sign(sign):
                self._act(sign, repeat)
        return False

    def _act(self, key: str, repeat: bool) -> None:
        if not (self._has_controls() or is_always_ours(key.removeprefix("shift+"))):
            return
        if key not in self._actions or (repeat and key not in self._repeating):
            return
        outcome = self._actions[key]()
        if outcome:
            self._announce(KeyAction(key, outcome))


def _is_sign(key: str) -> bool:
    return len(key) == 1 and not key.isalnum()
