"""The same jobs in other frameworks. Each run prints a time stamp for every frame.

python -m benchmarks.peers cube NAME SECONDS      a turning cube and FPS text, at 320x240
python -m benchmarks.peers crowd NAME SECONDS     2,000 small turning cubes, each its own object
python -m benchmarks.peers limit NAME SECONDS HZ  empty frames under the peer's own limiter
python -m benchmarks.peers labels NAME SECONDS N  so many texts that change, at 64x64
"""

import json
import math
import os
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sandbox import cube
from sandbox.gpu.software_renderer import spread_threads

Frame = Callable[[float], None]  # draws the cube as it is at that second
Tick = Callable[[], bool]  # stamps a frame, and returns False when there have been enough

SIZE = (320, 240)
CROWD_EDGE = 0.04


def crowd_places(count: int = 2000) -> list[list[float]]:
    rng = random.Random(0)
    return [[rng.uniform(-1.6, 1.6) for _ in "xyz"] for _ in range(count)]


def _cube_parts() -> tuple[str, str, Any]:
    source = (Path(__file__).parent / "scenes" / "peer_cube.glsl").read_text()
    mesh = cube(2)
    vertex, fragment = (f"#version 330\n{head}{source}" for head in ("#define VERTEX_SHADER\n", ""))
    return vertex, fragment, mesh.positions[mesh.indices].astype("f4")


def _moderngl_cube(ctx: Any) -> Frame:
    vertex, fragment, corners = _cube_parts()
    program = ctx.program(vertex, fragment)
    triangles = ctx.vertex_array(program, ctx.buffer(corners), "corner")

    def draw(seconds: float) -> None:
        ctx.enable(ctx.DEPTH_TEST | ctx.CULL_FACE)
        ctx.clear()
        program["angle"] = math.radians(45 * seconds)
        triangles.render()

    return draw


def bare_cube() -> Frame:
    """No framework and no text: the floor for anything built on moderngl and glfw."""
    import glfw
    import moderngl

    glfw.init()
    window = glfw.create_window(*SIZE, "bare", None, None)
    glfw.make_context_current(window)
    glfw.swap_interval(0)
    draw = _moderngl_cube(moderngl.create_context())

    def frame(seconds: float) -> None:
        draw(seconds)
        glfw.swap_buffers(window)
        glfw.poll_events()

    return frame


def moderngl_window_cube() -> Frame:
    import moderngl_window
    from moderngl_window.text.bitmapped import TextWriter2D

    window = moderngl_window.get_local_window_cls("glfw")(size=SIZE, vsync=False, samples=0)
    moderngl_window.activate_context(window)
    draw, label = _moderngl_cube(window.ctx), TextWriter2D()
    label.text = "60 FPS"

    def frame(seconds: float) -> None:
        window.use()
        draw(seconds)
        label.draw((240, 12), size=16)
        window.swap_buffers()

    return frame


def pyglet_cube() -> Frame:
    import pyglet
    from pyglet import gl
    from pyglet.graphics.shader import Shader, ShaderProgram

    vertex, fragment, corners = _cube_parts()
    window = pyglet.window.Window(*SIZE, vsync=False)
    program = ShaderProgram(Shader(vertex, "vertex"), Shader(fragment, "fragment"))
    triangles = program.vertex_list(36, gl.GL_TRIANGLES, corner=("f", corners.ravel().tolist()))
    label = pyglet.window.FPSDisplay(window)

    def frame(seconds: float) -> None:
        window.dispatch_events()
        window.clear()
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glEnable(gl.GL_CULL_FACE)
        with program:
            program["angle"] = math.radians(45 * seconds)
            triangles.draw(gl.GL_TRIANGLES)
        gl.glDisable(gl.GL_DEPTH_TEST)
        label.draw()
        window.flip()

    return frame


def _raylib_window(width: int, height: int) -> Any:
    import pyray

    pyray.set_trace_log_level(pyray.TraceLogLevel.LOG_ERROR)
    pyray.init_window(width, height, "raylib")
    return pyray


def raylib_cube() -> Frame:
    ray = _raylib_window(*SIZE)
    camera = ray.Camera3D((0, 0, 6), (0, 0, 0), (0, 1, 0), 45, 0)
    box = ray.load_model_from_mesh(ray.gen_mesh_cube(2, 2, 2))

    def frame(seconds: float) -> None:
        ray.begin_drawing()
        ray.clear_background(ray.BLACK)
        ray.begin_mode_3d(camera)
        ray.draw_model_ex(box, (0, 0, 0), (0, 1, 0), 45 * seconds, (1, 1, 1), ray.RED)
        ray.end_mode_3d()
        ray.draw_fps(230, 215)
        ray.end_drawing()

    return frame


