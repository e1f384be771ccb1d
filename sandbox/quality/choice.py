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

    It goes on to one with room to spare, unless that looks clearly worse.
    """
    cost = costs.at
    rungs = ladder.rungs(knobs, cost)
    least = cost(rungs[-1])
    if cost(setting) <= limits.alike(least) * (1 if least <= limits.holds else _WORTHWHILE):
        return _trial(knobs, costs, setting, limits) or higher(knobs, costs, setting, limits)

    def highest_within(limit: float) -> Setting:
        rung = next(rung for rung in rungs if cost(rung) <= max(limit, limits.alike(least)))
        return ladder.raised(knobs, cost, rung, max(limits.fits, cost(rung)))

    holding = highest_within(limits.holds)
    fitting = highest_within(limits.fits)
    is_cheap = ladder.loss(knobs, fitting) <= _CLEARLY_WORSE * ladder.loss(knobs, holding)
    return fitting if is_cheap or holding == setting else holding


def higher(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting:
    """Takes back whatever fits, or saves nothing."""
    allowed = limits.fits
    present = costs.at(setting)
    if present > allowed:
        allowed = max(allowed, limits.alike(costs.at(ladder.rungs(knobs, costs.at)[-1])))
    if present > limits.budget:  # The floor is lost anyway, so what costs no more is free.
        allowed = max(allowed, _NO_MORE * present)
    return ladder.raised(knobs, costs.hoped, setting, allowed)


def traded(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting:
    """Another that fits, if it loses far less."""
    for rung in ladder.rungs(knobs, costs.at):
        if costs.at(rung) <= limits.fits:
            other = ladder.raised(knobs, costs.at, rung, limits.fits)
            is_better = _CLEARLY_WORSE * ladder.loss(knobs, other) < ladder.loss(knobs, setting)
            return other if is_better else setting
    return setting


def _trial(knobs: Sequence[Knob], costs: Costs, setting: Setting, limits: Limits) -> Setting | None:
    """Nothing is expected to help. A knob that was never turned all the way down still may."""
    present = costs.at(setting)
    for place, knob in enumerate(knobs):
        lowest = turned(setting, place, len(knob.losses) - 1)
        hoped = costs.hoped(lowest)
        is_worthwhile = present > limits.alike(hoped) * _WORTHWHILE
        if is_worthwhile and ladder.saves(present, hoped, lowest[place] - setting[place]):
            return lowest
    return None
