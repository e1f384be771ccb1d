"""Text and rectangles, as vertex data. Positions are in HUD units from the top left."""

import struct
from functools import lru_cache

from sandbox.hud.glyphs import Glyphs

Color = int  # 0xRRGGBBAA

TEXT_SIZE = 13
_PLATE = 0xFFFFFF00  # No alpha tells the shader to put the glyph on black.

QUAD = struct.Struct("<" + "4f4s" * 4)


def quad(
    left: float, top: float, right: float, bottom: float, color: Color, texels: tuple[float, ...]
) -> bytes:
    rgba = color.to_bytes(4, "big")
    u, v, last_u, last_v = texels
    return QUAD.pack(
        left, top, u, v, rgba,
        right, top, last_u, v, rgba,
        right, bottom, last_u, last_v, rgba,
        left, bottom, u, last_v, rgba,
    )  # fmt: skip


class Canvas:
    """Collects two layers, so that a panel can be sized after its text and still lie under it."""

    def __init__(self, glyphs: Glyphs, scale: float) -> None:
        self.scale = scale
        self.under: list[bytes] = []
        self.over: list[bytes] = []
        self._glyphs = glyphs
        # Most of the HUD is the same from one refresh to the next.
        self.width = lru_cache(maxsize=512)(self._width)
        self._run = lru_cache(maxsize=512)(self._lay_out)

    def clear(self) -> None:
        self.under, self.over = [], []

    def rectangle(
        self, x: float, y: float, width: float, height: float, color: Color, over: bool = False
    ) -> None:
        left, top, right, bottom = (round(n * self.scale) for n in (x, y, x + width, y + height))
        (self.over if over else self.under).append(
            quad(left, top, right, bottom, color, (0.5,) * 4)
        )

    def text(
        self,
        text: str,
        x: float,
        baseline: float,
        color: Color,
        size: int = TEXT_SIZE,
        right: bool = False,
    ) -> float:
        """Draw from `x`, or up to it if `right`. Returns the width."""
        width = self.width(text, size)
        self.over.append(self._run(text, x - width if right else x, baseline, color, size))
        return width

    def plate(self, text: str, right: float, bottom: float) -> None:
        """White on black, as a single quad: a software renderer pays for each one."""
        *_, width, height, u, v = self._glyphs.plate(
            text, round(TEXT_SIZE * self.scale), round(3 * self.scale)
        )
        right, bottom = round(right * self.scale), round(bottom * self.scale)
        texels = (u, v, u + width, v + height)
        self.over.append(quad(right - width, bottom - height, right, bottom, _PLATE, texels))

    def wrap(self, text: str, width: float, size: int = TEXT_SIZE) -> list[str]:
        if self.width(text, size) <= width:
            return [text]
        lines, line, used = [], "", 0.0
        for character in text:
            advance = self.width(character, size)
            if used + advance > width and line:
                head, space, tail = line.rpartition(" ")
                lines.append(head if space and head.strip() else line)
                line = tail if space and head.strip() else ""
                used = self.width(line, size)
            line, used = line + character, used + advance
        return [*lines, line]

    def _width(self, text: str, size: int) -> float:
        get, pixels = self._glyphs.get, round(size * self.scale)
        return sum(get(character, pixels).advance for character in text) / self.scale

    def _lay_out(self, text: str, x: float, baseline: float, color: Color, size: int) -> bytes:
        get, pixels = self._glyphs.get, round(size * self.scale)
        pen, base = float(round(x * self.scale)), round(baseline * self.scale)
        quads = []
        for character in text:
            advance, left, top, width, height, u, v = get(character, pixels)
            if character != " ":
                left, top = round(pen) + left, base + top
                texels = (u, v, u + width, v + height)
                quads.append(quad(left, top, left + width, top + height, color, texels))
            pen += advance
        return b"".join(quads)
