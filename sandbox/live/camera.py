"""Moving the camera with the arrows and the mouse."""

import math

from sandbox.display.input.events import InputEvent
from sandbox.display.input.state import InputState
from sandbox.live.control import Binding, Control
from sandbox.runtime.frame import Steering
from sandbox.runtime.timeline import Timeline

_ARROWS = {"left", "right", "up", "down"}


class CameraControl(Control):
    """It has nothing to do unless `has_input`."""

    def __init__(self, timeline: Timeline) -> None:
        self.has_input = False
        self._timeline = timeline
        self._input = InputState()

    @property
    def is_moving(self) -> bool:
        mouse = self._input.mouse
        return bool(self._input.keys & _ARROWS or mouse.wheel or any(mouse.drag))

    def handle(self, event: InputEvent) -> bool:
        if self._timeline.instance.scene.controls is False:
            self._input = InputState()
            return False
        self.has_input = True
        return self._input.handle(event)

    def bindings(self) -> list[Binding]:
        return [Binding("arrows", "move the camera"), Binding("drag, wheel", "orbit, zoom")]

    def take_steering(self) -> Steering | None:
        """Take this frame's camera moves. They go by real time, to work while paused."""
        seen = self._input.take_snapshot()
        self.has_input = bool(seen.keys)
        right = ("right" in seen.keys) - ("left" in seen.keys)
        forward = ("up" in seen.keys) - ("down" in seen.keys)
        if not (right or forward or seen.wheel or any(seen.drag)):
            return None
        return Steering(
            right,
            forward,
            self._timeline.time.unscaled_delta,
            yaw=-seen.drag[0] * math.tau,
            pitch=-seen.drag[1] * math.pi,
            zoom=0.9**seen.wheel,
        )
