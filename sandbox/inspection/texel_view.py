"""Showing the numbers of a texture, whatever their range, with NaN and infinity marked."""

from dataclasses import dataclass
from functools import cache

import moderngl

from sandbox.graphics.shader import built_in
from sandbox.sizes import Interval

CHANNELS = ("RGB", "R", "G", "B", "A")


@dataclass
class TexelLook:
    range: Interval = (0.0, 1.0)  # what is shown as black, and as white
    channel: str = CHANNELS[0]
    zoom: tuple[float, float] = (1.0, 1.0)  # above 1, the texture does not fill that side


class TexelView:
    """Keeps a shader for each kind of texture."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._shader = cache(
            lambda kind: built_in(ctx, "inspect.frag", "fullscreen.vert", defines=[kind])
        )

    def draw(
        self, texture: moderngl.Texture, look: TexelLook, mask: moderngl.Texture | None = None
    ) -> None:
        """Draw over the bound target. Where the red of `mask` is 0, there is no value."""
        kind = {"u": "UNSIGNED", "i": "SIGNED"}.get(texture.dtype[0], "FLOAT")
        shader = self._shader("MASKED" if mask else kind)
        shader["u_buffer"] = texture
        if mask:
            shader["u_mask"] = mask
        shader["u_range"] = look.range
        shader["u_zoom"] = look.zoom
        shader["u_channel"] = 0 if texture.components == 1 else CHANNELS.index(look.channel) - 1
        self._ctx.enable_only(moderngl.NOTHING)
        shader.draw()
