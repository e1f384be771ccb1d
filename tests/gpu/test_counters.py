"""The counters, against counts by hand."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import sandbox
from benchmarks.pretend_screen import PretendScreen
from tests.support import ROOT, cli, flat, read_capture_rows

PLAIN_MODERNGL = """
def setup(self):
    ctx = self.ctx
    program = ctx.program(
        "#version 330\\nin vec2 p; void main() { gl_Position = vec4(p, 0, 1); }",
        "#version 330\\nout vec4 c; void main() { c = vec4(1); }",
    )
    self.buffer = ctx.buffer(np.zeros((30, 2), "f4"))
    self.array = ctx.vertex_array(program, self.buffer, "p")
    self.image = ctx.texture((256, 128), 4, dtype="f2")
    self.image.build_mipmaps()
def draw(self):
    self.buffer.write(np.ones(10, "f4"))
    self.image.write(bytes(8 * 6), viewport=(0, 0, 2, 3))
    self.array.render()
    self.array.render(vertices=np.int32(6), instances=5)
    self.ctx.buffer(data=bytes(100)).release()
"""
WITH_MIPMAPS = 8 * (sum((256 >> n) * (128 >> n) for n in range(8)) + 1)

# Each library makes the same calls, in the forms that it takes.
COMMON = """
import ctypes, json, numpy as np
from sandbox import Watch
{opening}
def frame():
    glBindBuffer(GL_ARRAY_BUFFER, buffers[0])
    {fill}
    glBindTexture(GL_TEXTURE_2D, texture)
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 512, 256, 0, GL_RGBA, GL_UNSIGNED_BYTE, None)
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 4, 5, GL_RGB, GL_FLOAT, {pixels})
    glDrawArrays(GL_POINTS, 0, 7)
    glDrawArraysInstanced(GL_POINTS, 0, 3, 10)
    {more}
with Watch(hud="full") as watch:
    {making}
    for _ in range(4):
        frame()
        watch.frame()
