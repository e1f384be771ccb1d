"""The values that an expression has just after a line: as a picture, and exactly at a pixel."""

from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.glsl.instrumentation.parsed_shader import PAGE
from sandbox.glsl.instrumentation.values import ALL_RUNS, DRAW, KINDS, LAST_RUN, RUN, ValueReport
from sandbox.glsl.source import Place
from sandbox.inspection.instrument import Draw, Instrument
from sandbox.inspection.shaders import InspectedShader
from sandbox.sizes import Interval
from sandbox.timing.slices import Area

Component = float | int | bool

# The outputs of probe.glsl.
_ABOUT, _SHOWN = range(2)
_UPPER, _LOWER = range(2)  # with ALL_RUNS
_EXACT_IN_A_FLOAT = 2**24
_DTYPES = {"float": "f4", "int": "i4", "uint": "u4", "bool": "u4"}


@dataclass(frozen=True)
class PixelValues:
    """The values that the expression had at one pixel."""

    runs: int
    first_run: int  # of `values`, from 0
    values: list[list[Component]]


class Probe(Instrument):
    """Set what it is to read before a frame, and find the results after it.

    Where the shader covers a pixel more than once, they are those of the nearest or last surface
    in its last pass.
    """

    has_depth = True
    addition = "that expression"

    def __init__(self, inspected: InspectedShader, place: Place, expression: str) -> None:
        instrument = ValueReport(inspected.code, place, expression)
        super().__init__(inspected, instrument.lines)
        self.place = place
        self.expression = expression
        self.type = instrument.type
        self.shown_run = LAST_RUN  # in the picture
        self.pixel: tuple[int, int] | None = None  # from the lower left of the shader's target
        self.reads_centre = False  # The pixel is then the middle of whichever target it has.
        self.read_runs = range(0)
        self.reading: PixelValues | None = None  # None if the shader does not cover the pixel
        self.target: moderngl.Framebuffer | None = None  # from the last frame that drew it
        self._draw_number = 0
        self._shader.feed(RUN, LAST_RUN)
        self._shader.feed(DRAW, -1)

    @property
    def picture(self) -> moderngl.Texture:
        """A texture of the value's first four components, or of its only one four times."""
        return self._output(_SHOWN)

    @property
    def mask(self) -> moderngl.Texture:
        """A texture whose red is 1 where the picture has a value."""
        return self._output(_ABOUT)

    def shown_values(self) -> np.ndarray:
        """A row of up to four components for each pixel that has a value."""
        assert self.target
        about = self._read(self.target, _ABOUT)
        values = self._read(self.target, _SHOWN).reshape(-1, 4)
        has_value = about[..., 0].ravel() > 0
        width = int(about[..., 2].max())
        return (values if has_value.all() else values[has_value])[:, :width]

    def most_runs(self) -> int:
        assert self.target
        return int(self._read(self.target, _ABOUT)[..., 1].max())

    def start_frame(self) -> None:
        super().start_frame()
        self.reading = None

    def redraw(self, draw: Draw, target: moderngl.Framebuffer, area: Area) -> None:
        ctx = self._ctx
        self.target = target
        if self.reads_centre:
            self.pixel = target.width // 2, target.height // 2
        if self._is_new_pass:  # It may have another camera, whose depths say nothing of these.
            self.reading = None
            if not self.is_same_frame:
                target.scissor = None  # type: ignore[assignment]
                target.clear()
        ctx.disable(moderngl.BLEND)
        if self._state.tests_depth:
            ctx.depth_func = "<="  # A surface is drawn several times.
        else:
            ctx.disable(moderngl.DEPTH_TEST)
        self._draw_number = self._draw_number % _EXACT_IN_A_FLOAT + 1
        self._shader.feed(DRAW, self._draw_number)
        spot = Area(*self.pixel, 1, 1).within(area) if self.pixel else Area(0, 0, 0, 0)
        if spot.pixels:
            self._choose_shown_run()
            target.scissor = spot
            self.reading = self._read_pixel(draw, target, spot) or self.reading
        target.scissor = spot if self.is_same_frame else area
        self._choose_shown_run()
        draw()

    def _choose_shown_run(self) -> None:
        self._shader.feed(RUN, self.shown_run)
        self._shader.feed(PAGE, 0)

    def _read_pixel(
        self, draw: Draw, target: moderngl.Framebuffer, spot: Area
    ) -> PixelValues | None:
        draw()
        _, runs, width, number = map(int, self._read(target, _ABOUT, spot)[0, 0])
        if number != self._draw_number:  # It has not reached the pixel.
            return None
        wanted = range(runs)[self.read_runs.start : self.read_runs.stop]
        if not wanted:
            return PixelValues(runs, wanted.start, [])
        first, end = wanted.start * width, wanted.stop * width
        components: list[Component] = []
        self._shader.feed(RUN, ALL_RUNS)
        for page in range(first // 4, (end + 3) // 4):
            self._shader.feed(PAGE, page)
            draw()
            halves = (self._read(target, output, spot)[0, 0] for output in (_UPPER, _LOWER))
            components += map(_component, *halves)
        flat = components[first % 4 :]
        values = [flat[run * width : (run + 1) * width] for run in range(len(wanted))]
        return PixelValues(runs, wanted.start, values)

    def _output(self, output: int) -> moderngl.Texture:
        assert self.target
        texture = self.target.color_attachments[self.inspected.code.first_output + output]
        assert isinstance(texture, moderngl.Texture)
        return texture


def _component(upper: float, lower: float) -> Component:
    kind, upper_bits = divmod(int(upper), 2**16)
    value = np.uint32(upper_bits << 16 | int(lower)).view(_DTYPES[KINDS[kind]])
    if KINDS[kind] == "float":
        return float(str(value))  # The shortest figures that tell it from its neighbours.
    return bool(value) if KINDS[kind] == "bool" else int(value)


def format_components(value: list[Component]) -> str:
    return "  ".join(str(component).lower() for component in value)


def range_for(values: np.ndarray) -> Interval:
    """The values to show as black and as white: 0 and 1, unless that would hide much."""
    colors = np.ascontiguousarray(values[:, :3])
    is_finite = np.isfinite(colors)
    if not is_finite.any():
        return 0.0, 1.0
    low = float(colors.min(where=is_finite, initial=np.inf))
    high = float(colors.max(where=is_finite, initial=-np.inf))
    if low >= 0 and high <= 1 and (high - low > 0.1 or low == high):
        return 0.0, 1.0
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0))
