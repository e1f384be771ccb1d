"""A label in the picture."""

from typing import NamedTuple


class Text(NamedTuple):
    string: str
    position: tuple[float, ...]  # two on the screen, or three in the world
    size: float
    color: tuple[float, ...]
