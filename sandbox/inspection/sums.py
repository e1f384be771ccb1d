"""Adding up the numbers that a shader reports, over a sample of its pixels."""

import math
from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.glsl.instrumentation.parsed_shader import PAGE, PAGE_OUTPUTS, PAGE_SIZE
from sandbox.glsl.source import Line
from sandbox.gpu.driver import driver_of
from sandbox.inspection.instrument import Draw, Instrument
from sandbox.inspection.shaders import InspectedShader
from sandbox.timing.slices import Area

# Pixels that are shaded in step, so that all take as long as the slowest: columns and rows.
_GROUP_ON_CPU = 2, 2
_GROUP_ON_GPU = 8, 4
_STRIP_HEIGHT = 4
_LEAST_STRIPS = 10


@dataclass(frozen=True)
class PixelSample:
    pixels: float  # of each draw, in strips across it
    draws: int  # only the first so many of a frame


class Sums(Instrument):
    """For each number, `total` has its sum over the last frame's fragments.

    `in_step` has its sum over the groups of pixels, by the largest of each.
    """

    outputs = PAGE_OUTPUTS

    def __init__(
        self,
        inspected: InspectedShader,
        lines: list[Line],
        count: int,
        sample: PixelSample,
        repeats: int = 1,
    ) -> None:
        """Each group gets its median over the `repeats`, since a clock runs on in any hold-up."""
        super().__init__(inspected, lines)
        self._pages = math.ceil(count / PAGE_SIZE)
        self.total = np.zeros(self._pages * PAGE_SIZE)
        self.in_step = np.zeros(self._pages * PAGE_SIZE)
        self.sample = sample
        self._repeats = repeats
        is_cpu = driver_of(inspected.ctx).draws_on_cpu
        self._group = _GROUP_ON_CPU if is_cpu else _GROUP_ON_GPU

    def start_frame(self) -> None:
        super().start_frame()
        self.total[:] = 0
        self.in_step[:] = 0

    def redraw(self, draw: Draw, target: moderngl.Framebuffer, area: Area) -> None:
        if self.draws > self.sample.draws:
            return
        ctx = self._ctx
        ctx.enable(moderngl.BLEND)  # Fragments on one pixel add up.
        ctx.blend_func = moderngl.ONE, moderngl.ONE
        ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
        strips = _strips(area, self.sample.pixels)
        for page in range(self._pages):
            self._shader.feed(PAGE, page)
            runs = [self._read_page(draw, target, strips) for _ in range(self._repeats)]
            numbers = slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)
            self.total[numbers] += runs[0].sum(axis=(0, 1), dtype="f8")
            slowest = np.sort([self._slowest(run) for run in runs], axis=0)[len(runs) // 2]
            self.in_step[numbers] += slowest.sum(axis=(0, 1), dtype="f8")

    def _slowest(self, numbers: np.ndarray) -> np.ndarray:
        columns, rows = self._group
        height, width, _ = numbers.shape
        padded = np.pad(numbers, ((0, -height % rows), (0, -width % columns), (0, 0)))
        members = [padded[y::rows, x::columns] for y in range(rows) for x in range(columns)]
        return np.asarray(np.max(members, axis=0))

    def _read_page(
        self, draw: Draw, target: moderngl.Framebuffer, strips: list[Area]
    ) -> np.ndarray:
        """Draw the strips and read them, by row, column and number."""
        for strip in strips:
            target.scissor = strip
            target.clear()
            draw()
        outputs = range(self.outputs)
        return np.vstack([np.dstack([self._read(target, n, s) for n in outputs]) for s in strips])


def _strips(area: Area, pixels: float) -> list[Area]:
    """Spread about so many pixels evenly over the area, in strips across it."""
    slots = area.height // _STRIP_HEIGHT
    wanted = max(_LEAST_STRIPS, pixels / (area.width * _STRIP_HEIGHT))
    if wanted >= slots:
        return [area]
    count = int(wanted)
    chosen = (int((n + 0.5) * slots / count) for n in range(count))
    return [area._replace(y=area.y + n * _STRIP_HEIGHT, height=_STRIP_HEIGHT) for n in chosen]
