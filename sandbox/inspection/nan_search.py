"""Finding the lines that first make a NaN or an infinity."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.glsl.source import Place
from sandbox.glsl.taps.nans import NanChecks
from sandbox.glsl.taps.tappable import PAGE, CannotTapError
from sandbox.inspection.subjects import Subject
from sandbox.inspection.tap import Draw, Tap, read_output
from sandbox.runtime.session import Session
from sandbox.timing.slices import Area


@dataclass
class Finding:
    """A line. All but `pixels` is of its operation with the most of them."""

    place: Place
    shader: str
    pixels: int
    kind: str  # "NaN" or "infinity"
    operation: str
    example: tuple[int, int]  # a pixel, from the lower left
    is_lookup: bool  # The line only reads it from a texture.

    @property
    def words(self) -> str:
        verb = "reads" if self.is_lookup else "makes"
        what = "a NaN" if self.kind == "NaN" else "an infinity"
        return f"{self.operation} {verb} {what}"


class NanTap(Tap):
    """Each pixel keeps the first that any of the frame's draws found there."""

    def __init__(self, session: Session, subject: Subject) -> None:
        checks = NanChecks(subject.code)
        super().__init__(session, subject, checks.lines)
        self._checks = checks.checks

    def redraw(self, draw: Draw, target: moderngl.Framebuffer, area: Area) -> None:
        ctx = self._ctx
        ctx.enable(moderngl.BLEND)
        ctx.blend_func = moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE
        ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
        self._shader.feed(PAGE, 0)
        draw()

    def findings(self) -> list[Finding]:
        """Of the last frame, one for each operation."""
        found = []
        for target in self._used.values():
            codes = read_output(target, 0, Area(0, 0, *target.size))[..., 0].astype(int)
            for code in np.unique(codes[codes != 0]):
                check = self._checks[abs(code) - 1]
                rows, columns = np.nonzero(codes == code)
                example = int(columns[len(rows) // 2]), int(rows[len(rows) // 2])
                kind = "NaN" if code > 0 else "infinity"
                place = Place.of(check.line)
                about = len(rows), kind, check.operation, example, check.is_lookup
                found.append(Finding(place, self.subject.name, *about))
        return found


def nan_taps(session: Session, subjects: Sequence[Subject]) -> tuple[list[NanTap], dict[str, str]]:
    """Also why any of the shaders has none, by its name."""
    taps = []
    problems = {}
    for subject in subjects:
        try:
            taps.append(NanTap(session, subject))
        except CannotTapError as error:
            problems[subject.name] = str(error)
    return taps, problems


def findings_of(taps: Sequence[NanTap]) -> list[Finding]:
    """One for each line, the most pixels first. Lines that only read one come last."""
    by_pixels = sorted((each for tap in taps for each in tap.findings()), key=_rank)
    pixels: Counter[tuple[Place, bool]] = Counter()
    lines: dict[tuple[Place, bool], Finding] = {}
    for finding in by_pixels:
        key = finding.place, finding.is_lookup
        pixels[key] += finding.pixels
        lines.setdefault(key, finding).pixels = pixels[key]
    return sorted(lines.values(), key=_rank)


def _rank(finding: Finding) -> tuple[bool, int]:
    return finding.is_lookup, -finding.pixels
