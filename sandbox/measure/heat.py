"""Where in the picture the fragment shaders spend their time."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from statistics import median

import moderngl
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sandbox.errors import InputError
from sandbox.glsl.heat import IMAGE_UNIT, HeatCounting
from sandbox.glsl.wrap_main import IMAGE_EXTENSIONS
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.gpu.driver import driver_of
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import HUD, PANEL, Label, PassName
from sandbox.sizes import Size
from sandbox.world.arrays import Floats, Pixels

SCALE_HEIGHT = 44

# Dark to light all the way, so that it reads in grey and to colour-blind eyes.
_STOPS = np.array([(8, 8, 24), (64, 24, 120), (176, 48, 104), (248, 128, 40), (255, 248, 176)])
_COLORS = np.column_stack(
    [np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in _STOPS.T]
).astype("u1")
_TOPS = (1.5, 2, 3, 4, 6, 8, 10)  # and each of these times any power of 10
_UNCOUNTED = {HUD, PANEL}
_UNCOUNTED |= {
    Label("pass", name)
    for name in (PassName.ANTIALIAS, PassName.BLOOM, PassName.TONE_MAPPING, PassName.UPSCALE)
}


def heat_counting(ctx: moderngl.Context, cell: int) -> HeatCounting:
    """How this driver measures a heat map. Raises InputError if it cannot."""
    for name in IMAGE_EXTENSIONS:
        if name not in ctx.extensions:
            raise InputError(f"this driver cannot measure a heat map: it lacks {name}")
    driver = driver_of(ctx)
    return HeatCounting("clock" if driver.clock.is_usable else driver.prices.price_list, cell)


def shading_time(records: Sequence[FrameRecord]) -> float:
    """The GPU time of a usual frame, less the passes that a heat map leaves out."""
    times = []
    for record in records:
        uncounted = sum(span.gpu_time or 0 for span in record.spans if span.label in _UNCOUNTED)
        times.append(record.frame_time if record.gpu_time is None else record.gpu_time - uncounted)
    return max(0.0, median(times)) if times else 0.0


class HeatMap:
    """Adds up the time of what counting shaders draw into targets of the picture's size.

    Neither a price nor a shader clock's tick is a fixed time. So the first
    `frames` are taken to add up to `seconds` each, and a tick keeps that worth from then on.
    """

    def __init__(self, ctx: moderngl.Context, cell: int, frames: int, seconds: float) -> None:
        self.cell = cell
        self._seconds = seconds
        self._tick: float | None = None
        self._ctx = ctx
        self._frames: deque[Pixels] = deque(maxlen=frames)
        self._size = (0, 0)
        self._frame = ExitStack()
        self._counters = self._nowhere = ctx.texture((1, 1), 1, dtype="u4")

    def start_frame(self, size: Size) -> None:
        if size != self._size:
            cells = math.ceil(size[0] / self.cell), math.ceil(size[1] / self.cell)
            self._size = size
            self._counters = self._ctx.texture(cells, 1, dtype="u4")
            self._frames.clear()
        self._counters.write(bytes(4 * math.prod(self._counters.size)))
        self._frame.enter_context(LOG.listening(self._bind_counters))

    def drop_frame(self) -> None:
        self._frame.close()

    def end_frame(self) -> None:
        self._frame.close()
        self._ctx.memory_barrier()
        counts = np.frombuffer(self._counters.read(), "u4")
        self._frames.append(counts.reshape(self._counters.size[::-1])[::-1])

    def heat(self) -> Floats:
        """The nanoseconds of a pixel in each cell, the top row first."""
        # The median, since a shader's clock runs on while the system has the core.
        middle = (len(self._frames) - 1) // 2
        ticks = np.sort(np.array(self._frames), axis=0)[middle].astype("f4")
        tick = self._tick or self._seconds / (float(ticks.sum(dtype="f8")) or 1)
        if len(self._frames) == self._frames.maxlen and ticks.any():
            self._tick = tick
        return np.asarray(ticks * (1e9 * tick / self.cell**2))

    def _bind_counters(self, draw: LoggedDraw) -> None:
        if draw.owner and draw.owner.ctx is self._ctx:
            fits = self._ctx.fbo.viewport[2:] == self._size
            (self._counters if fits else self._nowhere).bind_to_image(IMAGE_UNIT)


def top_of_scale(heat: Floats) -> float:
    """A round number that all but the odd cell lie under."""
    peak = float(np.percentile(heat[heat > 0], 99.5)) if heat.any() else 1.0
    decade = 10.0 ** math.floor(math.log10(peak))
    return decade * next((top for top in _TOPS if top * decade >= peak), _TOPS[-1])


def colored(heat: Floats, top: float) -> Pixels:
    return np.asarray(_COLORS[np.minimum(heat * (255 / top), 255).astype("u1")])


def heat_scale(top: float, width: int, zoom: float = 1.0) -> Image.Image:
    return scale_picture("GPU time of a pixel", f"{top:,g} ns", width, zoom)


def scale_picture(title: str, top: str, width: int, zoom: float = 1.0) -> Image.Image:
    picture = Image.new("RGB", (width, round(SCALE_HEIGHT * zoom)), (12, 15, 22))
    margin = min(round(10 * zoom), width // 4)
    font = ImageFont.load_default(round(12 * zoom))
    bar = Image.fromarray(_COLORS[None]).resize((width - 2 * margin, round(14 * zoom)))
    picture.paste(bar, (margin, round(8 * zoom)))
    draw = ImageDraw.Draw(picture)
    y = 37 * zoom
    draw.text((margin, y), "0", "white", font, anchor="ls")
    draw.text((width - margin, y), top, "white", font, anchor="rs")
    if width >= 280 * zoom:
        draw.text((width / 2, y), title, "white", font, anchor="ms")
    return picture


def heat_picture(heat: Floats, top: float | None = None) -> Image.Image:
    """Draw a heat map with its scale below it."""
    top = top or top_of_scale(heat)
    height, width = heat.shape
    picture = Image.new("RGB", (width, height + SCALE_HEIGHT))
    picture.paste(Image.fromarray(colored(heat, top)))
    picture.paste(heat_scale(top, width), (0, height))
    return picture
