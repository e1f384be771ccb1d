"""A walk among lamps at night. The mouse looks, W, A, S and D walk, and Esc frees the mouse."""

import numpy as np

from sandbox import Scene, cube, plane, sphere

COLORS = np.array([(1, 0.6, 0.25), (0.3, 0.7, 1), (1, 0.35, 0.6), (0.45, 1, 0.6)])
FIRE = np.array([0.0, 0.6, -5.5])
SPARKS = 220


def night_sky(rng: np.random.Generator) -> np.ndarray:
    """A panorama: the last of the sunset, with stars above it."""
    up, around = np.meshgrid(np.linspace(1, -1, 1024), np.linspace(-1, 1, 2048), indexing="ij")
    glow = np.exp(-9 * abs(up) - 3 * around**2)[..., None]
    haze = np.exp(-3.5 * abs(up))[..., None]
    stars = (rng.random(up.shape) ** 1500 * (5 * up).clip(0, 0.7))[..., None]
    return np.asarray(
        (0.03, 0.04, 0.12) + haze * (0.1, 0.1, 0.24) + glow * (0.85, 0.36, -0.08) + stars
    )


class Lamps(Scene):
    hdr = True
    controls = False
    ambient = (0.15, 0.16, 0.25)

    def setup(self) -> None:
        self.mouse.captured = True
        self.camera.position, self.camera.fov = (-0.9, 1.7, 3.2), 60
        self.yaw, self.pitch = 0.08, -0.03
        self.sky(night_sky(self.rng))
        self.light(direction=(0.25, -0.3, 0.75), color=(0.62, 0.46, 0.48), range=26, shadow=True)
        self.add(plane(300), color=(0.62, 0.6, 0.62), casts_shadow=False)
        for n in range(8):
            side, along = 3.0 * (-1) ** n, -1.0 - 2.4 * n
            color = COLORS[n % 4]
            self.add(cube(), (side, 1.2, along), scale=(0.09, 2.4, 0.09), color=(0.2, 0.2, 0.24))
            self.add(sphere(0.16, 16), (side, 2.5, along), color=9 * color, blend="add")
            self.light((side, 2.5, along), color=2.4 * color, range=6)
            self.add(cube(), (side * 1.55, 1.7, along - 1.2), scale=(0.7, 3.4, 0.7), color=0.8)
            self.add(cube(), (side * 1.55, 3.6, along - 1.2), scale=(1, 0.4, 4.8), color=0.7)
            turn = (0, self.rng.uniform(0, 90), 0)
            self.add(cube(0.6), (side * 0.72, 0.3, along - 1), rotation=turn, color=(0.9, 0.8, 0.7))
        ball = self.add(sphere(0.6), (1.3, 0.6, -3.4), shader="material.frag")
        ball.uniforms.update(u_metallic=1, u_roughness=0.15)
        self.add(cube(), FIRE * (1, 0.4, 1), scale=(0.6, 0.48, 0.6), color=(0.25, 0.22, 0.22))
        self.fire = self.light(np.add(FIRE, (0, 0.5, 0)), range=6)
        self.sparks = self.add_many(sphere(0.022, 4), np.zeros((SPARKS, 3)), blend="add")
        self.throws = self.rng.normal((0, 2.4, 0), (0.36, 0.7, 0.36), (SPARKS, 3))

    def update(self, dt: float) -> None:
        self.walk(dt)
        now = self.time.elapsed
        ages = (0.45 * now + np.linspace(0, 1, SPARKS)[:, None]) % 1
        self.sparks.positions = FIRE + self.throws * ages * (0.5 + 0.5 * ages)
        self.sparks.colors = (1 - ages) ** 2 * ((9, 5, 1.5) - ages * (0, 3, 1.4))
        flicker = 1 + 0.25 * np.sin(11 * now) + 0.15 * np.sin(17 * now)
        self.fire.color = np.multiply((2.4, 1.3, 0.5), flicker)

    def walk(self, dt: float) -> None:
        right, up = self.mouse.motion
        self.yaw += 0.003 * right
        self.pitch = float(np.clip(self.pitch + 0.003 * up, -1.5, 1.5))
        ahead = np.array([np.sin(self.yaw), 0, -np.cos(self.yaw)])
        forward = ("w" in self.keys) - ("s" in self.keys)
        sideways = ("d" in self.keys) - ("a" in self.keys)
        self.camera.position += 3 * dt * (forward * ahead + sideways * np.cross(ahead, (0, 1, 0)))
        self.camera.target = self.camera.position + ahead + (0, np.tan(self.pitch), 0)
