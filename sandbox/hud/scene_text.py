"""What a scene writes with `self.text`: part of its picture, but always at full resolution."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from pathlib import Path

import moderngl
import numpy as np

from sandbox.hud.canvas import Canvas, Color
from sandbox.hud.glyphs import Glyphs
from sandbox.hud.painter import Quads
from sandbox.sizes import Size
from sandbox.world.camera import Camera
from sandbox.world.text import Text

# A size is in pixels of a picture this high, so a video looks as the window did.
_FULL_HEIGHT = 720
_LEAST_SIZE, _MOST_SIZE = 9, 400
_MOST_CHARACTERS = 10_000
_LINE, _MARGIN = 1.25, 0.4  # of the size


class SceneText:
    """Keeps its layout until the texts or the size change, or the camera for those in the world."""

    def __init__(self, ctx: moderngl.Context, font: Path | None) -> None:
        self._ctx = ctx
        self._glyphs = Glyphs(ctx, font, has_shadows=True)  # They keep it legible on any picture.
        self._canvas = Canvas(self._glyphs, 1.0)
        self._quads = Quads(ctx, "UPRIGHT", "SHADOWED")
        self._quads.shader["u_source"] = self._glyphs.texture
        self._laid_out: object = None

    def draw(self, texts: Iterable[Text], camera: Camera, size: Size) -> None:
        texts = list(texts)
        is_in_world = any(len(text.position) == 3 for text in texts)
        wanted = texts, size, camera.state() if is_in_world else None
        if wanted != self._laid_out:
            self._laid_out = wanted
            self._glyphs.making_room(lambda: self._lay_out(texts, camera, size))
            self._quads.upload(self._canvas.quads(), size)
        self._ctx.enable_only(moderngl.BLEND)
        self._quads.shader.call(
            self._quads.vertex_array.render, moderngl.TRIANGLES, self._quads.corners
        )

    def _lay_out(self, texts: list[Text], camera: Camera, size: Size) -> None:
        canvas = self._canvas
        width, height = size
        canvas.clear()
        projected = iter(_projected(texts, camera))
        for string, position, wanted, rgba in texts:
            pixels = _pixels(wanted, height)
            lines = string[:_MOST_CHARACTERS].splitlines()
            widths = list(map(self._glyphs.width, lines, repeat(pixels)))
            half_height = _LINE * pixels * len(lines) / 2
            if len(position) == 3:
                across, up, out, depth = next(projected)
                if not (abs(out) < depth and max(abs(across), abs(up)) < 2 * depth):
                    continue
                x = (across / depth + 1) / 2 * width
                y = (1 - up / depth) / 2 * height
            else:
                margin = _MARGIN * pixels
                x = _inside(position[0] * width, max(widths, default=0) / 2 + margin, width)
                y = _inside((1 - position[1]) * height, half_height + margin, height)
            color = _packed(rgba)
            base = y - half_height + 0.95 * pixels
            for line, line_width in zip(lines, widths, strict=True):
                canvas.text(line, x - line_width / 2, base, color, pixels)
                base += _LINE * pixels


def _projected(texts: list[Text], camera: Camera) -> list[list[float]]:
    """The places of those in the world, in clip space."""
    points = [(*text.position, 1) for text in texts if len(text.position) == 3]
    return (np.array(points) @ camera.view_projection).tolist() if points else []


@lru_cache(maxsize=256)
def _pixels(size: float, height: int) -> int:
    return min(_MOST_SIZE, max(_LEAST_SIZE, round(size * height / _FULL_HEIGHT)))


@lru_cache(maxsize=256)
def _packed(rgba: Sequence[float]) -> Color:
    return int.from_bytes(bytes(round(255 * min(1, max(0, each))) for each in rgba), "big")


def _inside(centre: float, half: float, length: float) -> float:
    return centre if half <= centre <= length - half else max(half, min(length - half, centre))
