"""The window's own keys: the HUD, fullscreen, screenshots and quitting."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from PIL import Image

from sandbox.display.display import Display
from sandbox.errors import InputError
from sandbox.formats.images import save_png
from sandbox.hud.hud import Hud
from sandbox.hud.rows import Row
from sandbox.live.control import Announce, Binding, Control
from sandbox.measure.events import KeyAction
from sandbox.measure.profiler import Profiler
from sandbox.measure.spans import doing
from sandbox.outputs import unused_path
from sandbox.runtime.settings import HUD_MODES, Settings

_METHODS = {"finish": "timed to finish()", "timer queries": "timer queries"}


class HudControl(Control):
    def __init__(self, hud: Hud, profiler: Profiler, settings: Settings, windowed: bool) -> None:
        self._hud = hud
        self._profiler = profiler
        self._capturing = bool(settings.capture or settings.trace)
        self._windowed = windowed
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
        method = _METHODS[self._profiler.timer.method]
        return [
            Row("GPU time", method, minor=True),
            Row("keys, panel", "F1, F2" * self._windowed, minor=True),
        ]

    def _next_mode(self) -> str:
        self.set_mode(HUD_MODES[(HUD_MODES.index(self._hud.mode) + 1) % len(HUD_MODES)])
        return f"HUD {self._hud.mode}"

    def set_mode(self, mode: str) -> None:
        self._hud.set_mode(mode)
        self._profiler.detailed = mode == "full" or self._capturing


class WindowControl(Control):
    """Encoding a screenshot takes several frames' time, so it is done beside the loop."""

    def __init__(
        self, display: Display, stem: str, on_fullscreen: Callable[[], None], announce: Announce
    ) -> None:
        self._display = display
        self._stem = stem
        self._on_fullscreen = on_fullscreen
        self._announce = announce
        self.is_saving = self._wants_screenshot = False
        self._encoder = ThreadPoolExecutor(max_workers=1)
        self._saving: list[Future[str]] = []

    def bindings(self) -> list[Binding]:
        actions = {"f11": self._toggle_fullscreen, "f12": self._ask_for_screenshot}
        return [
            Binding("F11, F12", "fullscreen, screenshot", actions),
            Binding("Esc", "quit", {"escape": self._display.ask_to_close}),
        ]

    def save_screenshots(self) -> None:
        if self._wants_screenshot:
            with doing("screenshot"):
                self._saving.append(self._encoder.submit(self._save, self._display.read()))
            self._wants_screenshot = False
        while self._saving and self._saving[0].done():
            self._announce(KeyAction("f12", self._saving.pop(0).result()))
        self.is_saving = bool(self._saving)

    def close(self) -> None:
        self._encoder.shutdown()
        self._wants_screenshot = False
        self.save_screenshots()

    def _toggle_fullscreen(self) -> str:
        with doing("fullscreen"):
            self._display.toggle_fullscreen()
        self._on_fullscreen()
        return "fullscreen" if self._display.fullscreen else "windowed"

    def _ask_for_screenshot(self) -> None:
        self.is_saving = self._wants_screenshot = True

    def _save(self, picture: Image.Image) -> str:
        path = unused_path(self._stem, ".png")
        try:
            save_png(picture, path)
        except InputError as error:
            return str(error)
        return f"saved {path}"
