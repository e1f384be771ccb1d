"""From vsync, the FPS cap and the pacing mode to the rate that the pacer holds."""

from sandbox.hud.timing_panel import Row
from sandbox.live.control import Binding, Control
from sandbox.live.vsync import DEFAULT_RATE, VsyncControl
from sandbox.runtime.settings import Settings
from sandbox.timing.pacer import PACINGS, Pacer

CAPS = (15.0, 30.0, 60.0, 120.0, 144.0, 240.0)


class PacingControl(Control):
    def __init__(self, vsync: VsyncControl, pacer: Pacer, settings: Settings) -> None:
        self.cap = settings.fps
        self._mode = settings.pacing
        self._vsync = vsync
        self._pacer = pacer
        self.apply()

    def bindings(self) -> list[Binding]:
        actions = {"l": self._next_cap, "p": self._next_mode}
        return [Binding("L, P", "next FPS cap, next pacing mode", actions)]

    def rows(self) -> list[Row]:
        return [Row("pacing", self._text)]

    def apply(self) -> None:
        """After any change, also of the screen."""
        rate, vsync = self.cap, self._vsync
        if rate is None and self._mode == "skip":
            rate = DEFAULT_RATE
        elif rate is None and (vsync.is_ignored or (self._mode == "timer" and not vsync.period)):
            rate = vsync.monitor_rate
        if rate != self._pacer.rate or self._mode != self._pacer.mode:
            self._pacer.configure(self._mode, rate)
        self._pacer.follow_screen(vsync.period)

    def _next_cap(self) -> str:
        self.cap = next((cap for cap in CAPS if cap > (self.cap or 0)), None)
        self.apply()
        return f"FPS cap {self.cap:g}" if self.cap else "FPS cap off"

    def _next_mode(self) -> str:
        self._mode = PACINGS[(PACINGS.index(self._mode) + 1) % len(PACINGS)]
        self.apply()
        return f"pacing {self._text}"

    @property
    def _text(self) -> str:
        rate = self._pacer.rate
        return f"{self._mode}, {rate:g} FPS" if rate else f"{self._mode}, no cap"
