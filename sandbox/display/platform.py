"""Starting GLFW. Import `glfw` from here, since it picks X11 or Wayland as it is imported."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sandbox.errors import NoDisplayError

_VARIANT = "PYGLFW_LIBRARY_VARIANT"


@contextmanager
def _choosing_the_only_display() -> Iterator[None]:
    """The choice ends with the block, since a process that we start may have another display."""
    has_x11 = bool(os.environ.get("DISPLAY"))
    if _VARIANT in os.environ or has_x11 == bool(os.environ.get("WAYLAND_DISPLAY")):
        yield
        return
    os.environ[_VARIANT] = "x11" if has_x11 else "wayland"
    try:
        yield
    finally:
        del os.environ[_VARIANT]


with _choosing_the_only_display():
    import glfw as glfw


def start_glfw() -> Callable[[], None]:
    """Returns what leaves GLFW as it was found, since the calling program may be using it too."""
    reporting = glfw.ERROR_REPORTING
    # Many are harmless, such as Wayland's lack of window positions; callers check what matters.
    glfw.ERROR_REPORTING = "ignore"
    was_running = glfw.get_time() > 0
    current = glfw.get_current_context()
    if not glfw.init():
        raise NoDisplayError(f"no display ({last_error()})")
    glfw.default_window_hints()

    def leave() -> None:
        if was_running:
            glfw.default_window_hints()
            glfw.make_context_current(current)
        else:
            glfw.terminate()
        glfw.ERROR_REPORTING = reporting

    return leave


def warm_up() -> Any:
    """Start GLFW and load the driver, which is most of what the first window would wait for.

    Returns a hidden window.
    """
    start_glfw()
    glfw.window_hint(glfw.VISIBLE, False)
    # It stays, since zink can crash in a context that follows a closed one.
    return glfw.create_window(1, 1, "", None, None)


def last_error() -> str:
    _, description = glfw.get_error()
    return os.fsdecode(description or "no reason given")
