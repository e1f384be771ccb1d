"""Open sea at sunset. Fly over it with the arrows."""

from sandbox import Param, Scene


class Water(Scene):
    waves = Param(low=1, high=24, by_quality=(4, 5, 7, 10, 14))
    swell = Param(1.0, low=0.0, high=2.0)
    antialias = False
    bloom = 0.5

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0, 3, 10), (0, 1.6, 0)
        self.sea = self.program("water.frag")

    def draw(self) -> None:
        self.sea["u_waves"] = self.waves
        self.sea["u_swell"] = self.swell
        self.sea.draw()
