"""What the governor can turn, and what is believed of it before anything has been measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Setting = tuple[int, ...]  # a notch for each knob; 0 is its best


@dataclass(frozen=True)
class Guess:
    """How one part of a frame's time may follow one knob."""

    # At each notch, if the part follows the knob fully. 0 means that the part is not there at all.
    shares: Sequence[float]
    follows: float = 1.0  # how far it is expected to, from 0 to 1
    doubt: float = 0.0  # the standard deviation of `follows`
    unevenness: float = 0.0  # that of each single step, as a share of the step


@dataclass(eq=False)
class Knob:
    """Its owner may replace `losses` at any time."""

    losses: Sequence[float]  # how much worse the picture is at each notch, from 0
    guesses: Mapping[str, Guess]  # by part. It leaves the other parts alone.

    @property
    def is_certain(self) -> bool:
        """What it saves is known without a trial."""
        return not any(guess.doubt or guess.unevenness for guess in self.guesses.values())


def turned(setting: Setting, knob: int, notch: int) -> Setting:
    return (*setting[:knob], notch, *setting[knob + 1 :])


def turns(old: Setting, new: Setting) -> dict[int, int]:
    """The knobs that differ, each with its new notch."""
    return {knob: notch for knob, notch in enumerate(new) if notch != old[knob]}
