"""What a scene writes with `self.text`: part of its picture, but always at full resolution."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import moderngl
import numpy as np

from sandbox.hud.canvas import Canvas
from sandbox.hud.glyphs import AtlasFullError, Glyphs
from sandbox.hud.painter import Quads, quad_indices
from sandbox.sizes import Size
from sandbox.world.camera import Camera
from sandbox.world.text import Text

_FULL_HEIGHT = (
    720  # A size is in pixels of a picture this high, so a video looks as the window did.
)
_LEAST_SIZE, _MOST_SIZE = 9, 400
_LINE, _MARGIN = 1.25, 0.4  # of the size


class SceneText:
    def __init__(self, ctx: moderngl.Context, font: Path | None) -> None:
        self._ctx = ctx
        self._glyphs = Glyphs(ctx, font)
        self._canvas = Canvas(self._glyphs, 1.0)
        self._quads = Quads(ctx, quad_indices(ctx), "UPRIGHT")
        self._quads.shader["u_source"] = self._glyphs.texture

    def draw(self, texts: Iterable[Text], camera: Camera, size: Size) -> None:
        texts = list(texts)
        try:
            self._lay_out(texts, camera, size)
        except AtlasFullError:  # Start over with just what is on screen now.
            self._glyphs.clear()
            self._canvas = Canvas(self._glyphs, 1.0)
            with suppress(AtlasFullError):
                self._lay_out(texts, camera, size)
        self._quads.upload(b"".join(self._canvas.over), size)
        self._ctx.enable_only(moderngl.BLEND)
        self._quads.shader.call(
            self._quads.vertex_array.render, moderngl.TRIANGLES, self._quads.corners
        )

    def _lay_out(self, texts: list[Text], camera: Camera, size: Size) -> None:
        canvas, (width, height) = self._canvas, size
        canvas.clear()
        in_world = any(len(text.position) == 3 for text in texts)
        to_screen = camera.view_projection if in_world else np.identity(4)
        for string, position, wanted, rgba in texts:
            pixels = min(_MOST_SIZE, max(_LEAST_SIZE, round(wanted * height / _FULL_HEIGHT)))
            lines = string[:10_000].splitlines()
            widths = [canvas.width(line, pixels) for line in lines]
            block = max(widths, default=0), _LINE * pixels * len(lines)
            if len(position) == 3:
                *clip, depth = np.append(position, 1) @ to_screen
                if not (depth > 0 and max(map(abs, clip)) < 2 * depth and abs(clip[2]) < depth):
                    continue
                x, y = (clip[0] / depth + 1) / 2 * width, (1 - clip[1] / depth) / 2 * height
            else:
                margin = _MARGIN * pixels
                x = _inside(position[0] * width, block[0] / 2 + margin, width)
                y = _inside((1 - position[1]) * height, block[1] / 2 + margin, height)
            color = int.from_bytes(bytes(round(255 * min(1, max(0, c))) for c in rgba), "big")
            for number, (line, across) in enumerate(zip(lines, widths, strict=True)):
                left, base = x - across / 2, y - block[1] / 2 + pixels * (_LINE * number + 0.95)
                drop = max(1, pixels // 16)  # A shadow keeps it legible on any picture.
                canvas.text(line, left + drop, base + drop, (color & 0xFF) * 3 // 4, pixels)
                canvas.text(line, left, base, color, pixels)


def _inside(centre: float, half: float, length: float) -> float:
    return max(half, min(length - half, centre))
