"""A frame is a short list of passes. The built-in ones are made and run like any other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import moderngl

from sandbox.sizes import Offset, Size
from sandbox.world.camera import Camera


class View(NamedTuple):
    """What `u_view`, `u_projection` and `u_resolution` are made from."""

    camera: Camera
    size: Size


class Pass(NamedTuple):
    name: str  # of its row in the HUD; passes of one name share it
    view: View
    target: moderngl.Framebuffer
    draw: Callable[[], object]  # called with the target bound and the view current
    clear: Sequence[float] | None = None  # RGBA; None keeps what is there
    is_post: bool = False  # It is one of the author's effects.


@dataclass
class Film:
    """What `render` wants of the pictures, beyond what a screen shows. Only `jitter` changes."""

    is_transparent: bool = False  # There is no background and no sky.
    has_floats: bool = False  # Nothing is rounded to bytes or tone mapped.
    is_sampled: bool = False  # Frames will be drawn again, each time with another `jitter`.
    enlargement: int = 1  # The screen has so many pixels along each of the picture's.
    jitter: Offset | None = None  # from each pixel's centre, in pixels

    @property
    def takes_text_apart(self) -> bool:
        """Text is in display colours and has its own alpha, so `render` lays it over the rest."""
        return self.is_transparent or self.has_floats


class Look(NamedTuple):
    """How a picture is made, at one quality level."""

    background: Sequence[float]
    resolution: float  # as a share of the screen's
    samples: int
    bloom: float
    posts: Sequence[Any]  # shaders
    hdr: bool
    inspected: bool = False  # Every pass keeps what its shaders wrote, out of range or not.
    has_floats: bool = False  # These two are as in `Film`.
    is_transparent: bool = False
    has_16_bits: bool = False  # Bytes that are stretched and rounded again are often one off.

    @property
    def is_direct(self) -> bool:
        """Whether it can be drawn straight onto the screen."""
        plain = not (self.samples or self.bloom or self.posts or self.hdr or self.inspected)
        return plain and self.resolution == 1

    @property
    def dtype(self) -> str:
        if self.hdr:
            return "f2"
        if self.inspected or self.has_floats:
            return "f4"
        return "nu2" if self.has_16_bits else "f1"
