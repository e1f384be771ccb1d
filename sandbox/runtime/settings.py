"""The options of a run."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from sandbox.errors import InputError
from sandbox.outputs import full_path
from sandbox.quality.levels import BY_NAME, LEVELS
from sandbox.sizes import Size, format_size, parse_size
from sandbox.sources import PathLike
from sandbox.timing.pacer import PACINGS, Pacing

MAX_SIDE = 8192
MAX_TIME_SCALE = 1024.0
MEASURED_QUALITY = "medium"
HUD_MODES = ("compact", "full", "fps", "off")
MAX_START = 1e9

# What a replay makes of the sizes in its recording.
RecordedSize = Literal[
    "ignored",
    "shape",  # The picture keeps one size, and only the camera follows them.
    "stretched",  # The scene is drawn at them, and stretched to the screen's one size.
    "resized",  # The screen follows them.
]

LevelName = Literal["minimum", "low", "medium", "high", "ultra"]


class SceneOptions(TypedDict, total=False):
    """The options that a script may give to every way of running a scene."""

    size: Size | str | None
    quality: LevelName | Literal["auto"] | None
    params: Mapping[str, object] | None
    time_scale: float | None
    replay: PathLike | None
    font: PathLike | None


class WindowOptions(TypedDict, total=False):
    headless: bool | None
    fullscreen: bool | None
    monitor: int | None
    mode: str | tuple[int, int, int | None] | None


class SessionOptions(SceneOptions, total=False):
    fps: float | None


class RunOptions(SessionOptions, WindowOptions, total=False):
    vsync: bool | None
    pacing: Pacing | None
    min_fps: float | None
    scale: float | None
    hud: Literal["compact", "full", "fps", "off"] | None
    duration: float | None
    frames: int | None
    capture: PathLike | None
    trace: PathLike | None
    screenshot: PathLike | None
    record: PathLike | None


SCENE_OPTIONS = tuple(SceneOptions.__annotations__)
WINDOW_OPTIONS = tuple(WindowOptions.__annotations__)
LIVE_OPTIONS = tuple(RunOptions.__annotations__)
_FIXED_VALUES = {"headless": True, "vsync": False, "hud": "off"}  # where they are not options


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
    scale: float | None = None  # the scene's share of the window's width, if it is pinned
    time_scale: float = 1.0
    hud: str = "compact"
    verbose: bool = False
    font: Path | None = None
    params: Mapping[str, object] = field(default_factory=dict)
    duration: float | None = None
    frames: int | None = None
    capture: Path | None = None
    trace: Path | None = None
    screenshot: Path | None = None
    record: Path | None = None
    replay: Path | None = None
    recorded_size: RecordedSize = "ignored"
    uses_recorded_quality: bool = False
    undoes_governor: bool = False  # in a replay, as far as the scene's state allows
    scene_class: str | None = None  # its name, where the file may have several

    def __post_init__(self) -> None:
        if not all(1 <= side <= MAX_SIDE for side in self.size):
            raise InputError(f"--size must be 1 to {MAX_SIDE} a side, not {format_size(self.size)}")
        if self.quality != "auto" and self.quality not in BY_NAME:
            raise InputError(f"--quality must be auto, {', '.join(BY_NAME)}, not {self.quality!r}")
        check_range("--fps", self.fps, 0.01, 1e6)
        check_range("--min-fps", self.min_fps, 0.01, 1e6)
        check_range("--scale", self.scale, 0.01, 1)
        check_range("--time-scale", self.time_scale, 0, MAX_TIME_SCALE)
        check_range("--duration", self.duration, 0.001)
        check_range("--frames", self.frames, 1)
        check_range("--monitor", self.monitor, 0)
        if self.hud not in HUD_MODES or self.pacing not in PACINGS:
            raise InputError(f"--hud is one of {HUD_MODES}, and --pacing one of {PACINGS}")
        if self.headless and self.wants_monitor:
            raise InputError("--headless cannot go with --fullscreen, --monitor or --mode")

    @classmethod
    def given(cls, usual_quality: str = "auto", /, **options: Any) -> Self:
        """Make settings from a user's options. A replay has its own size and quality."""
        options = {
            name: _converted(name, value) for name, value in options.items() if value is not None
        }
        usual: dict[str, Any] = {"fit_screen": "size" not in options, "quality": usual_quality}
        if "replay" in options:
            _check_fits_replay(options)
            usual |= _taken_from_recording(options, is_measured=usual_quality == MEASURED_QUALITY)
        settings = cls(**usual | options)
        if settings.quality == "auto" and usual_quality != "auto":
            raise InputError("only a live run has a governor; pin a quality in place of auto")
        return settings

    @property
    def wants_monitor(self) -> bool:
        return self.fullscreen or self.monitor is not None or self.mode is not None


def check_options(options: Mapping[str, object], known: Collection[str], taker: str) -> None:
    """Refuse those of a script's that would have no effect."""
    for name, value in options.items():
        is_moot = name in LIVE_OPTIONS and (value is None or _FIXED_VALUES.get(name) == value)
        if name not in known and not is_moot:
            raise InputError(f"{taker} has no option {name!r}; it takes {', '.join(known)}")


def _check_fits_replay(options: Mapping[str, Any]) -> None:
    no_governor = "which has the recorded quality levels, or one that you pin"
    clashes = {
        "--record": ("record" in options, "which is a recording already"),
        "--time-scale": (options.get("time_scale", 1) != 1, "which has the recorded speed"),
        "--pacing skip": (options.get("pacing") == "skip", "which draws every recorded frame"),
        "--quality auto": (options.get("quality") == "auto", no_governor),
        "--scale": ("scale" in options, no_governor),
        "--min-fps": ("min_fps" in options, no_governor),
    }
    for option, (is_given, reason) in clashes.items():
        if is_given:
            raise InputError(f"{option} cannot go with --replay, {reason}")


def _taken_from_recording(options: Mapping[str, Any], is_measured: bool) -> dict[str, Any]:
    """A run that is measured needs one level and one size."""
    from sandbox.runtime.recording import Recording  # late, for the sake of the start

    header = Recording(options["replay"]).header
    taken: dict[str, Any] = {"size": header.size, "fit_screen": False}
    if "size" not in options:
        taken["recorded_size"] = "shape" if is_measured else "resized"
    if "quality" not in options and not is_measured:
        taken["quality"] = LEVELS[header.level].name
        taken["uses_recorded_quality"] = True
    return taken


def _converted(name: str, value: Any) -> Any:
    """A script may give what the command line takes."""
    if name in ("font", "capture", "trace", "screenshot", "record", "replay"):
        return full_path(value)
    if name == "size":
        return parse_size(value if isinstance(value, str) else "x".join(map(str, value)))
    if name == "mode" and isinstance(value, str):
        return parse_mode(value)
    return value


def check_range(option: str, value: float | None, low: float, high: float = math.inf) -> None:
    is_fit = isinstance(value, Real) and low <= value <= high and value != math.inf
    if value is not None and not is_fit:
        limits = f"from {low:g} to {high:,.0f}" if high < math.inf else f"of {low:g} or more"
        raise InputError(f"{option} must be a number {limits}, not {value!r}")


def parse_mode(text: str) -> tuple[int, int, int | None]:
    found = re.fullmatch(r"(\d+)x(\d+)(?:@(\d+(?:\.\d+)?))?", text.lower())
    if not found:
        raise InputError(f"a mode looks like 1920x1080@60, not {text!r}")
    return int(found[1]), int(found[2]), round(float(found[3])) if found[3] else None
