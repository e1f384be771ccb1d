"""The knobs of one scene: their steps, their words, and first guesses at what they do.

A new knob is one method of `_KnobFinder`. Whatever it changes reads it with `Quality.level_of`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sandbox.live.governing.losses import Losses
from sandbox.measure.spans import PassName
from sandbox.quality.knobs import Guess, Setting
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

# Each has a fifth fewer pixels than the last, down to an eighth of the width.
_SCALES = tuple(2 ** (-step / 6) for step in range(19))

# Until a change has shown otherwise, these are the losses, as shares of the measured loss at half
# the width. So a plain picture makes them all small, and their order is fixed.
_ANTIALIASING_LOSS = 0.25
_FILTERING_LOSS = 0.15  # for each step
_AUTHORED_LOSS = 0.35  # for each level: four lose a little more than half the width does

_LEVEL_SHARE = 0.75  # of the time, for each level down, where the values give no hint
_LEAST_SHARE = 0.1  # A first guess expects no more than this from one step.


@dataclass(frozen=True)
class SceneKnob:
    """One knob as the scene has it. Each of its steps has one of `values` and one of `words`."""

    kind: KnobKind
    name: str
    values: Sequence[float]  # as in `Lowered`
    words: Sequence[str]
    moves_state: bool
    guesses: dict[str, Guess] = field(compare=False)
    guessed_loss: float | None = None  # for each step; None where one frame shows the loss
    sets_up_again: bool = False

    @property
    def label(self) -> str:
        return self.name or self.kind

    def text(self, step: int) -> str:
        return f"{self.label} {self.words[step]}"

    def step_in(self, quality: Quality) -> int:
        """The best step that is no better than `quality` has this knob."""
        if self.kind is KnobKind.RESOLUTION:
            present = quality.resolution
        else:
            present = quality.level_of(self.name, self.kind)
        return min(len(self.values) - 1, sum(value > present for value in self.values))

    def losses(self, measured: Losses) -> list[float]:
        """What the picture loses at each step."""
        if self.guessed_loss:
            steps = range(len(self.values))
            return [self.guessed_loss * step * measured.half_width for step in steps]
        if self.kind is KnobKind.RESOLUTION:
            return [measured.of_scale(scale) for scale in self.values]
        return [0.0, measured.of_effect(self.label)]


def quality_at(best: Quality, knobs: Sequence[SceneKnob], setting: Setting) -> Quality:
    lowered = (
        Lowered(knob.kind, knob.name, knob.values[step], knob.moves_state)
        for knob, step in zip(knobs, setting, strict=True)
        if step
    )
    return lowering(best.preset, tuple(lowered))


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
    filters = max((len(k.values) for k in knobs if k.kind is KnobKind.FILTERING), default=1)
    found = [quality(*each, filtering=step) for each in targets for step in range(filters)]
    found += [quality(*effects), *map(quality, effects)]  # Another pass then comes last.
    return [each for each in dict.fromkeys(found) if each.lowered]


def knobs_of(instance: SceneInstance, best: Quality) -> list[SceneKnob]:
    """List the knobs that the scene has shown it uses. Call it after a frame has been drawn."""
    finder = _KnobFinder(instance, best)
    return [
        *finder.built_in(),
        *finder.shadows(),
        *finder.effects(),
        *finder.authored(),
        *finder.resolution(),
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

    def built_in(self) -> Iterator[SceneKnob]:
        stage = self._stage
        if self._look.samples:
            guesses: dict[str, Guess] = {
                PassName.SCENE: Guess((1, 0.5), deviation=0.7),
                PassName.ANTIALIAS: Guess((1, 0)),
            }
            levels = self._top, self._top - 1
            yield SceneKnob(
                KnobKind.ANTIALIASING,
                "",
                levels,
                ("on", "off"),
                self._sees_picture,
                guesses,
                _ANTIALIASING_LOSS,
            )
        if len(stage.root.table.items) > 1 and stage.renderer.textures.any_follows_quality:
            smooth = [q for q in reversed(LEVELS[: self._top + 1]) if q.filtering != "nearest"]
            guess = Guess([0.8**step for step in range(len(smooth))], deviation=0.7, unevenness=0.7)
            yield SceneKnob(
                KnobKind.FILTERING,
                "",
                [quality.level for quality in smooth],
                [quality.filtering for quality in smooth],
                self._drawing_has_state,
                {PassName.SCENE: guess},
                _FILTERING_LOSS,
            )

    def shadows(self) -> Iterator[SceneKnob]:
        levels = _distinct_levels(SHADOW_SIZES, self._top)
        if self._stage.lighting and self._stage.lighting.shadows and len(levels) > 1:
            sizes = [SHADOW_SIZES[level] for level in levels]
            pixels = [(size / sizes[0]) ** 2 for size in sizes]
            # The vertices cost as much as before.
            guesses: dict[str, Guess] = {PassName.LIGHTS: Guess(pixels, 0.7, 0.4, 0.2)}
            words = list(map(str, sizes))
            yield SceneKnob(
                KnobKind.PARAMETER,
                SHADOW_SIZE,
                levels,
                words,
                self._sees_picture,
                guesses,
                _AUTHORED_LOSS,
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
            guesses = self._authored_guesses([_LEVEL_SHARE**step for step in range(len(levels))])
            words = [LEVELS[level].name for level in levels]
            moves_state = self._moves_state("self.quality")
            yield SceneKnob(KnobKind.LEVEL, "", levels, words, moves_state, guesses, _AUTHORED_LOSS)

    def resolution(self) -> Iterator[SceneKnob]:
        if not self._instance.scene.scalable:
            return
        pixels = [scale**2 for scale in _SCALES]
        guesses = dict.fromkeys(
            (PassName.SCENE, PassName.ANTIALIAS, PassName.TONE_MAPPING, *self._posts),
            Guess(pixels, deviation=0.2, unevenness=0.15),
        )
        # These may well have work of a fixed size.
        guesses |= dict.fromkeys(
            (PassName.BEFORE_DRAW, PassName.BLOOM), Guess(pixels, 0.5, 0.4, 0.15)
        )
        guesses[PassName.UPSCALE] = Guess([0, *[1] * (len(_SCALES) - 1)])
        if "self.size" in self._stage.params.read:
            guesses[CPU] = Guess(pixels, 0.1, 0.3, 0.1)
        following = [each for each, follows in self._stage.framebuffers.items() if follows]
        if following:  # `update` may draw into them.
            guesses[REST] = guesses[PassName.BEFORE_DRAW]
        moves_state = (
            self._sees_picture
            or "self.size" in self._stage.params.read_outside_drawing
            or any(each.colors for each in following)
        )
        words = [f"{scale:.0%}" for scale in _SCALES]
        yield SceneKnob(KnobKind.RESOLUTION, "", _SCALES, words, moves_state, guesses)

    def _effect(self, kind: KnobKind, name: str, first_level: int) -> SceneKnob:
        guesses = {name or kind: Guess((1, 0))}
        return SceneKnob(kind, name, (first_level, first_level - 1), ("on", "off"), False, guesses)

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
            self._authored_guesses(_shares_of(values)),
            _AUTHORED_LOSS,
            sets_up_again,
        )

    def _authored_guesses(self, shares: Sequence[float]) -> dict[str, Guess]:
        """Nothing tells which part of a frame the author's knob is for."""
        guesses = dict.fromkeys(
            (CPU, PassName.SCENE, PassName.BEFORE_DRAW), Guess(shares, 0.8, 0.5, 0.3)
        )
        return guesses | dict.fromkeys((REST, *self._posts), Guess(shares, 0.3, 0.5, 0.3))

    def _moves_state(self, name: str) -> bool:
        return self._drawing_has_state or name in self._stage.params.read_outside_drawing


def _distinct_levels(by_quality: Sequence[Value], top: int) -> list[int]:
    """List levels from the top down. Neighbouring levels with one value are one step."""
    return [top, *(n for n in range(top - 1, -1, -1) if by_quality[n] != by_quality[n + 1])]


def _shares_of(values: Sequence[Value]) -> list[float]:
    """The time is likely to go by a number, or by its inverse, as with a step's length."""
    shares = [1.0]
    for upper, lower in pairwise(values):
        share = _LEVEL_SHARE
        if isinstance(upper, int | float) and isinstance(lower, int | float):
            least, most = sorted((abs(upper), abs(lower)))
            share = max(_LEAST_SHARE, least / most) if least < most else share
        shares.append(shares[-1] * share)
    return shares
