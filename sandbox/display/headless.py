"""Drawing with no window."""

import sys
from typing import Any

import moderngl

from sandbox.display.display import Display
from sandbox.errors import no_opengl
from sandbox.gpu.adapter import keeping_default_context, replace_in_place
from sandbox.sizes import Size


class Headless(Display):
    def __init__(self, size: Size, dtype: str = "f1") -> None:
        ctx = _create_context()
        screen = _screen(ctx, size, dtype)
        self._dtype = dtype
        screen.use()
        super().__init__(ctx, screen, size)

    def activate(self) -> None:
        self.ctx.__enter__()  # type: ignore[no-untyped-call]

    def resize(self, size: Size) -> None:
        if size != self.size:
            replace_in_place(self.screen, _screen(self.ctx, size, self._dtype))
            self.size = size
            self.screen.use()


def _screen(ctx: moderngl.Context, size: Size, dtype: str) -> moderngl.Framebuffer:
    return ctx.framebuffer(ctx.renderbuffer(size, dtype=dtype), ctx.depth_renderbuffer(size))


def _create_context() -> moderngl.Context:
    # Linux needs EGL to do without a display; the other systems do not have it.
    backend: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
    try:
        with keeping_default_context():
            return moderngl.create_context(require=330, standalone=True, **backend)
    except Exception as error:  # glcontext raises a bare Exception
        raise no_opengl(error) from None
