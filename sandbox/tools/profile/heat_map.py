"""Where in the picture a subject's shaders spend their time."""

import moderngl

from sandbox.errors import InputError
from sandbox.gpu.call_log import LOG, LoggedDraw
from sandbox.inspection.plain_shader import counting_heat
from sandbox.inspection.shaders import NEEDS_MODERNGL
from sandbox.inspection.subject import SceneSubject, Subject
from sandbox.measure.heat import HeatMap, heat_counting
from sandbox.world.arrays import Floats

_FRAMES = 7


def measure_heat(subject: Subject, at: float, seconds: float) -> Floats:
    """A scene must not have drawn yet. `seconds` is the profile's `shading_time`."""
    if isinstance(subject, SceneSubject):
        subject.session.count_heat(1)  # It may have to be set up again for that.
    subject.go_to(at)
    ctx = _context_of(subject)
    heat = HeatMap(ctx, 1, _FRAMES, seconds)
    with counting_heat(heat_counting(ctx, heat.cell)):
        for _ in range(_FRAMES):
            heat.start_frame(subject.size)
            subject.draw(is_moving=True)
            heat.end_frame()
    subject.check_drawing()
    found = heat.heat()
    if not found.any():
        raise InputError(
            "no heat map: nothing was counted. It takes only what is drawn into a target of the "
            "picture's size"
        )
    return found


def _context_of(subject: Subject) -> moderngl.Context:
    """It draws a frame, which also compiles the shaders."""
    contexts = [subject.session.display.ctx] if isinstance(subject, SceneSubject) else []

    def note(draw: LoggedDraw) -> None:
        if draw.owner:
            contexts.append(draw.owner.ctx)

    with LOG.listening(note):
        subject.draw()
    if not contexts:
        raise InputError(f"no heat map. {NEEDS_MODERNGL}")
    return contexts[0]
