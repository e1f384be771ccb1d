"""From vsync, the FPS cap and the pacing mode to the rate that the pacer holds."""

from sandbox.display.vsync import forced_rate, synced_rate
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.settings import Settings
from sandbox.timing.pacer import PACINGS

CAPS = (15.0, 30.0, 60.0, 120.0, 144.0, 240.0)
DEFAULT_RATE = 60.0


class PacingControl:
    def __init__(self, loop: FrameLoop, settings: Settings) -> None:
        self.cap = settings.fps
        self.mode = settings.pacing
        self.vsync_rate: float | None = None
        self._loop = loop
        self._display = loop.display
        self._forced: bool | None = None
        self._measured = False
        self._display.set_vsync(settings.vsync)
        self._apply()

    @property
    def target_rate(self) -> float | None:
        """The highest frame rate that the settings allow."""
        synced = self.vsync_rate if self._loop.vsync_blocks else None
        return min(filter(None, (self._loop.pacer.rate, synced)), default=None)

    def measure_vsync(self, again: bool = False) -> None:
        display = self._display
        if display.windowed and (again or self._forced is None):
            self.vsync_rate = forced_rate(display)
            self._forced = self._measured = self.vsync_rate is not None
        if display.vsync and not self._measured:
            self.vsync_rate, self._measured = synced_rate(display), True
        self._apply()

    def toggle_vsync(self) -> str:
        self._display.set_vsync(not self._display.vsync)
        self.measure_vsync()
        self._apply()
        return f"vsync {self.vsync_text}"

    def next_cap(self) -> str:
        self.cap = next((cap for cap in CAPS if cap > (self.cap or 0)), None)
        self._apply()
        return f"FPS cap {self.cap:g}" if self.cap else "FPS cap off"

    def next_mode(self) -> str:
        self.mode = PACINGS[(PACINGS.index(self.mode) + 1) % len(PACINGS)]
        self._apply()
        return f"pacing {self.pacing_text}"

    @property
    def vsync_text(self) -> str:
        if self._forced and not self._display.vsync:
            return f"forced on by the driver, {self.vsync_rate:.1f} Hz measured"
        if not self._display.vsync:
            return "off" if self._display.windowed else "none offscreen"
        if self.vsync_rate or not self._measured:
            return f"on, {self.vsync_rate:.1f} Hz measured" if self.vsync_rate else "on"
        instead = "" if self.cap else f"; limiting to {self._loop.pacer.rate:g}"
        return f"on, but ignored{instead}"

    @property
    def pacing_text(self) -> str:
        rate = self._loop.pacer.rate
        return f"{self.mode}, {rate:g} FPS" if rate else f"{self.mode}, no cap"

    def _apply(self) -> None:
        vsync = self._display.vsync
        self._loop.vsync_blocks = bool(self._forced or (vsync and self.vsync_rate))
        ignored = vsync and self._measured and self.vsync_rate is None
        rate = self.cap
        if rate is None and self.mode == "skip":
            rate = DEFAULT_RATE
        elif rate is None and (ignored or (self.mode == "timer" and not self._loop.vsync_blocks)):
            rate = self._display.refresh_rate or DEFAULT_RATE
        self._loop.pacer.configure(self.mode, rate)
