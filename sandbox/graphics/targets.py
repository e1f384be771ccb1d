"""Offscreen framebuffers, kept so that a change of quality level allocates nothing."""

from typing import Any

import moderngl

from sandbox.timing.record import Size


class _Multisampled(moderngl.Framebuffer):
    """Can be read at every quality level. OpenGL gives garbage unless the samples are merged."""

    def read(self, *arguments: Any, **options: Any) -> bytes:
        return self._merged().read(*arguments, **options)

    def read_into(self, *arguments: Any, **options: Any) -> None:
        self._merged().read_into(*arguments, **options)

    def _merged(self) -> moderngl.Framebuffer:
        merged = self.ctx.simple_framebuffer(self.size)
        self.ctx.copy_framebuffer(merged, self)
        return merged


class Targets:
    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._kept: dict[tuple[str, Size], moderngl.Framebuffer] = {}

    def forget(self) -> None:
        self._kept.clear()

    def scene(self, size: Size, samples: int) -> moderngl.Framebuffer:
        """With depth."""
        key = (f"scene x{samples}", size)
        if key not in self._kept:
            ctx = self._ctx
            color = ctx.texture(size, 4, samples=samples) if samples else self._texture(size)
            self._keep(key, ctx.framebuffer(color, ctx.depth_renderbuffer(size, samples=samples)))
            if samples:
                self._kept[key].__class__ = _Multisampled
        return self._kept[key]

    def picture(self, name: str, size: Size) -> moderngl.Framebuffer:
        """Colour only."""
        if (name, size) not in self._kept:
            self._keep((name, size), self._ctx.framebuffer(self._texture(size)))
        return self._kept[name, size]

    def _keep(self, key: tuple[str, Size], framebuffer: moderngl.Framebuffer) -> None:
        framebuffer.clear()  # Drivers put off finding the memory until its first use.
        self._kept[key] = framebuffer

    def _texture(self, size: Size) -> moderngl.Texture:
        texture = self._ctx.texture(size, 4)
        texture.repeat_x = texture.repeat_y = False
        return texture


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
