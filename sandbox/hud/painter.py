"""The HUD as a kept picture, so that an ordinary frame only blends it, in one draw call."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import moderngl
import numpy as np

from sandbox.gpu.adapter import unwatched
from sandbox.gpu.gl import copy_to_texture
from sandbox.gpu.state import BLENDING
from sandbox.gpu.texture_units import HUD_UNIT
from sandbox.graphics.nodes.buffers import refill
from sandbox.graphics.shader import built_in
from sandbox.graphics.targets import TargetFormat, make_target
from sandbox.hud.canvas import CORNER, QUAD_BYTES, Box, without
from sandbox.hud.graph import SLOTS
from sandbox.sizes import Size
from sandbox.timing.slices import Area

_TWO_TRIANGLES = 0, 1, 2, 0, 2, 3
_PREMULTIPLIED = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA


class Layout(NamedTuple):
    size: Size
    quads: bytes
    panels: Sequence[Box]  # Nothing is drawn outside them.
    graph: Box | None


class Quads:
    """Any number of them, drawn in one call."""

    def __init__(self, ctx: moderngl.Context, *defines: str) -> None:
        self.shader = built_in(ctx, "hud.glsl", defines=defines)
        self.shader["u_source"] = HUD_UNIT
        self.corners = 0
        self._buffer = ctx.buffer(reserve=QUAD_BYTES, dynamic=True)
        content = [(self._buffer, "2f 2f 4f1", "in_position", "in_texel", "in_color")]
        self._indices = ctx.buffer(reserve=4)
        self._room = 0  # the quads that there are indices for
        self.vertex_array = self.shader.vertex_array(content, self._indices)

    def upload(self, vertices: bytes, size: Size) -> None:
        # Always whole, into new memory: Apple's driver stalls on a write to a buffer in use.
        self._buffer.orphan(len(vertices) or QUAD_BYTES)
        self._buffer.write(vertices)
        count = len(vertices) // QUAD_BYTES
        if count > self._room:
            self._room = 2 * count
            refill(self._indices, 4 * np.arange(self._room)[:, None] + _TWO_TRIANGLES, "u4")
        self.corners = len(_TWO_TRIANGLES) * count
        self.shader["u_screen"] = size


class Painter:
    """It shows a copy of what it paints, because llvmpipe starts a new round of rendering for each
    draw that reads a framebuffer's texture.

    Below the picture, that copy holds the graph: a row for each bar, and all of them twice, so that
    one quad shows them from any bar on.
    """

    def __init__(self, ctx: moderngl.Context, atlas: moderngl.Texture) -> None:
        self._ctx = ctx
        self._atlas = atlas
        self._contents = Quads(ctx)
        self._shown = Quads(ctx, "SHOW", "UPRIGHT")
        self._layout = Layout((0, 0), b"", (), None)
        self._canvas = make_target(ctx, TargetFormat((1, 1)))
        self._bars = [b""] * SLOTS
        self._staged = ctx.buffer(reserve=4, dynamic=True)
        self._write_staged = unwatched(self._staged.write)
        self._make_picture((1, 1))

    def paint(self, layout: Layout) -> bool:
        """True if the texture is new, and so lacks the graph's bars."""
        old = self._layout
        self._layout = layout
        if layout == old:
            return False
        boxes = list(_disjoint(layout.panels))
        self._show(boxes)
        if not boxes:
            return False
        self._contents.upload(layout.quads, layout.size)
        width, height = layout.size
        with_graph = width, height + 2 * SLOTS
        is_new = self._picture.size != with_graph
        if is_new:
            self._canvas = make_target(self._ctx, TargetFormat(layout.size))
            self._make_picture(with_graph)
        self._draw_contents(boxes)
        return is_new

    def set_bars(self, bars: Sequence[bytes], oldest: int) -> None:
        """The pixels of each slot."""
        self._bars = list(bars)
        self._write_bars(0, self._bars * 2, oldest)

    def add_bar(self, slot: int, pixels: bytes) -> None:
        """Replace the oldest bar. The first copies show only once the ring starts over."""
        self._bars[slot] = pixels
        if slot == SLOTS - 1:
            self._write_bars(0, self._bars, 0)
        else:
            self._write_bars(SLOTS + slot, [pixels], slot + 1)

    def _write_bars(self, first: int, bars: list[bytes], oldest: int) -> None:
        if graph := self._layout.graph:
            place = 0, self._layout.size[1] + first, graph[3] - graph[1], len(bars)
            # From plain memory, NVIDIA's driver would wait for the GPU to finish with the texture.
            pixels = b"".join(bars)
            self._staged.orphan(len(pixels))
            self._write_staged(pixels)
            self._write_picture(self._staged, place)
            self._shown.shader.uniforms.setters["u_oldest"](oldest)

    def draw(self) -> None:
        if self._shown.corners:
            self._ctx.enable_only(moderngl.BLEND)
            self._ctx.blend_func = _PREMULTIPLIED
            self._shown.vertex_array.render(moderngl.TRIANGLES, self._shown.corners)
            self._ctx.blend_func = BLENDING

    def draw_as_set(self) -> None:
        if self._shown.corners:
            self._picture.use(HUD_UNIT)
            self._shown.vertex_array.render(moderngl.TRIANGLES, self._shown.corners)

    def _make_picture(self, size: Size) -> None:
        self._picture = self._ctx.texture(size, 4)
        self._write_picture = unwatched(self._picture.write)  # A bar is too small to be a hitch.

    def _show(self, boxes: list[Box]) -> None:
        corners = []
        if graph := self._layout.graph:  # It comes first, to lie under the rest.
            _, _, right, bottom = graph
            first_row = self._layout.size[1]
            for x, y in _corners(graph):
                row = first_row + SLOTS if x == right else first_row
                corners.append(CORNER.pack(x, y, bottom - y, row, b"\xff" * 4))
        for box in boxes:
            corners += [CORNER.pack(x, y, x, y, bytes(4)) for x, y in _corners(box)]
        self._shown.upload(b"".join(corners), self._layout.size)

    def _draw_contents(self, boxes: list[Box]) -> None:
        ctx = self._ctx
        screen = ctx.fbo
        areas = list(_viewports(boxes, self._layout.size))
        self._canvas.use()
        for area in areas:
            self._canvas.clear(viewport=area)
        ctx.enable_only(moderngl.BLEND)
        ctx.blend_func = BLENDING
        self._atlas.use(HUD_UNIT)
        self._contents.vertex_array.render(moderngl.TRIANGLES, self._contents.corners)
        for area in areas:
            copy_to_texture(self._picture, HUD_UNIT, area)
        screen.use()


def _corners(box: Box) -> tuple[tuple[int, int], ...]:
    left, top, right, bottom = box
    return (left, top), (right, top), (right, bottom), (left, bottom)


def _viewports(boxes: Sequence[Box], size: Size) -> Iterator[Area]:
    """As much of each as lies in a picture of that size."""
    for left, top, right, bottom in boxes:
        area = Area(left, top, right - left, bottom - top).within(Area(0, 0, *size))
        if area.pixels:
            yield area


def _disjoint(boxes: Sequence[Box]) -> Iterator[Box]:
    """Cut overlapping boxes apart, so that the picture is blended only once."""
    for place, box in enumerate(boxes):
        parts = [box]
        for earlier in boxes[:place]:
            parts = [rest for part in parts for rest in without(part, earlier)]
        yield from parts
