"""The states of a live run. Each frame is in one, which says what becomes of that frame."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class State:
    """Whether a frame is sliced follows its cost in every state, as a pause may be slow too."""

    follows_clock: bool  # The real clock gives the scene its next frame.
    keeps_picture: bool  # The window will need the picture again after the swap.
    may_give_up: bool  # The governor may stop a slow frame, for a cheaper one.
    is_audible: bool
    is_steady: bool  # One plan serves all its frames, until something changes.


RUNNING = State(
    follows_clock=True, keeps_picture=False, may_give_up=True, is_audible=True, is_steady=True
)
SLICING = State(
    follows_clock=True, keeps_picture=True, may_give_up=True, is_audible=True, is_steady=False
)
PAUSED = State(
    follows_clock=True, keeps_picture=True, may_give_up=False, is_audible=False, is_steady=False
)
SEEKING = State(
    follows_clock=False, keeps_picture=False, may_give_up=False, is_audible=False, is_steady=False
)
FAILED = State(
    follows_clock=True, keeps_picture=False, may_give_up=True, is_audible=False, is_steady=False
)
