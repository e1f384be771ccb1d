"""A scene's own framebuffers."""

from typing import Self

import moderngl

from sandbox.errors import InputError
from sandbox.gpu.adapter import recast, replace_in_place
from sandbox.gpu.gl import copy_color
from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.measure.spans import doing
from sandbox.sizes import Size

_DTYPES = ("f1", "f2", "f4", "u1", "u2", "u4", "i1", "i2", "i4")


class Framebuffer(moderngl.Framebuffer):
    """moderngl's, with textures that stay the same objects when its size changes."""

    name: str | None  # of its row in the HUD
    format: TargetFormat

    @classmethod
    def create(cls, ctx: moderngl.Context, size: Size, dtype: str, colors: int) -> Self:
        most = ctx.info["GL_MAX_DRAW_BUFFERS"]
        if dtype not in _DTYPES:
            raise ValueError(f"a framebuffer's dtype is one of {', '.join(_DTYPES)}, not {dtype!r}")
        if colors not in range(most + 1):
            raise ValueError(f"a framebuffer has 0 to {most} colors on this GPU, not {colors!r}")
        wanted = TargetFormat(_checked(ctx, size), dtype, colors, depth=True)
        target = recast(make_target(ctx, wanted), cls)
        target.name = None
        target.format = wanted
        return target

    @property
    def colors(self) -> tuple[moderngl.Texture, ...]:
        return self.color_attachments  # type: ignore[return-value]

    @property
    def color(self) -> moderngl.Texture:
        if not self.colors:
            raise ValueError("this framebuffer was made with colors=0, so it has only a `depth`")
        return self.colors[0]

    @property
    def depth(self) -> moderngl.Texture:
        return self.depth_attachment  # type: ignore[return-value]

    def resize(self, size: Size) -> None:
        """Change the size. The colours are stretched to fit, and the depth is cleared."""
        size = _checked(self.ctx, size)
        if size == self.size:
            return
        with doing("making framebuffers"):
            self.format = self.format._replace(size=size)
            fresh = make_target(self.ctx, self.format)
            bound = self.ctx.fbo
            for old, new in zip(self.colors, fresh.color_attachments, strict=True):
                copy_color(self.ctx.framebuffer(new), self.ctx.framebuffer(old), size, self.size)
                _take_over(old, new, "swizzle")
            _take_over(self.depth, fresh.depth_attachment, "compare_func")
            replace_in_place(self, self.ctx.framebuffer(self.colors, self.depth))
            bound.use()


def _take_over(old: moderngl.Texture, new: object, own_setting: str) -> None:
    """Make the old object stand for the new texture, which is sampled as the old one was."""
    for setting in "filter", "repeat_x", "repeat_y", own_setting:
        setattr(new, setting, getattr(old, setting))
    replace_in_place(old, new)


def _checked(ctx: moderngl.Context, size: Size) -> Size:
    try:
        width, height = map(int, size)
    except (TypeError, ValueError):
        raise TypeError(f"a framebuffer's size is (width, height), not {size!r}") from None
    most = ctx.info["GL_MAX_TEXTURE_SIZE"]
    if min(width, height) < 1 or max(width, height) > most:
        raise InputError(f"a framebuffer is {width}x{height}; this GPU takes 1 to {most} a side")
    return width, height
