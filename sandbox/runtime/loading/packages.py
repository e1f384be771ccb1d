"""The package that a scene's file lies in."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox.authored import is_authored

_RELATIVE_IMPORT = re.compile(rb"(?m)^\s*from\s+(\.+)")


@dataclass(frozen=True)
class Package:
    name: str  # with dots, down to the file's own folder
    root: Path  # the folder that holds its top


def package_of(path: Path, source: bytes) -> Package | None:
    """The package that the file uses. If it uses none, no `__init__.py` is run.

    The package goes up as far as there is an `__init__.py`, or as a relative import reaches.
    """
    reach = max(map(len, _RELATIVE_IMPORT.findall(source)), default=0)
    names: list[str] = []
    root = path.absolute().parent
    while root.name.isidentifier() and (len(names) < reach or (root / "__init__.py").is_file()):
        names.insert(0, root.name)
        root = root.parent
    if not names or _is_a_library(names[0]):
        return None
    by_name = rb"(?m)^\s*(from|import)\s[^#\n]*\b" + re.escape(names[0].encode()) + rb"\b"
    return Package(".".join(names), root) if reach or re.search(by_name, source) else None


def _is_a_library(name: str) -> bool:
    """Whether a library in use has that name. A folder of the same name must not hide it."""
    if name in sys.stdlib_module_names or name == "sandbox":
        return True
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and not is_authored(file)
