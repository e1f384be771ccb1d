"""A textured cube turning 45 degrees a second."""

from sandbox import Scene, Spin, cube, plane


class SpinningCube(Scene):
    def setup(self) -> None:
        self.add(cube(1.4), texture="checker", spin=Spin(axis=(0, 1, 0), degrees_per_second=45))
        self.add(plane(9), position=(0, -1.1, 0), shader="floor.frag")
        self.camera.position = (2.4, 1.9, 3.5)
        self.camera.target = (0, -0.15, 0)
