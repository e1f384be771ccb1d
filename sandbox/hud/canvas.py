"""Text and rectangles, as vertex data. Positions are in HUD units from the top left."""

import struct
from functools import lru_cache

from sandbox.hud.glyphs import Glyphs

Color = int  # 0xRRGGBBAA
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
Area = tuple[float, float]  # the window's width and height

TEXT_SIZE = 13

CORNER = struct.Struct("<4f4s")
QUAD = struct.Struct("<" + "4f4s" * 4)
_SOLID = (0.5,) * 4  # the atlas's first texel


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


def without(box: Box, hole: Box) -> list[Box]:
    left, top, right, bottom = box
    x, y = max(left, hole[0]), max(top, hole[1])
    last_x, last_y = min(right, hole[2]), min(bottom, hole[3])
    if x >= last_x or y >= last_y:
        return [box]
    above, below = (left, top, right, y), (left, last_y, right, bottom)
    parts = above, below, (left, y, x, last_y), (last_x, y, right, last_y)
    return [part for part in parts if part[0] < part[2] and part[1] < part[3]]


class Canvas:
    """Collects two layers, so that a panel can be sized after its text and still lie under it."""

    def __init__(self, glyphs: Glyphs, scale: float) -> None:
        self.scale = scale
        self.under: list[bytes] = []
        self.over: list[bytes] = []
        self.panels: list[Box] = []
        self._glyphs = glyphs
        # Most of the HUD is the same from one refresh to the next.
        self.width = lru_cache(maxsize=512)(self._width)
        self._run = lru_cache(maxsize=512)(self._lay_out)

    def clear(self) -> None:
        self.under, self.over, self.panels = [], [], []

    def box(self, x: float, y: float, width: float, height: float) -> Box:
        left, top, right, bottom = (round(n * self.scale) for n in (x, y, x + width, y + height))
        return left, top, right, bottom

    def panel(self, box: Box, color: Color, over: bool = True, hole: Box | None = None) -> None:
        """Whatever else is drawn must lie on one."""
        self.panels.append(box)
        for part in without(box, hole) if hole else [box]:
            (self.over if over else self.under).append(quad(*part, color, _SOLID))

    def rectangle(self, x: float, y: float, width: float, height: float, color: Color) -> None:
        self.over.append(quad(*self.box(x, y, width, height), color, _SOLID))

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

    def cut(self, text: str, width: float) -> str:
        """As much as fits, with dots for the rest."""
        if self.width(text[:200], TEXT_SIZE) <= width:
            return text
        return self.wrap(text[:200].replace(" ", "\xa0"), width - 10)[0] + "..."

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
