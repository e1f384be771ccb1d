"""From vsync, the FPS cap and the pacing mode to the rate that the pacer holds."""

from sandbox.display.display import Display
from sandbox.hud.rows import Row
from sandbox.live.control import Binding, Control
from sandbox.live.screen import DEFAULT_RATE, Screen
from sandbox.runtime.settings import Settings
from sandbox.timing.pacer import PACINGS, Pacer

CAPS = (15.0, 30.0, 60.0, 120.0, 144.0, 240.0)
_WORTH_FOLLOWING = 0.1


class PacingControl(Control):
    """Keeps the user's cap and pacing mode, and sets the pacer from them and from the screen.

    Its own keys do that at once. After the screen has changed, call `apply`.
    """

    def __init__(self, display: Display, screen: Screen, pacer: Pacer, settings: Settings) -> None:
        self.cap = settings.fps
        self._mode = settings.pacing
        self._display = display
        self._screen = screen
        self._pacer = pacer
        screen.set_vsync(settings.vsync)
        self.apply()

    def bindings(self) -> list[Binding]:
        pacing = {"l": self._next_cap, "p": self._next_mode}
        return [
            Binding("V", "vsync on or off", {"v": self.toggle_vsync}),
            Binding("L, P", "next FPS cap, next pacing mode", pacing),
        ]

    def rows(self) -> list[Row]:
        error = self._screen.animation_error
        return [
            Row("vsync", self._vsync_text, minor=not self._display.windowed),
            Row(
                "animation error",
                "" if error is None else f"{error * 1e3:.2f} ms, estimated",
                minor=True,
            ),
            Row("pacing", self._text, minor=not self.cap and self._mode != "latency"),
        ]

    @property
    def vsync(self) -> bool:
        return self._display.vsync

    def keep_up_with(self, frame_time: float) -> None:
        """For a replay, every frame of which is shown: vsync would slow a faster one down."""
        if self.cap is None or abs(self.cap * frame_time - 1) > _WORTH_FOLLOWING:
            if self.vsync and frame_time * self._screen.monitor_rate < 1 - _WORTH_FOLLOWING:
                self._screen.set_vsync(False)
            self.set_cap(float(f"{1 / frame_time:.3g}"))

    def apply(self) -> None:
        """After any change, also of the screen."""
        rate = self.cap
        screen = self._screen
        if rate is None and self._mode == "skip":
            rate = DEFAULT_RATE
        elif rate is None and (screen.is_ignored or (self._mode == "timer" and not screen.period)):
            rate = screen.monitor_rate
        if rate != self._pacer.rate or self._mode != self._pacer.mode:
            self._pacer.configure(self._mode, rate)
        self._pacer.follow_screen(screen.period)

    def toggle_vsync(self) -> str:
        self._screen.set_vsync(not self._display.vsync)
        self.apply()
        return f"vsync {self._vsync_text}"

    def _next_cap(self) -> str:
        return self.set_cap(next((cap for cap in CAPS if cap > (self.cap or 0)), None))

    def set_cap(self, cap: float | None) -> str:
        self.cap = cap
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

    @property
    def _vsync_text(self) -> str:
        display = self._display
        if period := self._screen.period:
            return f"{'on' if display.vsync else 'forced on'}, {1 / period:.1f} Hz measured"
        if self._screen.is_ignored:
            return "on, but ignored" + ("" if self.cap else f"; limiting to {self._pacer.rate:g}")
        if display.vsync:
            return "on"
        return "off" if display.windowed else "none offscreen"
