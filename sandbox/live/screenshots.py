"""Saving pictures."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from sandbox.display.display import Display
from sandbox.errors import InputError
from sandbox.outputs import replacing, unused_path


def save_png(picture: Image.Image, path: Path) -> None:
    with replacing(path) as draft:
        picture.save(draft)


class Screenshots:
    """F12. Encoding takes several frames' time, so it is done beside the loop."""

    def __init__(self, display: Display, stem: str, announce: Callable[[str], None]) -> None:
        self.busy = False
        self._display = display
        self._stem = stem
        self._announce = announce
        self._wanted = False
        self._encoder = ThreadPoolExecutor(max_workers=1)
        self._saving: list[Future[str]] = []

    def request(self) -> None:
        self._wanted = self.busy = True

    def after_drawing(self) -> None:
        if self._wanted:
            self._saving.append(self._encoder.submit(self._save, self._display.read()))
            self._wanted = False
        while self._saving and self._saving[0].done():
            self._announce(self._saving.pop(0).result())
        self.busy = bool(self._saving)

    def close(self) -> None:
        self._encoder.shutdown()
        for saving in self._saving:
            self._announce(saving.result())

    def _save(self, picture: Image.Image) -> str:
        path = unused_path(self._stem, ".png")
        try:
            save_png(picture, path)
        except InputError as error:
            return str(error)
        return f"saved {path}"
