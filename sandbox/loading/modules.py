"""The modules that a scene imports from its own folder."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox.loading.blame import authored_frames
from sandbox.sources import Sources, active_sources


class _Helpers:
    def __init__(self) -> None:
        self._folder = Path()
        self._added_to_path = False
        self._modules_seen = 0
        self._others: set[str] | None = None

    def start_over(self, folder: Path) -> None:
        """Forget the last scene's helpers, so that this one reads its own afresh."""
        for name in self._imported():
            del sys.modules[name]
        if self._added_to_path and str(self._folder) in sys.path:
            sys.path.remove(str(self._folder))
        self._folder, self._added_to_path = folder, str(folder) not in sys.path
        self._others = set(sys.modules)
        if self._added_to_path:
            sys.path.append(str(folder))  # Last, or a scene named `wave` would hide Python's.
        importlib.invalidate_caches()

    def track(self, sources: Sources) -> None:
        for path in filter(Path.is_file, self._imported().values()):
            sources.track(path)
        self._modules_seen = len(sys.modules)

    def track_late_imports(self, sources: Sources) -> None:
        """Those made inside a hook. Cheap while there are none."""
        if len(sys.modules) != self._modules_seen:
            self.track(sources)

    def _imported(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        if self._others is None:
            return found
        for name in sys.modules.keys() - self._others:
            top = name.partition(".")[0]
            module = getattr(sys.modules[name], "__dict__", {})
            # A folder with no __init__.py has no file, but holds on to its modules all the same.
            file = Path(module.get("__file__") or next(iter(module.get("__path__") or ()), ""))
            beside = file == self._folder / f"{top}.py" or file.is_relative_to(self._folder / top)
            if beside and top != "sandbox":
                found[name] = file
            else:
                self._others.add(name)
        return found


helpers = _Helpers()


@contextmanager
def following_imports(sources: Sources) -> Iterator[None]:
    """Track the modules that the block imports from the scene's folder, broken ones too."""
    active_sources.set(sources)
    # Python tells stale bytecode by size and whole seconds, which a quick edit slips past.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    except Exception as error:
        suspects = [frame.filename for frame in authored_frames(error)]
        if isinstance(error, SyntaxError) and error.filename:
            suspects.append(error.filename)
        if isinstance(error, ImportError) and error.name:
            suspects.append(str(sources.folder / f"{error.name.replace('.', '/')}.py"))
        for suspect in suspects:
            sources.track(Path(suspect))
        raise
    finally:
        sys.dont_write_bytecode = before
        helpers.track(sources)
