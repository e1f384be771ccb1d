"""Making a fragment shader read the shader clock, and count its own time for the heat map."""

from dataclasses import dataclass

from sandbox.errors import InputError
from sandbox.glsl.dialect import header_of
from sandbox.glsl.source import Line, built_in_code
from sandbox.glsl.tokens import OWN_PREFIX, renamed
from sandbox.glsl.wrap_main import with_image_writes

CLOCK_EXTENSION = "GL_ARB_shader_clock"
IMAGE_UNIT = 7  # the last that every driver with images has

# At a GPU's rate, so many bits last for about 0.1 s, which is longer than a pixel takes.
ENOUGH_BITS = 28
# Free names in an earlier GLSL, by the version that takes them as keywords.
_KEYWORDS = {
    400: "patch precise sample subroutine",
    420: "coherent readonly resource restrict writeonly",
    430: "buffer shared",
}


@dataclass(frozen=True)
class ShaderClock:
    """How a driver's shader clock is read."""

    version: int  # the least GLSL in which the driver takes it
    bits: int  # of its low word that count. AMD's RDNA2 and RDNA3 have 20.

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def is_short(self) -> bool:
        """Whether it may wrap more than once between two readings, which cannot then be seen."""
        return self.bits < ENOUGH_BITS


@dataclass(frozen=True)
class HeatCounting:
    clock: ShaderClock
    cell: int  # So many pixels a side share a counter.


def with_clock(lines: list[Line], version: int) -> list[Line]:
    """Let a strict shader call `clock2x32ARB`. A later `#version` of the author's is kept."""
    first, *rest = lines
    own = int(first.text.split()[1])
    taken = [words for since, words in _KEYWORDS.items() if own < since <= version]
    names = {name: OWN_PREFIX + name for name in " ".join(taken).split()}
    head = [f"#version {max(own, version)} core", f"#extension {CLOCK_EXTENSION} : require"]
    return [*map(Line, head), *renamed(rest, names)]


def clocked(lines: list[Line], counting: HeatCounting, extensions: set[str]) -> list[Line]:
    """Make a strict fragment shader add its time to the heat map. `extensions` are the driver's."""
    clock = counting.clock
    if clock.is_short:
        lines = _with_laps(lines, extensions)
    ours = [
        f"#define SANDBOX_CELL {counting.cell}",
        f"#define SANDBOX_UNIT {IMAGE_UNIT}",
        f"#define SANDBOX_MASK {clock.mask}u",
        *built_in_code("clocked.glsl"),
    ]
    lines = with_clock(lines, clock.version)
    return with_image_writes(lines, "fragment", ours, "sandbox_start();", "sandbox_stop();")


def _with_laps(lines: list[Line], extensions: set[str]) -> list[Line]:
    """Only a loop can outlast a short clock, so each iteration reads it."""
    # Late, so that a scene whose shaders need no parsing starts sooner.
    from sandbox.glsl.parsing.parser import parse_lines
    from sandbox.glsl.parsing.syntax import Loop
    from sandbox.glsl.rewrite import Rewrite

    unit = parse_lines(lines, extensions)
    if unit.problem:
        raise InputError(f"no heat map on this driver's short clock: {unit.problem}")
    rewrite = Rewrite(unit)
    for function in unit.functions:
        for statement in function.body.walk():
            if isinstance(statement, Loop):
                rewrite.open_with(statement.body, "sandbox_lap();")
    return header_of(lines) + rewrite.lines()
