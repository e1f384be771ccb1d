"""Recording format 1, in which a line is a list of calls, read as frames.

The types of the numbers are here too, since later formats keep them.
"""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from sandbox.display.input.events import Point
from sandbox.display.input.state import Snapshot
from sandbox.quality.levels import LEVELS
from sandbox.runtime.frame import Frame, SetUp, SetUpKind, Steering
from sandbox.timing.time_source import Update

Side = Annotated[int, Meta(ge=1, le=16384)]
Level = Annotated[int, Meta(ge=0, lt=len(LEVELS))]
Seconds = Annotated[float, Meta(ge=0, le=1e11)]
_Steps = Annotated[int, Meta(ge=0, le=10**8)]
_Scale = Annotated[float, Meta(ge=0)]
StoredUpdate = tuple[Seconds, _Scale, bool, float, Seconds, _Steps | None, _Steps]  # as `Update`


class _Call(Struct, array_like=True):
    """A list of its name and its fields."""


class _Input(_Call, tag="input"):
    keys: tuple[str, ...]
    pressed: tuple[str, ...]
    position: Point
    buttons: tuple[str, ...]
    clicked: bool
    click_position: Point
    drag_position: Point
    drag: Point
    wheel: float


class _Advance(_Call, tag="advance"):
    updates: list[StoredUpdate]


class _Draw(_Call, tag="draw"):
    """A draw of the advance before it. A line's last advance is drawn without one."""


class _Param(_Call, tag="param"):
    name: str
    value: Any


class _SetUp(_Call, tag="set up"):
    keeps_place: bool
    rewinds: bool

    @property
    def kind(self) -> SetUpKind:
        if self.rewinds:
            return "rewind"
        return "in place" if self.keeps_place else "restart"


class _Jump(_Call, tag="jump"):
    elapsed: Seconds


class _Steer(_Call, tag="steer"):
    right: float
    forward: float
    seconds: float
    yaw: float
    pitch: float
    zoom: float


class _Level(_Call, tag="level"):
    level: Level


class _Size(_Call, tag="size"):
    width: Side
    height: Side


class _Date(_Call, tag="date"):
    date: Seconds


_AnyCall = _Input | _Advance | _Draw | _Param | _SetUp | _Jump | _Steer | _Level | _Size | _Date
_decode = msgspec.json.Decoder(list[_AnyCall]).decode


def frames_of_format_1(line: bytes, last: Frame) -> list[Frame]:
    """`last` is the frame before them."""
    calls = _decode(line)
    if not (calls and isinstance(calls[-1], _Advance)):
        raise ValueError("a line must end in an advance")
    frames: list[Frame] = []
    frame = _undrawn_after(last)
    for call in calls:
        match call:
            case _Advance(updates):
                frame.updates = [Update(*fields) for fields in updates]
                frames.append(frame)
                frame = _undrawn_after(frame)
            case _Input():
                frame.input = Snapshot(*msgspec.structs.astuple(call))
            case _Date(date):
                frame.date = date
            case _Size(width, height):
                frame.size = (width, height)
            case _Level(level):
                frame.quality = LEVELS[level]
            case _Draw() if frames:
                frames[-1].is_drawn = True
            case _Param(name, value):
                frames.append(replace(_undrawn_after(frame), params={name: value}))
            case _SetUp():
                frames.append(replace(_undrawn_after(frame), set_up=SetUp(call.kind)))
            case _Jump(elapsed):
                frames.append(replace(_undrawn_after(frame), jump_to=elapsed))
            case _Steer():
                steering = Steering(*msgspec.structs.astuple(call))
                frames.append(replace(_undrawn_after(frame), steering=steering))
    frames[-1].is_drawn = True
    return frames


def _undrawn_after(frame: Frame) -> Frame:
    following = frame.afterwards()
    following.is_drawn = False
    return following
