"""A cube under one blended picture: the least that a HUD of that size could cost."""

import moderngl

from sandbox import Scene, Spin, cube


class Overlay(Scene):
    box: tuple[int, int, int, int] | None = None  # left, top, right and bottom

    def setup(self) -> None:
        self.add(cube(), spin=Spin())
        self.shader = self.program("overlay.frag", vertex="sandbox/fullscreen.vert")
        self.shader["u_picture"] = self.texture(self.rng.integers(0, 255, (720, 288, 4), "u1"))

    def draw(self) -> None:
        if self.box:
            left, top, right, bottom = self.box
            self.target.viewport = (0, 0, right - left, bottom - top)
            self.ctx.enable_only(moderngl.BLEND)
            self.shader.draw()
