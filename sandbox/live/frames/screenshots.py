"""F12 and Shift+F12."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from sandbox.assets.images import save_png
from sandbox.display.display import Display
from sandbox.errors import InputError
from sandbox.live.control import Announce, Binding, Control
from sandbox.measure.events import KeyAction, Remark
from sandbox.measure.spans import doing
from sandbox.outputs import unused_path
from sandbox.runtime.loop import Plan


class Screenshots(Control):
    """It notes what is wanted, and is called when the screen holds that.

    Encoding takes several frames' time, so it is done beside the loop.
    """

    def __init__(self, display: Display, stem: Path, announce: Announce) -> None:
        self.wants_picture = False  # the scene's alone, at the best quality
        self.wants_screen = False
        self._display = display
        self._stem = stem
        self._announce = announce
        self._encoder = ThreadPoolExecutor(max_workers=1)
        self._saving: list[Future[str]] = []

    def bindings(self) -> list[Binding]:
        actions = {"f12": self._ask_for_picture, "shift+f12": self._ask_for_screen}
        return [Binding("F12, Shift+F12", "save the picture, the screen", actions)]

    def add_to(self, plan: Plan) -> None:
        plan.keeps_picture |= self.wants_picture
        plan.is_stale |= bool(self._saving) or self.wants_picture or self.wants_screen
        if self.wants_screen:
            plan.before_present.append(self.take_screen)
        if self._saving:
            plan.before_present.append(self.announce_saved)

    def take_picture(self, resolution: float) -> None:
        self.wants_picture = False
        self._take()
        if resolution < 1:
            advice = "`sandbox render` draws it in full"
            self._announce(Remark(f"the picture is at {resolution:.0%} resolution; {advice}"))

    def take_screen(self) -> None:
        self.wants_screen = False
        self._take()

    def announce_saved(self) -> None:
        while self._saving and self._saving[0].done():
            self._announce(KeyAction("f12", self._saving.pop(0).result()))

    def close(self) -> None:
        self._encoder.shutdown()
        self.announce_saved()

    def _ask_for_picture(self) -> None:
        self.wants_picture = True

    def _ask_for_screen(self) -> None:
        self.wants_screen = True

    def _take(self) -> None:
        with doing("screenshot"):
            self._saving.append(self._encoder.submit(self._save, self._display.read()))

    def _save(self, picture: Image.Image) -> str:
        path = unused_path(str(self._stem), ".png")
        try:
            save_png(picture, path)
        except InputError as error:
            return str(error)
        return f"saved {path.name}"
