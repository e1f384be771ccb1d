"""Plants hitches of known kinds among innocent work, and logs the frame of each."""

import random
import sys
import tempfile
import time
from pathlib import Path

import glfw
import numpy as np
from plants import Planter

from sandbox import Param, Scene, Spin, cube

KINDS = (
    *("python", "nested", "sleep", "numpy", "c_call", "operator", "collection", "gpu"),
    *("first_use", "reload", "upload", "swap", "system", "thread"),
)


class Planted(Scene):
    seed = Param(0)
    work_ms = Param(1.0)  # in every frame
    plants = Param(70)
    least_ms = Param(15.0)  # of a hitch
    kinds = Param(",".join(KINDS))

    def setup(self) -> None:
        kinds = self.kinds.split(",")
        self.planter = Planter(
            self.seed, kinds, self.plants, self.least_ms / 1e3, self.work_ms / 1e3
        )
        self.add(cube(), texture="checker", spin=Spin())
        self.folder = tempfile.TemporaryDirectory()
        self.edited = self.write_shader("edited.frag", 60)
        self.program(self.edited)
        self.mirror = self.program("stress.frag")
        self.pixels = np.zeros((round(64 * self.least_ms), 4096, 4), "f4")
        self.big = self.texture(np.zeros(self.pixels.shape, "u1"))
        self.late_swap, swap = 0.0, glfw.swap_buffers
        glfw.swap_buffers = lambda window: (time.sleep(self.late_swap), swap(window))  # type: ignore[assignment,func-returns-value]

    def write_shader(self, name: str, terms: int) -> Path:
        """New to the driver's cache, as an author's is."""
        body = "".join(f"v = sin(v.yzx * {random.random():.6f}) + v;" for _ in range(terms))
        code = f"out vec4 c; void main() {{ vec3 v = gl_FragCoord.xyz; {body} c = v.xyzz; }}"
        (path := Path(self.folder.name, name)).write_text(code)
        return path

    def update(self, dt: float) -> None:
        planter = self.planter
        planter.step(self.time.elapsed)
        if planter.is_done:
            sys.exit()
        self.late_swap = planter.seconds if planter.kind == "swap" else 0.0
        if planter.kind == "reload":
            self.write_shader("edited.frag", round(2e4 * planter.seconds))
        elif planter.kind == "upload":
            self.big.write(self.pixels)

    def draw(self) -> None:
        self.ctx.disable(self.ctx.DEPTH_TEST)
        with self.timed("innocent_pass"):
            self.mirror["u_load"] = 0
            self.target.viewport = (0, 0, 32, 32)
            self.mirror.draw()
        if self.planter.kind == "first_use":
            self.program(self.write_shader(f"late{self.planter.frame}.frag", 12)).draw()
        if self.planter.kind == "gpu":
            with self.timed("mirror"):
                self.mirror["u_load"] = round(6e3 * self.planter.seconds)
                self.target.viewport = (0, 0, *self.size)
                self.mirror.draw()

    def teardown(self) -> None:
        self.planter.close()
        self.folder.cleanup()
