"""How a picture is cut into slices, each of which the GPU finishes in a short time."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

# GPUs shade blocks of up to 8 by 8 pixels together, so a thinner piece would cost no less.
BAND_HEIGHT = 8
_WIDTH_STEP = 16
LEAST_PIXELS = BAND_HEIGHT * _WIDTH_STEP

_FIRST_GROWTH = 2.0
_LATER_GROWTH = 1.03  # Slow, so that a costly object after a stretch of sky is met in small slices.
_OVER_FLOOR = 3.0

_LEAST_ON_GPU = 4096  # pixels. No GPU shades much fewer at once.
_FIRST_ON_GPU = 16_384
_LONGEST = 0.7  # for a slice, unless one pixel takes nearly as long. Windows resets a GPU at 2 s.
_MOST_GROWTH = 8.0
_WASTEFUL = 1.2  # times a larger slice's time for each pixel
_FLOOR_DECAY = 0.95
_GOLDEN = (math.sqrt(5) - 1) / 2


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def within(self, other: "Area") -> "Area":
        x = max(self.x, other.x)
        y = max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        top = min(self.y + self.height, other.y + other.height)
        return Area(x, y, max(0, right - x), max(0, top - y))


class Remainder:
    """The part of an area that is yet to be drawn. It gives out each pixel once.

    It goes through bands in a scattered order, from the middle, so that any few of them cost about
    as much as the picture does on average.
    """

    def __init__(self, whole: Area) -> None:
        self._whole = whole
        self._bands: deque[Area] | None = None
        self.pixels = whole.pixels

    def take(self, pixels: float) -> list[Area]:
        """About so many, and never none."""
        if pixels >= self.pixels:
            self.pixels = 0
            return [self._whole] if self._bands is None else _joined(self._bands)
        if self._bands is None:
            self._bands = deque(_scattered_bands(self._whole))
        taken: list[Area] = []
        while self._bands and (pixels >= LEAST_PIXELS or not taken):
            band = self._bands.popleft()
            width = _WIDTH_STEP * max(1, int(pixels / LEAST_PIXELS))
            if width < band.width:
                self._bands.appendleft(band._replace(x=band.x + width, width=band.width - width))
                band = band._replace(width=width)
            taken.append(band)
            pixels -= band.width * BAND_HEIGHT
            self.pixels -= band.pixels
        return taken


def _scattered_bands(whole: Area) -> list[Area]:
    count = math.ceil(whole.height / BAND_HEIGHT)
    order = sorted(range(count), key=lambda place: (place - count // 2) * _GOLDEN % 1)
    bands = (whole._replace(y=whole.y + place * BAND_HEIGHT, height=BAND_HEIGHT) for place in order)
    return [band.within(whole) for band in bands]


def _joined(bands: Iterable[Area]) -> list[Area]:
    """Neighbours of one width become one piece, which saves a draw."""
    pieces: list[Area] = []
    for band in sorted(bands):
        last = pieces[-1] if pieces else None
        if last and (last.x, last.y + last.height, last.width) == band[:3]:
            pieces[-1] = last._replace(height=last.height + band.height)
        else:
            pieces.append(band)
    return pieces


class SliceSize(Protocol):
    """How many pixels of one shader make a slice, from the slices so far."""

    def next_of(self, remaining: int) -> float: ...

    def add(self, pixels: int, seconds: float) -> None:
        """A slice has been drawn."""

    @property
    def is_settled(self) -> bool:
        """The last slice's time for each pixel holds for the whole picture."""


class CpuSliceSize:
    """Sizes slices for a software renderer, on which their time goes by their pixels.

    It starts at the least, since the cost is unknown. A slice may always take a few times as long
    as the least one does, so that the overhead stays small.
    """

    def __init__(self, seconds: float) -> None:
        self.pixels: float = LEAST_PIXELS
        self._seconds = seconds
        self._floor = 0.0
        self._growth = _FIRST_GROWTH
        self.is_settled = False

    def next_of(self, remaining: int) -> float:
        return self.pixels

    def add(self, pixels: int, seconds: float) -> None:
        self.is_settled = seconds > self._seconds / 4  # A shorter one is mostly overhead.
        if self.pixels <= LEAST_PIXELS:
            self._floor = seconds
            self._growth = _FIRST_GROWTH
        self._floor = min(self._floor, seconds)
        budget = max(self._seconds, _OVER_FLOOR * self._floor)
        fitting = pixels * budget / max(seconds, 1e-9)
        if seconds > budget:
            self.pixels = max(LEAST_PIXELS, fitting)
        elif pixels > self.pixels / 2:  # The scrap at a picture's end says little.
            self.pixels = max(self.pixels, min(fitting, self.pixels * self._growth))
        if seconds > budget / 2:
            self._growth = _LATER_GROWTH


class _Slice(NamedTuple):
    pixels: int
    seconds: float


class GpuSliceSize:
    """For a GPU, which shades thousands of pixels at once. A slice takes at least as long as its
    slowest pixel, so small slices can make a frame a hundred times as long.

    Each slice has at least twice or at most half the pixels of the one before. Where the smaller
    of two took longer for each pixel, its time is a floor, and slices are kept well over that.
    """

    def __init__(self, seconds: float) -> None:
        self.is_settled = False
        self._seconds = seconds
        self._pixels: float = _FIRST_ON_GPU
        self._floor = 0.0
        self._last: _Slice | None = None

    def next_of(self, remaining: int) -> float:
        """An even share, since a scrap at the end would take as long as a whole slice."""
        return remaining / max(1, round(remaining / self._pixels - 0.25))

    def add(self, pixels: int, seconds: float) -> None:
        drawn = _Slice(pixels, max(seconds, 1e-9))
        last = self._last
        self._last = drawn
        if last:
            self._compare(*sorted([last, drawn]))
        if pixels < 1.5 * _LEAST_ON_GPU:
            self._floor = max(self._floor, seconds)
        longest = max(_LONGEST, 1.5 * self._floor)
        budget = min(max(self._seconds, 2 * self._floor), longest)
        if last and seconds > budget:
            self._pixels = max(_LEAST_ON_GPU, pixels / 2)
            return
        # Until a slice's time has been seen to follow its size, a far larger one may take no more.
        growth = (budget if self.is_settled else _LONGEST) / drawn.seconds
        took_no_longer = not last or (last.pixels < pixels and seconds < _WASTEFUL * last.seconds)
        if seconds < _LONGEST / 2 or took_no_longer:
            growth = max(growth, 2.0)
        self._pixels = max(self._pixels, pixels * min(growth, _MOST_GROWTH))

    def _compare(self, smaller: _Slice, larger: _Slice) -> None:
        if larger.pixels < 1.5 * smaller.pixels:
            return
        if smaller.seconds / smaller.pixels > _WASTEFUL * larger.seconds / larger.pixels:
            self._floor = max(self._floor, min(smaller.seconds, larger.seconds))
        else:
            self._floor *= _FLOOR_DECAY
        self.is_settled |= larger.seconds > max(self._seconds, 1.5 * smaller.seconds)
