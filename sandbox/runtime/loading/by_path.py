"""Imports a scene's file by the name that `modules.module_name` gives it.

Only the worker of a process pool comes here, when it is handed one of the scene's functions.
"""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sandbox.sources import Sources, active_sources

__path__: list[str] = []  # As a package, it can have the scenes as its modules.


class _SceneFinder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, quoted = name.rpartition(".")
        if package != __name__:
            return None
        path = os.fsdecode(unquote_to_bytes(quoted))
        active_sources.set(Sources(Path(path).parent))
        sys.dont_write_bytecode = True  # It would be stale after a quick edit.
        return spec_from_file_location(name, path, loader=SourceFileLoader(name, path))


sys.meta_path.append(_SceneFinder())
