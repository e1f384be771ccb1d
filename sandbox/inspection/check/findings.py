"""What `check` finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from sandbox.authored import Site
from sandbox.inspection.check.programs import ProgramInput


class Kind(StrEnum):
    """The stages at which a draw can be lost, in the order of the pipeline."""

    GL_ERROR = auto()
    NO_VERTICES = auto()
    VERTEX_LAYOUT = auto()
    CLIPPED = auto()
    CULLED = auto()
    VIEWPORT = auto()
    SCISSOR = auto()
    DEPTH_TEST = auto()
    STENCIL_TEST = auto()
    DISCARDED = auto()
    NO_COLOR = auto()
    INCOMPLETE_TEXTURE = auto()
    UNBOUND_TEXTURE = auto()
    FEEDBACK_LOOP = auto()
    UNSET_UNIFORM = auto()
    OVERWRITTEN = auto()
    NEVER_SHOWN = auto()


@dataclass(frozen=True)
class Loss:
    """Why a draw shows nothing, or shows black."""

    kind: Kind
    words: str  # They follow "its draw is", or with `is_whole` they are a whole clause.
    is_whole: bool = False
    # The positions of all the clipped draws of a line are put into words together.
    positions: np.ndarray | None = field(default=None, compare=False)
    hint: str = ""  # It follows the words.


@dataclass(frozen=True)
class Finding:
    kind: Kind
    site: Site | None
    words: str

    @property
    def text(self) -> str:
        """A node's words already hold its place."""
        if self.site and f" of {self.site.place}" not in self.words:
            return f"{self.site.place}  {self.words}"
        return self.words


def format_uniforms(uniforms: Sequence[ProgramInput]) -> str:
    """The first few, with their verb, as in "`a` and `b` are"."""
    names = " and ".join(f"`{uniform.name}`" for uniform in uniforms[:4])
    return f"{names} {'is' if len(uniforms) == 1 else 'are'}"
