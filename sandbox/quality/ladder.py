"""The order in which to give things up: by what each loses for the time that it saves."""

from collections.abc import Callable, Sequence

from sandbox.quality.knobs import Knob, Setting, turned

CostOf = Callable[[Setting], float]

_LEAST_SAVING = 0.03  # of the frame, for each notch. Less cannot be told from nothing.


def rungs(knobs: Sequence[Knob], cost: CostOf) -> list[Setting]:
    """From the best setting down, a notch at a time, for as long as anything saves time."""
    found: list[Setting] = [(0,) * len(knobs)]
    while step := _best_step_down(knobs, cost, found[-1]):
        place, last = step
        start = found[-1]
        found += [turned(start, place, notch) for notch in range(start[place] + 1, last + 1)]
    return found


def saves(before: float, after: float, notches: int) -> bool:
    return before - after > _LEAST_SAVING * before * notches


def loss(knobs: Sequence[Knob], setting: Setting) -> float:
    return sum(knob.losses[notch] for knob, notch in zip(knobs, setting, strict=True))


def raised(knobs: Sequence[Knob], cost: CostOf, setting: Setting, allowed: float) -> Setting:
    """Take back whatever fits into `allowed`, starting with what regains most."""
    while True:
        gains = {
            better: knob.losses[setting[place]] - knob.losses[notch]
            for place, knob in enumerate(knobs)
            for notch in range(setting[place])
            if cost(better := turned(setting, place, notch)) <= allowed
        }
        if not gains:
            return setting
        setting = max(gains, key=gains.__getitem__)


def _best_step_down(
    knobs: Sequence[Knob], cost: CostOf, setting: Setting
) -> tuple[int, int] | None:
    """A knob and its new notch. It may be several away: the first step can be a poor one."""
    present = cost(setting)
    prices = {}
    for place, knob in enumerate(knobs):
        for notch in range(setting[place] + 1, len(knob.losses)):
            lowered = cost(turned(setting, place, notch))
            if saves(present, lowered, notch - setting[place]):
                saving = present - lowered
                prices[place, notch] = (knob.losses[notch] - knob.losses[setting[place]]) / saving
    return min(prices, key=prices.__getitem__, default=None)
