"""A frame is a short list of passes. The built-in ones have no powers that others lack."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import moderngl

from sandbox.timing.record import Size
from sandbox.world.camera import Camera


class View(NamedTuple):
    """What `u_view`, `u_projection` and `u_resolution` are made from."""

    camera: Camera
    size: Size


class Pass(NamedTuple):
    name: str  # of its row in the HUD; passes of one name share it
    view: View
    target: moderngl.Framebuffer
    draw: Callable[[], None]  # called with the target bound and the view current
    clear: Sequence[float] | None = None  # RGB; None keeps what is there
