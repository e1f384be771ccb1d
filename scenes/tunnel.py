"""A tunnel whose pixels are computed with numpy and uploaded on every frame."""

import numpy as np

from sandbox import Param, Scene

TILE = 256


class Tunnel(Scene):
    rows = Param(low=16, high=1080, by_quality=(120, 180, 270, 360, 540))
    antialias = False

    def setup(self) -> None:
        along, around = np.indices((TILE, TILE)) / TILE * 2 * np.pi
        ribs = (0.5 + 0.5 * np.cos(4 * along)) ** 8 + 0.6 * (0.5 + 0.5 * np.cos(12 * around)) ** 20
        hues = 0.5 + 0.5 * np.cos((along + around)[:, :, None] + (0.0, 1.4, 2.6))
        wall = np.clip(hues * (0.3 + ribs[:, :, None]) + 0.25 * ribs[:, :, None] ** 2, 0, 1)
        self.wall = (wall * 255).astype("u2").reshape(-1, 3)
        self.screen = self.program("picture.frag")
        self.shape = (0, 0)

    def look_up_tables(self, height: int, width: int) -> None:
        """Where each pixel meets the wall does not change; only the wall slides past."""
        self.shape = (height, width)
        y, x = (np.indices(self.shape) + 0.5 - np.reshape(self.shape, (2, 1, 1)) / 2) / height
        radius = np.hypot(x, y) + 1e-3
        self.depth = (0.3 * TILE / radius).astype("i4")
        self.angle = (np.arctan2(y, x) / (2 * np.pi) * TILE).astype("i4")
        self.lighting = (np.clip(2.6 * radius - 0.1, 0, 1) * 256).astype("u2")[:, :, None]
        self.picture = self.screen["u_picture"] = self.texture(np.zeros((*self.shape, 3), "u1"))

    def draw(self) -> None:
        shape = self.rows, min(4 * self.rows, round(self.rows * self.camera.aspect)) or 1
        if shape != self.shape:
            self.look_up_tables(*shape)
        forward, turn = (int(self.time.elapsed * speed) % TILE for speed in (110, 18))
        with self.timed("compute"):
            texels = ((self.depth + forward) & TILE - 1) * TILE + ((self.angle + turn) & TILE - 1)
            pixels = (self.wall.take(texels, axis=0) * self.lighting >> 8).astype("u1")
        with self.timed("upload"):
            self.picture.write(pixels)
        self.screen.draw()
