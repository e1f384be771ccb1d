"""Finding the lines that first make a NaN or an infinity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import moderngl
import numpy as np

from sandbox.glsl.instrumentation.nans import PAGES, NanChecks
from sandbox.glsl.instrumentation.parsed_shader import PAGE, CannotInstrumentError
from sandbox.glsl.source import Place
from sandbox.inspection.instrument import Draw, Instrument
from sandbox.inspection.shaders import InspectedShader
from sandbox.timing.slices import Area


@dataclass
class NanFinding:
    """A line that makes or reads a bad value. The details are of its commonest operation."""

    place: Place
    shader: str
    pixels: int
    kind: str  # "NaN", "infinity" or "undefined"
    operation: str
    expression: str
    example: tuple[int, int]  # a pixel, from the lower left
    is_lookup: bool  # The line only reads it from a texture.

    @property
    def is_source(self) -> bool:
        """Whether the line itself makes a NaN or an infinity."""
        return not self.is_lookup and self.kind != "undefined"

    @property
    def words(self) -> str:
        if self.kind == "undefined":
            return f"{self.operation} is undefined for these values"
        verb = "reads" if self.is_lookup else "makes"
        what = "a NaN" if self.kind == "NaN" else "an infinity"
        return f"{self.operation} {verb} {what}"


class NanSearch(Instrument):
    """Each pixel keeps the first that any of the frame's draws found there."""

    outputs = PAGES

    def __init__(self, inspected: InspectedShader) -> None:
        checks = NanChecks(inspected.code)
        super().__init__(inspected, checks.lines)
        self._checks = checks.checks
        numbers = {check.line: n for n, check in enumerate(self._checks, 1)}
        # By a check's code. Those of one line have the same.
        self._line_numbers = np.array([0, *(numbers[check.line] for check in self._checks)])

    def redraw(self, draw: Draw, target: moderngl.Framebuffer, area: Area) -> None:
        ctx = self._ctx
        ctx.enable(moderngl.BLEND)
        ctx.blend_func = moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE
        ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
        for page in range(PAGES):
            self._shader.feed(PAGE, page)
            draw()

    def findings(self) -> list[NanFinding]:
        """The findings of the last frame, one for each operation."""
        found: list[NanFinding] = []
        for target in self._used.values():
            pages = (self._read(target, n)[..., 0].astype(int) for n in range(PAGES))
            first, nan, undefined = pages
            found += self._findings_in(first)
            # A line that makes both has each pixel once.
            is_other = self._line_numbers[np.abs(first).astype(int)] != self._line_numbers[nan]
            found += self._findings_in(np.where(is_other, nan, 0))
            found += (replace(each, kind="undefined") for each in self._findings_in(undefined))
        return found

    def _findings_in(self, codes: np.ndarray) -> Iterator[NanFinding]:
        for code in np.unique(codes[codes != 0]):
            check = self._checks[abs(code) - 1]
            rows, columns = np.nonzero(codes == code)
            middle = np.argmin(abs(rows - rows.mean()) + abs(columns - columns.mean()))
            yield NanFinding(
                Place.of(check.line),
                self.inspected.name,
                len(rows),
                "NaN" if code > 0 else "infinity",
                check.operation,
                check.expression,
                (int(columns[middle]), int(rows[middle])),
                check.is_lookup,
            )


def nan_searches(shaders: Sequence[InspectedShader]) -> tuple[list[NanSearch], dict[str, str]]:
    """Attach a search to each shader. Also returns why any has none, by the shader's name."""
    instruments = []
    problems = {}
    for inspected in shaders:
        try:
            instruments.append(NanSearch(inspected))
        except CannotInstrumentError as error:
            problems[inspected.name] = str(error)
    return instruments, problems


def findings_of(instruments: Sequence[NanSearch]) -> list[NanFinding]:
    """Merge the findings by line, the most pixels first. Lines that only read a NaN come later, and
    those that are only undefined come last.
    """
    by_pixels = sorted(
        (each for instrument in instruments for each in instrument.findings()), key=_rank
    )
    lines: dict[object, NanFinding] = {}
    for finding in by_pixels:
        key = finding.place, finding.is_lookup, finding.kind == "undefined"
        line = lines.setdefault(key, replace(finding, pixels=0))
        line.pixels += finding.pixels
    return sorted(lines.values(), key=_rank)


def _rank(finding: NanFinding) -> tuple[bool, bool, int]:
    return finding.kind == "undefined", finding.is_lookup, -finding.pixels
