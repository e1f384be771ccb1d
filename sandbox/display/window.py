"""The GLFW window, which owns the moderngl context."""

import sys
import time
from typing import Any

from sandbox.display.display import VERSIONS, Display
from sandbox.display.events import Pointer, listen
from sandbox.display.input.events import pressed_key
from sandbox.display.monitors import Monitor, VideoMode, choose_monitor, monitor_under, monitors
from sandbox.display.platform import glfw, last_error, start_glfw
from sandbox.errors import no_opengl
from sandbox.gpu.adapter import adopt_context, resize_window_framebuffer
from sandbox.sizes import Size

_HINTS = {
    glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE,
    glfw.OPENGL_FORWARD_COMPAT: True,
    glfw.SCALE_TO_MONITOR: True,
    glfw.STENCIL_BITS: 0,
    glfw.VISIBLE: False,  # until it has its size
}
_MOST_HEIGHT = 0.92  # of the screen: Wayland tells of neither its panels nor the title bar
_LONGEST_SETTLING = 0.5


class Window(Display):
    """Its context is current once it is made. GLFW's callbacks fill `input` and keep the size and
    the flags up to date, so those may change in any `poll` or `idle`.
    """

    windowed = True

    def __init__(
        self,
        size: Size,
        title: str,
        monitor: int | None = None,
        mode: tuple[int, int, int | None] | None = None,
        fullscreen: bool = False,
        fit_screen: bool = False,
    ) -> None:
        """`size` grows with the screen's scale, as far as there is room. With `fit_screen` it may
        also shrink.
        """
        self._leave_glfw = start_glfw()
        self._monitor = None if monitor is None and mode is None else choose_monitor(monitor or 0)
        self._mode: VideoMode | None = self._monitor.mode(*mode) if self._monitor and mode else None
        self._windowed_place: tuple[int, ...] | None = None
        self._handle = _create_window(size, title)
        # GLFW knows whether the context is GLX, EGL, WGL or CGL; moderngl would have to guess.
        ctx = adopt_context(lambda name: glfw.get_proc_address(name) or 0)
        super().__init__(ctx, ctx.screen, size)
        if place := self._monitor or next(iter(monitors()), None):
            _fit(self._handle, place, (1, 1) if fit_screen else size, move=bool(self._monitor))
        glfw.show_window(self._handle)
        listen(self._handle, self.input)
        self._pointer = Pointer(self._handle, self.input)
        self._follow_window()
        self.set_vsync(False)
        if fullscreen or mode:
            self.toggle_fullscreen()
        self._settle()

    @property
    def refresh_rate(self) -> float | None:
        monitor = monitor_under(self._handle)
        return (monitor.current.refresh_rate or None) if monitor else None

    def activate(self) -> None:
        glfw.make_context_current(self._handle)

    def resize(self, size: Size) -> None:
        if size != self.size and not self.fullscreen:
            width_in_pixels, _ = glfw.get_framebuffer_size(self._handle)
            width_in_units, _ = glfw.get_window_size(self._handle)
            unit = width_in_pixels / width_in_units
            glfw.set_window_size(self._handle, round(size[0] / unit), round(size[1] / unit))
            end = time.perf_counter() + _LONGEST_SETTLING
            while self.size != size and time.perf_counter() < end:
                self.idle(0.02)

    def poll(self) -> None:
        glfw.poll_events()

    def idle(self, seconds: float) -> bool:
        glfw.wait_events_timeout(seconds)
        return self.closing or "escape" in map(pressed_key, self.input)

    def present(self) -> None:
        self.is_damaged = False
        glfw.swap_buffers(self._handle)

    def wait_for_back_buffer(self) -> None:
        # Wayland waits in the swap, and would keep a buffer taken now through the next resize.
        if not _on_wayland():
            self.screen.clear(viewport=(0, 0, 1, 1))

    def set_title(self, title: str) -> None:
        glfw.set_window_title(self._handle, title)

    def set_vsync(self, on: bool) -> None:
        self.vsync = on
        glfw.swap_interval(int(on))

    def capture_mouse(self, is_captured: bool) -> None:
        self._pointer.capture(is_captured)

    def toggle_fullscreen(self) -> None:
        handle = self._handle
        if self._windowed_place:
            x, y, width, height = self._windowed_place
            no_monitor: Any = None
            glfw.set_window_monitor(handle, no_monitor, x, y, width, height, glfw.DONT_CARE)
            self._windowed_place = None
        elif monitor := self._monitor or monitor_under(handle):
            self._windowed_place = (*glfw.get_window_pos(handle), *glfw.get_window_size(handle))
            glfw.set_window_monitor(handle, monitor.handle, 0, 0, *(self._mode or monitor.current))
        self.fullscreen = self._windowed_place is not None
        self.set_vsync(self.vsync)  # Some drivers forget it with the change of mode.
        self._resize(handle, *glfw.get_framebuffer_size(handle))

    def finish_reading(self) -> None:
        self.ctx.clear_errors()  # moderngl names a buffer that only offscreen targets have.

    def close(self) -> None:
        super().close()
        glfw.destroy_window(self._handle)
        self._leave_glfw()

    def _settle(self) -> None:
        """Wayland tells a window its scale, and so its true size, once it has shown a frame."""
        if _on_wayland() and (self.fullscreen or any(m.scale != 1 for m in monitors())):
            size = self.size
            end = time.perf_counter() + _LONGEST_SETTLING
            while self.size == size and time.perf_counter() < end:
                self.screen.clear()
                self.present()
                self.idle(0.02)

    def _follow_window(self) -> None:
        handle = self._handle
        glfw.set_framebuffer_size_callback(handle, self._resize)
        glfw.set_window_content_scale_callback(handle, lambda _, x, _y: setattr(self, "scale", x))
        glfw.set_window_iconify_callback(handle, lambda _, on: setattr(self, "hidden", bool(on)))
        glfw.set_window_refresh_callback(handle, lambda _: setattr(self, "is_damaged", True))
        glfw.set_window_close_callback(handle, lambda _: setattr(self, "closing", True))
        self.scale = glfw.get_window_content_scale(handle)[0] or 1.0
        self._resize(handle, *glfw.get_framebuffer_size(handle))

    def _resize(self, _handle: Any, width: int, height: int) -> None:
        if width and height:  # Windows reports 0x0 while minimised.
            self.size = (width, height)
            resize_window_framebuffer(self.screen, self.size)


