"""It has no state, so its timeline jumps."""

from sandbox import Scene, Spin, cube


class Still(Scene):
    def setup(self):
        self.add(cube(), spin=Spin(), velocity=(0.2, 0, 0))
