"""What the governor can turn, and the order in which to turn it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Setting = tuple[int, ...]  # a step for each knob; 0 is its best
CostOf = Callable[[Setting], float]

LEAST_SAVING = 0.03  # of the frame. Less cannot be told from nothing.


@dataclass(eq=False)
class Knob:
    """A knob as the governor knows it. Its owner may replace `losses` at any time."""

    losses: Sequence[float]  # how much worse the picture is at each step, from 0
    # For each part of a frame that it may change: a first guess at the share of the part's time
    # that is left at each step. 0 means that the part is not there at all.
    shares: Mapping[str, Sequence[float]]
    is_uneven: bool = False  # One step's cost says little of the next one's.

    @property
    def is_switch(self) -> bool:
        """Whether it only turns parts off, so that what it saves is known without a trial."""
        return all(set(shares) <= {0, 1} for shares in self.shares.values())


def turned(setting: Setting, knob: int, step: int) -> Setting:
    return (*setting[:knob], step, *setting[knob + 1 :])


def turns(old: Setting, new: Setting) -> dict[int, int]:
    """Return the knobs that differ between two settings, each with its new step."""
    return {knob: step for knob, step in enumerate(new) if step != old[knob]}


def total_loss(knobs: Sequence[Knob], setting: Setting) -> float:
    return sum(knob.losses[step] for knob, step in zip(knobs, setting, strict=True))


def ladder(knobs: Sequence[Knob], cost: CostOf) -> list[Setting]:
    """List settings from the best down, a step at a time, while anything saves time.

    Things are given up in the order of what each loses for the time that it saves.
    """
    found = [(0,) * len(knobs)]
    while move := _best_move_down(knobs, cost, found[-1]):
        place, last = move
        above = found[-1]
        found += [turned(above, place, step) for step in range(above[place] + 1, last + 1)]
    return found


def raised(knobs: Sequence[Knob], cost: CostOf, setting: Setting, allowed: float) -> Setting:
    """Take back whatever fits into `allowed`, starting with what regains most."""
    while True:
        gains = {}
        for place, knob in enumerate(knobs):
            for step in range(setting[place]):
                better = turned(setting, place, step)
                if cost(better) <= allowed:
                    gains[better] = knob.losses[setting[place]] - knob.losses[step]
        if not gains:
            return setting
        setting = max(gains, key=gains.__getitem__)


def _best_move_down(
    knobs: Sequence[Knob], cost: CostOf, setting: Setting
) -> tuple[int, int] | None:
    """Return a knob and its new step. That may be several away: the first can be a poor one."""
    present = cost(setting)
    prices = {}
    for place, knob in enumerate(knobs):
        for step in range(setting[place] + 1, len(knob.losses)):
            saving = present - cost(turned(setting, place, step))
            if saving > LEAST_SAVING * present:
                prices[place, step] = (knob.losses[step] - knob.losses[setting[place]]) / saving
    return min(prices, key=prices.__getitem__, default=None)
