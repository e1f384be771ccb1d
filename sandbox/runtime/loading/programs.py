"""Stopping a program with a loop of its own that was given as a scene, and would never return."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, reduce, wraps
from typing import Any

from sandbox.after_import import AfterImport, Function

# By module: what shows a frame or runs an event loop. No scene calls one while it loads.
_LOOP_CALLS = {
    "pygame": ("display.flip", "display.update"),
    "glfw": ("swap_buffers",),
    "pyglet.app": ("run",),
    "pyglet.window": ("Window.flip",),
    "OpenGL.GLUT": ("glutMainLoop",),
    "tkinter": ("Misc.mainloop",),
    "pyray": ("end_drawing",),
    "direct.showbase.ShowBase": ("ShowBase.run",),
    **{f"{qt}.QtWidgets": ("QApplication.exec",) for qt in ("PyQt5", "PyQt6", "PySide6")},
}


class OwnLoop(BaseException):
    """The program's `except Exception` lets it pass."""


@contextmanager
def stopping_own_loops() -> Iterator[None]:
    """In the block, each of those calls raises `OwnLoop`."""
    is_on = True

    def stopping(call: Function) -> Function:
        @wraps(call)
        def stop(*arguments: Any, **options: Any) -> Any:
            if is_on:  # A module may have kept it under a name of its own.
                raise OwnLoop
            return call(*arguments, **options)

        return stop

    def hook(names: tuple[str, ...], module: Any) -> None:
        for *path, name in (each.split(".") for each in names):
            holder = reduce(getattr, path, module)
            if (call := getattr(holder, name, None)) is not None:
                setattr(holder, name, stopping(call))
                undo.callback(setattr, holder, name, call)

    finder = AfterImport({module: partial(hook, names) for module, names in _LOOP_CALLS.items()})
    with ExitStack() as undo:
        finder.install()
        undo.callback(sys.meta_path.remove, finder)
        try:
            yield
        finally:
            is_on = False
