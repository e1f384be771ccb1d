"""A load to turn up and down with - and =, to watch the governor work."""

import time

from sandbox import Param, Scene, Spin, cube


class Stress(Scene):
    load = Param(2, low=0, high=400, step=10)
    cpu_ms = Param(0.0, low=0.0, high=200.0, step=10.0)

    def setup(self) -> None:
        self.add(cube(), texture="checker", spin=Spin(axis=(1, 1, 0), degrees_per_second=45))
        self.backdrop = self.program("stress.frag")

    def update(self, dt: float) -> None:
        busy_until = time.perf_counter() + self.cpu_ms / 1e3
        while time.perf_counter() < busy_until:
            pass

    def draw(self) -> None:
        self.backdrop["u_load"] = self.load
        with self.timed("load"):
            self.backdrop.draw()
