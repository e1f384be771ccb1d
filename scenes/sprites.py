"""Thousands of animated 2D sprites in one draw. Its score is the most that hold 30 FPS."""

from statistics import median

import numpy as np

from sandbox import Mesh, Param, Scene, Spin

MOST = 1_000_000
BUDGET = 1 / 30


def sprite_sheet(poses: int = 8, side: int = 32) -> np.ndarray:
    """A butterfly, from wings open to wings shut and back."""
    y, x = np.indices((side, side)) / (side - 1) * 2 - 1
    sheet = []
    for opening in 0.62 + 0.38 * np.cos(np.arange(poses) / poses * 2 * np.pi):
        out = abs(x) / opening
        wing = np.minimum(np.hypot(out - 0.5, y + 0.35) / 0.5, np.hypot(out - 0.35, y - 0.4) / 0.4)
        body = np.hypot(x / 0.1, y / 0.62)
        shade = np.where(body < 1, 0.25, np.where(wing < 0.35, 1.0, 0.95 - 0.45 * wing**4))
        sheet.append(np.dstack([shade.clip(0, 1), np.clip(7 - 7 * np.minimum(wing, body), 0, 1)]))
    return np.asarray(np.hstack(sheet) * 255, "u1")


class Sprites(Scene):
    count = Param(2000, low=1, high=MOST, step=1000)
    antialias = False
    bloom = 0.4

    def setup(self) -> None:
        self.quad = Mesh(
            [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], indices=[0, 1, 2, 0, 2, 3]
        )
        self.sheet = self.texture(sprite_sheet())
        self.grow(0)
        self.recent: list[float] = []
        self.best = 0

    def grow(self, capacity: int) -> None:
        rng = np.random.default_rng(0)
        places, headings = rng.uniform(-1, 1, (capacity, 3)), rng.uniform(0, 360, capacity)
        speeds = 0.08 * np.sin(np.radians(headings)[:, None] + (np.pi, np.pi / 2, 0)) * (1, 1, 0)
        colors = 0.65 + 0.4 * np.cos(3 * places[:, :1] + places[:, 2:] + (0, 2, 4))
        self.flock = self.add_many(
            self.quad,
            places,
            velocity=speeds,
            spin=Spin(axis=(0, 0, 1), degrees_per_second=0),
            color=colors,
            texture=self.sheet,
            shader="sprite.glsl",
        )
        self.flock.angles = headings

    def update(self, dt: float) -> None:
        if self.mode == "bench" and self.time.real_delta:
            self.seek_the_limit(self.time.real_delta)
        if (count := self.count) > len(self.flock.positions):
            self.flock.remove()
            self.grow(min(MOST, 2 * count))
        self.flock.count = count

    def seek_the_limit(self, frame_time: float) -> None:
        """Time five frames at one count, then aim the next count just inside the budget."""
        self.recent.append(frame_time)
        if len(self.recent) == 5:
            cost, self.recent = median(self.recent), []
            self.best = max(self.best, self.count * (cost <= BUDGET))
            self.count = int(np.clip(self.count * min(8, 0.99 * BUDGET / cost), 1, MOST))

    def score(self) -> float:
        return self.best
