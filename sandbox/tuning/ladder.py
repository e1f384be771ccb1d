"""The governor's ladder for a scene, with each of its rungs measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sandbox.live.governing.dials import Dial, dials_of, quality_at
from sandbox.quality.knobs import Knob, Setting, turned, turns
from sandbox.quality.ladder import rungs
from sandbox.runtime.session import Session
from sandbox.tuning.trial import Conditions, Outcome, outcome_of, run_trial

_FRAMES = 3  # that are timed at each setting
_RESOLUTION_NOTCHES = 3  # Of these, only every third is measured and listed.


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
    top: Setting = (0,) * len(dials)
    known = {top: Outcome([0.0], 0.0, 0.0)}
    expected = 2 * sum(len(_notches(dial)) for dial in dials)

    def outcome(setting: Setting) -> Outcome:
        if setting not in known:
            progress(min(1.0, len(known) / expected))
            session.present.choose_quality(quality_at(best, dials, setting))
            known[setting] = outcome_of(run_trial(session, conditions), plain)
        return known[setting]

    knobs = []
    shares = []  # of the time, at each notch of each knob
    for place, dial in enumerate(dials):
        alone = [outcome(turned(top, place, notch)) for notch in _notches(dial)]
        every = range(len(dial.values))
        losses = np.interp(every, _notches(dial), [each.error for each in alone])
        knobs.append(Knob(np.maximum.accumulate(losses).tolist(), {}))
        shares.append(np.interp(every, _notches(dial), [1 - each.saving for each in alone]))
    found = []
    above = top
    for setting in rungs(knobs, lambda each: math.prod(map(np.take, shares, each)))[1:]:
        ((place, notch),) = turns(above, setting).items()
        above = setting
        if notch in _notches(dials[place]):
            found.append(Rung(dials[place], notch, outcome(setting)))
    return Ladder(plain.times[0], found)


def _notches(dial: Dial) -> range:
    return range(0, len(dial.values), _RESOLUTION_NOTCHES if dial.kind == "resolution" else 1)
