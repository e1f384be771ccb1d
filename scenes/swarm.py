"""Rings within rings of instanced cubes, each with a time scale of its own."""

import numpy as np
from numpy.typing import ArrayLike

from sandbox import Instances, Node, Param, Scene, Spin, cube, sphere

PLANETS = 6


class Swarm(Scene):
    per_ring = Param(400, low=10, high=20_000, step=200)
    shown = Param(low=0.0, high=1.0, by_quality=(0.3, 0.5, 0.75, 1.0, 1.0))

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0, 6.5, 12), (0, -0.9, 0)
        self.add(sphere(0.9), color=(3.4, 2.6, 1.2))
        self.rings = [self.ring(self.add(spin=Spin(degrees_per_second=8)), 6.4, (0.45, 0.6, 1), 4)]
        for n in range(PLANETS):
            # An arm's time scale slows or hurries everything that hangs from it.
            arm = self.add(rotation=(0, 137 * n, 0), spin=Spin(), time_scale=1.1 - 0.16 * n)
            color = 0.7 + 0.45 * np.cos(n + np.array([0, 2, 4]))
            tilted = self.add(
                position=(2.2 + 0.5 * n, 0, 0), rotation=(25 * np.cos(2 * n), 0, 20), parent=arm
            )
            planet = self.add(
                sphere(0.28, 16), color=color, spin=Spin(degrees_per_second=90), parent=tilted
            )
            self.rings.append(self.ring(planet, 0.7, color, 1))

    def ring(self, parent: Node, radius: float, color: ArrayLike, density: int) -> Instances:
        count, rng = self.per_ring * density, self.rng
        angles, radii = rng.uniform(0, 2 * np.pi, count), radius * rng.normal(1, 0.08, count)
        return self.add_many(
            cube(0.04 + 0.008 * radius),
            np.column_stack(
                [
                    radii * np.cos(angles),
                    rng.normal(0, 0.02 * radius, count),
                    radii * np.sin(angles),
                ]
            ),
            spin=Spin(axis=rng.normal(size=(count, 3)), degrees_per_second=180),
            time_scale=rng.uniform(0.1, 2, count),
            color=np.multiply(color, rng.uniform(0.6, 1.4, (count, 1))),
            parent=parent,
        )

    def update(self, dt: float) -> None:
        for ring in self.rings:
            ring.count = round(self.shown * len(ring.positions))
        self.show("cubes", sum(ring.count for ring in self.rings))
