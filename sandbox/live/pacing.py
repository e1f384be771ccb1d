"""From vsync, the FPS cap and the pacing mode to the rate that the pacer holds."""

from sandbox.display.display import Display
from sandbox.display.vsync import forced_rate, synced_rate
from sandbox.hud.timing_panel import Row
from sandbox.live.control import Binding, Control
from sandbox.runtime.settings import Settings
from sandbox.timing.pacer import PACINGS, Pacer

CAPS = (15.0, 30.0, 60.0, 120.0, 144.0, 240.0)
DEFAULT_RATE = 60.0


class PacingControl(Control):
    def __init__(self, display: Display, pacer: Pacer, settings: Settings) -> None:
        self.cap = settings.fps
        self.mode = settings.pacing
        self.vsync_rate: float | None = None
        self._display = display
        self._pacer = pacer
        self._forced: bool | None = None
        self._measured = False
        display.set_vsync(settings.vsync)
        self._apply()

    def bindings(self) -> list[Binding]:
        pacing = {"l": self.next_cap, "p": self.next_mode}
        return [
            Binding("V", "vsync on or off", {"v": self.toggle_vsync}),
            Binding("L, P", "next FPS cap, next pacing mode", pacing),
        ]

    def rows(self) -> list[Row]:
        return [Row("vsync", self.vsync_text), Row("pacing", self.pacing_text)]

    @property
    def target_rate(self) -> float | None:
        """The highest frame rate that the settings allow."""
        synced = self.vsync_rate if self._display.synced else None
        return min(filter(None, (self._pacer.rate, synced)), default=None)

    def measure_vsync(self) -> None:
        display = self._display
        if display.windowed and self._forced is None:
            self.vsync_rate = forced_rate(display)
            self._forced = self._measured = self.vsync_rate is not None
        if display.vsync and not self._measured:
            self.vsync_rate, self._measured = synced_rate(display), True
        self._apply()

    def measure_vsync_again(self) -> None:
        """In fullscreen a compositor may step aside, or the rate change."""
        self._forced = None
        self.measure_vsync()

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
        instead = "" if self.cap else f"; limiting to {self._pacer.rate:g}"
        return f"on, but ignored{instead}"

    @property
    def pacing_text(self) -> str:
        rate = self._pacer.rate
        return f"{self.mode}, {rate:g} FPS" if rate else f"{self.mode}, no cap"

    def _apply(self) -> None:
        vsync = self._display.vsync
        self._display.synced = bool(self._forced or (vsync and self.vsync_rate))
        ignored = vsync and self._measured and self.vsync_rate is None
        rate = self.cap
        if rate is None and self.mode == "skip":
            rate = DEFAULT_RATE
        elif rate is None and (ignored or (self.mode == "timer" and not self._display.synced)):
            rate = self._display.refresh_rate or DEFAULT_RATE
        self._pacer.configure(self.mode, rate)
