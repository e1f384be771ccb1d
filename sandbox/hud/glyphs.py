"""Glyphs, drawn into one texture as they are first needed."""

import struct
import unicodedata
from collections.abc import Callable
from contextlib import suppress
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


class _AtlasFullError(Exception):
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
    """Each size is drawn at its true pixel size and never scaled, which keeps text sharp.

    If it `has_shadows`, a second channel holds each glyph again, a little lower and to the right.
    """

    def __init__(
        self, ctx: moderngl.Context, font_path: Path | None, has_shadows: bool = False
    ) -> None:
        self._channels = 2 if has_shadows else 1
        self.texture = ctx.texture((_SIDE, _SIDE), self._channels)
        self.texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        # Panels and bars sample this texel.
        self.texture.write(b"\xff" * self._channels, viewport=(0, 0, 1, 1))
        self._fonts = _Table(partial(load_font, font_path))  # by size
        self.clear()

    def clear(self) -> None:
        # Both go by size, and then by character.
        self._packed = _Table(lambda size: _Table(partial(self._add, size=size)))
        self._advances = _Table(lambda size: _Table(partial(self._advance, size=size)))
        self._x = 1  # of the next glyph, after the solid texel
        self._y = 0
        self._row_height = 1

    def making_room(self, lay_out: Callable[[], None]) -> None:
        """Call `lay_out`. If the texture fills up, start over with just its glyphs."""
        try:
            lay_out()
        except _AtlasFullError:
            self.clear()
            with suppress(_AtlasFullError):
                lay_out()

    def packed(self, text: str, size: int) -> bytes:
        """A `GLYPH` for each character."""
        return b"".join(map(self._packed[size].__getitem__, text))

    def width(self, text: str, size: int) -> float:
        width: float = sum(map(self._advances[size].__getitem__, text))
        return width

    def _advance(self, character: str, size: int) -> float:
        return float(GLYPH.unpack(self._packed[size][character])[0])

    def _add(self, character: str, size: int) -> bytes:
        font = self._fonts[size]
        text = _nearest(character, font)
        if text == " ":
            return GLYPH.pack(font.getlength(text), *[0] * 8)
        left, top, right, bottom = map(int, font.getbbox(text, anchor="ls"))
        drops = (0, max(1, size // 16))[: self._channels]
        width = min(_SIDE, max(1, right - left) + drops[-1])
        height = max(1, bottom - top) + drops[-1]
        if self._x + width > _SIDE:
            self._x = 0
            self._y += self._row_height
            self._row_height = 0
        if self._y + height > _SIDE:
            raise _AtlasFullError
        channels = [Image.new("L", (width, height)) for _ in drops]
        for channel, drop in zip(channels, drops, strict=True):
            ImageDraw.Draw(channel).text((drop - left, drop - top), text, 255, font, anchor="ls")
        image = Image.merge("LA"[: self._channels], channels)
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
