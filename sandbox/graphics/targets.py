"""Offscreen framebuffers, kept so that a change of quality level allocates nothing."""

from typing import NamedTuple

import moderngl

from sandbox.gpu.adapter import MultisampledTarget, recast
from sandbox.measure.spans import doing
from sandbox.sizes import Size

OUR_DEPTH = object()  # marks a depth texture that suits itself to the sampler that reads it


class TargetFormat(NamedTuple):
    size: Size
    dtype: str = "f1"  # of its RGBA textures, as moderngl names it
    colors: int = 1
    depth: bool = False
    samples: int = 0


def make_target(ctx: moderngl.Context, wanted: TargetFormat) -> moderngl.Framebuffer:
    """Cleared, which also makes the driver find the memory now and not at its first use."""
    size, dtype, colors, depth, samples = wanted
    textures = [ctx.texture(size, 4, samples=samples, dtype=dtype) for _ in range(colors)]
    depth_buffer: moderngl.Texture | moderngl.Renderbuffer | None = None
    if depth and samples:
        depth_buffer = ctx.depth_renderbuffer(size, samples=samples)
    elif depth:
        depth_buffer = _depth_texture(ctx, size)
    if not samples:
        for texture in textures:
            texture.repeat_x = texture.repeat_y = False
            if dtype == "nu2":  # moderngl takes it for integers, which cannot be filtered.
                texture.filter = moderngl.LINEAR, moderngl.LINEAR
    target = ctx.framebuffer(textures, depth_buffer)
    target.clear()
    return recast(target, MultisampledTarget) if samples else target


def _depth_texture(ctx: moderngl.Context, size: Size) -> moderngl.Texture:
    texture = ctx.depth_texture(size)
    texture.repeat_x = texture.repeat_y = False
    texture.compare_func = ""
    texture.filter = moderngl.NEAREST, moderngl.NEAREST
    texture.extra = OUR_DEPTH
    return texture


class Targets:
    """Gives the same framebuffer for a format and number, uncleared, until it is forgotten."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self._ctx = ctx
        self._kept: dict[tuple[TargetFormat, int], moderngl.Framebuffer] = {}

    def forget(self) -> None:
        self._kept.clear()

    def forget_size(self, size: Size) -> None:
        self._kept = {key: target for key, target in self._kept.items() if key[0].size != size}

    def get(self, wanted: TargetFormat, number: int = 0) -> moderngl.Framebuffer:
        """`number` tells apart several of one format."""
        if (wanted, number) not in self._kept:
            with doing("making framebuffers"):
                self._kept[wanted, number] = make_target(self._ctx, wanted)
        return self._kept[wanted, number]


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
