"""Recording format 1, in which a line is a list of calls, read as frames.

The types of the numbers are here too, since later formats keep them.
"""

from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta, convert, json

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
_Names = tuple[str, ...]
_Input = tuple[_Names, _Names, Point, _Names, bool, Point, Point, Point, float]  # as `Snapshot`
_Steering = tuple[float, float, float, float, float, float]


def frames_of_format_1(line: bytes, last: Frame) -> list[Frame]:
    """Each call is a list of its name and its arguments. `last` is the frame before them."""
    calls = json.decode(line, type=list[list[Any]])
    if not (calls and calls[-1][:1] == ["advance"]):
        raise ValueError("a line must end in an advance")
    frames: list[Frame] = []
    frame = _undrawn_after(last)
    for call in calls:
        match call:
            case ["advance", updates]:
                frame.updates = [Update(*fields) for fields in convert(updates, list[StoredUpdate])]
                frames.append(frame)
                frame = _undrawn_after(frame)
            case ["input", *fields]:
                frame.input = Snapshot(*convert(fields, _Input))
            case ["date", date]:
                frame.date = convert(date, Seconds)
            case ["size", *size]:
                frame.size = convert(size, tuple[Side, Side])
            case ["level", level]:
                frame.quality = LEVELS[convert(level, Level)]
            case ["draw"]:  # It draws the advance before it. A line's last is drawn without one.
                if frames:
                    frames[-1].is_drawn = True
            case ["param", str(name), value]:
                frames.append(replace(_undrawn_after(frame), params={name: value}))
            case ["set up", bool(keeps_place), bool(rewinds)]:
                kind: SetUpKind = "in place" if keeps_place else "restart"
                set_up = SetUp("rewind" if rewinds else kind)
                frames.append(replace(_undrawn_after(frame), set_up=set_up))
            case ["jump", elapsed]:
                frames.append(replace(_undrawn_after(frame), jump_to=convert(elapsed, Seconds)))
            case ["steer", *fields]:
                steering = Steering(*convert(fields, _Steering))
                frames.append(replace(_undrawn_after(frame), steering=steering))
            case _:
                raise ValueError("there is no such call")
    frames[-1].is_drawn = True
    return frames


def _undrawn_after(frame: Frame) -> Frame:
    return replace(frame.afterwards(), is_drawn=False)
