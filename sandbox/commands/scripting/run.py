"""`run(MyScene)`: a live run from a script."""

import threading
from typing import Unpack

from sandbox.commands.main import exit_status_of
from sandbox.commands.run import run_and_sum_up
from sandbox.errors import InputError
from sandbox.runtime.loading.loader import SceneLike, locate, name_in_file
from sandbox.runtime.loading.modules import stop_if_being_loaded
from sandbox.runtime.settings import LIVE_OPTIONS, RunOptions, Settings, check_options


def run(scene: SceneLike, **options: Unpack[RunOptions]) -> None:
    """Run a scene as `sandbox SCENE` does. `scene` is a class, a name or a path.

    `options` are the command line's: `size=(w, h)`, `quality=`, `vsync=`, `params={...}` and so on.
    An error is printed, and raises SystemExit.
    """
    stop_if_being_loaded()

    def command() -> int:
        if threading.current_thread() is not threading.main_thread():
            raise InputError("run() needs the main thread, as a window does; Session does not")
        check_options(options, LIVE_OPTIONS, "run()")
        path, scene_type = locate(scene)
        # Loaded again from its file, it can be reloaded in the same way.
        name = scene_type and name_in_file(scene_type, path)
        run_and_sum_up(path, Settings.given(**options), name or scene_type)
        return 0

    if status := exit_status_of(command):
        raise SystemExit(status)
