"""Buffers that a shader can read while it draws the next picture."""

import moderngl
import numpy as np

from sandbox.errors import InputError
from sandbox.gpu.gl import copy_to_cube_face
from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.scene.viewers.channels import BufferSize
from sandbox.sizes import Size, format_size

CUBE_SIDE = 1024  # as on Shadertoy, where shaders count on it
# For each face of a cubemap: the directions of its s and t, and of its centre.
FACES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ],
    "f4",
)


class FeedbackBuffer:
    """Two RGBA32F targets that take turns."""

    def __init__(self, ctx: moderngl.Context, picture: Size, own_size: BufferSize) -> None:
        self._ctx = ctx
        self._own_size = own_size
        size = self._size_beside(picture)
        self._front = self._target(size)
        self.back = self._target(size)

    @property
    def texture(self) -> moderngl.Texture:
        """The newest finished picture."""
        texture = self._front.color_attachments[0]
        assert isinstance(texture, moderngl.Texture)
        return texture

    def flip(self) -> None:
        self._front, self.back = self.back, self._front

    def clear(self) -> None:
        self._front.clear()
        self.back.clear()

    def build_mipmaps(self) -> None:
        self.texture.build_mipmaps()
        self.texture.filter = moderngl.LINEAR, moderngl.LINEAR  # for readers that want none

    def resize(self, picture: Size) -> None:
        """Each texel keeps its place, since shaders store their state in chosen ones."""
        size = self._size_beside(picture)
        if size != self._front.size:
            self._front = self._resized(self._front, size)
            self.back = self._resized(self.back, size)  # A paused step may be taken again from it.

    def _resized(self, old: moderngl.Framebuffer, size: Size) -> moderngl.Framebuffer:
        new = self._target(size)
        new.use()
        self._ctx.copy_framebuffer(new, old)
        return new

    def _size_beside(self, picture: Size) -> Size:
        if isinstance(self._own_size, tuple):
            width, height = self._own_size
        else:
            width, height = (int(side * self._own_size) for side in picture)
        return max(1, width), max(1, height)

    def _target(self, size: Size) -> moderngl.Framebuffer:
        most = self._ctx.info["GL_MAX_TEXTURE_SIZE"]
        if max(size) > most:
            raise InputError(f"a buffer is {format_size(size)}; this GPU takes {most} a side")
        return make_target(self._ctx, TargetFormat(size, "f4"))


class CubeBuffer:
    """Two RGBA16F cubemaps that take turns. Each face is drawn into `back`, and then kept."""

    def __init__(self, ctx: moderngl.Context) -> None:
        size = CUBE_SIDE, CUBE_SIDE
        black = bytes(6 * 8 * CUBE_SIDE**2)
        self.back = make_target(ctx, TargetFormat(size, "f2"))
        self.texture, self._next = (ctx.texture_cube(size, 4, black, dtype="f2") for _ in range(2))

    def clear(self) -> None:
        self.back.use()
        self.back.clear()
        for face in range(len(FACES)):
            copy_to_cube_face(self.texture, face)

    def keep_face(self, face: int) -> None:
        copy_to_cube_face(self._next, face)

    def flip(self) -> None:
        self.texture, self._next = self._next, self.texture

    def build_mipmaps(self) -> None:
        self.texture.build_mipmaps()

    def resize(self, picture: Size) -> None:
        """A cubemap keeps its size, whatever the picture's."""
