"""Contexts in turn on zink, with freed memory unmapped at once so that a read of it crashes."""

import os
import subprocess
import sys

import pytest

from tests.support import SANDBOX

pytestmark = [pytest.mark.own_driver, pytest.mark.slow]

ZINK = {"LIBGL_ALWAYS_SOFTWARE": "1", "MALLOC_MMAP_THRESHOLD_": "4096"}
IN_TURN = """
import psutil
from sandbox import Session
pictures, sizes = [], []
for name in ["shadows", "galaxy"] * 5:
    with Session(name, size=(200, 100), quality="high") as session:
        assert "zink" in session.scene.ctx.info["GL_RENDERER"]
        session.step(2)
        pictures.append(session.picture().tobytes())
    sizes.append(psutil.Process().memory_info().rss)
assert pictures == pictures[:2] * 5
assert sizes[-1] < 1.25 * sizes[3], sizes
"""


def test_sessions_in_turn_draw_the_same_in_the_same_memory():
    env = os.environ | ZINK | {"GALLIUM_DRIVER": "zink"}
    subprocess.run([sys.executable, "-c", IN_TURN], env=env, check=True)


def test_the_window_follows_the_one_that_loaded_the_driver(x_display):
    env = os.environ | x_display | ZINK | {"MESA_LOADER_DRIVER_OVERRIDE": "zink"}
    subprocess.run([*SANDBOX, "shadows", "--frames", "3", "--size", "200x100"], env=env, check=True)
