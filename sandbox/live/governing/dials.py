"""The knobs of one scene: their notches, their words, and first guesses at what they do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sandbox.live.governing.losses import Losses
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
from sandbox.quality.readings import CPU
from sandbox.runtime.instance import SceneInstance
from sandbox.runtime.painter import LIGHTS
from sandbox.scene.param import Value, format_value, params_of

REST = "rest"  # the part of the GPU's time that is in no pass, such as the HUD and `update`

# Each has a fifth fewer pixels than the last, down to an eighth of the width.
_SCALES = tuple(2 ** (-notch / 6) for notch in range(19))

# Until a change has shown otherwise, these are the losses, as shares of the measured loss at half
# the width. So a plain picture makes them all small, and their order is fixed.
_ANTIALIASING_LOSS = 0.25
_FILTERING_LOSS = 0.15  # for each step
_AUTHORED_LOSS = 0.35  # for each level: four lose a little more than half the width does

_LEVEL_SHARE = 0.75  # of the time, for each level down, where the values give no hint
_LEAST_SHARE = 0.1  # A first guess expects no more than this from one step.


@dataclass(frozen=True)
class Dial:
    """One knob as the scene has it. Each of its notches has one of `values` and one of `words`."""

    kind: KnobKind
    name: str
    values: Sequence[float]  # as in `Lowered`
    words: Sequence[str]
    moves_state: bool
    guesses: dict[str, Guess] = field(compare=False)
    sets_up_again: bool = False

    @property
    def label(self) -> str:
        return self.name or self.kind

    def text(self, notch: int) -> str:
        return f"{self.label} {self.words[notch]}"

    def notch_in(self, quality: Quality) -> int:
        """The best that is no better than `quality` has it."""
        if self.kind == "resolution":
            present = quality.resolution
        else:
            own = (e.value for e in quality.lowered if (e.kind, e.name) == (self.kind, self.name))
            present = next(own, quality.preset)
        return min(len(self.values) - 1, sum(value > present for value in self.values))

    @property
    def has_guessed_losses(self) -> bool:
        return self.kind not in ("resolution", "bloom", "effect")

    def losses(self, measured: Losses) -> list[float]:
        """At each notch."""
        match self.kind:
            case "resolution":
                return [measured.of_scale(scale) for scale in self.values]
            case "bloom" | "effect":
                return [0.0, measured.of_effect(self.label)]
            case "antialiasing":
                step = _ANTIALIASING_LOSS
            case "filtering":
                step = _FILTERING_LOSS
            case _:
                step = _AUTHORED_LOSS
        return [step * notch * measured.half_width for notch in range(len(self.values))]


def quality_at(best: Quality, dials: Sequence[Dial], setting: Setting) -> Quality:
    lowered = (
        Lowered(dial.kind, dial.name, dial.values[notch], dial.moves_state)
        for dial, notch in zip(dials, setting, strict=True)
        if notch
    )
    return lowering(best.preset, tuple(lowered))


def kinds_of_drawing(best: Quality, dials: Sequence[Dial]) -> list[Quality]:
    """Between them, these give each shader every target and filter that the governor can."""

    def quality(notches: dict[KnobKind, int]) -> Quality:
        return quality_at(best, dials, tuple(notches.get(dial.kind, 0) for dial in dials))

    bare: dict[KnobKind, int] = {"bloom": 1, "effect": 1}
    targets: list[dict[KnobKind, int]] = [
        {"resolution": 1},
        {"resolution": 1, "antialiasing": 1},
        {"antialiasing": 1, **bare},
    ]
    filters = max((len(dial.values) for dial in dials if dial.kind == "filtering"), default=1)
    found = [quality(each | {"filtering": notch}) for each in targets for notch in range(filters)]
    found += [quality(bare), quality({"bloom": 1}), quality({"effect": 1})]  # Another pass is last.
    return [each for each in dict.fromkeys(found) if each.lowered]


def dials_of(instance: SceneInstance, best: Quality) -> list[Dial]:
    """Only those that the scene has shown it uses. Call it after a frame has been drawn."""
    finder = _Finder(instance, best)
    return [
        *finder.built_in(),
        *finder.shadows(),
        *finder.effects(),
        *finder.authored(),
        *finder.resolution(),
    ]


class _Finder:
    """Each method yields the dials of one kind, as the scene stood when this was made."""

    def __init__(self, instance: SceneInstance, best: Quality) -> None:
        self._instance = instance
        self._stage = instance.stage
        self._top = best.preset
        self._look = instance.painter.look_at(best)
        self._posts = [shader.name for shader in self._look.posts]
        self._sees_picture = instance.reads_its_picture
        has_buffers = self._stage.buffers or any(each.colors for each in self._stage.framebuffers)
        self._drawing_has_state = self._sees_picture or bool(has_buffers)

    def built_in(self) -> Iterator[Dial]:
        stage = self._stage
        if self._look.samples:
            guesses = {
                "scene": Guess((1, 0.5), doubt=0.7),
                "antialias": Guess((1, 0)),
            }
            levels = self._top, self._top - 1
            yield Dial("antialiasing", "", levels, ("on", "off"), self._sees_picture, guesses)
        if len(stage.root.table.items) > 1 and stage.renderer.textures.any_follows_quality:
            smooth = [q for q in reversed(LEVELS[: self._top + 1]) if q.filtering != "nearest"]
            guess = Guess([0.8**notch for notch in range(len(smooth))], doubt=0.7, unevenness=0.7)
            yield Dial(
                "filtering",
                "",
                [quality.level for quality in smooth],
                [quality.filtering for quality in smooth],
                self._drawing_has_state,
                {"scene": guess},
            )

    def shadows(self) -> Iterator[Dial]:
        levels = _distinct_levels(SHADOW_SIZES, self._top)
        if self._stage.lighting and self._stage.lighting.shadows and len(levels) > 1:
            sizes = [SHADOW_SIZES[level] for level in levels]
            pixels = [(size / sizes[0]) ** 2 for size in sizes]
            guesses = {LIGHTS: Guess(pixels, 0.7, 0.4, 0.2)}  # The vertices cost as much as before.
            words = list(map(str, sizes))
            yield Dial("parameter", SHADOW_SIZE, levels, words, self._sees_picture, guesses)

    def effects(self) -> Iterator[Dial]:
        """Each has its own GPU time, so what it saves is known."""
        if self._look.bloom:
            yield self._effect("bloom", "", EFFECTS_LEVEL)
        first_levels = {shader.name: level for shader, level in self._stage.posts}
        for name, first_level in first_levels.items():
            if 0 < first_level <= self._top:
                yield self._effect("effect", name, first_level)

    def authored(self) -> Iterator[Dial]:
        values = self._stage.params
        read = values.read | self._instance.params_read_in_setup
        for name, param in params_of(type(self._instance.scene)).items():
            if param.by_quality and name in read and name not in values.given:
                yield from self._parameter(name, param.by_quality)
        shaders = self._stage.assets.shaders.values()
        if "self.quality" in values.read or any(each.wants("u_quality") for each in shaders):
            levels = range(self._top, -1, -1)
            guesses = self._authored_guesses([_LEVEL_SHARE**notch for notch in range(len(levels))])
            words = [LEVELS[level].name for level in levels]
            yield Dial("level", "", levels, words, self._moves_state("self.quality"), guesses)

    def resolution(self) -> Iterator[Dial]:
        if not self._instance.scene.scalable:
            return
        pixels = [scale**2 for scale in _SCALES]
        guesses = dict.fromkeys(
            ("scene", "antialias", "tone mapping", *self._posts),
            Guess(pixels, doubt=0.2, unevenness=0.15),
        )
        # These may well have work of a fixed size.
        guesses |= dict.fromkeys(("before draw", "bloom"), Guess(pixels, 0.5, 0.4, 0.15))
        guesses["upscale"] = Guess([0, *[1] * (len(_SCALES) - 1)])
        if "self.size" in self._stage.params.read:
            guesses[CPU] = Guess(pixels, 0.1, 0.3, 0.1)
        following = [each for each, follows in self._stage.framebuffers.items() if follows]
        if following:  # `update` may draw into them.
            guesses[REST] = guesses["before draw"]
        moves_state = (
            self._sees_picture
            or "self.size" in self._stage.params.read_outside_drawing
            or any(each.colors for each in following)
        )
        words = [f"{scale:.0%}" for scale in _SCALES]
        yield Dial("resolution", "", _SCALES, words, moves_state, guesses)

    def _effect(self, kind: KnobKind, name: str, first_level: int) -> Dial:
        guesses = {name or kind: Guess((1, 0))}
        return Dial(kind, name, (first_level, first_level - 1), ("on", "off"), False, guesses)

    def _parameter(self, name: str, by_quality: Sequence[Value]) -> Iterator[Dial]:
        levels = _distinct_levels(by_quality, self._top)
        if len(levels) == 1:
            return
        values = [by_quality[level] for level in levels]
        sets_up_again = self._instance.only_setup_reads(name)
        yield Dial(
            "parameter",
            name,
            levels,
            [format_value(value) for value in values],
            sets_up_again or self._moves_state(name),
            self._authored_guesses(_shares_of(values)),
            sets_up_again,
        )

    def _authored_guesses(self, shares: Sequence[float]) -> dict[str, Guess]:
        """Nothing tells which part of a frame the author's knob is for."""
        guesses = dict.fromkeys((CPU, "scene", "before draw"), Guess(shares, 0.8, 0.5, 0.3))
        return guesses | dict.fromkeys((REST, *self._posts), Guess(shares, 0.3, 0.5, 0.3))

    def _moves_state(self, name: str) -> bool:
        return self._drawing_has_state or name in self._stage.params.read_outside_drawing


def _distinct_levels(by_quality: Sequence[Value], top: int) -> list[int]:
    """From the top down. Neighbouring levels with one value are one notch."""
    return [top, *(n for n in range(top - 1, -1, -1) if by_quality[n] != by_quality[n + 1])]


def _shares_of(values: Sequence[Value]) -> list[float]:
    """The time is likely to go by a number, or by its inverse, as with a step's length."""
    shares = [1.0]
    for upper, lower in pairwise(values):
        step = _LEVEL_SHARE
        if isinstance(upper, int | float) and isinstance(lower, int | float):
            least, most = sorted((abs(upper), abs(lower)))
            step = max(_LEAST_SHARE, least / most) if least < most else step
        shares.append(shares[-1] * step)
    return shares
