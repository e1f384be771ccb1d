"""The knobs of one scene: their steps, their words, and first guesses at what they do.

A new knob is one method of `_KnobFinder`. Whatever it changes reads it with `Quality.level_of`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sandbox.measure.spans import PassName
from sandbox.quality.knobs import Setting
from sandbox.quality.levels import (
    EFFECTS_LEVEL,
    LEVELS,
    SHADOW_SIZE,
    SHADOW_SIZES,
    KnobKind,
    Lowered,
    Quality,
    lowering,
)
from sandbox.quality.load import CPU
from sandbox.runtime.instance import SceneInstance
from sandbox.scene.param import Value, format_value, params_of

REST = "rest"  # the part of the GPU's time that is in no pass, such as the HUD and `update`
HALF_WIDTH = 8  # steps of the resolution. It goes down to an eighth, by way of `low`'s 70%.

_SCALES = tuple(0.7 if n == 4 else 2 ** (-n / HALF_WIDTH) for n in range(3 * HALF_WIDTH + 1))
# The widths of the picture under the tiles. Each serves while it takes under 60% of the pixels.
_COARSE_SCALES = (0.35, 0.25, 0.18)
# Until it is measured, a step of most knobs loses this share of what half the width loses.
_STEP_LOSS = 0.3
_AUTHORED_STEP_LOSS = 1.0  # It can never be measured, and may remove whole objects.
_SET_UP_AGAIN = 2.5  # the loss of a change that starts the scene afresh, in the same unit
_STEP_SHARE = 0.75  # of the time, for each step down, where the values give no hint


@dataclass(frozen=True)
class SceneKnob:
    """One knob as the scene has it. Each of its steps has one of `values` and one of `words`."""

    kind: KnobKind
    name: str
    values: Sequence[float]  # as in `Lowered`. Tiles count as the width with as many pixels.
    words: Sequence[str]
    moves_state: bool
    shares: Mapping[str, Sequence[float]] = field(compare=False)  # as in `Knob`
    is_uneven: bool = False
    is_authored: bool = False  # It acts through the scene's own code.
    sets_up_again: bool = False
    has_tiles: bool = field(default=False, compare=False)

    @property
    def label(self) -> str:
        return self.name or self.kind

    def text(self, step: int) -> str:
        return f"{self.label} {self.words_of(step)}"

    def words_of(self, step: int) -> str:
        match self.lowered(step):
            case coarse, tiles:
                return f"{coarse.value:.0%}, full in {tiles.value:.0%} of tiles"
        return self.words[step]

    def can_have_tiles(self, step: int) -> bool:
        return self.kind is KnobKind.RESOLUTION and step > 0 and self._coarse_scale(step) > 0

    def _coarse_scale(self, step: int) -> float:
        return next((n for n in _COARSE_SCALES if n**2 < 0.6 * self.values[step] ** 2), 0.0)

    def lowered(self, step: int) -> tuple[Lowered, ...]:
        value = self.values[step]
        if self.has_tiles and self.can_have_tiles(step):
            coarse = self._coarse_scale(step)
            tiles = round(value**2 - coarse**2, 4)
            return Lowered(self.kind, value=coarse), Lowered(KnobKind.TILES, value=tiles)
        return (Lowered(self.kind, self.name, value, self.moves_state),) if step else ()

    def step_in(self, quality: Quality) -> int:
        """The best step that is no better than `quality` has this knob."""
        if self.kind is KnobKind.RESOLUTION:
            present = math.sqrt(quality.resolution**2 + quality.tiles) + 1e-3
        else:
            present = quality.level_of(self.name, self.kind)
        return min(len(self.values) - 1, sum(value > present for value in self.values))

    def guessed_losses(self) -> list[float]:
        """What a typical picture loses at each step, if it loses 1 at half the width."""
        if self.kind is KnobKind.RESOLUTION:
            # Much is lost at once, since no pixel is then in its place.
            return [0.0, *((2 * scale) ** -0.8 for scale in self.values[1:])]
        if self.kind in (KnobKind.BLOOM, KnobKind.EFFECT):
            return [0.0, 1.0]
        once = _SET_UP_AGAIN if self.sets_up_again else 0.0
        each = _AUTHORED_STEP_LOSS if self.is_authored else _STEP_LOSS
        return [0.0, *(once + each * step for step in range(1, len(self.values)))]


def quality_at(best: Quality, knobs: Sequence[SceneKnob], setting: Setting) -> Quality:
    steps = zip(knobs, setting, strict=True)
    lowered = (each for knob, step in steps for each in knob.lowered(step))
    return lowering(best.preset, (*best.lowered, *lowered))


def kinds_of_drawing(best: Quality, knobs: Sequence[SceneKnob]) -> list[Quality]:
    """List qualities that together give each shader every target and filter that knobs can."""

    def quality(*lowered: KnobKind, filtering: int = 0) -> Quality:
        steps = dict.fromkeys(lowered, 1) | {KnobKind.FILTERING: filtering}
        return quality_at(best, knobs, tuple(steps.get(knob.kind, 0) for knob in knobs))

    effects = KnobKind.BLOOM, KnobKind.EFFECT
    targets = [
        [KnobKind.RESOLUTION],
        [KnobKind.RESOLUTION, KnobKind.ANTIALIASING],
        [KnobKind.ANTIALIASING, *effects],
    ]
    filters = 3 if any(knob.kind is KnobKind.FILTERING for knob in knobs) else 1
    found = [quality(*each, filtering=step) for each in targets for step in range(filters)]
    found += [quality(*effects), *map(quality, effects)]  # Another pass then comes last.
    return [each for each in dict.fromkeys(found) if each.lowered]


def knobs_of(instance: SceneInstance, best: Quality, may_scale: bool = True) -> list[SceneKnob]:
    """List the knobs that the scene has shown it uses. Call it after a frame has been drawn."""
    finder = _KnobFinder(instance, best)
    return [
        *finder.antialiasing(),
        *finder.filtering(),
        *finder.shadows(),
        *finder.effects(),
        *finder.authored(),
        *(finder.resolution() if may_scale else ()),
    ]


class _KnobFinder:
    """Each method yields the knobs of one kind, as the scene stood when this was made."""

    def __init__(self, instance: SceneInstance, best: Quality) -> None:
        self._instance = instance
        self._stage = instance.stage
        self._top = best.preset
        self._look = instance.painter.look_at(best)
        self._posts = [shader.name for shader in self._look.posts]
        self._sees_picture = instance.reads_its_picture
        has_buffers = self._stage.buffers or any(each.colors for each in self._stage.framebuffers)
        self._drawing_has_state = self._sees_picture or bool(has_buffers)

    def antialiasing(self) -> Iterator[SceneKnob]:
        if self._look.samples:
            levels = self._top, self._top - 1
            shares: dict[str, Sequence[float]] = {
                PassName.SCENE: (1, 0.5),
                PassName.ANTIALIAS: (1, 0),
            }
            yield SceneKnob(
                KnobKind.ANTIALIASING, "", levels, ("on", "off"), self._sees_picture, shares
            )

    def filtering(self) -> Iterator[SceneKnob]:
        stage = self._stage
        if len(stage.root.table.items) > 1 and stage.renderer.textures.any_follows_quality:
            levels = _distinct_levels([each.filtering for each in LEVELS], self._top)
            words = [LEVELS[level].filtering for level in levels]
            shares: dict[str, Sequence[float]] = {PassName.SCENE: _shares_of(words)}
            yield SceneKnob(
                KnobKind.FILTERING,
                "",
                levels,
                words,
                self._drawing_has_state,
                shares,
                is_uneven=True,
            )

    def shadows(self) -> Iterator[SceneKnob]:
        levels = _distinct_levels(SHADOW_SIZES, self._top)
        if self._stage.lighting and self._stage.lighting.shadows and len(levels) > 1:
            sizes = [SHADOW_SIZES[level] for level in levels]
            words = list(map(str, sizes))
            # The vertices cost as much as before.
            shares: dict[str, Sequence[float]] = {PassName.LIGHTS: _shares_of(sizes)}
            yield SceneKnob(
                KnobKind.PARAMETER, SHADOW_SIZE, levels, words, self._sees_picture, shares
            )

    def effects(self) -> Iterator[SceneKnob]:
        """Each effect has its own GPU time, so what it saves is known."""
        if self._look.bloom:
            yield self._effect(KnobKind.BLOOM, "", EFFECTS_LEVEL)
        first_levels = {shader.name: level for shader, level in self._stage.posts}
        for name, first_level in first_levels.items():
            if 0 < first_level <= self._top:
                yield self._effect(KnobKind.EFFECT, name, first_level)

    def authored(self) -> Iterator[SceneKnob]:
        values = self._stage.params
        read = values.read | self._instance.params_read_in_setup
        for name, param in params_of(type(self._instance.scene)).items():
            if param.by_quality and name in read and name not in values.given:
                yield from self._parameter(name, param.by_quality)
        shaders = self._stage.assets.shaders.values()
        if "self.quality" in values.read or any(each.wants("u_quality") for each in shaders):
            levels = range(self._top, -1, -1)
            words = [LEVELS[level].name for level in levels]
            moves_state = self._moves_state("self.quality")
            shares = self._authored_shares(words)
            yield SceneKnob(
                KnobKind.LEVEL,
                "",
                levels,
                words,
                moves_state,
                shares,
                is_uneven=True,
                is_authored=True,
            )

    def resolution(self) -> Iterator[SceneKnob]:
        if not self._instance.scene.scalable:
            return
        pixels = [scale**2 for scale in _SCALES]
        by_pixels = PassName.SCENE, PassName.ANTIALIAS, PassName.TONE_MAPPING, *self._posts
        shares: dict[str, Sequence[float]] = dict.fromkeys(by_pixels, pixels)
        # These may well have work of a fixed size.
        shares |= dict.fromkeys((PassName.BEFORE_DRAW, PassName.BLOOM), _SCALES)
        shares[PassName.UPSCALE] = [0, *[1] * (len(_SCALES) - 1)]
        if "self.size" in self._stage.params.read and not self._instance.scene._can_undo_draw:
            shares[CPU] = [scale**0.2 for scale in _SCALES]
        following = [each for each, follows in self._stage.framebuffers.items() if follows]
        if following:  # `update` may draw into them.
            shares[REST] = _SCALES
        moves_state = (
            self._sees_picture
            or "self.size" in self._stage.params.read_outside_drawing
            or any(each.colors for each in following)
        )
        words = [f"{scale:.0%}" for scale in _SCALES]
        yield SceneKnob(KnobKind.RESOLUTION, "", _SCALES, words, moves_state, shares)

    def _effect(self, kind: KnobKind, name: str, first_level: int) -> SceneKnob:
        levels = first_level, first_level - 1
        return SceneKnob(kind, name, levels, ("on", "off"), False, {name or kind: (1, 0)})

    def _parameter(self, name: str, by_quality: Sequence[Value]) -> Iterator[SceneKnob]:
        levels = _distinct_levels(by_quality, self._top)
        if len(levels) == 1:
            return
        values = [by_quality[level] for level in levels]
        sets_up_again = self._instance.only_setup_reads(name)
        yield SceneKnob(
            KnobKind.PARAMETER,
            name,
            levels,
            [format_value(value) for value in values],
            sets_up_again or self._moves_state(name),
            self._authored_shares(values),
            is_uneven=not (sets_up_again or isinstance(values[0], int | float)),
            is_authored=True,
            sets_up_again=sets_up_again,
        )

    def _authored_shares(self, values: Sequence[Value]) -> dict[str, Sequence[float]]:
        """Nothing tells which part of a frame the author's knob is for."""
        parts = CPU, PassName.SCENE, PassName.BEFORE_DRAW, REST, *self._posts
        return dict.fromkeys(parts, tuple(share**0.8 for share in _shares_of(values)))

    def _moves_state(self, name: str) -> bool:
        return self._drawing_has_state or name in self._stage.params.read_outside_drawing


def _distinct_levels(by_quality: Sequence[Value], top: int) -> list[int]:
    """List levels from the top down. Neighbouring levels with one value are one step."""
    return [top, *(n for n in range(top - 1, -1, -1) if by_quality[n] != by_quality[n + 1])]


def _shares_of(values: Sequence[Value]) -> list[float]:
    """The time is likely to go by a number, or by its inverse, as with a step's length."""
    shares = [1.0]
    for upper, lower in pairwise(values):
        share = _STEP_SHARE
        if isinstance(upper, int | float) and isinstance(lower, int | float):
            least, most = sorted((abs(upper), abs(lower)))
            share = max(least / most, 0.1) if least < most else share
        shares.append(shares[-1] * share)
    return shares
