"""What can happen during a frame. `text` puts each in words; nothing reads those back."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple


@dataclass
class Event:
    time: float = field(default=0.0, kw_only=True, compare=False)  # from the first frame's start
    wording: ClassVar[str]  # with its fields' names in braces

    @property
    def text(self) -> str:
        return self.wording.format_map(vars(self))


@dataclass
class _Pause(Event):
    seconds: float


class Hidden(_Pause):
    """The window was minimised."""

    wording = "hidden {seconds:.6f} s"


class Idle(_Pause):
    """The scene was paused, or drew a picture that is in no figure."""

    wording = "idle {seconds:.3f} s"


class Abandoned(_Pause):
    """A slow frame was given up unfinished, after so long."""

    wording = "abandoned a frame after {seconds:.3f} s"


class LeftOut(_Pause):
    """Loading that is in no frame's time."""

    wording = "left out {seconds:.3f} s of loading"


@dataclass
class Reloaded(Event):
    files: list[str]
    keeps_state: bool

    @property
    def text(self) -> str:
        outcome = "state kept" if self.keeps_state else "set up again"
        return f"reloaded {', '.join(self.files)}: {outcome}"


class Change(NamedTuple):
    unit: str  # CPU or GPU
    before: float
    after: float

    @property
    def text(self) -> str:
        digits = 1 if min(self.before, self.after) >= 0.001 else 2
        times = f"{self.before * 1e3:.{digits}f} to {self.after * 1e3:.{digits}f} ms"
        share = f" ({self.after / self.before - 1:+.0%})" if self.before >= 1e-5 else ""
        return f"{self.unit} {times}{share}"


@dataclass
class Priced(Event):
    """What a save did to the cost of a frame."""

    files: list[str]
    changes: list[Change]

    @property
    def text(self) -> str:
        return f"{', '.join(self.files)}: {', '.join(change.text for change in self.changes)}"


@dataclass
class KeyAction(Event):
    """A control's key was pressed, and this is how the control answered."""

    key: str
    outcome: str
    wording = "{outcome}"


@dataclass
class GovernorDecision(Event):
    fps: float | None  # None if the frame was given up, so that its time is not known
    reason: str
    is_routine: bool = True  # The terminal then has it only under `--verbose`.

    @property
    def explanation(self) -> str:
        return f"{format_fps(self.fps) if self.fps else 'too slow'}: {self.reason}"

    @property
    def text(self) -> str:
        return f"governor: {self.explanation}"


@dataclass
class VsyncChanged(Event):
    rate: float | None

    @property
    def text(self) -> str:
        return f"vsync now at {self.rate:.0f} Hz" if self.rate else "vsync has stopped working"


class QueriesDistrusted(Event):
    wording = "GPU timer queries gave readings that cannot be true, so they are no longer used"


@dataclass
class Remark(Event):
    """Something that is only told, such as the answer to a click in the panel."""

    words: str
    wording = "{words}"


def format_fps(fps: float | None) -> str:
    if fps is None:
        return "-- FPS"
    return f"{fps:.0f} FPS" if fps >= 9.95 else f"{fps:.1f} FPS"
