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
        self.has_input = True
        return self._input.handle(event)

    def bindings(self) -> list[Binding]:
        return [Binding("arrows", "move the camera"), Binding("drag, wheel", "orbit, zoom")]

    def steer(self) -> None:
        """In real time, so that it works while paused."""
        keys, mouse, camera = self._input.keys, self._input.mouse, self._host.stage.camera
        self.has_input = bool(keys)
        if keys:
            right = ("right" in keys) - ("left" in keys)
            camera.move(right, ("up" in keys) - ("down" in keys), self._host.time.unscaled_delta)
        if mouse.wheel or mouse.drag != (0, 0):
            camera.orbit(-mouse.drag[0] * math.tau, -mouse.drag[1] * math.pi, 0.9**mouse.wheel)
            mouse.end_update()
