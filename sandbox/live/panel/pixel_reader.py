"""Reading one pixel of each frame, without making the CPU wait for the GPU."""

from dataclasses import dataclass
from typing import NamedTuple

import moderngl
import numpy as np

from sandbox.display.input.events import Point
from sandbox.gpu.adapter import unwatched
from sandbox.sizes import Rectangle, Size

_FRAMES_IN_FLIGHT = 2


class Pixel(NamedTuple):
    x: int  # from the lower left, as gl_FragCoord
    y: int
    values: list[float]

    @property
    def text(self) -> str:
        if all(isinstance(value, int) for value in self.values):
            return "  ".join(map(str, self.values))
        # The shortest figures that tell each float from its neighbours.
        figures = [str(np.float32(value)) for value in self.values]
        return "\n".join(["  ".join(figures[:2]), "  ".join(figures[2:])]).strip()


@dataclass
class _Request:
    x: int
    y: int
    dtype: str
    frames_left: int


class PixelReader:
    """Call `read` or `forget` once a frame. The pixel goes to a buffer on the GPU, and is fetched
    from there when the GPU has finished that frame anyway.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        self.pixel: Pixel | None = None
        self._buffer = ctx.buffer(reserve=16, dynamic=True)
        self._request: _Request | None = None

    def forget(self) -> None:
        self.pixel = None
        self._request = None

    def read(
        self, source: moderngl.Framebuffer, size: Size, at: Point | None, dtype: str, lags: bool
    ) -> None:
        """Ask for the pixel at a point. If the GPU `lags`, it arrives a few frames later."""
        position = None if at is None else pixel_at(at, size)
        if position is None:
            self.forget()
            return
        if self._request is None:
            x, y = position
            components, attachment, kind = _format_of(dtype)
            read_into = unwatched(source.read_into) if lags else source.read_into
            read_into(self._buffer, (x, y, 1, 1), components, attachment, dtype=kind)
            self._request = _Request(x, y, dtype, _FRAMES_IN_FLIGHT if lags else 0)
        request = self._request
        if request.frames_left:
            request.frames_left -= 1
            return
        values = _as_rows(unwatched(self._buffer.read)(), request.dtype)[0]
        shown = values[:3] if request.dtype == "f1" else values
        self.pixel = Pixel(request.x, request.y, shown.tolist())
        self._request = None


def pixel_at(point: Point, size: Size) -> tuple[int, int] | None:
    """The pixel at a point, from the lower left. None if the point lies outside the picture."""
    across, up = point
    width, height = size
    if not (0 <= across < 1 and 0 < up <= 1):
        return None
    # The mouse counts from the top, so a point on the edge between two rows is in the lower one.
    return int(across * width), min(height - 1, int(up * height - 1e-6))


def read_now(source: moderngl.Framebuffer, area: Rectangle, dtype: str) -> np.ndarray:
    """Read an area at once, with a row for each pixel."""
    components, attachment, kind = _format_of(dtype)
    return _as_rows(source.read(area, components, attachment, dtype=kind), dtype)


def _format_of(dtype: str) -> tuple[int, int, str]:
    return (1, -1, "f4") if dtype == "depth" else (4, 0, dtype)


def _as_rows(data: bytes, dtype: str) -> np.ndarray:
    components, _, kind = _format_of(dtype)
    return np.frombuffer(data, "u1" if kind == "f1" else kind).reshape(-1, components)
