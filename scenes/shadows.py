"""Standing stones at dusk: a sun with shadows, glowing lights in HDR, and fog from the depth."""

import numpy as np
from numpy.typing import ArrayLike

from sandbox import Node, Param, Scene, Spin, cube, plane, sphere

STONE = (0.92, 0.8, 0.7)
LIGHTS = ((24, 14, 6), (7, 17, 24), (24, 8, 17), (9, 24, 15), (15, 11, 24))


class Shadows(Scene):
    hdr = True
    background = (0.13, 0.13, 0.25)
    ambient = (0.44, 0.45, 0.5)
    fog = Param(0.055, low=0.0, high=0.2)

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0.6, 4.3, 10.4), (0, 0.55, 0)
        turning = Spin(degrees_per_second=6.9)
        self.light(
            direction=(24, -14, -1.7), color=(1, 0.96, 0.89), range=19, shadow=True, spin=turning
        )
        self.mist = self.post("fog.frag", min_level=0)
        self.mist["u_fog_color"] = self.background
        self.add(plane(200), color=(0.56, 0.5, 0.52), name="ground", casts_shadow=False)
        for n in range(9):
            arch = self.add(rotation=(0, 40 * n, 0))
            height = (0.5, 1.1, 2.2)[min(n, 9 - n, 2)]  # Those in front have fallen.
            for x in -0.75, 0.75:
                self.stone(arch, (x, height / 2, 4.6), (0.55, height, 0.5))
            if height > 2:
                self.stone(arch, (0, 2.4, 4.6), (2.3, 0.4, 0.62))
        self.stone(self.add(), (0, 0.2, 0), (1.7, 0.4, 1.7))
        self.stone(self.add(position=(0, 1.5, 0), spin=Spin((1, 2, 0), 30)), (0, 0, 0), (0.9,) * 3)
        wheel = self.add(position=(0, 1.3, 0), spin=Spin(degrees_per_second=24))
        for n, color in enumerate(np.array(LIGHTS, float)):
            place = 2.2 * np.sin(n * 1.257), 0.7 + 0.5 * np.sin(2.5 * n), 2.2 * np.cos(n * 1.257)
            self.add(sphere(0.13, 16), place, color=color, shader="unlit.frag", parent=wheel)

    def stone(self, parent: Node, place: ArrayLike, size: ArrayLike) -> None:
        shade = np.multiply(STONE, self.rng.uniform(0.85, 1.1))
        self.add(cube(), place, scale=size, color=shade, parent=parent)

    def update(self, dt: float) -> None:
        self.mist["u_density"] = self.fog