def _create_window(size: Size, title: str) -> Any:
    for hint, value in _HINTS.items():
        glfw.window_hint(hint, value)
    # On Windows a fullscreen window stays on top after Alt-Tab, which suits only a second monitor.
    glfw.window_hint(glfw.AUTO_ICONIFY, sys.platform == "win32" and len(monitors()) == 1)
    for major, minor in VERSIONS:
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, major)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, minor)
        if handle := glfw.create_window(*size, title, None, None):
            glfw.make_context_current(handle)
            return handle
    raise no_opengl(last_error())


def _fit(handle: Any, monitor: Monitor, least: Size, move: bool) -> None:
    """Shrink the window until it fits with its title bar, but not below `least` pixels."""
    x, y, across, down = glfw.get_monitor_workarea(monitor.handle)
    width, height = glfw.get_window_size(handle)
    _, top, _, bottom = glfw.get_window_frame_size(handle)
    # Wayland and macOS size a window in units of several pixels. Wayland's work area is in pixels.
    unit = monitor.scale if _on_wayland() or sys.platform == "darwin" else 1
    if _on_wayland():
        across, down = int(across / unit), int(down / unit)
    room = min(across / width, min(down - top - bottom, _MOST_HEIGHT * down) / height)
    factor = max(room, least[0] / unit / width)
    if room > 0 and factor < 1:
        width, height = round(width * factor), round(height * factor)
        glfw.set_window_size(handle, width, height)
    if move or room < 1:
        spare = max(0, down - top - bottom - height)
        glfw.set_window_pos(handle, x + max(0, across - width) // 2, y + top + spare // 2)


def _on_wayland() -> bool:
    return bool(glfw.get_platform() == glfw.PLATFORM_WAYLAND)
