"""Making a fragment shader add its own cost to the heat map."""

from dataclasses import dataclass
from typing import Literal

from sandbox.glsl.dialect import CLOCK_EXTENSION, with_extension
from sandbox.glsl.source import Line, built_in_code
from sandbox.glsl.wrap_main import with_image_writes

IMAGE_UNIT = 7  # the last that every driver with images has


@dataclass(frozen=True)
class HeatCounting:
    """A pixel's cost is read from the shader clock, or added up from one of the price lists."""

    method: Literal["clock", "cpu", "gpu", "flat"]
    cell: int  # So many pixels a side share a counter.


def with_heat(lines: list[Line], counting: HeatCounting, extensions: set[str]) -> list[Line]:
    """`lines` are strict, and `extensions` are the driver's."""
    ours = [f"#define SANDBOX_CELL {counting.cell}", f"#define SANDBOX_UNIT {IMAGE_UNIT}"]
    if counting.method == "clock":
        lines = with_extension(lines, CLOCK_EXTENSION)
        ours.append("#define SANDBOX_COST clock2x32ARB().x")
    else:
        # Late, so that a scene whose shaders need no parsing starts sooner.
        from sandbox.glsl.instrumentation.counters import RunCounters
        from sandbox.glsl.instrumentation.parsed_shader import ParsedShader

        counters = RunCounters(ParsedShader(lines, extensions), counting.method)
        lines = counters.rewritten()
        ours += [*counters.declarations(), "#define SANDBOX_COST sandbox_work"]
    ours += built_in_code("heat.glsl")
    return with_image_writes(lines, "fragment", ours, "sandbox_start();", "sandbox_stop();")