print(json.dumps(watch.figures()))
"""
PYOPENGL = COMMON.format(
    opening="import pygame; from OpenGL.GL import *\n"
    "pygame.display.set_mode((400, 400), pygame.OPENGL)",
    making="buffers = glGenBuffers(3); texture = glGenTextures(1); "
    "glDeleteBuffers(1, [buffers[2]])",
    fill="glBufferData(GL_ARRAY_BUFFER, np.zeros(1 << 17, 'f4'), GL_DYNAMIC_DRAW)",
    pixels="np.zeros(60, 'f4')",
    more="glBegin(GL_LINES); glVertex2f(0, 0); glVertex3fv((1, 1, 0)); glEnd()",
)
PYGLET = COMMON.format(
    opening="import pyglet; window = pyglet.window.Window(400, 400)\n{imports}\n"
    "program = glCreateProgram(); shader = glCreateShader(GL_VERTEX_SHADER)\n"
    "code = ctypes.create_string_buffer(b'#version 330\\nvoid main() {{}}')\n"
    "glShaderSource(shader, 1, ctypes.pointer(ctypes.cast(code, ctypes.POINTER(GLchar))), None)\n"
    "glCompileShader(shader); glAttachShader(program, shader); glLinkProgram(program)\n"
    "glUseProgram(program); glEnable(GL_RASTERIZER_DISCARD)\n"
    "array = GLuint(); glGenVertexArrays(1, array); glBindVertexArray(array)",
    making="buffers = (GLuint * 3)(); glGenBuffers(3, buffers); texture = GLuint(); "
    "glGenTextures(1, ctypes.byref(texture)); glDeleteBuffers(1, GLuint(buffers[2]))",
    fill="glBufferData(GL_ARRAY_BUFFER, 1 << 19, (GLfloat * (1 << 17))(), GL_DYNAMIC_DRAW)",
    pixels="(GLfloat * 60)()",
    more="glMultiDrawArrays(GL_POINTS, (GLint * 2)(0, 0), (GLsizei * 2)(1, 1), 2)",
)


def test_a_scene_of_plain_moderngl(scene):
    def measured(body):
        with sandbox.Session(scene(body), size=(32, 32), quality="medium") as session:
            return session.measure(0.1)

    empty = measured("def draw(self): pass")
    found = measured(PLAIN_MODERNGL)
    assert (found.draws, found.vertices, found.uploaded_bytes) == (2, 60, 40 + 48 + 100)
    assert found.gpu_objects - empty.gpu_objects == 4
    assert found.gpu_memory_mb - empty.gpu_memory_mb == pytest.approx(
        (240 + WITH_MIPMAPS) / 2**20, abs=1e-4
    )


@pytest.mark.slow
def test_neither_the_hud_nor_the_panel_nor_slices_are_counted(play, scene, write):
    write("flat.frag", flat("1, 0, 0"))
    path = scene("def draw(self): self.program('flat.frag').draw()")
    plain = play(path, size=(640, 480)).frames(5)[-1].counters
    player = play(path, size=(640, 480), hud="full", screen=PretendScreen(60))
    records = player.frames(5) + player.press("f2", "f1") + player.frames(40)
    assert {record.counters[:3] for record in records[2:]} == {(1, 3, 0)} == {plain[:3]}
    assert records[0].counters.draws == 1  # It was drawn in slices.
    assert records[-1].counters.gpu_objects == records[4].counters.gpu_objects


def test_a_restart_frees_what_it_counted(play, scene):
    player = play(scene(PLAIN_MODERNGL))
    player.press("r")
    before = player.frames(3)[-1].counters
    player.press("r")
    assert player.frames(3)[-1].counters == before


@pytest.mark.own_driver
@pytest.mark.slow
def test_they_reach_the_capture_the_trace_and_the_report(scene):
    options = "--headless", "--frames", 3, "--quality", "medium", "--size", "32x32"
    cli(scene(PLAIN_MODERNGL), *options, "--capture", "run.csv", "--trace", "run.json")
    assert read_capture_rows("run.csv")["vertices"].tolist() == [60] * 3
    events = json.loads(Path("run.json").read_text())
    assert [each["args"] for each in events if each["name"] == "draws"] == [{"a frame": 2}]
    (figures,) = json.loads(cli("report", "run.csv", "--json").stdout)
    assert (figures["draws"], figures["uploaded_bytes"]) == (2, 188)


@pytest.mark.own_driver
@pytest.mark.slow
@pytest.mark.parametrize("library", ["PyOpenGL", "pyglet 2", "pyglet 3"])
def test_plain_calls(library, write, x_display):
    module = "pyglet.gl" if library == "pyglet 2" else "pyglet.graphics.api.gl.gl"
    code = PYOPENGL if library == "PyOpenGL" else PYGLET.format(imports=f"from {module} import *")
    paths = [Path(sys.prefix, "pyglet3")] * (library == "pyglet 3") + [ROOT]
    env = x_display | {"PYTHONPATH": ":".join(map(str, paths))}
    said = subprocess.check_output([sys.executable, write("program.py", code)], env=env, text=True)
    found = json.loads(said.splitlines()[-1])
    assert (found["draws"], found["vertices"]) == (3, 7 + 30 + 2)
    assert found["uploaded_bytes"] == 2**19 + 4 * 5 * 12
    assert (found["gpu_objects"], found["gpu_memory_mb"]) == (3, 1)


CUBE_FACES = "[glTexImage2D(0x8515 + n, 0, GL_RGBA8, 256, 256, 0, GL_RGBA, GL_UNSIGNED_BYTE, None)"


@pytest.mark.own_driver
@pytest.mark.slow
@pytest.mark.parametrize(
    ("making", "mb"),
    [
        (
            f"glBindTexture(GL_TEXTURE_CUBE_MAP, glGenTextures(1)); {CUBE_FACES} for n in range(6)]"
            "; glGenerateMipmap(GL_TEXTURE_CUBE_MAP)",
            2,
        ),
        (
            "made = (GLuint * 1)(); glCreateTextures(GL_TEXTURE_2D, 1, made); "
            "glTextureStorage2D(made[0], 2, GL_RGBA8, 1024, 1024)",
            5,
        ),
    ],
)
def test_the_memory_of_a_cubemaps_mipmaps_and_of_direct_storage(making, mb, write, x_display):
    code = PYOPENGL.replace("    for _ in range(4):", f"    {making}\n    for _ in range(4):")
    env = x_display | {"PYTHONPATH": str(ROOT)}
    said = subprocess.check_output([sys.executable, write("program.py", code)], env=env, text=True)
    assert json.loads(said.splitlines()[-1])["gpu_memory_mb"] == 1 + mb
