"""Running `check` by itself when a picture that is drawn to stays one flat colour."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from sandbox.gpu.call_log import LOG
from sandbox.gpu.errors import ErrorWatch, keeping_error
from sandbox.gpu.gl import DRAW_FRAMEBUFFER_BINDING
from sandbox.measure.spans import doing
from sandbox.sizes import Size

if TYPE_CHECKING:
    from sandbox.inspection.check.checker import Checker

_LOOK_EVERY = 0.4
_FLAT_LOOKS = 2
_FRAMES = 3
_ROWS = 9  # are read first, which nearly always settles it
_ACTIVITY = "checking why nothing is drawn"


class BlankWatch:
    """Call `end_frame` once the clock is past `due`, with the picture drawn and no HUD on it.
    While it `is_checking`, call `start_frame` too.

    It looks until a picture is not flat, and then costs nothing. `report` gets the findings, and
    an empty list when the picture has come after all.
    """

    def __init__(
        self,
        report: Callable[[list[str]], None],
        errors: ErrorWatch | None,
        now: float,
        **options: Any,
    ) -> None:
        """`options` are the `Checker`'s."""
        self.due = now + _LOOK_EVERY
        self.is_checking = False
        self._report = report
        self._errors = errors
        self._options = options
        self._flat_looks = 0
        self._checker: Checker | None = None
        self._frame = ExitStack()
        self._screen: Callable[[], int] = lambda: 0
        self._has_findings = False

    def start_frame(self, size: Size, around: AbstractContextManager[None] | None = None) -> None:
        assert self._checker
        self._frame.close()
        self._frame.enter_context(doing(_ACTIVITY))  # It slows the author's own draws.
        self._frame.enter_context(around or nullcontext())
        self._frame.enter_context(self._checker.frame(size, self._screen))

    def end_frame(self, now: float, size: Size, has_drawn: bool, screen: Callable[[], int]) -> None:
        """`screen` gives the framebuffer that has the picture."""
        self._screen = screen
        self._frame.close()
        with doing(_ACTIVITY):
            if self.is_checking:
                self._end_checked_frame(size)
            elif has_drawn:
                self._look(size)
        if self.due != math.inf:
            self.due = now + (0.0 if self.is_checking else _LOOK_EVERY)

    def stop(self) -> None:
        """Drop the frame under way with no GL call, since its context may be gone."""
        self.due = math.inf
        self.is_checking = False
        self._frame.__exit__(GeneratorExit, GeneratorExit(), None)

    def _look(self, size: Size) -> None:
        if not self._is_flat(size):
            self.due = math.inf
            if self._has_findings:
                self._report([])
            return
        self._flat_looks += 1
        if self._flat_looks == _FLAT_LOOKS:
            from sandbox.inspection.check.checker import Checker  # late, as few runs need it

            self._checker = Checker(self._errors, is_flat=True, **self._options)
            self.is_checking = True

    def _end_checked_frame(self, size: Size) -> None:
        assert self._checker
        if self._checker.frames < _FRAMES:
            return
        self.is_checking = False
        is_blank = self._is_flat(size, self._checker.flow.reaches_screen)
        findings = self._checker.findings() if is_blank else []
        self._has_findings = bool(findings)
        if findings:
            self._report([finding.text for finding in findings])
        else:
            self.due = math.inf

    def _is_flat(self, size: Size, is_drawn_to: bool = False) -> bool:
        from sandbox.inspection.check.context import Gl

        gl = Gl()
        width, height = size

        def read(y: int, rows: int) -> np.ndarray:
            pixels = gl.read_pixels(y, width, rows, "u1").view("u4")
            return np.asarray(pixels & 0xFFFFFF)  # The alpha does not show.

        source = gl.changed(gl.read_from(self._screen()), *gl.plain_pixels())
        with LOG.uncounted(), keeping_error(gl), source:
            if not is_drawn_to and not self._screen() and gl.integer(DRAW_FRAMEBUFFER_BINDING):
                # A window that is never drawn to keeps the last HUD, which spares its edge.
                return not np.ptp(read(0, 1))
            rows = [read(height * n // (_ROWS + 1), 1) for n in range(1, _ROWS + 1)]
            return not np.ptp(rows) and not np.ptp(read(0, height)) and not gl.glGetError()
