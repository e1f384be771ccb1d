"""A frame's quality: one of the five named levels, less what the governor has lowered."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

Filtering = Literal["nearest", "linear", "trilinear", "anisotropic"]
KnobKind = Literal[
    "resolution", "antialiasing", "filtering", "bloom", "effect", "parameter", "level"
]

_LEAST_RESOLUTION = 0.01


@dataclass(frozen=True)
class Lowered:
    """One knob that is below its best."""

    kind: KnobKind
    name: str = ""  # of the effect or the parameter
    value: float = 0.0  # the resolution's share; otherwise the best level that has it so
    moves_state: bool = False  # The scene may go another way because of it.

    def __post_init__(self) -> None:
        if self.kind == "resolution":
            is_valid = _LEAST_RESOLUTION <= self.value <= 1
        else:
            is_valid = self.value in range(len(LEVELS))
        if not is_valid:
            raise ValueError(f"{self.kind} cannot be {self.value}")


@dataclass(frozen=True)
class Quality:
    preset: int  # the named level that it starts from
    level: int  # as the scene reads it
    filtering: Filtering
    samples: int
    bloom: bool
    resolution: float
    lowered: tuple[Lowered, ...] = ()
    grade: int = 0  # the best named level that it is nowhere below, or else 0

    @property
    def name(self) -> str:
        return _NAMES[self.grade]

    @property
    def stored_grade(self) -> int | None:
        """As a capture or a trace has it."""
        return None if self is UNGRADED else self.grade

    def level_of(self, parameter: str) -> int:
        for each in self.lowered:
            if each.kind == "parameter" and each.name == parameter:
                return int(each.value)
        return self.preset

    def shows(self, effect: str, min_level: int) -> bool:
        is_off = any(each.kind == "effect" and each.name == effect for each in self.lowered)
        return min_level <= self.preset and not (is_off and min_level > 0)

    def taken_back(self) -> "Quality":
        """With only that lowered which the scene's state depends on."""
        return lowering(self.preset, tuple(each for each in self.lowered if each.moves_state))


_NAMES = ("minimum", "low", "medium", "high", "ultra")
LEVELS = (
    Quality(0, 0, "nearest", 0, False, 0.5, grade=0),
    Quality(1, 1, "nearest", 0, False, 0.7, grade=1),
    Quality(2, 2, "linear", 0, False, 1.0, grade=2),
    Quality(3, 3, "trilinear", 0, True, 1.0, grade=3),
    Quality(4, 4, "anisotropic", 4, True, 1.0, grade=4),
)
UNGRADED = replace(LEVELS[-1], grade=-1)  # of a watched program, which has no levels of ours
BY_NAME = {quality.name: quality for quality in LEVELS}
SHADOW_SIZE = "shadow size"  # a knob like a parameter, under a name that none can have
SHADOW_SIZES = (256, 512, 1024, 1024, 2048)  # by level
EFFECTS_LEVEL = min(quality.level for quality in LEVELS if quality.bloom)


@lru_cache(maxsize=1024)  # The same object each time, so that a change is quick to see.
def lowering(preset: int, lowered: tuple[Lowered, ...]) -> Quality:
    quality = LEVELS[preset]
    for each in lowered:
        quality = _with(quality, each)
    return quality


def _with(quality: Quality, lowered: Lowered) -> Quality:
    grade = int(lowered.value)
    match lowered.kind:
        case "resolution":
            quality = replace(quality, resolution=lowered.value)
            grade = max((q.level for q in LEVELS if q.resolution <= lowered.value), default=0)
        case "antialiasing":
            quality = replace(quality, samples=0)
        case "filtering":
            quality = replace(quality, filtering=LEVELS[grade].filtering)
        case "bloom":
            quality = replace(quality, bloom=False)
        case "level":
            quality = replace(quality, level=grade)
    return replace(quality, lowered=(*quality.lowered, lowered), grade=min(quality.grade, grade))
