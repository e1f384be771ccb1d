"""The whole HUD in one buffer and one draw call."""

import moderngl
import numpy as np

from sandbox.graphics.shader import HUD_TEXTURE_UNIT, built_in
from sandbox.hud.canvas import QUAD

_MOST_QUADS = 16_000  # as many as 16-bit indices reach


class Painter:
    def __init__(self, ctx: moderngl.Context, atlas: moderngl.Texture) -> None:
        self.shader = built_in(ctx, "hud.glsl")
        self.shader["u_atlas"] = HUD_TEXTURE_UNIT
        atlas.use(HUD_TEXTURE_UNIT)
        self.buffer = ctx.buffer(reserve=QUAD.size, dynamic=True)
        self._ctx = ctx
        self._corners = 0
        indices = (4 * np.arange(_MOST_QUADS)[:, None] + [0, 1, 2, 0, 2, 3]).astype("u2")
        content = [(self.buffer, "2f 2f 4f1", "in_position", "in_texel", "in_color")]
        self._quads = ctx.vertex_array(self.shader.program, content, ctx.buffer(indices), 2)

    def upload(self, vertices: bytes) -> None:
        self._corners = 6 * min(_MOST_QUADS, len(vertices) // QUAD.size)
        if vertices:
            self.buffer.orphan(len(vertices))
            self.buffer.write(vertices)

    def draw(self) -> None:
        if self._corners:
            self._ctx.enable_only(moderngl.BLEND)
            self._quads.render(moderngl.TRIANGLES, self._corners)
