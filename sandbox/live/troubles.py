"""OpenGL errors, and why a scene's picture is blank, on the screen."""

import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from sandbox.gpu.call_log import LOG
from sandbox.hud.hud import ERROR_TIME, Hud
from sandbox.live.control import Control
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session

if TYPE_CHECKING:
    from sandbox.inspection.blank_watch import BlankWatch

log = logging.getLogger(__name__)


class Troubles(Control):
    """`finding` is the first reason for a blank picture, for as long as that lasts."""

    def __init__(self, session: Session, hud: Hud, invalidate: Callable[[], None]) -> None:
        self.finding: str | None = None
        self._session = session
        self._invalidate = invalidate
        self._blank: BlankWatch | None = None
        session.on_error = lambda error: hud.say(error.text, ERROR_TIME)
        for error in session.errors.errors.values():
            session.on_error(error)

    def look_again(self) -> None:
        """Start over, for code that is new. Offscreen, nobody would be looking."""
        from sandbox.inspection.blank_watch import BlankWatch  # late, for the sake of the start
        from sandbox.inspection.check.scenes import scene_drawers

        session = self._session
        self.close()
        self.finding = None
        if session.display.windowed and session.display.driver.picture.ok:
            drawers = scene_drawers(session)
            now = session.clocks.now()
            self._blank = BlankWatch(self._report, session.errors, now, drawer_of=drawers)

    def add_to(self, plan: Plan) -> None:
        blank = self._blank
        if not blank or blank.due == math.inf or self._session.timeline.failure:
            return
        plan.after_drawing.insert(0, self._end_frame)  # before anything takes the picture's place
        if blank.is_checking:
            plan.before_update.append(self._start_frame)

    def close(self) -> None:
        if self._blank:
            self._blank.stop()

    def _start_frame(self) -> None:
        assert self._blank
        session = self._session
        self._blank.start_frame(session.display.size, session.renderer.nodes.parted_by_name())

    def _end_frame(self) -> None:
        blank = self._blank
        session = self._session
        assert blank
        if (now := session.clocks.now()) >= blank.due:
            has_drawn = LOG.since(session.profiler.totals).draws > 0
            blank.end_frame(
                now, session.display.size, has_drawn, lambda: session.display.screen.glo
            )
            self._invalidate()

    def _report(self, findings: list[str]) -> None:
        self.finding = findings[0] if findings else None
        said = {error.text for error in self._session.errors.errors.values()}
        for text in findings:
            if text not in said:
                log.warning("%s", text)
