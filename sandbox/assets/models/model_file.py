"""A model that is being read: the files that it names, and what could not be taken from it."""

from pathlib import Path

from sandbox.assets.images import load_image
from sandbox.errors import InputError
from sandbox.sources import Stamp, current_sources, stamp_of
from sandbox.world.arrays import Pixels

MAX_TRIANGLES = 10_000_000


class EmptyModelError(Exception):
    pass


class ModelFile:
    """A reader notes here what is `missing` or `left_out`, for the warnings.

    `stamps` has each file that was looked for, so that a change to any of them is noticed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stamps: dict[Path, Stamp] = {}
        self.missing: dict[str, None] = {}  # ordered sets
        self.left_out: dict[str, None] = {}

    def leave_out(self, feature: str) -> None:
        self.left_out[feature] = None

    def check_triangles(self, count: int) -> None:
        if count > MAX_TRIANGLES:
            raise InputError(f"{self.path} has more than the limit of {MAX_TRIANGLES:,} triangles")

    def refuse_utf16(self, data: bytes) -> None:
        if data[:2] in (b"\xff\xfe", b"\xfe\xff") and data[2:4].count(0) == 1:
            raise InputError(f"{self.path} is UTF-16 text; save it as UTF-8")

    def find(self, name: str, folder: Path | None = None) -> Path | None:
        """Exporters write their own machine's paths, and Windows ignores letter case."""
        folder = folder or self.path.parent
        steps = name.strip('"').replace("\\", "/").split("/")
        tails = (_in_any_case(folder, steps[start:]) for start in range(len(steps)))
        is_local = steps[:2] != ["", ""]  # Windows would look for such a name on the network.
        named = folder / "/".join(steps) if is_local else folder / steps[-1]
        path = named if _is_file(named) else next(filter(_is_file, tails), named)
        self.stamps[path] = stamp_of(path)
        current_sources().track(path)
        return path if _is_file(path) else None

    def image(self, name: str, folder: Path | None = None) -> Pixels | None:
        if path := self.find(name, folder):
            return load_image(path)
        self.missing[name] = None
        return None


def _is_file(path: Path) -> bool:
    return stamp_of(path) is not None and path.is_file()


def _in_any_case(folder: Path, steps: list[str]) -> Path:
    for step in steps:
        found = (path for path in folder.glob("*") if path.name.lower() == step.lower())
        folder = next(found, folder / step)
    return folder
