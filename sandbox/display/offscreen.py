"""Pictures beside the window's own, whose contents a swap leaves undefined."""

from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

from sandbox.display.display import Display, framebuffer_like_screen
from sandbox.gpu.adapter import replace_in_place
from sandbox.gpu.gl import copy_color
from sandbox.gpu.state import DrawingState


class Offscreen:
    """From `begin` to `end`, `display.screen` stands for a framebuffer that nobody sees.

    It stays the same Python object, so a scene that holds on to it notices nothing.
    """

    def __init__(self, display: Display) -> None:
        self._display = display
        self._state = DrawingState(display.ctx)
        self._other: moderngl.Framebuffer | None = None  # whichever the screen does not stand for
        self._is_active = False

    def begin(self) -> None:
        size = self._display.size
        if self._other is None or self._other.size != size:
            self._other = framebuffer_like_screen(self._display.ctx, size)
        self._exchange()

    def end(self, show: bool) -> None:
        """With `show`, what was drawn goes to the window's back buffer."""
        if not self._is_active:
            return
        self._exchange()
        if show and self._other:
            copy_color(self._display.screen, self._other, self._display.size, self._other.size)

    @contextmanager
    def on_window(self) -> Iterator[None]:
        """In the middle of any drawing, which then goes on in the state that it had."""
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


class KeptPicture:
    """A copy of the screen, to show again. It is stretched if the window has another size."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._copy: moderngl.Framebuffer | None = None

    def keep(self) -> None:
        display = self._display
        if self._copy is None or self._copy.size != display.size:
            self._copy = display.ctx.framebuffer(display.ctx.renderbuffer(display.size))
        copy_color(self._copy, display.screen, display.size)

    def show(self) -> None:
        """Black, if none has been kept."""
        display = self._display
        if self._copy:
            copy_color(display.screen, self._copy, display.size, self._copy.size)
        else:
            display.screen.clear(alpha=1.0)
