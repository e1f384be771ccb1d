"""The frame-time graph: a ring of bars, each a row of pixels from the bottom up."""

from typing import NamedTuple

from sandbox.hud import palette
from sandbox.measure.record import FrameRecord
from sandbox.quality.levels import Quality

SLOTS = 128
MARK_SHARE = 0.11  # of the height: the strip on top, for the marks of hitches
# Faster frames share a bar, which shows the slowest, so that a hitch stays in view for a while.
_SHORTEST_BAR = 0.012

_CPU = palette.premultiplied(palette.CPU)
_GPU = palette.premultiplied(palette.GPU)
_WAIT = palette.premultiplied(palette.WAIT)
_WELL = palette.premultiplied(palette.WELL)
_PANEL = palette.premultiplied(palette.PANEL)
_HITCH = palette.premultiplied(palette.HITCH)
_CHANGE = palette.premultiplied(palette.QUALITY_CHANGE)


class _Bar(NamedTuple):
    tops: tuple[tuple[float, bytes], ...] = ()  # seconds and colour, the lowest first
    hitch: bool = False


class Graph:
    """The last `SLOTS` bars, kept in seconds.

    Pixels that it has given out are stale once `height` or `ceiling` changes: get `all_pixels`.
    """

    def __init__(self) -> None:
        self.oldest = 0  # the slot of the first bar
        self.height = 0  # in pixels
        self.ceiling = 1.0  # the seconds at the top
        self._bars = [_Bar()] * SLOTS  # by slot
        self._slowest: FrameRecord | None = None
        self._span = 0.0
        self._quality: Quality | None = None

    def add(self, record: FrameRecord) -> tuple[int, bytes] | None:
        """Take a frame. If it completes a bar, return its slot and its pixels."""
        slowest = self._slowest
        if slowest is None or record.visible_time > slowest.visible_time:
            slowest = self._slowest = record
        self._span += record.visible_time
        if self._span < _SHORTEST_BAR:
            return None
        changed = self._quality not in (None, record.quality)
        tops = ((1e9, _CHANGE),) if changed else _tops(slowest)
        bar = _Bar(tops, hitch=slowest.cause is not None)
        slot = self.oldest
        self._bars[slot] = bar
        self.oldest = (slot + 1) % SLOTS
        self._slowest = None
        self._span = 0.0
        self._quality = record.quality
        return slot, self._pixels(bar)

    def all_pixels(self) -> list[bytes]:
        """The pixels of every bar, in the order of their slots."""
        return list(map(self._pixels, self._bars))

    def _pixels(self, bar: _Bar) -> bytes:
        strip = round(MARK_SHARE * self.height)
        room = self.height - strip
        pixels = b""
        reached = 0
        for seconds, color in bar.tops:
            top = min(room, round(room * seconds / self.ceiling))
            if top > reached:
                pixels += color * (top - reached)
                reached = top
        return pixels + _WELL * (room - reached) + (_HITCH if bar.hitch else _PANEL) * strip


def _tops(frame: FrameRecord) -> tuple[tuple[float, bytes], ...]:
    cpu = frame.cpu_time
    gpu = frame.gpu_time or 0.0
    wait = frame.visible_time, _WAIT
    if not frame.overlapped:
        return (cpu, _CPU), (cpu + gpu, _GPU), wait
    return ((gpu, _GPU), (cpu, _CPU), wait) if cpu > gpu else ((cpu, _CPU), (gpu, _GPU), wait)
