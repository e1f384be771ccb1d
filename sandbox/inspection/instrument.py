"""Drawing an instrumented shader again, into a target that takes what it reports."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import moderngl
import numpy as np

from sandbox.errors import SceneError
from sandbox.glsl.instrumentation.parsed_shader import (
    OUTPUTS,
    PAGE,
    REAL_DRAW,
    CannotInstrumentError,
)
from sandbox.glsl.source import Line
from sandbox.gpu.adapter import unwatching
from sandbox.gpu.state import DrawingState
from sandbox.inspection.shaders import InspectedShader
from sandbox.inspection.subject import Subject
from sandbox.sizes import Size
from sandbox.timing.slices import Area

Draw = Callable[[], None]

_ANY_TARGET = Area(0, 0, 2**16, 2**16)  # A viewport may start outside its target.


class Instrument(ABC):
    """Making one attaches it to the shader, in place of any other. `remove` detaches it.

    Between `start_frame` and `end_frame`, each draw of the shader first goes to `redraw`, with a
    target of ours bound. The real draw follows, so the scene's state stays as it would be.
    """

    has_depth = False  # Its targets have none, unless only the nearest surface counts.
    outputs = OUTPUTS
    addition = "the code that we add"

    def __init__(self, inspected: InspectedShader, lines: list[Line]) -> None:
        self.inspected = inspected
        self.draws = 0  # in this frame
        self.keeps_picture = False  # Otherwise a real draw that only the eye would see is left out.
        self.is_same_frame = False  # The next is the last again, so its targets are not cleared.
        self._is_alone = False
        self._ctx = inspected.ctx
        self._shader = inspected.shader
        self._state = DrawingState(self._ctx)
        self._targets: dict[Size, moderngl.Framebuffer] = {}
        self._used: dict[Size, moderngl.Framebuffer] = {}  # in this frame, the latest last
        self._is_on = False
        self._real_target = 0  # of the last draw
        self._is_new_pass = False  # This draw has another target than the one before it.
        try:
            self._shader.attach_instrument(self, lines)
        except SceneError as error:
            reason = str(error).splitlines()[0]
            raise CannotInstrumentError(f"the driver refuses {self.addition}: {reason}") from None
        self._shader.feed(PAGE, REAL_DRAW)

    @property
    def is_in_place(self) -> bool:
        """Whether it is still attached. A save detaches it."""
        return self._shader.instrument is self

    def remove(self) -> None:
        if self.is_in_place:
            self._shader.detach_instrument()

    def start_frame(self) -> None:
        self._targets = self._used or self._targets
        self._used = dict(self._targets) if self.is_same_frame else {}
        self.draws = 0
        self._is_on = True

    def end_frame(self) -> None:
        self._is_on = False

    @contextmanager
    def alone(self) -> Iterator[None]:
        self._is_alone = True
        try:
            yield
        finally:
            self._is_alone = False

    def draw(self, draw: Callable[..., None], *arguments: Any) -> None:
        area = self._state.drawn_area.within(_ANY_TARGET)
        # A vertex array with a scope binds a target of its own.
        is_redrawn = self._is_on and area.pixels and not _has_scope(draw)
        if is_redrawn:
            self.draws += 1
            self._is_new_pass = self.draws > 1 and self._state.bound != self._real_target
            self._real_target = self._state.bound
            x, y, width, height = self._state.viewport
            with unwatching(self._ctx):
                target = self._target((x + width, y + height))
                with self._state.redirected(target):
                    self.redraw(partial(draw, *arguments), target, area)
            self._shader.feed(PAGE, REAL_DRAW)
        if not (self._is_alone or (is_redrawn and self._is_only_seen())):
            draw(*arguments)

    @abstractmethod
    def redraw(self, draw: Draw, target: moderngl.Framebuffer, area: Area) -> None:
        """Draw into our target, which is cleared once a frame. It may change any drawing state."""

    def _is_only_seen(self) -> bool:
        return not self.keeps_picture and self.inspected.is_only_seen(self._state.bound)

    def _target(self, size: Size) -> moderngl.Framebuffer:
        target = self._used.pop(size, None)
        if target is None:
            target = self._targets.get(size) or self._new_target(size)
            with self._state.redirected(target):
                target.scissor = None  # type: ignore[assignment]
                target.clear()
        self._used[size] = target
        return target

    def _new_target(self, size: Size) -> moderngl.Framebuffer:
        ctx = self._ctx
        unread = [ctx.texture(size, 1) for _ in range(self.inspected.code.first_output)]
        ours = [ctx.texture(size, 4, dtype="f4") for _ in range(self.outputs)]
        for texture in ours:
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
        depth = ctx.depth_renderbuffer(size) if self.has_depth else None
        return ctx.framebuffer([*unread, *ours], depth)

    def _read(
        self, target: moderngl.Framebuffer, output: int, area: Area | None = None
    ) -> np.ndarray:
        """Read one of our outputs, by row from the bottom, column and component."""
        area = area or Area(0, 0, *target.size)
        attachment = self.inspected.code.first_output + output
        data = target.read(area, components=4, attachment=attachment, dtype="f4")
        return np.frombuffer(data, "f4").reshape(area.height, area.width, 4)


@contextmanager
def instrumented_frame(instruments: Sequence[Instrument]) -> Iterator[None]:
    for instrument in instruments:
        instrument.start_frame()
    try:
        yield
    finally:
        for instrument in instruments:
            instrument.end_frame()


def draw_instrumented(subject: Subject, instruments: Sequence[Instrument]) -> None:
    """Draw the frame that a seek has left, or that one again, through the instruments."""
    with instrumented_frame(instruments):
        subject.draw()
    # Some scenes draw only when time moves.
    if undrawn := [instrument for instrument in instruments if not instrument.draws]:
        with instrumented_frame(undrawn):
            subject.draw(is_moving=True)
    subject.check_drawing()


def _has_scope(draw: Any) -> bool:
    method = getattr(draw, "func", draw)
    return bool(getattr(method.__self__, "scope", None))
