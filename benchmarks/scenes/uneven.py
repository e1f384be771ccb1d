"""A steady load that can be given a slow stretch, or a freeze now and then."""

import time

from sandbox import Param, Scene, Spin, cube


class Uneven(Scene):
    slow_ms = Param(0.0, low=0, high=500)  # more in each frame, from second 2 to second 3
    freeze_ms = Param(0.0, low=0, high=5000)  # on every 250th frame
    frames = 0

    def setup(self) -> None:
        self.add(cube(), texture="checker", spin=Spin())

    def update(self, dt: float) -> None:
        self.frames += 1
        slow, frozen = 2 <= self.time.elapsed < 3, self.frames % 250 == 0
        time.sleep((2 + self.slow_ms * slow + self.freeze_ms * frozen) / 1e3)
