"""Costs, leaks and mistakes to plant in someone's program. It is copied in as a library."""

import ctypes
import json
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_VERTEX = "#version 120\nvoid main() { gl_Position = vec4(2.0, 2.0, 2.0, 1.0); }\n// %d"
_kept: list[Any] = []
_calls = [0]


@cache
def gl() -> Any:
    """PyOpenGL works in any library's context."""
    from OpenGL import GL

    return GL


@cache
def raw() -> Any:
    """The same with no library between, so that only the driver sees a mistake."""
    return ctypes.CDLL("libGL.so.1")


def _integer(name: int) -> int:
    value = (ctypes.c_int * 4)()
    raw().glGetIntegerv(name, value)
    return value[0]


@cache
def _own(kind: str) -> int:
    return int(getattr(gl(), f"glGen{kind}")(1))


def _upload_texture(name: int, side: int) -> None:
    before = _integer(0x8069)
    gl().glBindTexture(0xDE1, name)
    gl().glTexImage2D(0xDE1, 0, 0x1908, side, side, 0, 0x1908, 0x1401, _zeros(4 * side * side))
    gl().glBindTexture(0xDE1, before)


def _upload_buffer(name: int, size: int) -> None:
    gl().glBindBuffer(0x8F37, name)
    gl().glBufferData(0x8F37, size, _zeros(size), 0x88E4)


@cache
def _zeros(size: int) -> np.ndarray:
    return np.ones(size, "u1")


def _compile() -> None:
    for _ in range(12):
        _calls[0] += 1
        shader = gl().glCreateShader(0x8B31)
        gl().glShaderSource(shader, _VERTEX % (_calls[0] + 10**6 * os.getpid()))
        gl().glCompileShader(shader)
        gl().glDeleteShader(shader)


def _read_back() -> None:
    for _ in range(6):
        gl().glReadPixels(0, 0, 800, 600, 0x1908, 0x1406)


def _many_calls() -> None:
    for _ in range(6000):
        gl().glIsEnabled(0xBE2)


def _read_files() -> None:
    for _ in range(60):
        zlib.compress(Path(np.__file__).read_bytes(), 1)


COSTS: dict[str, Callable[[], object]] = {
    "a Python loop": lambda: sum(math.sin(n) for n in range(120_000)),
    "numpy": lambda: np.sort(np.random.default_rng(0).random(500_000)),
    "JSON": lambda: json.loads(json.dumps(list(range(70_000)))),
    "a regular expression": lambda: re.findall(r"(\w+)\s(\w+)", "word other " * 30_000),
    "reading files": _read_files,
    "compiling": _compile,
    "reading back": _read_back,
    "a texture upload": lambda: _upload_texture(_own("Textures"), 3500),
    "a buffer upload": lambda: _upload_buffer(_own("Buffers"), 100_000_000),
    "many GL calls": _many_calls,
}


def _slow_down() -> None:
    _kept.extend([1.0] * 300)
    sum(map(math.sin, _kept))


LEAKS: dict[str, Callable[[], object]] = {
    "textures": lambda: _upload_texture(int(gl().glGenTextures(1)), 128),
    "buffers": lambda: _upload_buffer(int(gl().glGenBuffers(1)), 20_000),
    "framebuffers": lambda: gl().glGenFramebuffers(1),
    "a slowdown": _slow_down,
}


def run(name: str) -> None:
    (COSTS | LEAKS)[name]()


@contextmanager
def mistake(name: str) -> Iterator[None]:
    """Goes around a statement that draws. What it sets stays set, as a real mistake would."""
    if name in BEFORE:
        BEFORE[name](raw())
    yield
    if name in AFTER:
        AFTER[name](raw())


def _enabling(switch: int, function: str, *arguments: object) -> Callable[[Any], None]:
    def plant(gl: Any) -> None:
        gl.glEnable(switch)
        getattr(gl, function)(*arguments)

    return plant


def _clear_depth_to_zero(gl: Any) -> None:
    gl.glEnable(0xB71)
    gl.glDepthFunc(0x201)
    gl.glDepthMask(1)
    gl.glClearDepth(ctypes.c_double(0))
    gl.glClear(0x100)


@cache
def _unseen_target(gl: Any) -> int:
    names = (ctypes.c_uint * 1)(), (ctypes.c_uint * 1)()
    gl.glGenFramebuffers(1, names[0])
    gl.glGenRenderbuffers(1, names[1])
    gl.glBindFramebuffer(0x8D40, names[0][0])
    gl.glBindRenderbuffer(0x8D41, names[1][0])
    gl.glRenderbufferStorage(0x8D41, 0x8058, 2048, 2048)
    gl.glFramebufferRenderbuffer(0x8D40, 0x8CE0, 0x8D41, names[1][0])
    return int(names[0][0])


def _without_mipmaps(gl: Any) -> None:
    gl.glTexParameteri(0xDE1, 0x2801, 0x2703)
    gl.glTexImage2D(0xDE1, 1, 0x1908, 0, 0, 0, 0x1908, 0x1401, None)
    gl.glTexImage2D(0xDE1, _levels(gl), 0x1908, 0, 0, 0, 0x1908, 0x1401, None)


def _levels(gl: Any) -> int:
    sides = (ctypes.c_int * 1)(), (ctypes.c_int * 1)()
    gl.glGetTexLevelParameteriv(0xDE1, 0, 0x1000, sides[0])
    gl.glGetTexLevelParameteriv(0xDE1, 0, 0x1001, sides[1])
    return max(1, max(sides[0][0], sides[1][0]).bit_length() - 1)


BEFORE: dict[str, Callable[[Any], object]] = {
    "culling both faces": _enabling(0xB44, "glCullFace", 0x408),
    "culling the front": _enabling(0xB44, "glCullFace", 0x404),
    "an empty viewport": lambda gl: gl.glViewport(0, 0, 0, 0),
    "a distant viewport": lambda gl: gl.glViewport(5000, 0, 800, 600),
    "an empty scissor": _enabling(0xC11, "glScissor", 0, 0, 0, 0),
    "depth test NEVER": _enabling(0xB71, "glDepthFunc", 0x200),
    "depth cleared to 0": _clear_depth_to_zero,
    "stencil test NEVER": _enabling(0xB90, "glStencilFunc", 0x200, 1, 255),
    "no colour mask": lambda gl: gl.glColorMask(0, 0, 0, 0),
    "blending ZERO, ONE": _enabling(0xBE2, "glBlendFunc", 0, 1),
    "a wrong enum": lambda gl: gl.glEnable(0x1234),
    "an unseen target": lambda gl: gl.glBindFramebuffer(0x8D40, _unseen_target(gl)),
    "no texture": lambda gl: gl.glBindTexture(0xDE1, 0),
    "no mipmaps": _without_mipmaps,
}
AFTER: dict[str, Callable[[Any], object]] = {
    "no colour mask": lambda gl: gl.glColorMask(1, 1, 1, 1),
    "an unseen target": lambda gl: gl.glBindFramebuffer(0x8D40, 0),
    "a late clear": lambda _: gl().glClear(0x4000),
}
