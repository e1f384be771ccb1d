"""Its picture depends on all that a recording holds."""

import random

import numpy as np

from sandbox import Param, Scene, Spin, cube

LUCK = random.random()


class Game(Scene):
    push = Param(1.0, low=0, high=9)
    cubes = Param(2, low=1, high=9)
    detail = Param(by_quality=(1, 2, 3, 4, 5))
    rows = Param(by_quality=(1, 1, 1, 2, 2))

    def setup(self):
        self.total = LUCK + random.random() + np.random.random() + self.rows
        self.all = [self.add(cube(0.4), (n - 1, 0, 0), spin=Spin()) for n in range(self.cubes)]

    def fixed_update(self, dt):
        self.total += self.push * dt * ("w" in self.keys) + len(self.pressed) + self.detail * dt
        self.all[0].position[1] = np.sin(5 * self.total)
        self.cost()

    def update(self, dt):
        _, direction = self.camera.ray(self.mouse.position)
        self.total += dt * direction[0] + self.mouse.clicked + self.mouse.wheel
        self.total += self.time.real_delta + self.rng.random() / 100 + self.size[0] / 1e4

    def draw(self):
        self.total *= 0.9999
        self.background = (self.total % 1, 10 * self.total % 1, 100 * self.total % 1)

    def cost(self):
        pass

    def teardown(self):
        print(f"total {self.total:.6f}")
