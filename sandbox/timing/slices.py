"""How a picture is cut into slices, each of which the GPU finishes in a short time."""

import math
from collections import deque
from typing import NamedTuple

# GPUs shade blocks of up to 8 by 8 pixels together, so a thinner piece would cost no less.
BAND_HEIGHT = 8
_WIDTH_STEP = 16
LEAST_PIXELS = BAND_HEIGHT * _WIDTH_STEP

_FIRST_GROWTH = 2.0
_LATER_GROWTH = 1.03  # Slow, so that a costly object after a stretch of sky is met in small slices.
_OVER_FLOOR = 3.0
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
        if self._bands is None:
            if pixels >= self.pixels:
                self.pixels = 0
                return [self._whole]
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


class SliceSize:
    """How many `pixels` of one shader make a slice of `seconds`, from the slices so far.

    It starts at the least, since the cost is unknown. A wide GPU takes as long for a few pixels as
    for thousands, so a slice may always take a few times as long as the least one does.
    """

    def __init__(self, seconds: float) -> None:
        self.pixels: float = LEAST_PIXELS
        self._seconds = seconds
        self._floor = 0.0
        self._growth = _FIRST_GROWTH

    def add(self, pixels: int, seconds: float) -> None:
        """A slice has been drawn."""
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
