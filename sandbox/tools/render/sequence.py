"""Numbered files, such as `frame%04d.png`."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sandbox.errors import InputError
from sandbox.outputs import check_output, replacing
from sandbox.world.arrays import Pixels

log = logging.getLogger(__name__)

MOST_FILES = 1_000_000
_NUMBER = re.compile(r"%(0\d)?d")


@dataclass(frozen=True)
class Sequence:
    """Its files are numbered from 0."""

    pattern: Path

    @classmethod
    def named(cls, path: Path) -> "Sequence | None":
        """None for one file's name."""
        numbers = len(_NUMBER.findall(path.name))
        if numbers > 1:
            raise InputError(f"{path.name} has {numbers} places for a number; keep one")
        return cls(path) if numbers else None

    def path(self, number: int) -> Path:
        name = _NUMBER.sub(lambda found: found[0] % number, self.pattern.name)
        return self.pattern.with_name(name)

    def existing(self, count: int) -> list[Path]:
        return [path for path in map(self.path, range(count)) if path.exists()]

    def check(self, count: int, suffixes: tuple[str, ...], inputs: Collection[Path]) -> None:
        if count > MOST_FILES:
            raise InputError(f"a sequence has {MOST_FILES:,} files at most, not {count:,}")
        for path in {self.path(0), *self.existing(count)}:
            check_output(path, suffixes, inputs)

    def write(
        self,
        pictures: Iterable[Pixels],
        save: Callable[[Pixels, Path], None],
        count: int,
        finished: ExitStack,
    ) -> None:
        """Over an older sequence, no file is replaced until `finished` closes without an error.
        Otherwise each is kept as it comes, so that Ctrl-C loses none.
        """
        is_over_old = bool(self.existing(count))
        written = 0
        for picture in pictures:
            with ExitStack() as at_once:
                stack = finished if is_over_old else at_once
                save(picture, stack.enter_context(replacing(self.path(written))))
            written += 1
        if (left := self.path(written)).exists():
            log.warning("%s and any after it are left from before.", left.name)
