"""An OBJ file's text as arrays. It is read in blocks, so that a large one takes little memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sandbox.errors import InputError
from sandbox.world.arrays import Floats
from sandbox.world.tree import Indices

_BLOCK = 1 << 20
_SPACE = ord(" ")
_NEWLINE = ord("\n")
_SLASH = ord("/")
_LOWER_CASE = 0x20  # the bit that makes a letter so


class Elements(NamedTuple):
    """Faces, lines or points."""

    corners: NDArray[np.int32]  # a row each for positions, UVs and normals, from 0; -1 for none
    sizes: Indices
    lines: Indices  # of the block


def text_blocks(path: Path) -> Iterator[bytes]:
    """Whole statements, each at the start of its line, with no comments."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        while text := file.read(_BLOCK) + file.readline():
            while text.endswith("\\\n") and (more := file.readline()):
                text += more
            data = text.encode(errors="surrogateescape")
            if b"\0" in data[:200]:
                raise InputError(f"{path} is not UTF-8 text, and may be UTF-16; save it as UTF-8")
            if b"\\" in data:
                data = data.replace(b"\\\n", b" ")
            if b"#" in data:
                data = re.sub(rb"#(?<!\S#).*", b"", data)
            data = b"\n" + data + b"\n"
            characters = np.frombuffer(data, "u1")
            following = characters[1:][characters[:-1] == _NEWLINE]
            if np.isin(following, (_SPACE, ord("\t"))).any():
                data = re.sub(rb"\n[ \t]+", b"\n", data)
            yield data[1:]


class ObjBlock:
    """One of `text_blocks`. Asking for a keyword's lines takes them out of `statements`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._characters = np.frombuffer(data + b"  ", "u1")
        ends = np.flatnonzero(self._characters == _NEWLINE) + 1
        self._starts = np.concatenate([[0], ends[:-1]])
        self._lengths = ends - self._starts
        self._unread = self._lengths > 1

    def lines(self, keyword: str) -> NDArray[np.bool]:
        found: NDArray[np.bool] = self._characters[self._starts + len(keyword)] <= _SPACE
        for place, letter in enumerate(keyword.encode()):
            found &= self._characters[self._starts + place] | _LOWER_CASE == letter
        self._unread &= ~found
        return found

    def triangle_count(self) -> int:
        faces = self.lines("f")
        is_all = faces[:-1].all() and self._lengths[-1] == 1
        blank = (self._characters if is_all else self._selected(faces)) <= _SPACE
        words = np.count_nonzero(blank[1:] > blank[:-1])  # by their ends
        return int(words - 3 * faces.sum())  # A face has a keyword, and two more corners.

    def vectors(self, keyword: str, least: int) -> Floats:
        """A row a line, padded with NaN."""
        text, _, sizes = self._words(keyword)
        if sizes.min(initial=least) < least:
            raise ValueError(f"a `{keyword}` line has too few numbers")
        rows = np.full((len(sizes), 7 if sizes.max(initial=0) > 3 else 3), np.nan)
        places = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        numbers = _numbers(text.tobytes(), "f8", len(places), keyword)
        owners = np.arange(len(sizes)).repeat(sizes)
        kept = places < 7
        rows[owners[kept], places[kept]] = numbers[kept]
        return rows

    def elements(self, keyword: str, seen: list[int]) -> Elements:
        """`seen` is how many positions, UVs and normals came before this block."""
        text, words, sizes = self._words(keyword)
        lines = np.flatnonzero(self.lines(keyword))
        owners = np.searchsorted(words, np.flatnonzero(text == _SLASH), "right") - 1
        slashes = np.bincount(owners, minlength=len(words))
        text[text < _SPACE] = _SPACE
        filled = text.tobytes().replace(b"//", b"/0/").replace(b"/ ", b"/0 ").replace(b"/", b" ")
        numbers = _numbers(filled, "i8", len(words) + len(owners), keyword)
        firsts = (slashes + 1).cumsum() - slashes - 1
        corners = np.empty((3, len(words)), "i4")
        for row, kind in enumerate(("v", "vt", "vn")):
            given = np.where(slashes >= row, numbers.take(firsts + row, mode="clip"), 0)
            if given.min(initial=0) < 0:  # It counts back from its own line.
                before = seen[row] + self.lines(kind).cumsum()[lines].repeat(sizes)
                given = np.where(given < 0, before + 1 + given, given)
            corners[row] = (given - 1).clip(-1, 2**31 - 1)
        return Elements(corners, sizes, lines)

    def statements(self) -> Iterator[tuple[int, str, str]]:
        """The lines that nothing has asked for: each one's place, keyword and rest."""
        for line in np.flatnonzero(self._unread).tolist():
            text = self._data[self._starts[line] : self._starts[line] + self._lengths[line]]
            keyword, rest = [*text.decode(errors="replace").split(maxsplit=1), "", ""][:2]
            yield line, keyword.lower(), rest.strip()

    def _selected(self, lines: NDArray[np.bool]) -> NDArray[np.uint8]:
        return self._characters[:-2][lines.repeat(self._lengths)]

    def _words(self, keyword: str) -> tuple[NDArray[np.uint8], Indices, Indices]:
        """Those lines without their keyword, where each word starts, and how many each line has."""
        lines = self.lines(keyword)
        text = self._selected(lines)
        ends = self._lengths[lines].cumsum()
        for place in range(len(keyword)):
            text[ends - self._lengths[lines] + place] = _SPACE
        blank = text <= _SPACE
        words = np.flatnonzero(blank[:-1] > blank[1:]) + 1
        return text, words, np.diff(np.searchsorted(words, ends), prepend=0)


def _numbers(text: bytes, dtype: str, count: int, keyword: str) -> NDArray[Any]:
    with suppress(ValueError):
        numbers = np.fromstring(text, dtype, sep=" ") if count else np.empty(0, dtype)
        if len(numbers) == count:
            return numbers
    raise ValueError(f"a `{keyword}` line has something other than numbers, or decimal commas")
