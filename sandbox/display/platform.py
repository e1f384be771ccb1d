"""Starting GLFW. Import `glfw` from here, since it picks X11 or Wayland as it is imported."""

import os

from sandbox.errors import NoDisplayError

if bool(os.environ.get("WAYLAND_DISPLAY")) != bool(os.environ.get("DISPLAY")):
    only_choice = "x11" if os.environ.get("DISPLAY") else "wayland"
    os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", only_choice)

import glfw as glfw


def start_glfw() -> None:
    # Many are harmless, such as Wayland's lack of window positions; callers check what matters.
    glfw.ERROR_REPORTING = "ignore"
    if not glfw.init():
        raise NoDisplayError(f"no display ({last_error()})")


def last_error() -> str:
    _, description = glfw.get_error()
    return os.fsdecode(description or "no reason given")
