"""Which setting to go to, given what each would cost and lose."""

from collections.abc import Sequence
from dataclasses import dataclass

from sandbox.quality import ladder
from sandbox.quality.costs import Costs
from sandbox.quality.knobs import Knob, Setting, turned

_SAME = 1.03  # Even with no noise, costs this close cannot be told apart.
_WORTHWHILE = 1.06  # times that. With the floor out of reach, less is not worth a worse picture.
_NO_MORE = 1.001  # The CPU and the GPU never overlap perfectly, so nothing is quite free.
_CLEARLY_WORSE = 1.4  # times the loss. Losses are rough, so a smaller difference decides nothing.


@dataclass(frozen=True)
class Limits:
    """For a frame's work."""

    budget: float
    fits: float  # with room for the load to wander
    noise: float  # of a frame, as a share

    @property
    def holds(self) -> float:
        """The floor, with nothing to spare."""
        return self.budget / (1 + self.noise)

    def alike(self, least: float) -> float:
        """The highest cost that is as good as `least`, the lowest that any setting has."""
        # A reading halves the noise, or better. But the floor is not given up on a doubt.
        within_noise = least * (_SAME + self.noise / 2)
        if least > self.budget:
            return within_noise
        return min(within_noise, max(self.holds, least * _SAME))


def lower(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting:
    """For when the floor does not hold: the highest rung at which it would.

    It goes on from where it is, unless starting from the top gives a clearly better picture.
    """
    afresh = ladder.rungs(knobs, costs.at)
    onwards = ladder.rungs(knobs, costs.at, setting)
    least = min(costs.at(afresh[-1]), costs.at(onwards[-1]))
    margin = 1.0 if least <= limits.holds else _WORTHWHILE
    if costs.at(setting) <= margin * limits.alike(least):
        return _trial(knobs, costs, setting, limits) or higher(knobs, costs, setting, limits)
    # In the order of preference: with room to spare, and with few changes.
    found = [
        _highest_within(knobs, costs, rungs, max(limit, limits.alike(least)), limits.fits)
        for limit in (limits.fits, limits.holds)
        for rungs in (onwards, afresh)
    ]
    others = [each for each in found if each and each != setting]
    return _first_good_one(knobs, others) if others else setting


def higher(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting:
    """Takes back whatever fits, or saves nothing."""
    allowed = limits.fits
    present = costs.at(setting)
    if present > allowed:
        lowest = ladder.rungs(knobs, costs.at)[-1]
        allowed = max(allowed, limits.alike(min(present, costs.at(lowest))))
    if present > limits.budget:  # The floor is lost anyway, so what costs no more is free.
        allowed = max(allowed, _NO_MORE * present)
    return ladder.raised(knobs, costs.hoped, setting, allowed)


def traded(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting:
    """Another that fits, if it loses far less."""
    other = _highest_within(knobs, costs, ladder.rungs(knobs, costs.at), limits.fits, limits.fits)
    return _first_good_one(knobs, [setting, other or setting])


def _highest_within(
    knobs: Sequence[Knob], costs: Costs, rungs: list[Setting], limit: float, fits: float
) -> Setting | None:
    """Its last step may have been a large one, which leaves room to take others back."""
    for rung in rungs:
        if (cost := costs.at(rung)) <= limit:
            return ladder.raised(knobs, costs.at, rung, max(fits, cost))
    return None


def _first_good_one(knobs: Sequence[Knob], settings: list[Setting]) -> Setting:
    least = min(ladder.loss(knobs, each) for each in settings)
    return next(each for each in settings if ladder.loss(knobs, each) <= _CLEARLY_WORSE * least)


def _trial(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting | None:
    """Nothing is expected to help. A knob that was never turned all the way down still may."""
    present = costs.at(setting)
    for place, knob in enumerate(knobs):
        lowest = turned(setting, place, len(knob.losses) - 1)
        hoped = costs.hoped(lowest)
        notches = lowest[place] - setting[place]
        each_notch_saves = present - hoped > ladder.LEAST_SAVING * present * notches
        is_worthwhile = present > limits.alike(hoped) * _WORTHWHILE
        if each_notch_saves and is_worthwhile:
            return lowest
    return None
