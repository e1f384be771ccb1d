"""Its time is all Python's, and goes by a parameter that the governor may turn."""

from sandbox import Param, Scene, sphere


class CpuParticles(Scene):
    count = Param(by_quality=(10_000, 80_000, 200_000, 400_000, 800_000))

    def setup(self) -> None:
        self.add(sphere(), texture="checker")

    def update(self, dt: float) -> None:
        height = 1.0
        for _ in range(self.count):
            height = abs(height - 9.8 * dt) * 0.99
