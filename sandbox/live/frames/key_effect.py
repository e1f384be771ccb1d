"""What V and Q have done to the frame time, said a moment after the key."""

from collections import deque
from collections.abc import Sequence
from statistics import median

from sandbox.hud.hud import Hud
from sandbox.hud.rows import format_ms
from sandbox.live.control import Control
from sandbox.measure.events import KeyAction
from sandbox.measure.record import FrameRecord
from sandbox.runtime.loop import Plan
from sandbox.runtime.session import Session

_KEYS = "v", "q"
_FRAMES = 15  # on either side of the key, unless fewer take this many seconds
_SECONDS = 0.3
_SETTLING_FRAMES = 2  # They allocate, and try whether vsync works.
_SAME = 0.05  # A frame time that changes by a smaller share is held by vsync or a cap.


class KeyEffect(Control):
    """Put each frame's record into `recent`, and call `start` with each key's action."""

    def __init__(self, session: Session, hud: Hud) -> None:
        self.recent: deque[FrameRecord] = deque(maxlen=_FRAMES)
        self._session = session
        self._hud = hud
        self._change = ""  # in words, while its effect is being measured
        self._before: list[FrameRecord] = []
        self._after: list[FrameRecord] = []
        self._first_frame = 0

    def start(self, action: KeyAction) -> None:
        """Any other key may change the cost too, so it ends the measuring."""
        is_measured = action.key in _KEYS and self.recent
        self._change = action.outcome.partition(",")[0] if is_measured else ""
        self._before = [each for each in self.recent if _setting(each) == _setting(self.recent[-1])]
        self._after = []
        self._first_frame = self._session.meter.index + _SETTLING_FRAMES

    def add_to(self, plan: Plan) -> None:
        if self._change:
            plan.observers.append(self._observe)

    def _observe(self, record: FrameRecord) -> None:
        if not self._change or record.index < self._first_frame:
            return
        after = self._after
        after.append(record)
        if _setting(record) != _setting(after[0]):  # The governor has stepped in.
            self._change = ""
        elif len(after) == _FRAMES or sum(each.visible_time for each in after) > _SECONDS:
            self._hud.say(f"{self._change}: {_in_words(self._before, after)}")
            self._change = ""


def _setting(record: FrameRecord) -> object:
    return record.quality, record.vsync


def _in_words(before: Sequence[FrameRecord], after: Sequence[FrameRecord]) -> str:
    old, new = (median(each.visible_time for each in frames) for frames in (before, after))
    if abs(new - old) > _SAME * old:
        return f"frame {format_ms(old)} to {format_ms(new)} ms"
    words = f"frame still {format_ms(new)} ms"
    old, new = (median(each.work_time or 0.0 for each in frames) for frames in (before, after))
    if old and new and abs(new - old) > _SAME * old:
        words += f", its work {format_ms(old)} to {format_ms(new)} ms"
    return words
