"""Which setting to go to, given what each would cost and lose."""

from collections.abc import Sequence
from dataclasses import dataclass

from sandbox.quality.costs import CostModel
from sandbox.quality.knobs import LEAST_SAVING, Knob, Setting, ladder, raised, total_loss, turned

_SAME = 1.03  # Even with no noise, costs this close cannot be told apart.
_WORTHWHILE = 1.06  # times that. With the floor out of reach, less is not worth a worse picture.
_NO_MORE = 1.001  # The CPU and the GPU never overlap perfectly, so nothing is quite free.
_CLEARLY_WORSE = 1.4  # times the loss. Losses are rough, so a smaller difference decides nothing.


@dataclass(frozen=True)
class Limits:
    """The limits for the time that a frame's work takes."""

    budget: float
    fits: float  # with room for the load to wander
    noise: float  # of a frame, as a share

    @property
    def holds(self) -> float:
        """The most work at which the floor holds, with nothing to spare."""
        return self.budget / (1 + self.noise)

    def alike(self, least: float) -> float:
        """The highest cost that is as good as `least`, the lowest that any setting has."""
        # An estimate halves the noise, or better. But the floor is not given up on a doubt.
        within_noise = least * (_SAME + self.noise / 2)
        if least > self.budget:
            return within_noise
        return min(within_noise, max(self.holds, least * _SAME))


def lower(knobs: Sequence[Knob], costs: CostModel, setting: Setting, limits: Limits) -> Setting:
    """Return the highest setting of the ladder at which the floor would hold again.

    It goes on from where it is, unless starting from the top gives a clearly better picture.
    """
    afresh = ladder(knobs, costs.at)
    onwards = ladder(knobs, costs.at, setting)
    least = min(costs.at(afresh[-1]), costs.at(onwards[-1]))
    margin = 1.0 if least <= limits.holds else _WORTHWHILE
    if costs.at(setting) <= margin * limits.alike(least):
        return _trial(knobs, costs, setting, limits) or higher(knobs, costs, setting, limits)
    # In the order of preference: with room to spare, and with few changes.
    found = [
        _highest_within(knobs, costs, settings, max(limit, limits.alike(least)), limits.fits)
        for limit in (limits.fits, limits.holds)
        for settings in (onwards, afresh)
    ]
    others = [each for each in found if each and each != setting]
    return _first_good_one(knobs, others) if others else setting


def higher(knobs: Sequence[Knob], costs: CostModel, setting: Setting, limits: Limits) -> Setting:
    """Take back whatever fits into the budget again, or saves nothing."""
    allowed = limits.fits
    present = costs.at(setting)
    if present > allowed:
        lowest = ladder(knobs, costs.at)[-1]
        allowed = max(allowed, limits.alike(min(present, costs.at(lowest))))
    if present > limits.budget:  # The floor is lost anyway, so what costs no more is free.
        allowed = max(allowed, _NO_MORE * present)
    return raised(knobs, costs.hoped, setting, allowed)


def traded(knobs: Sequence[Knob], costs: CostModel, setting: Setting, limits: Limits) -> Setting:
    """Return another setting that fits and loses far less, or else this one."""
    other = _highest_within(knobs, costs, ladder(knobs, costs.at), limits.fits, limits.fits)
    return _first_good_one(knobs, [setting, other or setting])


def _highest_within(
    knobs: Sequence[Knob], costs: CostModel, settings: list[Setting], limit: float, fits: float
) -> Setting | None:
    """Find the first setting within `limit`, and take back what its last step left room for."""
    for setting in settings:
        if (cost := costs.at(setting)) <= limit:
            return raised(knobs, costs.at, setting, max(fits, cost))
    return None


def _first_good_one(knobs: Sequence[Knob], settings: list[Setting]) -> Setting:
    least = min(total_loss(knobs, each) for each in settings)
    return next(each for each in settings if total_loss(knobs, each) <= _CLEARLY_WORSE * least)


def _trial(
    knobs: Sequence[Knob], costs: CostModel, setting: Setting, limits: Limits
) -> Setting | None:
    """Where nothing is expected to help, find a knob that still may, turned all the way down."""
    present = costs.at(setting)
    for place, knob in enumerate(knobs):
        lowest = turned(setting, place, len(knob.losses) - 1)
        hoped = costs.hoped(lowest)
        steps = lowest[place] - setting[place]
        each_step_saves = present - hoped > LEAST_SAVING * present * steps
        is_worthwhile = present > limits.alike(hoped) * _WORTHWHILE
        if each_step_saves and is_worthwhile:
            return lowest
    return None
