"""What the frame loop needs from a place to draw."""

import sys
import time

import moderngl
from PIL import Image

from sandbox.display.input.events import InputQueue
from sandbox.gpu.driver import driver_of
from sandbox.gpu.texture_units import SCRATCH_UNIT
from sandbox.sizes import Size

# Which versions of OpenGL to ask for. NVIDIA's driver, and Intel's on Windows, give just the one
# that was asked for, so the highest comes first.
_ALL_VERSIONS = (4, 6), (4, 5), (4, 4), (4, 3), (4, 2), (4, 1), (4, 0), (3, 3)
_HIGHEST = (4, 1) if sys.platform == "darwin" else _ALL_VERSIONS[0]
VERSIONS = tuple(version for version in _ALL_VERSIONS if version <= _HIGHEST)


class Display:
    """A display with no events, which shows nothing. `Window` adds both."""

    windowed = False

    def __init__(self, ctx: moderngl.Context, screen: moderngl.Framebuffer, size: Size) -> None:
        # Dropped objects queue up for `ctx.gc()`, which the loop calls on the GL thread.
        ctx.gc_mode = "context_gc"
        ctx.default_texture_unit = SCRATCH_UNIT
        self.ctx = ctx
        self.driver = driver_of(ctx)
        self.screen = screen
        self.size = size
        self.scale = 1.0  # pixels to a HUD unit
        self.input = InputQueue()
        self.closing = False
        self.hidden = False
        self.is_damaged = False  # The system wants the picture again, since the last `present`.
        self.vsync = False  # as asked
        self.synced = False  # as measured: swaps wait for the screen
        self.fullscreen = False

    @property
    def renderer(self) -> str:
        return self.driver.renderer

    @property
    def refresh_rate(self) -> float | None:
        return None

    def activate(self) -> None:
        """Make this display's context the current one, where there are several."""

    def resize(self, size: Size) -> None:
        """Ask for that many pixels."""

    def poll(self) -> None:
        """Take in events."""

    def idle(self, seconds: float) -> bool:
        """Wait for an event, at most `seconds`. True if the run is to end."""
        time.sleep(seconds)
        return self.closing

    def present(self) -> None:
        """Show the frame."""

    def wait_for_back_buffer(self) -> None:
        """Many drivers return from a vsynced swap at once, and wait in the next call that draws."""

    def set_title(self, title: str) -> None:
        """Name the window."""

    def set_vsync(self, on: bool) -> None:
        """Ask for each swap to wait for the screen. The driver may not listen."""

    def capture_mouse(self, is_captured: bool) -> None:
        """Hide the pointer and keep it in the window, or let it go."""

    def toggle_fullscreen(self) -> None:
        """Fill a monitor, or go back to a window."""

    def read(self) -> Image.Image:
        """The frame that is drawn but, in a window, not yet presented."""
        return Image.frombytes("RGB", self.size, self.read_bytes(3), "raw", "RGB", 0, -1)

    def read_bytes(self, components: int) -> bytes:
        pixels = self.screen.read(viewport=(0, 0, *self.size), components=components)
        self.finish_reading()
        return pixels

    def finish_reading(self) -> None:
        """Call it after reading `screen` through moderngl."""

    def ask_to_close(self) -> None:
        self.closing = True

    def close(self) -> None:
        self.ctx.release()
