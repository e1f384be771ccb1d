"""on_steady_time.py EXAMPLE PICTURE: run someone's program so that it draws the same each time.

Its clocks move by a sixtieth of a second at each swap, and its random numbers are seeded. After
some frames, this saves what its window shows, and ends it.
"""

import os
import random
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glfw
import numpy as np
import pygame
from PIL import ImageGrab

_FRAMES = 20
_example, _picture = (Path(each).absolute() for each in sys.argv[1:])
_swaps = 0


def _now() -> float:
    return 1000 + _swaps / 60


def _counted(swap: Callable[..., None]) -> Callable[..., None]:
    def counting(*arguments: Any) -> None:
        global _swaps
        swap(*arguments)
        _swaps += 1
        if _swaps == _FRAMES:
            _save_window()
            os._exit(0)

    return counting


def _save_window() -> None:
    subprocess.run(["sleep", "0.2"], check=True)
    asking = "xdotool", "search", "--onlyvisible", ".", "getwindowgeometry", "--shell"
    lines = subprocess.check_output(asking, text=True).split()
    place = {name: int(value) for name, value in (line.split("=") for line in lines)}
    left, top = place["X"], place["Y"]
    ImageGrab.grab((left, top, left + place["WIDTH"], top + place["HEIGHT"])).save(_picture)


class _SteadyClock:
    def tick(self, *_: object) -> int:
        return 16

    def get_fps(self) -> float:
        return 60.0

    get_time = tick


def _draw_pyglet_frames(*_: object, **__: object) -> None:
    import pyglet

    pyglet.window.Window._enable_event_queue = False
    while True:
        before = _swaps
        pyglet.clock.tick()  # arcade draws in this.
        for window in list(pyglet.app.windows):
            window.dispatch_events()
            if _swaps == before:
                window.draw(1 / 60)


def main() -> None:
    time.time = time.perf_counter = time.monotonic = glfw.get_time = _now
    pygame.time.get_ticks = lambda: round(1e3 * _now())
    pygame.time.Clock = _SteadyClock  # type: ignore[assignment,misc]
    import pyglet

    pyglet.app.run = _draw_pyglet_frames
    pyglet.window.Window.flip = _counted(pyglet.window.Window.flip)
    glfw.swap_buffers = _counted(glfw.swap_buffers)
    pygame.display.flip = _counted(pygame.display.flip)
    pygame.display.update = _counted(pygame.display.update)
    random.seed(0)
    np.random.seed(0)
    os.chdir(_example.parent)
    sys.path[0] = str(_example.parent)
    sys.argv = [str(_example)]
    runpy.run_path(str(_example), run_name="__main__")


if __name__ == "__main__":
    main()
