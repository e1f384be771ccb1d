"""Moving the camera with the arrows and the mouse."""

import math

from sandbox.input.events import InputEvent
from sandbox.input.state import InputState
from sandbox.live.control import Binding, Control
from sandbox.runtime.host import SceneHost


class CameraControl(Control):
    def __init__(self, host: SceneHost) -> None:
        self._host = host
        self._input = InputState()
        self.has_input = False

    def handle(self, event: InputEvent) -> bool:
        if self._host.scene.controls is False:
            self._input = InputState()
            return False
        self.has_input = True
        return self._input.handle(event)

    def bindings(self) -> list[Binding]:
        return [Binding("arrows", "move the camera"), Binding("drag, wheel", "orbit, zoom")]

    def steer(self) -> None:
        """In real time, so that it works while paused."""
        keys, mouse = self._input.keys, self._input.mouse
        self.has_input = bool(keys)
        right, forward = ("right" in keys) - ("left" in keys), ("up" in keys) - ("down" in keys)
        if right or forward or mouse.wheel or mouse.drag != (0, 0):
            orbit = -mouse.drag[0] * math.tau, -mouse.drag[1] * math.pi, 0.9**mouse.wheel
            self._host.steer(right, forward, self._host.time.unscaled_delta, *orbit)
            mouse.end_update()
