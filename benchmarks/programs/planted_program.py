"""planted_program.py LIBRARY SEED COUNT [KIND...]: hitches among innocent work, in a plain loop."""

import sys
import time
from pathlib import Path

import moderngl
import numpy as np
from loops import LOOPS, Draw

sys.path.append(str(Path(__file__).parent.parent / "scenes"))
from plants import Planter

PLAIN_KINDS = (
    *("python", "nested", "sleep", "numpy", "c_call", "operator", "collection", "system", "thread"),
)
_LEAST = 0.015
_COVER = """#version 330
void main() { gl_Position = vec4(4 * (gl_VertexID & 1) - 1, 2 * (gl_VertexID & 2) - 1, 0, 1); }"""
_BUSY = """#version 330
uniform int rounds;
out vec4 color;
void main() {
    color = gl_FragCoord;
    for (int i = 0; i < rounds; i++) color = sin(color.yzwx * 1.7);
}"""


def guilty_upload(texture: moderngl.Texture, pixels: np.ndarray) -> None:
    texture.write(pixels)


def start(ctx: moderngl.Context | None) -> Draw:
    usual = PLAIN_KINDS + (("gpu", "upload") if ctx else ())
    planter = Planter(int(sys.argv[2]), sys.argv[4:] or usual, int(sys.argv[3]), _LEAST, 0.001)
    if ctx:
        program = ctx.program(_COVER, _BUSY)
        triangle = ctx.vertex_array(program, [])
        pixels = np.ones((3000, 4096, 4), "f4")
        texture = ctx.texture((4096, 3000), 4, dtype="f4")

    def draw() -> bool:
        planter.step(time.perf_counter())
        if planter.is_done:
            planter.close()
        elif ctx:
            program["rounds"] = round(3e3 * planter.seconds) if planter.kind == "gpu" else 0
            triangle.render(vertices=3)
            if planter.kind == "upload":
                guilty_upload(texture, pixels)
        return not planter.is_done

    return draw


if __name__ == "__main__":
    LOOPS[sys.argv[1]](start)
