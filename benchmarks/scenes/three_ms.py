"""Works for 3 ms in each update, and notes when that began."""

import time

from sandbox import Scene


class ThreeMs(Scene):
    def update(self, dt: float) -> None:
        self.updated = time.perf_counter()
        while time.perf_counter() < self.updated + 0.003:
            pass
