"""The frame-time graph: a ring of bars that the vertex shader scrolls and scales."""

from sandbox.hud import palette
from sandbox.hud.canvas import QUAD, Color, quad
from sandbox.hud.history import History
from sandbox.timing.record import FrameRecord, is_hitch

SLOTS = 128
_BAR_BYTES = 5 * QUAD.size
_NOTHING = bytes(QUAD.size)
_OFF_THE_TOP = 1e9
# Faster frames share a bar, which shows the slowest, so that a hitch stays in view for a while.
_SHORTEST_BAR = 0.012


class Graph:
    def __init__(self, history: History) -> None:
        self.vertices = bytearray(SLOTS * _BAR_BYTES)
        self.oldest = 0
        self._history = history
        self._slowest: FrameRecord | None = None
        self._span = 0.0
        self._quality: int | None = None

    def add(self, record: FrameRecord, scale: float) -> tuple[int, bytes] | None:
        """Take a frame. If it completes a bar, return the offset and the bytes that changed."""
        slowest = self._slowest
        if slowest is None or record.visible_time > slowest.visible_time:
            slowest = self._slowest = record
        self._span += record.visible_time
        if self._span < _SHORTEST_BAR:
            return None
        offset, bar = self.oldest * _BAR_BYTES, self._bar(slowest, record.quality, scale)
        self.vertices[offset : offset + _BAR_BYTES] = bar
        self.oldest = (self.oldest + 1) % SLOTS
        self._slowest, self._span, self._quality = None, 0.0, record.quality
        return offset, bar

    def _bar(self, frame: FrameRecord, quality: int, scale: float) -> bytes:
        slot = -1 - self.oldest

        def piece(low: float, high: float, color: Color) -> bytes:
            return quad(0, high, 1, low, color, (slot, 0, slot, 0))

        cpu, gpu = frame.cpu_time, frame.gpu_time or 0.0
        if not frame.overlapped:
            work = piece(0, cpu, palette.CPU) + piece(cpu, cpu + gpu, palette.GPU)
        elif cpu > gpu:
            work = piece(0, gpu, palette.GPU) + piece(gpu, cpu, palette.CPU)
        else:
            work = piece(0, cpu, palette.CPU) + piece(cpu, gpu, palette.GPU)
        hitch = change = _NOTHING
        if is_hitch(frame.visible_time, self._history.usual_frame_time()):
            above = (slot, 6 * scale, slot, scale)
            hitch = quad(-0.5, _OFF_THE_TOP, 1.5, _OFF_THE_TOP, palette.HITCH, above)
        if self._quality not in (None, quality):
            change = quad(0, _OFF_THE_TOP, 0.6, 0, palette.QUALITY_CHANGE, (slot, 0, slot, 0))
        return piece(0, frame.visible_time, palette.WAIT) + work + hitch + change
