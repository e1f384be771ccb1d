"""All that reaches a scene in one frame, as one value.

A live run, a fixed clock and a recording are three sources of frames. The history and a recording
hold nothing else, so a scene that is given the same frames again reaches the same state.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from sandbox.display.input.state import Snapshot
from sandbox.quality.levels import Quality
from sandbox.scene.param import Value
from sandbox.sizes import Size
from sandbox.timing.time_source import TimeSource, Update
from sandbox.world.camera import CameraMoves

SAME_TIME = 1e-9  # Sums of deltas differ by less than this through rounding.

SetUpKind = Literal[
    "in place",  # at the present time, with the user's camera moves
    "restart",  # at time 0, as a new run with a new history
    "rewind",  # as it was at the start of the history
    "from scratch",  # as it was when the session began
]


@dataclass(frozen=True, slots=True)
class SetUp:
    """A new instance takes the scene's place."""

    kind: SetUpKind
    loads_file: bool = False  # The scene's file and its helpers run again first.
    view: CameraMoves | None = None  # the user's camera moves, in place of the present ones


@dataclass(frozen=True, slots=True)
class Steering:
    """The user's own move of the camera: the arguments of its `move`, then of its `orbit`."""

    right: float
    forward: float
    seconds: float
    yaw: float
    pitch: float
    zoom: float


@dataclass(slots=True)
class Frame:
    """The edits come first, in the order of their fields. Then come the updates, and the drawing.

    An edit that the user makes between two frames is a frame of its own, which is not drawn. Nor
    is one whose drawing was abandoned and taken back.
    """

    size: Size  # of the picture, which is stretched if the screen has another
    quality: Quality
    input: Snapshot
    updates: list[Update]
    date: float | None = None  # the time of day, on a real clock
    # On a real clock, each update is decided only after the one before it has run. These are their
    # unscaled seconds, and playing the frame turns them into `updates`.
    steps: Iterable[float] = ()
    aspect: float | None = None  # the camera's, if it is not that of `size`
    is_drawn: bool = True
    is_new: bool = True  # False if it comes from the history

    params: Mapping[str, Value | None] | None = None  # None gives one back its default
    set_up: SetUp | None = None
    jump_to: float | None = None  # a scene time, for a scene that keeps no state
    steering: Steering | None = None
    view: CameraMoves | None = None  # The user's camera moves become these.

    @property
    def delta(self) -> float:
        """By how much the frame moves scene time."""
        return sum(update.delta for update in self.updates)

    def each_update(self, time: TimeSource) -> Iterator[Update]:
        yield from self.updates
        steps = self.steps
        self.steps = ()
        for seconds in steps:
            update = time.next_update(seconds)
            self.updates.append(update)
            yield update

    def afterwards(self) -> "Frame":
        """One in the same conditions, in which nothing happens."""
        input_at_rest = self.input.at_rest()
        return Frame(self.size, self.quality, input_at_rest, [], self.date, aspect=self.aspect)

    def cut_short(self, delta: float) -> "Frame":
        """A copy that moves scene time by less."""
        updates = []
        for update in self.updates:
            if update.delta > delta:
                seconds = delta / update.scale
                updates.append(Update(seconds, update.scale, update.paused, seconds, seconds))
                break
            updates.append(update)
            delta -= update.delta
        return replace(self, updates=updates)
