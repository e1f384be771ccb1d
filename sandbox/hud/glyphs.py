"""Glyphs, drawn into one texture as they are first needed."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

import moderngl
from PIL import Image, ImageDraw, ImageFont

from sandbox.errors import InputError

Font = ImageFont.FreeTypeFont

_SIDE = 1024
_NO_SUCH_CHARACTER = "\U0010fffd"


class Glyph(NamedTuple):
    advance: float
    left: int  # of its box, from the pen on the baseline
    top: int
    width: int
    height: int
    u: int
    v: int


class AtlasFullError(Exception):
    pass


def load_font(path: Path | None, size: int) -> Font:
    if path is None:
        font = ImageFont.load_default(size)
        assert isinstance(font, Font)
        return font
    try:
        return Font(path, size)
    except OSError:
        raise InputError(f"cannot read {path} as a TrueType or OpenType font") from None


class Glyphs:
    """Each size is drawn at its true pixel size and never scaled, which keeps text sharp."""

    def __init__(self, ctx: moderngl.Context, font_path: Path | None) -> None:
        self.texture = ctx.texture((_SIDE, _SIDE), 1)
        self.texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        self.texture.write(b"\xff", viewport=(0, 0, 1, 1))  # Panels and bars sample this texel.
        self._font_path = font_path
        self._fonts: dict[int, Font] = {}
        self.clear()

    def clear(self) -> None:
        self._known: dict[tuple[str, int], Glyph] = {}
        self._x, self._y, self._row_height = 1, 0, 1

    def get(self, character: str, size: int) -> Glyph:
        return self._known.get((character, size)) or self._add(character, size)

    def _font(self, size: int) -> Font:
        if size not in self._fonts:
            self._fonts[size] = load_font(self._font_path, size)
        return self._fonts[size]

    def _add(self, character: str, size: int) -> Glyph:
        font = self._font(size)
        shown = _nearest(character, font)
        self._known[character, size] = self._draw(shown, font, font.getbbox(shown, anchor="ls"))
        return self._known[character, size]

    def _draw(self, text: str, font: Font, box: tuple[float, float, float, float]) -> Glyph:
        left, top, right, bottom = map(int, box)
        width, height = min(_SIDE, max(1, right - left)), max(1, bottom - top)
        if self._x + width > _SIDE:
            self._x, self._y, self._row_height = 0, self._y + self._row_height, 0
        if self._y + height > _SIDE:
            raise AtlasFullError
        image = Image.new("L", (width, height))
        ImageDraw.Draw(image).text((-left, -top), text, 255, font, anchor="ls")
        self.texture.write(image.tobytes(), viewport=(self._x, self._y, width, height))
        glyph = Glyph(font.getlength(text), left, top, width, height, self._x, self._y)
        self._x, self._row_height = self._x + width, max(self._row_height, height)
        return glyph


def _nearest(character: str, font: Font) -> str:
    """The character or, if the font lacks it, its letter without the accent."""
    if not character.isprintable():
        return " "
    if character.isascii() or bytes(font.getmask(character)) != bytes(
        font.getmask(_NO_SUCH_CHARACTER)
    ):
        return character
    return unicodedata.normalize("NFKD", character)[0]
