"""Glyphs, drawn into one texture as they are first needed."""

import struct
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import moderngl
from PIL import Image, ImageDraw, ImageFont

from sandbox.errors import InputError

Font = ImageFont.FreeTypeFont

_SIDE = 1024
_NO_SUCH_CHARACTER = "\U0010fffd"


# An advance; a box from the pen on the baseline; and the texels at two corners of that box.
GLYPH = struct.Struct("9f")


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


class _Table(dict[Any, Any]):
    """It makes what it lacks, so that `map` can look up a whole text with no step in Python."""

    def __init__(self, make: Callable[[Any], Any]) -> None:
        self._make = make

    def __missing__(self, key: Any) -> Any:
        self[key] = self._make(key)
        return self[key]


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
        self._packed: dict[int, _Table] = {}  # by size, then by character
        self._advances: dict[int, _Table] = {}
        self._x = 1  # of the next glyph, after the solid texel
        self._y = 0
        self._row_height = 1

    def packed(self, text: str, size: int) -> bytes:
        """A `GLYPH` for each character."""
        if size not in self._packed:
            self._packed[size] = _Table(partial(self._add, size=size))
        return b"".join(map(self._packed[size].__getitem__, text))

    def width(self, text: str, size: int) -> float:
        if size not in self._advances:
            self._advances[size] = _Table(lambda each: GLYPH.unpack(self.packed(each, size))[0])
        width: float = sum(map(self._advances[size].__getitem__, text))
        return width

    def _font(self, size: int) -> Font:
        if size not in self._fonts:
            self._fonts[size] = load_font(self._font_path, size)
        return self._fonts[size]

    def _add(self, character: str, size: int) -> bytes:
        font = self._font(size)
        text = _nearest(character, font)
        if text == " ":
            return GLYPH.pack(font.getlength(text), *[0] * 8)
        left, top, right, bottom = map(int, font.getbbox(text, anchor="ls"))
        width = min(_SIDE, max(1, right - left))
        height = max(1, bottom - top)
        if self._x + width > _SIDE:
            self._x = 0
            self._y += self._row_height
            self._row_height = 0
        if self._y + height > _SIDE:
            raise AtlasFullError
        image = Image.new("L", (width, height))
        ImageDraw.Draw(image).text((-left, -top), text, 255, font, anchor="ls")
        self.texture.write(image.tobytes(), viewport=(self._x, self._y, width, height))
        box = left, top, left + width, top + height
        texels = self._x, self._y, self._x + width, self._y + height
        self._x += width
        self._row_height = max(self._row_height, height)
        return GLYPH.pack(font.getlength(text), *box, *texels)


def _nearest(character: str, font: Font) -> str:
    """The character or, if the font lacks it, its letter without the accent."""
    if not character.isprintable():
        return " "
    if character.isascii():
        return character
    is_missing = bytes(font.getmask(character)) == bytes(font.getmask(_NO_SUCH_CHARACTER))
    return unicodedata.normalize("NFKD", character)[0] if is_missing else character
