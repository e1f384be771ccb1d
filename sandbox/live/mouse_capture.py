"""Capturing the mouse for a scene that asks, and giving it back on Esc."""

from collections.abc import Callable

from sandbox.display.input.events import Button, InputEvent, pressed_key
from sandbox.display.input.state import Mouse
from sandbox.live.control import Announce, Control
from sandbox.measure.events import KeyAction
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session


class MouseCapture(Control):
    """Esc frees the mouse, and a click takes it again. So does a new request by the scene, unless
    it asks on every frame, which would leave no way out.
    """

    def __init__(self, session: Session, is_needed: Callable[[], bool], announce: Announce) -> None:
        """`is_needed`: the user needs the pointer, as for the panel."""
        self._is_in_use = False
        self._display = session.display
        self._timeline = session.timeline
        self._input = session.present.input
        self._is_needed = is_needed
        self._announce = announce
        self._is_captured = False
        self._seen: Mouse | None = None  # the scene's, at the last frame
        self._requests = 0
        self._was_asking = False

    def handle(self, event: InputEvent) -> bool:
        if self._is_captured and pressed_key(event) == "escape":
            self._input.set_freed(True)
            self._apply(False)
            self._announce(KeyAction("escape", "mouse freed: click to go on, Esc to quit"))
            return True
        if self._input.mouse.is_freed and isinstance(event, Button) and event.down:
            self._input.set_freed(self._is_needed())
        return False

    def add_to(self, plan: Plan) -> None:
        if self._is_in_use or self._timeline.instance.stage.input.mouse.is_wanted:
            plan.before_update.append(self.follow)

    def follow(self) -> None:
        mouse = self._timeline.instance.stage.input.mouse
        is_asking = mouse is self._seen and mouse.requests != self._requests
        asks_anew = is_asking and not self._was_asking
        self._seen = mouse
        self._requests = mouse.requests
        self._was_asking = is_asking
        is_freed = self._input.mouse.is_freed and not asks_anew
        is_freed = mouse.is_wanted and (is_freed or self._is_needed())
        if is_freed != self._input.mouse.is_freed:
            self._input.set_freed(is_freed)
        self._apply(mouse.is_wanted and not is_freed)
        self._is_in_use = mouse.is_wanted

    def _apply(self, is_captured: bool) -> None:
        if is_captured != self._is_captured:
            self._is_captured = is_captured
            self._display.capture_mouse(is_captured)
