"""Numbered files, such as `frame%04d.png`."""

import itertools
import logging
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from pathlib import Path

from sandbox.errors import InputError
from sandbox.outputs import check_output, replacing
from sandbox.world.arrays import Pixels

log = logging.getLogger(__name__)

MOST_FILES = 1_000_000
_NUMBER = re.compile(r"%(0\d)?d")


def is_sequence(path: Path) -> bool:
    numbers = len(_NUMBER.findall(path.name))
    if numbers > 1:
        raise InputError(f"{path.name} has {numbers} places for a number; keep one")
    return numbers == 1


class FileSequence:
    """The files of `count` pictures, numbered from 0. Making one checks that they can be written.

    `replaced` has those that are there already.
    """

    def __init__(
        self, pattern: Path, count: int, suffixes: tuple[str, ...], inputs: Collection[Path]
    ) -> None:
        if count > MOST_FILES:
            raise InputError(f"a sequence has {MOST_FILES:,} files at most, not {count:,}")
        self._pattern = pattern
        self.replaced = list(filter(Path.exists, map(self._path, range(count))))
        for path in self._path(0), *self.replaced:
            check_output(path, suffixes, inputs)

    def write(
        self, pictures: Iterable[Pixels], save: Callable[[Pixels, Path], None], finished: ExitStack
    ) -> None:
        """Over an older sequence, no file is replaced until `finished` closes without an error.

        Otherwise each file is kept as it comes, so that Ctrl-C loses none.
        """
        paths = map(self._path, itertools.count())
        for picture in pictures:
            with ExitStack() as at_once:
                stack = finished if self.replaced else at_once
                save(picture, stack.enter_context(replacing(next(paths))))
        if (left := next(paths)).exists():
            log.warning("%s and any after it are left from before.", left.name)

    def _path(self, number: int) -> Path:
        name = _NUMBER.sub(lambda found: found[0] % number, self._pattern.name)
        return self._pattern.with_name(name)
