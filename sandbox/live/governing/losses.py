"""What the picture would lose, measured on patches of one ordinary frame.

A loss is a mean difference between two pictures, from 0 to 1. It is a quick likeness of NVIDIA's
FLIP error: the eye blurs a little, and notices a small difference more than in proportion.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import moderngl
import numpy as np
from numpy.typing import NDArray

from sandbox.graphics.passes import Pass
from sandbox.measure.spans import PassName, doing
from sandbox.quality.levels import Quality

Patches = NDArray[np.float32]  # patch, row, column, colour

# Three in a hundred pixels at 1280x720, which take a few milliseconds to read and compare.
_PATCHES = 40
_SIDE = 24
_PLASTIC = 1.324717957244746  # Steps of its inverse powers cover a square evenly.
# FLIP's curve for a difference in colour.
_ERROR_SCALE = 1.5
_ERROR_POWER = 0.7
_EDGE_WEIGHT = 1.5  # FLIP also weighs blurred edges, which adds about this much for a stretch.
_GAMMA = 2.2
_ANY_STRETCH = 0.4  # of the loss at half the width comes at once, as no pixel is then in its place.
_LEAST_GROWTH = 1.7  # for each further halving. Small patches miss the large shapes that then go.


@dataclass
class Losses:
    """What this scene's picture loses. The defaults are typical, and hold until it is measured."""

    half_width: float = 0.04  # by drawing at half the width
    quarter_width: float = 0.07
    effects: dict[str, float] = field(default_factory=dict)  # by leaving out the pass of that name

    def of_effect(self, name: str) -> float:
        return self.effects.get(name, self.half_width)

    def of_scale(self, scale: float) -> float:
        halvings = -math.log2(scale)
        if not (halvings and self.half_width):
            return 0.0
        if halvings <= 1:
            return self.half_width * (_ANY_STRETCH + (1 - _ANY_STRETCH) * halvings)
        growth = max(_LEAST_GROWTH, self.quarter_width / self.half_width)
        return self.half_width * math.pow(growth, halvings - 1)


class FramePatches:
    """Patches of one frame, after each of its passes."""

    def __init__(self, quality: Quality, is_hdr: bool) -> None:
        self.quality = quality
        self._is_hdr = is_hdr
        self._passes: dict[str, Patches] = {}  # An effect of several passes ends with its picture.

    def __bool__(self) -> bool:
        return bool(self._passes)

    def add(self, done: Pass) -> None:
        """Read the target of a pass that has just run."""
        size = done.view.size
        if done.target.viewport[2:] == size and not done.target.samples and min(size) >= _SIDE:
            with doing("measuring what quality loses"):
                self._passes[done.name] = _read_patches(done.target, size)

    def update(self, losses: Losses) -> None:
        """An effect that was off keeps the loss that it had."""
        names = list(self._passes)
        pictures = [self._shown(name) for name in names]
        for name, (before, after) in zip(names[1:], pairwise(pictures), strict=True):
            losses.effects[name] = _difference(before, after)
        if self.quality.resolution == 1:
            losses.half_width = _loss_of_stretching(pictures[-1], 2)
            losses.quarter_width = _loss_of_stretching(pictures[-1], 4)

    def difference_from(self, other: "FramePatches") -> float:
        """Compare two frames after the last pass that both have, or else after their first."""
        shared = [name for name in self._passes if name in other._passes]
        if shared:
            return _difference(self._shown(shared[-1]), other._shown(shared[-1]))
        own_first = next(iter(self._passes))
        others_first = next(iter(other._passes))
        return _difference(self._shown(own_first), other._shown(others_first))

    def _shown(self, name: str) -> Patches:
        patches = self._passes[name]
        if not self._is_hdr or name == PassName.TONE_MAPPING:
            return patches
        return np.asarray(patches.clip(0, 1) ** (1 / _GAMMA), "f4")  # near enough to compare


def _read_patches(target: moderngl.Framebuffer, size: tuple[int, int]) -> Patches:
    attachments = target.color_attachments
    dtype = attachments[0].dtype if attachments else "f1"
    patches = np.empty((_PATCHES, _SIDE, _SIDE, 4), "u1" if dtype == "f1" else dtype)
    for number, patch in enumerate(patches):
        x = int((0.5 + number / _PLASTIC) % 1 * (size[0] - _SIDE))
        y = int((0.5 + number / _PLASTIC**2) % 1 * (size[1] - _SIDE))
        target.read_into(patch, (x, y, _SIDE, _SIDE), components=4, dtype=dtype)
    colors: Patches = np.nan_to_num(patches[..., :3].astype("f4"), posinf=1.0, neginf=0.0)
    return colors / np.float32(255) if dtype == "f1" else colors


def _loss_of_stretching(patches: Patches, factor: int) -> float:
    """The loss if only every so many pixels had been drawn, with the aliasing that this brings."""
    small = patches[:, factor // 2 :: factor, factor // 2 :: factor]
    stretched = small.repeat(factor, axis=1).repeat(factor, axis=2)
    for _ in range(factor**2 // 4):
        stretched = _blurred(stretched)
    return _EDGE_WEIGHT * _difference(patches, stretched)


def _difference(one: Patches, other: Patches) -> float:
    distance = np.abs(_blurred(one - other))[:, 2:-2, 2:-2].max(axis=3)
    return float(np.minimum(1, _ERROR_SCALE * distance**_ERROR_POWER).mean())


def _blurred(patches: Patches) -> Patches:
    """Blur each patch, but for the pixels at its border."""
    across = patches.copy()
    across[:, :, 1:-1] = (patches[:, :, :-2] + 2 * patches[:, :, 1:-1] + patches[:, :, 2:]) / 4
    down = across.copy()
    down[:, 1:-1] = (across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]) / 4
    return down
