"""The states of a live run. Each frame is in one, which says what becomes of that frame."""

from enum import Enum, auto


class State(Enum):
    """A frame is in the first of these that applies.

    Whether it is sliced follows its cost in every state, as a pause may be slow too.
    """

    SEEKING = auto()  # The history gives the scene its frames, and not the real clock.
    PAUSED = auto()  # by the user
    FAILED = auto()
    SLICING = auto()
    RUNNING = auto()  # One plan serves all its frames, until something changes.
