"""The trials whose answer is a picture."""

from dataclasses import dataclass

import moderngl
import numpy as np

from sandbox.gpu.trials.target import Check, TrialTarget, floats_of, set_uniform

_SIDE = 16
_SLICES = (0, 0, 16, 8), (0, 8, 7, 8), (7, 8, 9, 8)
_SAMPLES = 4
_ITERATIONS = 70_000  # llvmpipe stops at 65,535.


@dataclass(frozen=True)
class LoopCheck(Check):
    are_cut_short: bool


def check_picture(canvas: TrialTarget) -> Check:
    target = canvas.target((_SIDE, _SIDE), "f4")
    canvas.cover("trials/ramp.frag").render()
    rows, columns = np.indices((_SIDE, _SIDE)) + 0.5
    quarter = np.full_like(rows, 0.25)
    expected = np.dstack([columns / 64, rows / 64, quarter, quarter])
    if np.allclose(floats_of(target), expected, atol=1e-3):
        return Check(True, "a known picture is read back right")
    return Check(False, "this driver does not give back the pixels that it is asked to draw")


def check_slices(canvas: TrialTarget, is_multisampled: bool = False) -> Check:
    """The draws add up, so a pixel that is in two slices shows, as does one that is in none."""
    ctx = canvas.ctx
    ramp = canvas.cover("trials/ramp.frag")
    samples = min(_SAMPLES, ctx.max_samples) if is_multisampled else 0
    ctx.enable_only(moderngl.BLEND)
    ctx.blend_func = moderngl.ONE, moderngl.ONE
    ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
    pictures = []
    for areas in [(0, 0, _SIDE, _SIDE)], _SLICES:
        target = canvas.target((_SIDE, _SIDE), samples=samples)
        for area in areas:
            target.scissor = area
            ramp.render()
        resolved = canvas.target((_SIDE, _SIDE))
        ctx.copy_framebuffer(resolved, target)
        pictures.append(floats_of(resolved))
    whole, sliced = pictures
    if whole.any() and np.array_equal(whole, sliced):
        return Check(True, "a draw in slices has the pixels of a whole one")
    return Check(False, "a draw in slices does not give the known pixels, so none is sliced")


def check_loops(canvas: TrialTarget) -> LoopCheck:
    target = canvas.target((1, 1), "f4")
    loop = canvas.cover("trials/long_loop.frag")
    set_uniform(loop, "u_iterations", _ITERATIONS)
    loop.render()
    count = floats_of(target)[0, 0, 0]
    if count == _ITERATIONS:
        return LoopCheck(True, f"a loop makes all of its {_ITERATIONS:,} iterations", False)
    if 0 < count < _ITERATIONS:
        return LoopCheck(True, f"loops end after {count:,.0f} iterations", True)
    return LoopCheck(False, f"a loop of {_ITERATIONS:,} iterations counts {count:,.0f}", False)
