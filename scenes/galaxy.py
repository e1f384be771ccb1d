"""200,000 stars, moved on the GPU by transform feedback. Save stars_move.vert as it runs."""

import moderngl
import numpy as np

from sandbox import Param, Scene

STARS = 200_000


class Galaxy(Scene):
    hdr = True
    background = (0.01, 0.012, 0.03)
    bloom = 1.2
    antialias = False
    shown = Param(low=1000, high=STARS, by_quality=(40_000, 70_000, 120_000, STARS, STARS))
    arms = Param(0.27, low=0.0, high=0.6)  # how far from round the orbits are

    def setup(self) -> None:
        self.camera.position, self.camera.target = (0, 5.2, 7.6), (0, -0.55, 0)
        rng = self.rng
        in_core = rng.random(STARS) < 0.18
        radii = np.where(in_core, rng.gamma(1.6, 0.22, STARS), rng.gamma(3.2, 0.78, STARS))
        heights = rng.normal(0, np.where(in_core, 0.17, 0.05))
        # A star's state: how far round it has come, its orbit's size and height, and its kind.
        stars = np.column_stack(
            [rng.uniform(0, 2 * np.pi, STARS), radii, heights, rng.random(STARS)]
        )
        self.buffers = [self.ctx.buffer(stars.astype("f4")) for _ in range(2)]
        mover = self.program("stars_move.vert", varyings=["next_star"])
        self.look = self.program("stars.glsl")
        self.movers = [self.ctx.vertex_array(mover, each, "star") for each in self.buffers]
        self.points = [self.ctx.vertex_array(self.look, each, "star") for each in self.buffers]
        self.now = 0  # the buffer with the newest state

    def update(self, dt: float) -> None:
        with self.timed("move"):
            self.movers[self.now].transform(self.buffers[1 - self.now])
        self.now = 1 - self.now

    def draw(self) -> None:
        self.look["u_arms"] = self.arms
        self.look["u_brightness"] = STARS / self.shown
        self.ctx.enable_only(moderngl.BLEND | moderngl.PROGRAM_POINT_SIZE)
        self.ctx.blend_func = moderngl.ONE, moderngl.ONE
        self.points[self.now].render(moderngl.POINTS, self.shown)
