"""The window's own keys: the HUD, fullscreen and quitting."""

from collections.abc import Callable

from sandbox.display.display import Display
from sandbox.hud.hud import Hud
from sandbox.hud.rows import Row
from sandbox.live.control import Binding, Control
from sandbox.measure.profiler import Profiler
from sandbox.measure.spans import doing
from sandbox.measure.timers import format_method
from sandbox.runtime.settings import HUD_MODES, Settings


class HudControl(Control):
    """The HUD's mode. The passes are timed only while the full HUD or a file shows the figures."""

    def __init__(self, hud: Hud, profiler: Profiler, settings: Settings) -> None:
        self._hud = hud
        self._profiler = profiler
        self._capturing = bool(settings.capture or settings.trace)
        self.set_mode(settings.hud)

    @property
    def mode(self) -> str:
        return self._hud.mode

    def bindings(self) -> list[Binding]:
        return [
            Binding("H", "next HUD mode", {"h": self._next_mode}),
            Binding("F1", "this help", {"f1": self._hud.toggle_help}),
        ]

    def rows(self) -> list[Row]:
        method = format_method(self._profiler.timer.method)
        return [Row("GPU timer", method, minor=True)]

    def _next_mode(self) -> str:
        self.set_mode(HUD_MODES[(HUD_MODES.index(self._hud.mode) + 1) % len(HUD_MODES)])
        return f"HUD {self._hud.mode}"

    def set_mode(self, mode: str) -> None:
        self._hud.set_mode(mode)
        self._profiler.detailed = mode == "full" or self._capturing


class WindowControl(Control):
    """F11 and Esc. It calls `on_fullscreen` after each switch, which may change the refresh."""

    def __init__(self, display: Display, on_fullscreen: Callable[[], None]) -> None:
        self._display = display
        self._on_fullscreen = on_fullscreen

    def bindings(self) -> list[Binding]:
        actions = {"f11": self._toggle_fullscreen, "escape": self._display.ask_to_close}
        return [Binding("F11, Esc", "fullscreen, quit", actions)]

    def _toggle_fullscreen(self) -> str:
        with doing("fullscreen"):
            self._display.toggle_fullscreen()
        self._on_fullscreen()
        return "fullscreen" if self._display.fullscreen else "windowed"
