"""The five quality levels."""

from dataclasses import dataclass
from typing import Literal

Filtering = Literal["nearest", "linear", "trilinear", "anisotropic"]


@dataclass(frozen=True)
class Quality:
    level: int
    name: str
    filtering: Filtering
    samples: int
    effects: bool
    resolution: float


LEVELS = (
    Quality(0, "minimum", "nearest", 0, False, 0.5),
    Quality(1, "low", "nearest", 0, False, 0.7),
    Quality(2, "medium", "linear", 0, False, 1.0),
    Quality(3, "high", "trilinear", 0, True, 1.0),
    Quality(4, "ultra", "anisotropic", 4, True, 1.0),
)
BY_NAME = {quality.name: quality for quality in LEVELS}
EFFECTS_LEVEL = min(quality.level for quality in LEVELS if quality.effects)
