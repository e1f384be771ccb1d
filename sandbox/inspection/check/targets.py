"""The images that a draw writes to, and a target of our own to try it in."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sandbox.gpu.gl import (
    BLEND,
    DEPTH_TEST,
    DRAW_FRAMEBUFFER,
    DRAW_FRAMEBUFFER_BINDING,
    READ_BINDING,
    READ_FRAMEBUFFER,
    RENDERBUFFER,
    SCISSOR_TEST,
    TEXTURE_2D,
    TEXTURE_BINDING_2D,
    VIEWPORT,
)
from sandbox.inspection.check.context import (
    STENCIL_TEST,
    Gl,
)
from sandbox.inspection.check.draw import Redraw
from sandbox.sizes import Size

Image = tuple[int, int]  # OpenGL's name for its kind, and its own name
TEXTURE = 0x1702
WINDOW: Image = 0, 0
WINDOW_DEPTH: Image = 0, 1

_OBJECT_TYPE = 0x8CD0
_OBJECT_NAME = 0x8CD1
_LEVEL = 0x8CD2
_COLOR0 = 0x8CE0
_DEPTH = 0x8D00
_STENCIL = 0x8D20
_DRAW_BUFFER0 = 0x8825
_RENDERBUFFER_BINDING = 0x8CA7
_RENDERBUFFER_SIZE = 0x8D42, 0x8D43
_TEXTURE_SIZE = 0x1000, 0x1001
_RGBA32F = 0x8814
_COLOR = 0x1800
_SCRATCH_SIDE = 256
BACKDROP = np.array([0.3, 0.5, 0.7, 0.5], "f4")


@dataclass(frozen=True)
class Target:
    colors: list[Image]
    depths: list[Image]  # with the stencil
    levels: dict[Image, int]


def bound_target(gl: Gl, is_read: bool = False) -> Target:
    """The bound target. For drawing, it has only the colour images that are drawn to."""
    which = READ_FRAMEBUFFER if is_read else DRAW_FRAMEBUFFER
    name = gl.integer(READ_BINDING if is_read else DRAW_FRAMEBUFFER_BINDING)
    buffers = [_COLOR0 + n if is_read else gl.integer(_DRAW_BUFFER0 + n) for n in range(8)]
    if not name:
        return Target([WINDOW] if any(buffers) else [], [WINDOW_DEPTH], {})
    ask = partial(gl.ask, "glGetFramebufferAttachmentParameteriv", which)
    levels = {}

    def images(attachments: list[int]) -> Iterator[Image]:
        for attachment in filter(None, attachments):
            if kind := ask(attachment, _OBJECT_TYPE):
                image = kind, ask(attachment, _OBJECT_NAME)
                levels[image] = ask(attachment, _LEVEL) if kind == TEXTURE else 0
                yield image

    return Target(list(images(buffers)), list(images([_DEPTH, _STENCIL])), levels)


def size_of(gl: Gl, target: Target, window: Size) -> Size:
    """A target's size. The window's stands in for an image that is no plain 2D one."""
    kind, name = next(iter([*target.colors, *target.depths]), WINDOW)
    if kind == RENDERBUFFER:
        with gl.changed(gl.setting(_RENDERBUFFER_BINDING, gl.glBindRenderbuffer, kind, name)):
            size = [gl.ask("glGetRenderbufferParameteriv", kind, n) for n in _RENDERBUFFER_SIZE]
    elif kind == TEXTURE:
        with gl.changed(gl.setting(TEXTURE_BINDING_2D, gl.glBindTexture, TEXTURE_2D, name)):
            level = target.levels[kind, name]
            size = [gl.ask("glGetTexLevelParameteriv", TEXTURE_2D, level, n) for n in _TEXTURE_SIZE]
    return window if not kind or gl.glGetError() else (size[0], size[1])


def tried(gl: Gl, redraw: Redraw, is_blended: bool = False, is_whole: bool = False) -> np.ndarray:
    """The colours that the draw gives, a row for each pixel, over `BACKDROP` and with no tests.

    Unless it `is_whole`, the picture is small.
    """
    x, y, width, height = gl.rectangle(VIEWPORT)
    size = (max(1, x + width), max(1, y + height)) if is_whole else (_SCRATCH_SIDE,) * 2
    viewport = (x, y, width, height) if is_whole else (0, 0, *size)
    blending = [] if is_blended else [gl.switch(False, BLEND, 0)]
    with (
        gl.temporary("Renderbuffers") as image,
        gl.temporary("Framebuffers") as framebuffer,
        gl.changed(
            gl.framebuffer(framebuffer),
            gl.read_from(framebuffer),
            gl.setting(_RENDERBUFFER_BINDING, gl.glBindRenderbuffer, RENDERBUFFER, image),
            gl.viewport(*viewport),
            *gl.color_masks(True),
            *gl.plain_pixels(),
            *blending,
            off=[DEPTH_TEST, SCISSOR_TEST, STENCIL_TEST],
        ),
    ):
        gl.glRenderbufferStorage(RENDERBUFFER, _RGBA32F, *size)
        gl.glFramebufferRenderbuffer(DRAW_FRAMEBUFFER, _COLOR0, RENDERBUFFER, image)
        gl.glClearBufferfv(_COLOR, 0, ctypes.c_void_p(BACKDROP.ctypes.data))
        if not gl.samples_of(redraw.issue):
            return np.zeros((0, 4), "f4")
        return gl.read_pixels(0, *size, "f4")
