"""A fountain whose lifetimes and bounces come out the same, however many frames are skipped."""

import numpy as np

from sandbox import Param, Scene, cube, plane, sphere

BORN_PER_STEP = 8
LIFETIME = 3.0
COUNT = round(BORN_PER_STEP * LIFETIME * 60)
BALL, BALL_RADIUS, FLOOR = np.array([0.75, -0.3, 0.0]), 0.7, -1.0
HOT, COLD = np.array([2.4, 1.9, 0.9]), np.array([1.3, 0.18, 0.08])


class Particles(Scene):
    gravity = Param(6.0, low=0.0, high=20.0)

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0.2, 1.7, 6.2), (0, 0.3, 0)
        self.add(plane(9), (BALL[0], FLOOR, 0), shader="floor.frag")
        self.add(sphere(BALL_RADIUS), BALL, color=(0.25, 0.45, 0.8))
        self.sparks = self.add_many(cube(0.05), np.zeros((COUNT, 3)), scale=0)
        self.speeds = np.zeros((COUNT, 3))
        self.ages = np.full(COUNT, LIFETIME)
        self.steps = self.bounces = 0

    def fixed_update(self, dt: float) -> None:
        """Everything that decides the outcome is here, so the frame rate has no say in it."""
        places, speeds = self.sparks.positions, self.speeds
        born = (self.steps * BORN_PER_STEP + np.arange(BORN_PER_STEP)) % COUNT
        places[born], self.ages[born] = (-1.5, FLOOR, 0), 0
        speeds[born] = self.rng.normal((1.35, 5.6, 0), 0.3, (BORN_PER_STEP, 3))
        self.steps += 1
        self.ages += dt
        speeds[:, 1] -= self.gravity * dt
        places += speeds * dt
        from_ball = places - BALL
        distance = np.linalg.norm(from_ball, axis=1)
        self.bounce(distance < BALL_RADIUS, from_ball / distance[:, None])
        self.bounce(places[:, 1] < FLOOR, np.broadcast_to((0.0, 1.0, 0.0), places.shape))

    def bounce(self, touching: np.ndarray, normals: np.ndarray) -> None:
        inward = (self.speeds * normals).sum(axis=1)
        hit = touching & (inward < 0) & (self.ages < LIFETIME)
        self.speeds[hit] -= 1.55 * inward[hit, None] * normals[hit]
        self.bounces += int(hit.sum())

    def update(self, dt: float) -> None:
        spent = np.minimum(self.ages / LIFETIME, 1)[:, None]
        self.sparks.scales = 1 - spent**4
        self.sparks.colors = HOT + (COLD - HOT) * spent**0.7
        self.show("bounces", f"{self.bounces} in {self.steps} steps")
