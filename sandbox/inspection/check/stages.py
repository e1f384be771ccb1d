"""Finding the stage that lost a draw of which no sample passed."""

from dataclasses import replace

import numpy as np

from sandbox.gpu.gl import (
    BACK,
    CULL_FACE,
    CULLED_FACE,
    DEPTH_FUNC,
    DEPTH_TEST,
    FRONT_AND_BACK,
    SCISSOR_BOX,
    SCISSOR_TEST,
    VIEWPORT,
)
from sandbox.inspection.check.context import RASTERIZER_DISCARD, STENCIL_TEST, Gl
from sandbox.inspection.check.draw import Redraw
from sandbox.inspection.check.findings import Kind, Loss, format_uniforms
from sandbox.inspection.check.positions import is_one_point, share_in_view, where_they_are
from sandbox.inspection.check.programs import LinkedProgram
from sandbox.inspection.check.vertex_layout import missing_buffer
from sandbox.sizes import Rectangle, Size

_TESTS = CULL_FACE, SCISSOR_TEST, STENCIL_TEST, DEPTH_TEST  # in the pipeline's order
_FUNCTIONS = "NEVER", "LESS", "EQUAL", "LEQUAL", "GREATER", "NOTEQUAL", "GEQUAL", "ALWAYS"
_NEVER = 0x200
_STENCIL_FUNC = 0xB92
_STENCIL_REF = 0xB97
_FRONT_FACE = 0xB46
_COUNTER_CLOCKWISE = 0x901
_ALPHA_TEST = 0xBC0


def lost_stage(
    gl: Gl, program: LinkedProgram, redraw: Redraw, size: Size, is_depth_cleared: bool
) -> Loss:
    """It makes the draw again with nothing written: first with no tests, then with each in turn."""
    if redraw.count == 0 or redraw.instances == 0:
        what = "vertices" if redraw.count == 0 else "instances"
        return Loss(Kind.NO_VERTICES, f"it draws 0 {what}", is_whole=True)
    if gl.glIsEnabled(RASTERIZER_DISCARD):
        return Loss(Kind.DISCARDED, "discarded: GL_RASTERIZER_DISCARD is on")
    with gl.changed(*gl.writing_nothing()):
        with gl.changed(off=_TESTS):
            if not gl.samples_of(redraw.issue):
                return _before_the_tests(gl, program, redraw, size)
        for place, test in enumerate(_TESTS):
            with gl.changed(off=_TESTS[place + 1 :]):
                if gl.glIsEnabled(test) and not gl.samples_of(redraw.issue):
                    break
    hint = _transposed(program, redraw) or _of_camera(program, redraw, test)
    return replace(_failed_test(gl, test, is_depth_cleared), hint=hint)


def _of_camera(program: LinkedProgram, redraw: Redraw, test: int) -> str:
    """A camera's mistake can look like one of winding or of the depth test."""
    positions = program.positions(redraw)
    if positions is None:
        return ""
    z = positions[..., 2]
    w = positions[..., 3]
    if test == DEPTH_TEST and (z == w).all():
        return "; z/w is 1 everywhere, as it is when the near plane is 0"
    if test == CULL_FACE and (w < 0).any():
        return "; part of it is behind the camera, which may be inside it"
    return ""


def _failed_test(gl: Gl, test: int, is_depth_cleared: bool) -> Loss:
    if test == CULL_FACE:
        culled = gl.integer(CULLED_FACE)
        if culled == FRONT_AND_BACK:
            return Loss(Kind.CULLED, "culled: GL_CULL_FACE is on, for front and back faces")
        is_clockwise = (culled == BACK) == (gl.integer(_FRONT_FACE) == _COUNTER_CLOCKWISE)
        winding = "clockwise" if is_clockwise else "counter-clockwise"
        faces = "" if culled == BACK else " for front faces"
        return Loss(Kind.CULLED, f"culled: wound {winding}, and GL_CULL_FACE is on{faces}")
    if test == SCISSOR_TEST:
        return Loss(Kind.SCISSOR, f"outside the scissor box, which is {gl.rectangle(SCISSOR_BOX)}")
    if test == STENCIL_TEST:
        rule = f"{_function(gl, _STENCIL_FUNC)} {gl.integer(_STENCIL_REF)}"
        return Loss(Kind.STENCIL_TEST, f"stopped by the stencil test, which is {rule}")
    advice = "" if is_depth_cleared else ", and nothing clears its target's depth"
    return Loss(
        Kind.DEPTH_TEST, f"hidden by the depth test, which is {_function(gl, DEPTH_FUNC)}{advice}"
    )


