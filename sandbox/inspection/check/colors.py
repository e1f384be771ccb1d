"""Draws whose samples pass, and which still show nothing or black."""

from collections.abc import Container
from itertools import combinations

import numpy as np

from sandbox.gpu.gl import BLEND, BLEND_FACTORS
from sandbox.inspection.check.context import Gl
from sandbox.inspection.check.draw import Redraw
from sandbox.inspection.check.findings import Kind, Loss, format_uniforms
from sandbox.inspection.check.programs import LinkedProgram, ProgramInput
from sandbox.inspection.check.targets import BACKDROP, tried
from sandbox.inspection.check.textures import Sampled

_BLACK = 0.5 / 255
_MOST_TRIES = 12  # of single uniforms
_MOST_PAIRED = 6
_FACTORS = {0: "ZERO", 1: "ONE", 0x300: "SRC_COLOR", 0x301: "ONE_MINUS_SRC_COLOR"}
_FACTORS |= {0x302: "SRC_ALPHA", 0x303: "ONE_MINUS_SRC_ALPHA", 0x304: "DST_ALPHA"}
_FACTORS |= {0x305: "ONE_MINUS_DST_ALPHA", 0x306: "DST_COLOR", 0x307: "ONE_MINUS_DST_COLOR"}

Written = Container[tuple[int, int]] | None  # programs and locations, if they are known


def blended_away(gl: Gl, redraw: Redraw, is_whole: bool) -> Loss | None:
    """`is_whole` is as in `tried`."""
    if not gl.glIsEnabledi(BLEND, 0):
        return None
    blended = tried(gl, redraw, is_blended=True, is_whole=is_whole)
    if not len(blended) or not (abs(blended - BACKDROP)[:, :3] < _BLACK).all():
        return None
    plain = _covered(tried(gl, redraw, is_whole=is_whole))
    factors = ", ".join(_FACTORS.get(gl.integer(name), "a constant") for name in BLEND_FACTORS[:2])
    alpha = "its alpha is 0, and " if len(plain) and not (plain[:, 3] > _BLACK).any() else ""
    return Loss(Kind.NO_COLOR, f"blended away: {alpha}the blending is {factors}")


def is_black(gl: Gl, redraw: Redraw) -> bool:
    pixels = _covered(tried(gl, redraw))
    return bool(len(pixels) and _black(pixels).all())


def unset_uniform(gl: Gl, program: LinkedProgram, redraw: Redraw, written: Written) -> Loss | None:
    """The fewest that are 0, and at 1 would light up a draw that is all black.

    A draw that is only partly black may be right, with an optional effect left off.
    """
    zero = [each for each in program.numbers if _may_be_unset(program, each, written)]
    if not zero:
        return None
    before = tried(gl, redraw)
    is_black_now = _black(before)
    if gl.glIsEnabledi(BLEND, 0):
        is_black_now |= before[:, 3] == 0
    if is_black_now.sum() < max(1, len(_covered(before))):
        return None
    singles = combinations(zero[:_MOST_TRIES], 1)
    for uniforms in *singles, *combinations(zero[:_MOST_PAIRED], 2), zero:
        with program.having(uniforms, np.ones(16)):
            after = tried(gl, redraw)
        if len(after) != len(before):
            continue
        is_changed = (after != before).any(axis=1) & (after != BACKDROP).any(axis=1)
        if (is_black_now & is_changed & ~_black(after)).any():
            state = "0" if written is None else "never set, and so 0"
            words = (
                f"{format_uniforms(uniforms)} {state}. The draw is all black, and would not be "
                "at 1. If 0 is right, `sandbox probe` shows the values at any line of its shader"
            )
            return Loss(Kind.UNSET_UNIFORM, words, is_whole=True)
    return None


def unset_samplers(program: LinkedProgram, sampled: list[Sampled], written: Written) -> Loss | None:
    """One may well be left at unit 0, but not several."""
    if written is None:
        return None
    on_unit_0 = {each.name for each in sampled if not each.unit}
    unset = [
        each
        for each in program.uniforms
        if each.name in on_unit_0 and (program.name, each.location) not in written
    ]
    if len(unset) < 2:
        return None
    words = f"{format_uniforms(unset)} never set, so all read texture unit 0"
    return Loss(Kind.UNSET_UNIFORM, words, is_whole=True)


def _may_be_unset(program: LinkedProgram, uniform: ProgramInput, written: Written) -> bool:
    is_written = written is not None and (program.name, uniform.location) in written
    return not (is_written or "[" in uniform.name or program.read(uniform).any())


def _covered(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(pixels[(pixels != BACKDROP).any(axis=1)])


def _black(pixels: np.ndarray) -> np.ndarray:
    """A NaN shows as black too."""
    return np.asarray(~(pixels[:, :3] > _BLACK).any(axis=1))
