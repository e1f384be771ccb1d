"""A buffer that a shader can read while it draws the next picture."""

import moderngl

from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.timing.record import Size


class FeedbackBuffer:
    """Two RGBA32F targets that take turns."""

    def __init__(self, ctx: moderngl.Context, size: Size) -> None:
        self._ctx = ctx
        self._front, self.back = self._target(size), self._target(size)

    @property
    def texture(self) -> moderngl.Texture:
        """The newest finished picture."""
        texture = self._front.color_attachments[0]
        assert isinstance(texture, moderngl.Texture)
        return texture

    def flip(self) -> None:
        self._front, self.back = self.back, self._front

    def resize(self, size: Size) -> None:
        """Each texel keeps its place, since shaders store their state in chosen ones."""
        if size != self._front.size:
            old, self._front, self.back = self._front, self._target(size), self._target(size)
            self._front.use()
            self._ctx.copy_framebuffer(self._front, old)

    def _target(self, size: Size) -> moderngl.Framebuffer:
        return make_target(self._ctx, TargetFormat(size, "f4"))
