"""Text and rectangles, as vertex data. Positions are in HUD units from the top left."""

import struct
from functools import lru_cache

import numpy as np

from sandbox.hud.glyphs import GLYPH, Glyphs

Color = int  # 0xRRGGBBAA
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
Area = tuple[float, float]  # the window's width and height

TEXT_SIZE = 13
CORNERS = "top-left", "top-right", "bottom-left", "bottom-right"

CORNER = struct.Struct("<4f4s")
QUAD_BYTES = 4 * CORNER.size
_SOLID = (0.5,) * 4  # the atlas's first texel
# The fields of a `GLYPH` that go into each corner of its quad. The last makes room for the colour.
_QUAD_FIELDS = np.array([(1, 2, 5, 6, 0), (3, 2, 7, 6, 0), (3, 4, 7, 8, 0), (1, 4, 5, 8, 0)])


# The glyphs, the pen's x and y in pixels, and the colour. A rectangle is one glyph. A named tuple
# takes too long to make.
_Run = tuple[bytes, int, int, Color]


def without(box: Box, hole: Box) -> list[Box]:
    left, top, right, bottom = box
    x, y = max(left, hole[0]), max(top, hole[1])
    last_x, last_y = min(right, hole[2]), min(bottom, hole[3])
    if x >= last_x or y >= last_y:
        return [box]
    above, below = (left, top, right, y), (left, last_y, right, bottom)
    parts = above, below, (left, y, x, last_y), (last_x, y, right, last_y)
    return [part for part in parts if part[0] < part[2] and part[1] < part[3]]


def moved(box: Box, x: int, y: int) -> Box:
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


class Canvas:
    """Collects two layers, so that a panel can be sized after its text and still lie under it."""

    def __init__(self, glyphs: Glyphs, scale: float) -> None:
        self.scale = scale
        self._glyphs = glyphs
        # Most of the HUD is the same from one refresh to the next.
        self.width = lru_cache(maxsize=512)(self._width)
        self.clear()

    def clear(self) -> None:
        self.panels: list[Box] = []
        self._under: list[_Run] = []
        self._over: list[_Run] = []

    def quads(self) -> bytes:
        """All that has been drawn, laid out at once."""
        if not (self._under or self._over):
            return b""
        packed, xs, ys, colors = zip(*self._under, *self._over, strict=True)
        glyphs = np.frombuffer(b"".join(packed), "f4").reshape(-1, 9)
        advances, lefts, _, rights = glyphs.T[:4]
        counts = np.array(list(map(len, packed))) // GLYPH.size  # of each run's glyphs
        firsts = counts.cumsum() - counts
        # As if all runs were one line, and then each is shifted to its own start.
        pens = np.append(0.0, advances.cumsum(dtype="f8"))
        shifts = xs - pens[firsts]
        pens = np.rint(pens[:-1] + shifts.repeat(counts))
        corners = glyphs[:, _QUAD_FIELDS]
        corners[..., 0] += pens[:, None]
        corners[..., 1] += np.repeat(ys, counts)[:, None]
        corner_colors = corners.view(">u4")[..., 4]
        corner_colors[:] = np.repeat(colors, counts)[:, None]
        is_visible = rights > lefts  # A space is not.
        quads: bytes = corners[is_visible].tobytes()
        return quads

    def move_to(self, corner: str, area: Area, margin: float) -> tuple[int, int]:
        """Move all that is drawn, so that the first panel is in that corner. Returns the shift."""
        left, top, right, bottom = self.panels[0]
        room = self.box(margin, margin, area[0] - 2 * margin, area[1] - 2 * margin)
        x = room[0] - left if "left" in corner else room[2] - right
        y = room[1] - top if "top" in corner else max(room[3] - bottom, -top)
        self.panels = [moved(panel, x, y) for panel in self.panels]
        for runs in self._under, self._over:
            runs[:] = [(glyphs, pen + x, base + y, color) for glyphs, pen, base, color in runs]
        return x, y

    def box(self, x: float, y: float, width: float, height: float) -> Box:
        left, top, right, bottom = (round(n * self.scale) for n in (x, y, x + width, y + height))
        return left, top, right, bottom

    def panel(self, box: Box, color: Color, over: bool = True, hole: Box | None = None) -> None:
        """Whatever else is drawn must lie on one."""
        self.panels.append(box)
        for part in without(box, hole) if hole else [box]:
            (self._over if over else self._under).append(_solid(part, color))

    def rectangle(self, x: float, y: float, width: float, height: float, color: Color) -> None:
        self._over.append(_solid(self.box(x, y, width, height), color))

    def text(
        self,
        text: str,
        x: float,
        baseline: float,
        color: Color,
        size: int = TEXT_SIZE,
        right: bool = False,
    ) -> None:
        """Draw from `x`, or up to it if `right`."""
        if right:
            x -= self.width(text, size)
        glyphs = self._glyphs.packed(text, round(size * self.scale))
        self._over.append((glyphs, round(x * self.scale), round(baseline * self.scale), color))

    def _width(self, text: str, size: int) -> float:
        return self._glyphs.width(text, round(size * self.scale)) / self.scale

    def cut(self, text: str, width: float) -> str:
        """As much of the text as fits into the width, with dots for the rest."""
        if self.width(text[:200], TEXT_SIZE) <= width:
            return text
        return self.wrap(text[:200].replace(" ", "\xa0"), width - 10)[0] + "..."

    def wrap(self, text: str, width: float, size: int = TEXT_SIZE) -> list[str]:
        if self.width(text, size) <= width:
            return [text]
        lines = []
        line = ""
        used = 0.0
        for character in text:
            advance = self.width(character, size)
            if used + advance > width and line:
                head, _, tail = line.rpartition(" ")
                if not head.strip():  # There is no space to break at.
                    head, tail = line, ""
                lines.append(head)
                line = tail
                used = self.width(line, size)
            line += character
            used += advance
        return [*lines, line]


def _solid(box: Box, color: Color) -> _Run:
    return GLYPH.pack(0, *box, *_SOLID), 0, 0, color
