"""The order in which to give things up: by what each loses for the time that it saves."""

from collections.abc import Callable, Sequence

from sandbox.quality.knobs import Knob, Setting, turned

CostOf = Callable[[Setting], float]

LEAST_SAVING = 0.03  # of the frame. Less cannot be told from nothing.


def rungs(knobs: Sequence[Knob], cost: CostOf, start: Setting | None = None) -> list[Setting]:
    """From the best setting or `start` down, a notch at a time, while anything saves time."""
    found = [start or (0,) * len(knobs)]
    while step := _best_step_down(knobs, cost, found[-1]):
        place, last = step
        above = found[-1]
        found += [turned(above, place, notch) for notch in range(above[place] + 1, last + 1)]
    return found


def loss(knobs: Sequence[Knob], setting: Setting) -> float:
    return sum(knob.losses[notch] for knob, notch in zip(knobs, setting, strict=True))


def raised(knobs: Sequence[Knob], cost: CostOf, setting: Setting, allowed: float) -> Setting:
    """Take back whatever fits into `allowed`, starting with what regains most."""
    while True:
        gains = {}
        for place, knob in enumerate(knobs):
            for notch in range(setting[place]):
                better = turned(setting, place, notch)
                if cost(better) <= allowed:
                    gains[better] = knob.losses[setting[place]] - knob.losses[notch]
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
            saving = present - cost(turned(setting, place, notch))
            if saving > LEAST_SAVING * present:
                prices[place, notch] = (knob.losses[notch] - knob.losses[setting[place]]) / saving
    return min(prices, key=prices.__getitem__, default=None)
