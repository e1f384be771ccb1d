"""What the controls of a live run have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sandbox.hud.rows import Row
from sandbox.input.events import InputEvent, Key
from sandbox.timing.events import Event, KeyAction

Action = Callable[[], str | None]  # returns its acknowledgement, unless its effect is one
Announce = Callable[[Event], None]  # tells the HUD, the terminal and the capture


class Binding(NamedTuple):
    """One line of the key help, and what its keys do."""

    label: str
    help: str
    actions: Mapping[str, Action] = {}
    repeating: Sequence[str] = ()  # the keys that act again while held


class Control:
    """One concern of a live run. It brings its own keys and HUD rows."""

    def bindings(self) -> list[Binding]:
        return []

    def rows(self) -> list[Row]:
        return []


class Keymap:
    def __init__(self, bindings: Sequence[Binding], announce: Announce) -> None:
        self._actions = {key: action for b in bindings for key, action in b.actions.items()}
        self._repeating = {key for binding in bindings for key in binding.repeating}
        self._announce = announce

    def handle(self, event: InputEvent) -> bool:
        """It keeps nothing: a scene sees every key, also those that are controls."""
        if isinstance(event, Key) and (action := self._actions.get(event.name)):
            repeats = event.action == "repeat" and event.name in self._repeating
            if (event.action == "press" or repeats) and (outcome := action()):
                self._announce(KeyAction(event.name, outcome))
        return False
