"""What a watched program shows its frames on, whichever library made it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sandbox.sizes import Size


def unseen_swap() -> None:
    """Stands in for a swap that the program or its library makes later, where no hook is."""


class Shape(NamedTuple):
    size: Size  # in pixels
    scale: float = 1.0  # pixels to a HUD unit
    is_bound: bool = False  # The picture is in whatever framebuffer is bound, not the window's.


class Surface(NamedTuple):
    """A window, as its library's hook knows it. Only `window` is read on every frame."""

    window: object  # equal for the same window
    shape: Callable[[], Shape]  # may be slow, such as a question to the X server
    ask_to_close: Callable[[], None]  # as its close button would
    uses_opengl: bool = True
    is_counted: bool = True  # False for a library that calls OpenGL from C
    hides_waits: bool = False  # Its event loop waits where no hook can see that.
    ask_to_draw: Callable[[], None] | None = None  # where a program may draw only on demand
    read: Callable[[], Any] | None = None  # gives its pixels, where OpenGL cannot
