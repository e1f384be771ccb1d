"""Drawing with no window."""

import gc
import sys
from typing import Any

import moderngl

from sandbox.display.display import VERSIONS, Display
from sandbox.display.egl_devices import LIBRARY, device_of_window
from sandbox.errors import InputError, no_opengl
from sandbox.gpu.adapter import (
    forget_watcher,
    keeping_default_context,
    release,
    replace_in_place,
    take_garbage,
)
from sandbox.gpu.call_log import LOG
from sandbox.gpu.gl import unbind_textures
from sandbox.sizes import Size

# Where the driver must keep its contexts, a closed display's is used again.
_spare_contexts: list[moderngl.Context] = []


class Headless(Display):
    """Owns a context with no window, which is current once it is made.

    `screen` is a framebuffer of `dtype`, and stays the same Python object through a resize.
    """

    def __init__(self, size: Size, dtype: str = "f1") -> None:
        ctx = _used_again(_spare_contexts.pop()) if _spare_contexts else _create_context()
        screen = _screen(ctx, size, dtype)
        self._dtype = dtype
        screen.use()
        super().__init__(ctx, screen, size)

    def activate(self) -> None:
        self.ctx.__enter__()  # type: ignore[no-untyped-call]

    @LOG.uncounted()
    def resize(self, size: Size) -> None:
        if size != self.size:
            replace_in_place(self.screen, _screen(self.ctx, size, self._dtype))
            self.size = size
            self.screen.use()

    def close(self) -> None:
        if self.driver.must_keep_contexts:
            forget_watcher(self.ctx)
            self.ctx.finish()
            _spare_contexts.append(self.ctx)
        else:
            super().close()


def _used_again(ctx: moderngl.Context) -> moderngl.Context:
    """Reset a context that is reused, so that it draws as a new one would."""
    ctx.__enter__()  # type: ignore[no-untyped-call]
    gc.collect()  # The last scene's objects refer to each other.
    release(take_garbage(ctx))
    unbind_textures(ctx)
    ctx.clear_samplers()
    ctx.clear_errors()
    ctx.enable_only(moderngl.NOTHING)
    ctx.line_width = 1.0
    ctx.point_size = 1.0
    ctx.polygon_offset = 0.0, 0.0
    ctx.provoking_vertex = moderngl.LAST_VERTEX_CONVENTION
    return ctx


def _screen(ctx: moderngl.Context, size: Size, dtype: str) -> moderngl.Framebuffer:
    return ctx.framebuffer(ctx.renderbuffer(size, dtype=dtype), ctx.depth_renderbuffer(size))


def _create_context() -> moderngl.Context:
    # Linux needs EGL to do without a display; the other systems do not have it, and give a context
    # with no window the GPU that a window would get.
    if sys.platform != "linux":
        return _highest_context({})
    return _highest_context(_on_egl_device(device_of_window(_renderer_on)))


def _on_egl_device(index: int) -> dict[str, Any]:
    """The libraries are named, since glcontext would start a process to look for each."""
    return {"backend": "egl", "libgl": "libGL.so.1", "libegl": LIBRARY, "device_index": index}


def _renderer_on(index: int) -> str | None:
    try:
        ctx = _highest_context(_on_egl_device(index))
    except InputError:
        return None
    renderer: str = ctx.info["GL_RENDERER"]
    ctx.release()
    return renderer


def _highest_context(options: dict[str, Any]) -> moderngl.Context:
    for major, minor in VERSIONS:
        try:
            with keeping_default_context():
                return moderngl.create_context(100 * major + 10 * minor, standalone=True, **options)
        except Exception as error:  # glcontext raises a bare Exception
            reason = str(error)
    raise no_opengl(reason)
