"""The peers' cube, as a node."""

from stamps import Stamped

from sandbox import Spin, cube


class PlainCube(Stamped):
    background = (0, 0, 0)

    def setup(self) -> None:
        self.camera.position = (0, 0, 6)
        self.add(cube(2), spin=Spin(degrees_per_second=45), shader="plain_cube.frag")
