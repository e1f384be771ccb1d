"""The textures that a draw reads, and whether it can read them."""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np

from sandbox.gpu.gl import (
    ACTIVE_TEXTURE,
    CUBE_FACES,
    CUBE_MAP,
    RGBA,
    SAMPLER_BINDING,
    TEXTURE0,
    TEXTURE_2D,
    UNSIGNED_BYTE,
)
from sandbox.inspection.check.context import Gl
from sandbox.inspection.check.draw import Redraw
from sandbox.inspection.check.findings import Kind, Loss
from sandbox.inspection.check.programs import LinkedProgram
from sandbox.inspection.check.targets import TEXTURE, Target, tried

_MULTISAMPLED = 0x9100
# By a sampler's type: the target that it reads, and whether it gives integers.
_SAMPLERS = {
    **dict.fromkeys((0x8B5E, 0x8B62), (TEXTURE_2D, False)),
    **dict.fromkeys((0x8DCA, 0x8DD2), (TEXTURE_2D, True)),
    **dict.fromkeys((0x8B60, 0x8DC5), (CUBE_MAP, False)),
    **dict.fromkeys((0x8DC1, 0x8DC4), (0x8C1A, False)),
    **dict.fromkeys((0x8DCF, 0x8DD7), (0x8C1A, True)),
    **dict.fromkeys((0x8DCB, 0x8DD3), (0x806F, True)),
    **dict.fromkeys((0x9108, 0x9109, 0x910A), (_MULTISAMPLED, False)),
    **dict.fromkeys((0x8B63, 0x8B64), (0x84F5, False)),
    0x8B5F: (0x806F, False),
    0x8B5D: (0xDE0, False),
}
_BINDINGS = {TEXTURE_2D: 0x8069, CUBE_MAP: 0x8514, 0x8C1A: 0x8C1D, 0x806F: 0x806A}
_BINDINGS |= {_MULTISAMPLED: 0x9104, 0x84F5: 0x84F6, 0xDE0: 0x8068}
_MAG_FILTER = 0x2800
_MIN_FILTER = 0x2801
_BASE_LEVEL = 0x813C
_MAX_LEVEL = 0x813D
_WIDTH = 0x1000
_HEIGHT = 0x1001
_RED_TYPE = 0x8C10
_INTEGER_TYPES = 0x1404, 0x1405
_NEAREST = 0x2600, 0x2700
_WITHOUT_MIPMAPS = 0x2600, 0x2601
_IS_IMMUTABLE = 0x912F


class Sampled(NamedTuple):
    name: str  # of its uniform; empty for the fixed functions
    unit: int
    target: int
    texture: int
    gives_integers: bool


def sampled_by(gl: Gl, program: LinkedProgram) -> list[Sampled]:
    samplers = [
        (each.name, int(program.read(each)[0]), *_SAMPLERS[each.kind])
        for each in program.uniforms
        if each.kind in _SAMPLERS
    ]
    if not program.name and gl.is_compatibility:
        with _on_unit(gl, 0):
            samplers = [("", 0, TEXTURE_2D, False)] * gl.glIsEnabled(TEXTURE_2D)
    found = []
    for name, unit, target, gives_integers in samplers:
        with _on_unit(gl, unit):
            found.append(Sampled(name, unit, target, gl.integer(_BINDINGS[target]), gives_integers))
    return found


def unreadable(gl: Gl, sampled: Sampled, target: Target) -> Loss | None:
    """The shader may still never read it, which `is_really_read` tells."""
    name = f"`{sampled.name}`" if sampled.name else "its texture"
    if sampled.target == _MULTISAMPLED or not (sampled.texture or sampled.name):
        return None
    with _on_unit(gl, sampled.unit):
        why = _why_incomplete(gl, sampled)
        base = gl.ask("glGetTexParameteriv", sampled.target, _BASE_LEVEL)
    if why and not sampled.texture:
        words = f"{name} reads as black: no texture is bound to unit {sampled.unit}"
        return Loss(Kind.UNBOUND_TEXTURE, words, is_whole=True)
    if why:
        outcome = "reads as black" if sampled.name else "is ignored"
        return Loss(Kind.INCOMPLETE_TEXTURE, f"{name} {outcome}: {why}", is_whole=True)
    image = TEXTURE, sampled.texture
    is_written = image in target.colors or (image in target.depths and gl.writes_depth)
    if is_written and target.levels[image] == base and sampled.target == TEXTURE_2D:
        words = f"{name} reads the very texture that it draws into, which gives undefined results"
        return Loss(Kind.FEEDBACK_LOOP, words, is_whole=True)
    return None


def is_really_read(gl: Gl, sampled: Sampled, redraw: Redraw) -> bool:
    """Whether the draw's colours change with another texture in its place."""
    if sampled.target not in (TEXTURE_2D, CUBE_MAP) or sampled.gives_integers:
        return False
    before = tried(gl, redraw)
    with (
        gl.temporary("Textures") as texture,
        _on_unit(gl, sampled.unit),
        gl.changed(
            gl.setting(_BINDINGS[sampled.target], gl.glBindTexture, sampled.target, texture),
            gl.setting(SAMPLER_BINDING, gl.glBindSampler, sampled.unit, 0),
            *gl.plain_pixels(),
        ),
    ):
        texel = (ctypes.c_ubyte * 4)(230, 150, 200, 255)
        for image in _images_of(sampled.target):
            gl.glTexImage2D(image, 0, RGBA, 1, 1, 0, RGBA, UNSIGNED_BYTE, texel)
        after = tried(gl, redraw)
    return not np.array_equal(before, after, equal_nan=True)


def _images_of(target: int) -> Iterator[int]:
    yield from CUBE_FACES if target == CUBE_MAP else [target]


def _on_unit(gl: Gl, unit: int) -> AbstractContextManager[None]:
    return gl.changed(gl.setting(ACTIVE_TEXTURE, gl.glActiveTexture, TEXTURE0 + unit))


def _why_incomplete(gl: Gl, sampled: Sampled) -> str | None:
    of_texture = partial(gl.ask, "glGetTexParameteriv", sampled.target)
    of_level = partial(gl.ask, "glGetTexLevelParameteriv", next(_images_of(sampled.target)))
    sampler = gl.integer(SAMPLER_BINDING)
    of_sampler = partial(gl.ask, "glGetSamplerParameteriv", sampler) if sampler else of_texture
    base = of_texture(_BASE_LEVEL)
    if not of_level(base, _WIDTH):
        return "it has no image"
    if not all(
        gl.ask("glGetTexLevelParameteriv", n, base, _WIDTH) for n in _images_of(sampled.target)
    ):
        return "some of its six faces have no image"
    if of_level(base, _RED_TYPE) in _INTEGER_TYPES:
        if of_sampler(_MIN_FILTER) not in _NEAREST or of_sampler(_MAG_FILTER) not in _NEAREST:
            return "it holds integers, and its filter is not NEAREST"
        if not sampled.gives_integers:
            return "it holds integers, which only an isampler or a usampler can read"
    is_immutable = gl.version >= (4, 2) and of_texture(_IS_IMMUTABLE)
    if of_sampler(_MIN_FILTER) not in _WITHOUT_MIPMAPS and not is_immutable:
        halvings = max(of_level(base, _WIDTH), of_level(base, _HEIGHT)).bit_length() - 1
        last = min(base + halvings, of_texture(_MAX_LEVEL))
        if not of_level(last, _WIDTH):
            has = "too few" if of_level(base + 1, _WIDTH) else "none"
            return f"its filter needs mipmaps, and it has {has}"
    return None