def raylib_crowd() -> Frame:
    import raylib  # pyray's conversion of arguments would cost more than the drawing.

    ray = _raylib_window(*SIZE)
    camera = ray.Camera3D((0, 0, 6), (0, 0, 0), (0, 1, 0), 45, 0)
    box = ray.load_model_from_mesh(ray.gen_mesh_cube(*[CROWD_EDGE] * 3))
    places = [ray.Vector3(*place) for place in crowd_places()]
    up, unscaled = ray.Vector3(0, 1, 0), ray.Vector3(1, 1, 1)

    def frame(seconds: float) -> None:
        ray.begin_drawing()
        ray.clear_background(ray.BLACK)
        ray.begin_mode_3d(camera)
        for place in places:
            raylib.DrawModelEx(box, place, up, 45 * seconds, unscaled, ray.RED)
        ray.end_mode_3d()
        ray.end_drawing()

    return frame


def raylib_labels(count: int) -> Frame:
    import raylib

    ray = _raylib_window(64, 64)
    rng = random.Random(0)
    points = [(rng.randrange(64), rng.randrange(64)) for _ in range(count)]

    def frame(seconds: float) -> None:
        ray.begin_drawing()
        ray.clear_background(ray.BLACK)
        for number, (x, y) in enumerate(points):
            text = f"{number + seconds:.3f}".encode()
            raylib.DrawText(text, x + 1, y + 1, 10, ray.BLACK)  # Ours have a shadow too.
            raylib.DrawText(text, x, y, 10, ray.WHITE)
        ray.end_drawing()

    return frame


def panda3d_crowd() -> Frame:
    base, box = _panda3d_window(meter=False)
    box.set_scale(CROWD_EDGE)
    box.flatten_strong()
    nodes = [box.copy_to(base.render) for _ in crowd_places()]
    for node, (x, y, z) in zip(nodes, crowd_places(), strict=True):
        node.set_pos(x, 8 - z, y)

    def frame(seconds: float) -> None:
        for node in nodes:
            node.set_h(45 * seconds)
        base.taskMgr.step()

    return frame


def _panda3d_window(meter: bool) -> tuple[Any, Any]:
    """And a plain box."""
    from direct.showbase.ShowBase import ShowBase
    from panda3d.core import load_prc_file_data

    for line in (
        "win-size 320 240",
        "sync-video 0",
        f"show-frame-rate-meter {meter:d}",
        "audio-library-name null",
    ):
        load_prc_file_data("", line)
    base = ShowBase()
    box = base.loader.load_model("models/box")
    box.set_texture_off(1)
    return base, box


def panda3d_cube() -> Frame:
    base, box = _panda3d_window(meter=True)
    pivot = base.render.attach_new_node("pivot")
    pivot.set_y(8)
    box.set_pos_hpr_scale((-1, -1, -1), (0, 0, 0), (2, 2, 2))
    box.reparent_to(pivot)

    def frame(seconds: float) -> None:
        pivot.set_h(45 * seconds)
        base.taskMgr.step()

    return frame


def raylib_limit(rate: int, tick: Tick) -> None:
    ray = _raylib_window(64, 64)
    ray.set_target_fps(rate)
    while tick():
        ray.begin_drawing()
        ray.end_drawing()


def pyglet_limit(rate: int, tick: Tick) -> None:
    import pyglet

    window = pyglet.window.Window(64, 64, vsync=False)
    window.push_handlers(on_draw=lambda: tick() or pyglet.app.exit())
    pyglet.app.run(1 / rate)


def pygame_limit(rate: int, tick: Tick) -> None:
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    import pygame

    clock = pygame.time.Clock()
    while tick():
        clock.tick(rate)


def panda3d_limit(rate: int, tick: Tick) -> None:
    from panda3d.core import ClockObject

    clock = ClockObject.get_global_clock()
    clock.set_mode(ClockObject.M_limited)
    clock.set_frame_rate(rate)
    while tick():
        clock.tick()


CUBES = {
    "bare loop": bare_cube,
    "moderngl-window": moderngl_window_cube,
    "pyglet": pyglet_cube,
    "raylib": raylib_cube,
    "Panda3D": panda3d_cube,
}
CROWDS = {"raylib": raylib_crowd, "Panda3D": panda3d_crowd}
LIMITERS = {
    "raylib": raylib_limit,
    "pyglet": pyglet_limit,
    "pygame": pygame_limit,
    "Panda3D": panda3d_limit,
}


def main(job: str, name: str, seconds: str, number: str = "0") -> None:
    stamps: list[float] = []
    cpu: list[float] = []

    def tick() -> bool:
        stamps.append(time.perf_counter())
        cpu.append(time.process_time())
        return stamps[-1] - stamps[0] < float(seconds)

    del sys.argv[1:]  # Some peers read it.
    labels: Callable[[], Frame] = partial(raylib_labels, int(number))
    if job == "limit":
        LIMITERS[name](int(number), tick)
    else:
        jobs = {"cube": CUBES, "crowd": CROWDS, "labels": {"raylib": labels}}
        frame = jobs[job][name]()
        frame(0.0)
        spread_threads()  # The sandbox does, and it is not what is being compared.
        while tick():
            frame(stamps[-1] - stamps[0])
    print(json.dumps({"stamps": stamps, "cpu": cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
