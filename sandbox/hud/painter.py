"""The whole HUD in one buffer and one draw call."""

import moderngl
import numpy as np

from sandbox.gpu.texture_units import HUD_UNIT
from sandbox.graphics.shader import built_in
from sandbox.hud.canvas import QUAD

_MOST_QUADS = 16_000  # as many as 16-bit indices reach


class Painter:
    def __init__(self, ctx: moderngl.Context, atlas: moderngl.Texture) -> None:
        self.shader = built_in(ctx, "hud.glsl")
        self.shader["u_atlas"] = HUD_UNIT
        atlas.use(HUD_UNIT)
        self._buffer = ctx.buffer(reserve=QUAD.size, dynamic=True)
        self._ctx = ctx
        self._vertices, self._changed = bytearray(), False
        indices = (4 * np.arange(_MOST_QUADS)[:, None] + [0, 1, 2, 0, 2, 3]).astype("u2")
        content = [(self._buffer, "2f 2f 4f1", "in_position", "in_texel", "in_color")]
        self._quads = self.shader.vertex_array(content, ctx.buffer(indices), 2)

    def upload(self, vertices: bytes) -> None:
        self._vertices, self._changed = bytearray(vertices), True

    def patch(self, offset: int, vertices: bytes) -> None:
        self._vertices[offset : offset + len(vertices)] = vertices
        self._changed = True

    def draw(self) -> None:
        if not self._vertices:
            return
        if self._changed:
            # Always whole, into new memory: Apple's driver stalls on a write to a buffer in use.
            self._buffer.orphan(len(self._vertices))
            self._buffer.write(self._vertices)
            self._changed = False
        self._ctx.enable_only(moderngl.BLEND)
        corners = 6 * min(_MOST_QUADS, len(self._vertices) // QUAD.size)
        self._quads.render(moderngl.TRIANGLES, corners)
