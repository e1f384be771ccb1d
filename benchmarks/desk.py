"""A real window as seen from outside: by its screen's pixels, with keys through the X server."""

import mmap
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import SANDBOX

WIDTH = 1280
HEIGHT = 720


class Desk:
    """A screen of its own, whose pixels can be read without asking the server, and a keyboard."""

    def __init__(self, env: dict[str, str], pixels: mmap.mmap, keys: subprocess.Popen[str]) -> None:
        self.env = env
        self._pixels = pixels
        self._keys = keys

    def press(self, key: str) -> None:
        assert self._keys.stdin
        self._keys.stdin.write(f"key --delay 0 {key}\n")
        self._keys.stdin.flush()

    def row(self, x: int, y: int, length: int) -> bytes:
        """The pixels to the right of a point, which is counted from the upper left."""
        start = len(self._pixels) - 4 * WIDTH * (HEIGHT - y) + 4 * x
        return self._pixels[start : start + 4 * length]

    @contextmanager
    def running(self, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
        command = *SANDBOX, *arguments, "--size", f"{WIDTH}x{HEIGHT}"
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            list(map(str, command)), env=self.env, stdout=quiet, stderr=quiet
        ) as app:
            try:
                yield app
            finally:
                app.kill()


@contextmanager
def open_desk(driver: dict[str, str]) -> Iterator[Desk]:
    with tempfile.TemporaryDirectory() as folder:
        command = "Xvfb", "-displayfd", "1", "-noreset", "-fbdir", folder
        screen = "-screen", "0", f"{WIDTH}x{HEIGHT}x24"
        with subprocess.Popen(command + screen, stdout=subprocess.PIPE) as server:
            assert server.stdout
            env = {**os.environ, **driver, "DISPLAY": f":{int(server.stdout.readline())}"}
            typing = subprocess.Popen(["xdotool", "-"], stdin=subprocess.PIPE, text=True, env=env)
            try:
                with typing, Path(folder, "Xvfb_screen0").open("rb") as file:
                    yield Desk(env, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), typing)
            finally:
                server.terminate()
