"""A frame's quality: one of the five named levels, less what the governor has lowered."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import Literal

Filtering = Literal["nearest", "linear", "trilinear", "anisotropic"]

_LEAST_RESOLUTION = 0.01


class KnobKind(StrEnum):
    """What a knob changes. Recordings store these values."""

    RESOLUTION = "resolution"
    TILES = "tiles"  # the share of the picture that is shaded again at full resolution
    ANTIALIASING = "antialiasing"
    FILTERING = "filtering"
    BLOOM = "bloom"
    EFFECT = "effect"  # one of the scene's post effects
    PARAMETER = "parameter"  # anything with a name and a value for each level
    LEVEL = "level"


@dataclass(frozen=True)
class Lowered:
    """One knob that is below its best. Recordings store these fields."""

    kind: KnobKind
    name: str = ""  # of the effect or the parameter
    value: float = (
        0.0  # a share for the resolution and the tiles; else the best level that has it so
    )
    moves_state: bool = False  # The scene may go another way because of it.

    def __post_init__(self) -> None:
        if self.kind is KnobKind.RESOLUTION:
            is_valid = _LEAST_RESOLUTION <= self.value <= 1
        elif self.kind is KnobKind.TILES:
            is_valid = 0 <= self.value <= 1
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
    tiles: float = 0.0

    @property
    def name(self) -> str:
        return _NAMES[self.grade]

    @property
    def stored_grade(self) -> int | None:
        """The grade for a capture or a trace, or None for a watched program."""
        return None if self is UNGRADED else self.grade

    @property
    def shadow_size(self) -> int:
        """The side of one light's shadow map, in pixels."""
        return SHADOW_SIZES[self.level_of(SHADOW_SIZE)]

    def level_of(self, name: str, kind: KnobKind = KnobKind.PARAMETER) -> int:
        """The level whose value that knob has. Every knob but the resolution has one."""
        for each in self.lowered:
            if each.kind is kind and each.name == name:
                return int(each.value)
        return self.preset

    def shows(self, effect: str, min_level: int) -> bool:
        is_off = any(each.kind is KnobKind.EFFECT and each.name == effect for each in self.lowered)
        return min_level <= self.preset and not (is_off and min_level > 0)

    def at_scale(self, scale: float | None) -> "Quality":
        """Return this quality with that share of the window's width, or with None as it is."""
        if scale is None or scale == self.resolution:
            return self
        return lowering(self.preset, (*self.lowered, Lowered(KnobKind.RESOLUTION, value=scale)))

    def taken_back(self) -> "Quality":
        """Return this quality with every knob at its best, unless the scene's state follows it."""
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
        case KnobKind.RESOLUTION:
            quality = replace(quality, resolution=lowered.value)
            grade = max((q.level for q in LEVELS if q.resolution <= lowered.value), default=0)
        case KnobKind.TILES:
            quality = replace(quality, tiles=lowered.value)
            grade = quality.grade
        case KnobKind.ANTIALIASING:
            quality = replace(quality, samples=0)
        case KnobKind.FILTERING:
            quality = replace(quality, filtering=LEVELS[grade].filtering)
        case KnobKind.BLOOM:
            quality = replace(quality, bloom=False)
        case KnobKind.LEVEL:
            quality = replace(quality, level=grade)
    return replace(quality, lowered=(*quality.lowered, lowered), grade=min(quality.grade, grade))
