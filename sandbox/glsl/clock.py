"""Making a fragment shader count its own time, for the heat map."""

from sandbox import bundled
from sandbox.glsl.instrument import around_main
from sandbox.glsl.source import Line, read_text

EXTENSIONS = (
    "GL_ARB_shader_clock",
    "GL_ARB_shader_image_load_store",
    "GL_ARB_shading_language_420pack",
)
IMAGE_UNIT = 7  # the last that every driver with images has


def clocked(lines: list[Line], cell: int) -> list[Line]:
    """`lines` are strict. `cell` x `cell` pixels share a counter."""
    ours = [f"#define SANDBOX_CELL {cell}", f"#define SANDBOX_UNIT {IMAGE_UNIT}"]
    ours += read_text(bundled.SHADERS / "sandbox" / "clocked.glsl").splitlines()
    return around_main(lines, "fragment", EXTENSIONS, ours, "sandbox_start();", "sandbox_stop();")
