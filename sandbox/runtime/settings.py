"""The options of a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, Self

from sandbox.errors import InputError
from sandbox.input.recording import read_recording
from sandbox.quality.levels import BY_NAME, LEVELS
from sandbox.sizes import Size, format_size, parse_size
from sandbox.timing.pacer import PACINGS, Pacing

MAX_SIDE = 8192
MAX_TIME_SCALE = 1024.0
MEASURED_QUALITY = "medium"
HUD_MODES = ("full", "fps", "off")


@dataclass(frozen=True)
class Settings:
    size: Size = (1280, 720)
    fit_screen: bool = False  # The size was not asked for, so a window may be smaller.
    headless: bool = False
    fullscreen: bool = False
    monitor: int | None = None
    mode: tuple[int, int, int | None] | None = None
    vsync: bool = True
    fps: float | None = None
    pacing: Pacing = "limit"
    quality: str = "auto"
    min_fps: float = 30.0
    time_scale: float = 1.0
    hud: str = "full"
    font: Path | None = None
    params: Mapping[str, object] = field(default_factory=dict)
    duration: float | None = None
    frames: int | None = None
    capture: Path | None = None
    trace: Path | None = None
    screenshot: Path | None = None
    record: Path | None = None
    replay: Path | None = None
    from_recording: frozenset[str] = frozenset()  # of "size", "resizing" and "quality"
    scene_class: str | None = None  # its name, where the file may have several

    def __post_init__(self) -> None:
        if not all(1 <= side <= MAX_SIDE for side in self.size):
            raise InputError(f"--size must be 1 to {MAX_SIDE} a side, not {format_size(self.size)}")
        if self.quality != "auto" and self.quality not in BY_NAME:
            raise InputError(f"--quality must be auto, {', '.join(BY_NAME)}, not {self.quality!r}")
        check_range("--fps", self.fps, 0.01, 1e6)
        check_range("--min-fps", self.min_fps, 0.01, 1e6)
        check_range("--time-scale", self.time_scale, 0, MAX_TIME_SCALE)
        check_range("--duration", self.duration, 0.001)
        check_range("--frames", self.frames, 1)
        check_range("--monitor", self.monitor, 0)
        if self.hud not in HUD_MODES or self.pacing not in PACINGS:
            raise InputError(f"--hud is one of {HUD_MODES}, and --pacing one of {PACINGS}")
        if self.record and self.replay:
            raise InputError("--record cannot go with --replay")
        if self.headless and self.wants_monitor:
            raise InputError("--headless cannot go with --fullscreen, --monitor or --mode")

    @classmethod
    def given(cls, usual_quality: str = "auto", /, **options: Any) -> Self:
        """From the options that a user named. A replay has its own size and quality levels."""
        for name in options.keys() - {each.name for each in fields(cls)}:
            raise InputError(f"there is no option {name!r}")
        options = {
            name: _converted(name, value) for name, value in options.items() if value is not None
        }
        usual: dict[str, Any] = {"fit_screen": "size" not in options, "quality": usual_quality}
        if replay := options.get("replay"):
            header = read_recording(replay).header
            taken = {"size", "quality"} - options.keys()
            measured = usual_quality == MEASURED_QUALITY  # That needs one level and one size.
            taken -= {"quality"} if measured else set()
            usual |= {"size": header.size, "fit_screen": False}
            usual |= {"quality": LEVELS[header.level].name} if "quality" in taken else {}
            usual["from_recording"] = frozenset(
                taken | ({"resizing"} if "size" in taken and not measured else set())
            )
        return cls(**usual | options)

    def at_one_size(self) -> Self:
        return replace(self, from_recording=self.from_recording - {"resizing"})

    @property
    def wants_monitor(self) -> bool:
        return self.fullscreen or self.monitor is not None or self.mode is not None


def _converted(name: str, value: Any) -> Any:
    """A script may give what the command line takes."""
    if name in ("font", "capture", "trace", "screenshot", "record", "replay"):
        return Path(value).absolute() if name == "replay" else Path(value)
    if name == "size":
        return parse_size(value if isinstance(value, str) else "x".join(map(str, value)))
    return value


def check_range(option: str, value: float | None, low: float, high: float = math.inf) -> None:
    is_fit = isinstance(value, Real) and low <= value <= high and value != math.inf
    if value is not None and not is_fit:
        limits = f"from {low:g} to {high:,.0f}" if high < math.inf else f"of {low:g} or more"
        raise InputError(f"{option} must be a number {limits}, not {value!r}")
