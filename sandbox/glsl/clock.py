"""Making a fragment shader count its own time, for the heat map."""

import re

from sandbox import bundled
from sandbox.glsl.source import Line, joined, read_text

EXTENSIONS = (
    "GL_ARB_shader_clock",
    "GL_ARB_shader_image_load_store",
    "GL_ARB_shading_language_420pack",
)
IMAGE_UNIT = 7  # the last that every driver with images has

_DISCARD = re.compile(r"\bdiscard\s*;")


def clocked(lines: list[Line], cell: int) -> list[Line]:
    """`lines` are strict. `cell` x `cell` pixels share a counter."""
    head = 1 + max(n for n, line in enumerate(lines) if re.match("#(version|extension)", line.text))
    ours = [f"#extension {name} : require" for name in EXTENSIONS]
    # Writing to an image turns the early depth test off, and hidden pixels would be counted.
    if not re.search(r"\b(discard|gl_FragDepth|early_fragment_tests)\b", joined(lines)):
        ours.append("layout(early_fragment_tests) in;")
    ours += [f"#define SANDBOX_CELL {cell}", f"#define SANDBOX_UNIT {IMAGE_UNIT}"]
    ours += read_text(bundled.SHADERS / "sandbox" / "clocked.glsl").splitlines()
    body = [
        line._replace(text=_DISCARD.sub("{ sandbox_stop(); discard; }", line.text))
        for line in lines[head:]
    ]
    return [*lines[:head], *map(Line, ours), *body]
