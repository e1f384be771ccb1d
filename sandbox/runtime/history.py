"""The frames of a run so far, so that the timeline can go back to any moment."""

import math
import struct
from bisect import bisect_left, bisect_right
from dataclasses import replace

from sandbox.runtime.frame import Frame
from sandbox.timing.time_source import Update

MOST_FRAMES = 2_000_000  # nine hours at 60 FPS

_RECORD = struct.Struct("<dd?ddiid")  # the fields of an update, then the date
_UNDECIDED = -1
_BLOCK = 4096  # records. Growing one large array would copy it all, and cause a hitch.


class FrameList:
    """A list of frames, with no edits but the camera's, in 49 bytes for each ordinary one.

    An ordinary frame has one update, and the size, quality and input of the frame before it.
    """

    def __init__(self) -> None:
        self.length = 0
        self._blocks: list[bytearray] = []
        self._unusual: list[Frame] = []
        self._unusual_places: list[int] = []

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, place: int) -> Frame:
        nearest = bisect_right(self._unusual_places, place) - 1
        unusual = self._unusual[nearest]
        if self._unusual_places[nearest] == place:
            frame = replace(unusual, updates=list(unusual.updates), steps=(), is_new=False)
            frame.params = frame.set_up = frame.jump_to = None
            return frame

        block, index = divmod(place, _BLOCK)
        *fields, date = _RECORD.unpack_from(self._blocks[block], index * _RECORD.size)
        update = Update(*fields)
        if update.fixed_steps == _UNDECIDED:
            update.fixed_steps = None
        date = None if math.isnan(date) else date
        return Frame(unusual.size, unusual.quality, unusual.input, [update], date, is_new=False)

    def append(self, frame: Frame) -> None:
        block, index = divmod(self.length, _BLOCK)
        if block == len(self._blocks):
            self._blocks.append(bytearray(_BLOCK * _RECORD.size))
        if self._is_ordinary(frame):
            update = frame.updates[0]
            _RECORD.pack_into(
                self._blocks[block],
                index * _RECORD.size,
                update.seconds,
                update.scale,
                update.paused,
                update.real_delta,
                update.unscaled_delta,
                _UNDECIDED if update.fixed_steps is None else update.fixed_steps,
                update.dropped_steps,
                math.nan if frame.date is None else frame.date,
            )
        else:
            self._unusual.append(frame)
            self._unusual_places.append(self.length)
        self.length += 1

    def truncate(self, length: int) -> None:
        kept = bisect_left(self._unusual_places, length)
        del self._unusual[kept:]
        del self._unusual_places[kept:]
        self.length = length

    def _is_ordinary(self, frame: Frame) -> bool:
        if len(frame.updates) != 1 or not frame.is_drawn or not self._unusual:
            return False
        if frame.steering or frame.view:
            return False
        last = self._unusual[-1]
        is_same_view = frame.size == last.size and frame.quality is last.quality
        return is_same_view and frame.input is last.input


class History:
    """The frames that were played, and the scene's place among them.

    At an earlier place, the scene may play frames that are not in the list: paused ones, or a part
    of the next. It has then diverged, and can get back onto the list only from its start. Playing
    on from there replaces the rest of the list.
    """

    def __init__(self) -> None:
        self._frames = FrameList()
        self._place = 0
        self._detour = FrameList()

    @property
    def has_future(self) -> bool:
        return self._place < len(self._frames)

    @property
    def has_diverged(self) -> bool:
        return len(self._detour) > 0

    @property
    def upcoming(self) -> Frame:
        """The first frame of the future."""
        return self._frames[self._place]

    def add(self, frame: Frame) -> None:
        """A new frame has been played."""
        if self._place < self._frames.length:
            if not frame.delta:
                self.diverge(frame)
                return
            self.forget_future()
        if self._place < MOST_FRAMES:
            self._frames.append(frame)
            self._place += 1

    def replace_last(self, frame: Frame) -> None:
        """The frame that was just added has changed."""
        frames = self._detour if self.has_future else self._frames
        if len(frames) < MOST_FRAMES:
            frames.truncate(len(frames) - 1)
            frames.append(frame)

    def add_future(self, frame: Frame) -> None:
        """A new frame that is yet to be played."""
        self._frames.append(frame)

    def move_on(self) -> None:
        """The upcoming frame is being played."""
        self._place += 1

    def diverge(self, frame: Frame) -> None:
        if len(self._detour) < MOST_FRAMES:
            self._detour.append(frame)

    def rewind(self) -> None:
        self._place = 0
        self._detour.truncate(0)

    def forget_future(self) -> None:
        """The way that the scene has come, with its detour, becomes the whole list."""
        self._frames.truncate(self._place)
        for place in range(len(self._detour)):
            self._frames.append(self._detour[place])
        self._detour.truncate(0)
        self._place = len(self._frames)
