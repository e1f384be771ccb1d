"""The same full-screen pass, `passes` times: a cost that is known to scale exactly."""

from sandbox import Param, Scene


class Passes(Scene):
    passes = Param(10, low=1, high=100)
    load = Param(2, low=0, high=400)

    def setup(self) -> None:
        self.marbling = self.program("stress.frag")

    def draw(self) -> None:
        self.marbling["u_load"] = self.load
        for _ in range(self.passes):
            self.marbling.draw()
