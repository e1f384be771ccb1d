"""Python's and numpy's global random generators, which a scene may draw from."""

import random
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class RandomState:
    python: Any
    numpy: Any

    @classmethod
    def now(cls) -> Self:
        return cls(random.getstate(), np.random.get_state(legacy=False))

    def restore(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