def _function(gl: Gl, name: int) -> str:
    return f"GL_{_FUNCTIONS[gl.integer(name) - _NEVER]}"


def _before_the_tests(gl: Gl, program: LinkedProgram, redraw: Redraw, size: Size) -> Loss:
    """`size` is the target's."""
    viewport = gl.rectangle(VIEWPORT)
    with gl.changed(gl.viewport(0, 0, *size)):
        if viewport != (0, 0, *size) and gl.samples_of(redraw.issue):
            words = f"lost to the viewport, which is {viewport} in a target of {size[0]}x{size[1]}"
            return Loss(Kind.VIEWPORT, words)
    if gl.is_compatibility and gl.glIsEnabled(_ALPHA_TEST):
        with gl.changed(off=[_ALPHA_TEST]):
            if gl.samples_of(redraw.issue):
                return Loss(Kind.DISCARDED, "discarded by the alpha test")
    positions = program.positions(redraw) if program.name or gl.is_compatibility else None
    if not program.name and (positions is None or (len(positions) and is_one_point(positions))):
        return Loss(Kind.CLIPPED, "it draws with no shader program in use", is_whole=True)
    if positions is None:
        if program.discards:
            return Loss(Kind.DISCARDED, "out of view, or else discarded by the shader")
        return Loss(Kind.CLIPPED, "out of view")
    if not len(positions):
        count = "" if redraw.count is None else f"{redraw.count} "
        words = f"its {count}vertices make no whole primitive"
        return Loss(Kind.NO_VERTICES, words, is_whole=True)
    if program.discards and _covers_pixels(positions, viewport):
        return Loss(Kind.DISCARDED, "discarded by the fragment shader, at every pixel")
    if unset := _zero_matrix(program, redraw, positions):
        return unset
    if is_one_point(positions) and (missing := missing_buffer(gl, program)):
        return missing
    hint = _transposed(program, redraw) if share_in_view(positions) < 0.5 else ""
    broken = [each for each in program.numbers if not np.isfinite(program.read(each)).all()]
    if broken and not np.isfinite(positions).all():
        hint = f"; {format_uniforms(broken)} NaN or infinite"
    return Loss(Kind.CLIPPED, where_they_are(positions), positions=positions, hint=hint)


def _covers_pixels(positions: np.ndarray, viewport: Rectangle) -> bool:
    """Whether any primitive's box is in the view, and is more than a pixel across."""
    with np.errstate(all="ignore"):
        points = np.where(positions[..., 3:] > 0, positions[..., :3] / positions[..., 3:], np.nan)
        low = np.fmax(np.fmin.reduce(points, axis=1), -1)
        high = np.fmin(np.fmax.reduce(points, axis=1), 1)
        pixels = (high - low)[:, :2] * viewport[2:] / 2
        is_inside = (high >= low).all(axis=1) & ~np.isnan(points).all(axis=(1, 2))
    return bool((is_inside & ((pixels > 1).all(axis=1) | (positions.shape[1] < 3))).any())


def _zero_matrix(program: LinkedProgram, redraw: Redraw, before: np.ndarray) -> Loss | None:
    """One that moves the vertices, so not one that is only for their normals."""
    zero = [each for each in program.matrices if not program.read(each).any()]
    with program.having(zero, np.eye(4)):
        after = program.positions(redraw) if zero else before
    if after is None or np.array_equal(before, after, equal_nan=True):
        return None
    words = f"{format_uniforms(zero)} all zeros, as a matrix is until it is set"
    return Loss(Kind.UNSET_UNIFORM, words, is_whole=True)


def _transposed(program: LinkedProgram, redraw: Redraw) -> str:
    for uniform in program.matrices[:8]:
        matrix = program.read(uniform).reshape(4, 4)
        if _regularity(matrix.T) <= _regularity(matrix):  # Any mix-up may land in view by chance.
            continue
        with program.having([uniform], matrix.T):
            positions = program.positions(redraw)
        if positions is None or not len(positions) or not np.isfinite(positions).all():
            continue
        if share_in_view(positions) > 0.5 and not is_one_point(positions):
            return f"; with `{uniform.name}` transposed it would be in view"
    return ""


def _regularity(columns: np.ndarray) -> int:
    """In a transform, w is constant. In a perspective, it follows z, and is a distance."""
    z_row, w_row = columns[:3, 2], columns[:3, 3]
    length = np.linalg.norm(w_row)
    if not length:
        return 2
    follows_z = np.linalg.norm(np.cross(z_row, w_row)) < 1e-3 * length * np.linalg.norm(z_row)
    return int(follows_z) + int(follows_z and abs(length - 1) < 1e-3)
