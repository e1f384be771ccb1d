"""Shading a full-screen shader again at full resolution, only where its coarse picture has detail.

The tiles are chosen on the GPU, and nothing is read back. They are marked in the screen's depth,
so the early depth test spares the rest, and the author's shader is drawn just as it always is.
"""

import math
from collections.abc import Callable
from functools import cache

import moderngl

from sandbox.graphics.passes import Pass, View
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.targets import TargetFormat, Targets
from sandbox.measure.spans import PassName

TILE = 8  # pixels a side
_COUNT_COLUMNS = 8  # Each counts four of the 32 levels of detail.


class Tiles:
    """Makes the passes that follow the coarse picture's. Its shaders are compiled once."""

    def __init__(self, ctx: moderngl.Context, targets: Targets) -> None:
        self._ctx = ctx
        self._targets = targets
        self._detail_shader = cache(self._compile_detail)
        self._counts = built_in(ctx, "tiles/counts.frag", vertex="fullscreen.vert")
        self._stretch = built_in(ctx, "tiles/stretch.glsl", defines=[f"TILE {TILE}"])

    def passes(
        self, coarse: Pass, screen: moderngl.Framebuffer, share: float, draw: Callable[[], None]
    ) -> list[Pass]:
        """`draw` shades the screen at the far plane, and `share` of the tiles let it through."""
        view = View(coarse.view.camera, screen.viewport[2:])
        across, down = (math.ceil(side / TILE) for side in view.size)
        levels = self._targets.get(TargetFormat((across, down), "f4"))
        counts = self._targets.get(TargetFormat((_COUNT_COLUMNS, down), "f4"), 1)
        side_x, side_y = (TILE * a / b for a, b in zip(coarse.view.size, view.size, strict=True))
        detail = self._detail_shader(max(2, round(side_x)))
        picture = coarse.target.color_attachments[0]
        find_detail = detail.bound_draw(u_frame=picture, u_side_x=side_x, u_side_y=side_y)
        count = self._counts.bound_draw(u_levels=levels.color_attachments[0])

        def stretch() -> None:
            self._ctx.enable_only(moderngl.DEPTH_TEST)
            self._ctx.depth_func = "1"
            self._stretch["u_frame"] = picture
            self._stretch["u_levels"] = levels.color_attachments[0]
            self._stretch["u_counts"] = counts.color_attachments[0]
            self._stretch["u_share"] = share
            self._stretch.draw()

        return [
            Pass(PassName.UPSCALE, view, levels, find_detail),
            Pass(PassName.UPSCALE, view, counts, count),
            Pass(PassName.UPSCALE, view, screen, stretch),
            Pass(PassName.TILES, view, screen, draw),
        ]

    def _compile_detail(self, taps: int) -> Shader:
        defines = [f"TAPS {taps}"]
        return built_in(self._ctx, "tiles/detail.frag", vertex="fullscreen.vert", defines=defines)
