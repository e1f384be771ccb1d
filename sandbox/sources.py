"""The files that a scene was made from: how they are found, and when they have changed."""

import json
import os
import time
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sandbox import bundled
from sandbox.errors import InputError, cannot_read

PathLike = str | os.PathLike[str]
Stamp = tuple[int, int, int] | None

SETTLE_TIME = 0.015  # A file written more recently may still be half saved.
MOST_DATA_FILES = 200
_LFS_POINTER = b"version https://git-lfs"


def stamp_of(path: Path) -> Stamp:
    """A value that changes when a file is saved, in place or by rename. None if it is missing."""
    try:
        stat = os.stat(path)  # noqa: PTH116 - `Path.stat` takes half as long again
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino


def check_not_pointer(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:  # Its reader says what else is wrong.
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(f"{path} is a Git LFS pointer, not the file; run `git lfs pull`")


def check_size(path: Path, limit: int, kind: str) -> None:
    size = path.stat().st_size
    if 0 < size < 1024:
        check_not_pointer(path)
    if size > limit:
        raise InputError(f"{path} is {size / 1e6:,.0f} MB; {kind} may be {limit / 1e6:,.0f} MB")


def read_json(path: Path, limit: int, kind: str) -> Any:
    try:
        check_size(path, limit, kind)
        return json.loads(path.read_bytes())
    except OSError as error:
        raise cannot_read(path, error) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON, or is cut off ({error})") from None


class Sources:
    """Stamps each file just before it is read, so that no save can slip between read and watch."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stamps: dict[Path, Stamp] = {}
        self.data_files: set[Path] = set()  # those that the scene's own code has read
        self._written: set[Path] = set()
        self._unsettled: dict[Path, Stamp] = {}
        self._newly_read: set[Path] = set()

    def track(self, path: Path) -> None:
        if path not in self.stamps:  # From then on, only `changed` may take note of a save.
            self.stamps[path] = stamp_of(path)
            self.note_read(path)

    def track_data(self, path: Path) -> None:
        """Follow a file that the scene reads.

        Each costs ten or more `stat`s a second, so there is a limit.
        """
        if path not in self._written and len(self.data_files) < MOST_DATA_FILES:
            self.data_files.add(path)
            self.track(path)

    def ignore_data(self, path: Path) -> None:
        """The scene writes this file itself, so a change of it is no edit."""
        if path in self.data_files:
            self.data_files.remove(path)
            self._written.add(path)
            self.stamps = {other: stamp for other, stamp in self.stamps.items() if other != path}

    def note_read(self, path: Path) -> None:
        """The scene depends on this file, whether or not its saves are followed."""
        self._newly_read.add(path)

    def take_newly_read(self) -> list[Path]:
        """The author's files that have been read or saved since the last call."""
        if not self._newly_read:
            return []
        read = self._newly_read
        self._newly_read = set()
        return [path for path in read if path.is_file() and not bundled.is_shader(path)]

    def find(self, name: PathLike, folder: Path | None = None) -> Path:
        """Look in `folder` (the scene's), in `shaders` beside it, then in the bundled shaders."""
        folder = folder or self.folder
        for place in (folder, folder.parent / "shaders", bundled.SHADERS):
            path = Path(os.path.normpath(place / name))
            self.track(path)  # A missing file too: creating it is how the error gets mended.
            if path.is_file():
                return path
        raise InputError(f"cannot find {os.fspath(name)} in {folder}")

    def any_saved(self) -> bool:
        """Whether `changed` has something to report, now or soon."""
        return any(stamp_of(path) != old for path, old in self.stamps.items())

    @property
    def is_settling(self) -> bool:
        """Whether `changed` has seen a save that it did not report yet."""
        return bool(self._unsettled)

    def changed(self) -> set[Path]:
        """The files saved since they were read. Each save is reported once."""
        differing = {p: now for p, old in self.stamps.items() if (now := stamp_of(p)) != old}
        resting = differing == self._unsettled or all(
            stamp and time.time() - stamp[0] / 1e9 > SETTLE_TIME for stamp in differing.values()
        )
        self._unsettled = {} if resting else differing
        if not resting:
            return set()
        self.stamps.update(differing)
        self._newly_read.update(differing)
        return set(differing)


# Lets free functions, such as load_model, find files beside the running scene.
active_sources: ContextVar[Sources | None] = ContextVar("active_sources", default=None)


def current_sources() -> Sources:
    return active_sources.get() or Sources(Path.cwd())
