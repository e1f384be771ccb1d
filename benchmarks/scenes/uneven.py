"""A steady load that can be given a slow stretch, or a freeze now and then."""

import time

from sandbox import Param, Scene, Spin, cube


class Uneven(Scene):
    work_ms = Param(2.0, low=0, high=500)
    slow_ms = Param(0.0, low=0, high=500)  # more in each frame, from second 2 to second 3
    freeze_ms = Param(0.0, low=0, high=5000)
    freeze_every = Param(250, low=1, high=1000)  # frames
    frames = 0

    def setup(self) -> None:
        self.add(cube(), texture="checker", spin=Spin())

    def update(self, dt: float) -> None:
        self.frames += 1
        slow, frozen = 2 <= self.time.elapsed < 3, self.frames % self.freeze_every == 0
        time.sleep((self.work_ms + self.slow_ms * slow + self.freeze_ms * frozen) / 1e3)
