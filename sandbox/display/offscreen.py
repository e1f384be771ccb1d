"""Pictures beside the window's own, whose contents a swap leaves undefined."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import moderngl

from sandbox.display.display import Display
from sandbox.gpu.adapter import replace_in_place
from sandbox.gpu.call_log import LOG
from sandbox.gpu.gl import copy_to_texture
from sandbox.gpu.state import DrawingState
from sandbox.gpu.texture_units import SCRATCH_UNIT
from sandbox.graphics.shader import Shader, built_in


class KeptPicture:
    """A copy of the screen, to show again. It is stretched if the window has another size."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._copy: moderngl.Texture | None = None

    @LOG.uncounted()
    def keep(self) -> None:
        """The screen must be bound."""
        display = self._display
        if self._copy is None or self._copy.size != display.size:
            self._copy = _texture_like_screen(display)
        if display.driver.copies_window_slowly:
            self._copy.write(display.read_bytes(4))
        else:
            copy_to_texture(self._copy, SCRATCH_UNIT, (0, 0, *display.size))

    def show(self) -> None:
        """Black, if none has been kept."""
        if self._copy:
            self.show_other(self._copy)
        else:
            self._display.screen.clear(alpha=1.0)

    @LOG.uncounted()
    def show_other(self, picture: moderngl.Texture) -> None:
        """It is drawn, since llvmpipe takes a tenth of a second over its first blit."""
        self._display.ctx.enable_only(moderngl.NOTHING)
        picture.use(SCRATCH_UNIT)
        self._shader.draw()

    @cached_property
    def _shader(self) -> Shader:
        shader = built_in(self._display.ctx, "copy.frag", vertex="fullscreen.vert")
        shader["u_frame"] = SCRATCH_UNIT
        return shader


class Offscreen:
    """From `begin` to `end`, `display.screen` stands for a framebuffer that nobody sees.

    It stays the same Python object, so a scene that holds on to it notices nothing.
    """

    def __init__(self, display: Display) -> None:
        self._display = display
        self._state = DrawingState(display.ctx)
        self._other: moderngl.Framebuffer | None = None  # whichever the screen does not stand for
        self._picture: moderngl.Texture | None = None
        self._is_active = False

    @LOG.uncounted()
    def begin(self) -> None:
        display = self._display
        if self._picture is None or self._picture.size != display.size:
            self._picture = _texture_like_screen(display)
            depth = display.ctx.depth_renderbuffer(display.size)
            self._other = display.ctx.framebuffer(self._picture, depth)
        self._exchange()

    def end(self) -> moderngl.Texture | None:
        """Returns what was drawn, or None if it had not begun."""
        if not self._is_active:
            return None
        self._exchange()
        return self._picture

    @contextmanager
    def on_window(self) -> Iterator[None]:
        """Draw on the window in the middle of other drawing, whose state is then put back."""
        with self._state.kept(self._display.screen):
            self._exchange()
            try:
                yield
            finally:
                self._exchange()

    def _exchange(self) -> None:
        replace_in_place(self._display.screen, self._other)
        self._display.screen.use()
        self._is_active = not self._is_active


def _texture_like_screen(display: Display) -> moderngl.Texture:
    texture = display.ctx.texture(display.size, 4)
    texture.filter = moderngl.NEAREST, moderngl.NEAREST
    return texture
