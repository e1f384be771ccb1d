"""timed_triangle.py SECONDS [LIBRARY]: a bare loop with one draw. It prints its own frame times."""

import json
import sys
import time

import moderngl
import numpy as np
from loops import LOOPS, Draw

from sandbox.gpu.software_renderer import spread_threads

_VERTEX = """#version 330
uniform float angle;
void main() {
    float turn = angle + 2.094 * gl_VertexID;
    gl_Position = vec4(0.4 * cos(turn), 0.4 * sin(turn), 0, 1);
}"""
_FRAGMENT = "#version 330\nout vec4 color;\nvoid main() { color = vec4(1, 0.6, 0.2, 1); }"


def start(ctx: moderngl.Context | None) -> Draw:
    assert ctx
    program = ctx.program(_VERTEX, _FRAGMENT)
    triangle = ctx.vertex_array(program, [])
    ctx.clear()
    ctx.finish()
    spread_threads()  # Otherwise where Linux puts llvmpipe's threads decides the result.
    stamps = [time.perf_counter()]

    def draw() -> bool:
        stamps.append(time.perf_counter())
        program["angle"] = stamps[-1] - stamps[0]
        ctx.clear(0.1, 0.1, 0.2)
        triangle.render(vertices=3)
        if stamps[-1] < stamps[0] + float(sys.argv[1]):
            return True
        times = np.diff(stamps[len(stamps) // 4 :])
        print(json.dumps({"median": np.median(times), "mean": times.mean()}))
        return False

    return draw


if __name__ == "__main__":
    LOOPS[sys.argv[2] if sys.argv[2:] else "glfw"](start)
