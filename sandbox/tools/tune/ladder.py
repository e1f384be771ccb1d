"""The governor's ladder for a scene, with each of its rungs measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from sandbox.live.governing.dials import Dial, dials_of, quality_at
from sandbox.quality.knobs import Knob, Setting, turned, turns
from sandbox.quality.ladder import rungs
from sandbox.runtime.session import Session
from sandbox.tools.tune.trial import UNCHANGED, Conditions, Outcome, outcome_of, run_trial

_FRAMES = 3  # that are timed at each setting
_RESOLUTION_STRIDE = 3  # It has many notches, so only every third is a rung here.


@dataclass(frozen=True)
class Rung:
    """`outcome` is against the best quality, with all the rungs above it taken too."""

    dial: Dial
    notch: int
    outcome: Outcome


@dataclass(frozen=True)
class Ladder:
    frame_time: float  # at the best quality
    rungs: list[Rung]


def measure_ladder(session: Session, at: float, progress: Callable[[float], None]) -> Ladder:
    """The knobs and their order are the governor's. It only estimates what this measures."""
    best = session.renderer.levels[-1]
    conditions = Conditions(session.display.size, (at,), _FRAMES)
    session.present.choose_quality(best)
    plain = run_trial(session, conditions)
    dials = dials_of(session.timeline.instance, best)
    notches = list(map(_notches, dials))  # A setting here counts only these.
    top: Setting = (0,) * len(dials)
    known = {top: UNCHANGED}
    expected = 2 * sum(map(len, notches))

    def outcome(setting: Setting) -> Outcome:
        if setting not in known:
            progress(min(1.0, len(known) / expected))
            governors = tuple(each[step] for each, step in zip(notches, setting, strict=True))
            session.present.choose_quality(quality_at(best, dials, governors))
            known[setting] = outcome_of(run_trial(session, conditions), plain)
        return known[setting]

    def cost(setting: Setting) -> float:
        """As a share of the best quality's, if each knob saves what it does alone."""
        alone = (outcome(turned(top, place, step)) for place, step in enumerate(setting))
        return math.prod(1 - each.saving for each in alone)

    knobs = []
    for place, steps in enumerate(notches):
        errors = [outcome(turned(top, place, step)).error for step in range(len(steps))]
        knobs.append(Knob(list(accumulate(errors, max)), {}))
    found = []
    for above, setting in pairwise(rungs(knobs, cost)):
        ((place, step),) = turns(above, setting).items()
        found.append(Rung(dials[place], notches[place][step], outcome(setting)))
    return Ladder(plain.times[0], found)


def _notches(dial: Dial) -> range:
    return range(0, len(dial.values), _RESOLUTION_STRIDE if dial.kind == "resolution" else 1)
