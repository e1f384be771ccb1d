"""The governor's ladder for a scene, with each of its levels measured."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from sandbox.live.governing.scene_knobs import SceneKnob, knobs_of, quality_at
from sandbox.quality.knobs import Knob, Setting, ladder, turned, turns
from sandbox.quality.levels import KnobKind
from sandbox.runtime.session import Progress, Session
from sandbox.tools.tune.trial import UNCHANGED, Conditions, Outcome, outcome_of, run_trial

_FRAMES = 3  # that are timed at each setting
_RESOLUTION_STRIDE = 3  # The resolution has many steps, so only every third is measured.


@dataclass(frozen=True)
class LadderLevel:
    """One more knob turned down. `outcome` is against the best quality, with all above it too."""

    knob: SceneKnob
    step: int
    outcome: Outcome


@dataclass(frozen=True)
class Ladder:
    frame_time: float  # at the best quality
    levels: list[LadderLevel]


def measure_ladder(session: Session, at: float, progress: Progress) -> Ladder:
    """The knobs and their order are the governor's, which only estimates what this measures."""
    best = session.renderer.levels[-1]
    conditions = Conditions(session.display.size, (at,), _FRAMES)
    session.present.choose_quality(best)
    plain = run_trial(session, conditions)
    knobs = list(map(_thinned, knobs_of(session.timeline.instance, best)))
    top: Setting = (0,) * len(knobs)
    known = {top: UNCHANGED}
    expected = 2 * sum(len(knob.values) for knob in knobs)

    def outcome(setting: Setting) -> Outcome:
        if setting not in known:
            progress(min(1.0, len(known) / expected))
            session.present.choose_quality(quality_at(best, knobs, setting))
            known[setting] = outcome_of(run_trial(session, conditions), plain)
        return known[setting]

    def cost(setting: Setting) -> float:
        """A frame's time as a share of the best quality's, if each knob saves as it does alone."""
        alone = (outcome(turned(top, place, step)) for place, step in enumerate(setting))
        return math.prod(1 - each.saving for each in alone)

    measured = []
    for place, knob in enumerate(knobs):
        errors = [outcome(turned(top, place, step)).error for step in range(len(knob.values))]
        measured.append(Knob(list(accumulate(errors, max)), {}))
    levels = []
    for above, setting in pairwise(ladder(measured, cost)):
        ((place, step),) = turns(above, setting).items()
        levels.append(LadderLevel(knobs[place], step, outcome(setting)))
    return Ladder(plain.times[0], levels)


def _thinned(knob: SceneKnob) -> SceneKnob:
    stride = _RESOLUTION_STRIDE if knob.kind is KnobKind.RESOLUTION else 1
    return replace(knob, values=knob.values[::stride], words=knob.words[::stride])
