"""Written for 0.3.0, which stored the other files in this folder."""

from sandbox import Param, Scene, cube


class Lamp(Scene):
    size_of_box = Param(1.0, low=0.1, high=2)
    tint = Param((1.0, 1.0, 1.0), color=True)

    def setup(self):
        self.add(cube(self.size_of_box), color=self.tint)

    def update(self, dt):
        with self.timed("own"):
            pass
