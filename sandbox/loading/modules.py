"""The Python modules that belong to one scene: its file, and the helpers that it imports.

Python has one `sys.modules` and one `sys.path`. A scene's entries are in them only while it is the
active one, so scenes do not meet each other's helpers, and nothing stays behind.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType
from urllib.parse import quote

from sandbox.authored import is_authored
from sandbox.errors import HOOK_FAILURES
from sandbox.loading.blame import authored_frames
from sandbox.sources import Sources, Stamp, active_sources, stamp_of


def module_name(path: Path) -> str:
    """One under which any process can import the file, as the workers of a pool must."""
    return "sandbox.loading.by_path." + quote(os.fsencode(path)).replace(".", "%2E")


class _LoadedEnough(BaseException):
    pass


_is_executing = ContextVar("is_executing", default=False)


def stop_if_being_loaded() -> None:
    """A script that runs its own scene is loaded only up to that call, or it would never end."""
    if _is_executing.get():
        raise _LoadedEnough


class SceneModules:
    """Those of one loading of the file. Its code may run only while they are active."""

    def __init__(self, sources: Sources) -> None:
        self.is_active = False
        self._sources = sources
        self._modules: dict[str, ModuleType] = {}
        self._path: list[str] | None = None  # `sys.path`, as the scene last left it
        self._outer_path: list[str] = []
        self._outer_modules: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}  # others of the same names as the scene's
        self._outer_no_bytecode = False
        self._modules_seen = 0
        self._stamps: dict[Path, Stamp] = {}  # of their files, as they were run

    def activate(self) -> None:
        """Until another scene's are."""
        _switch_to(self)

    @contextmanager
    def active(self) -> Iterator[None]:
        before = _switch_to(self)
        try:
            yield
        finally:
            _switch_to(before)

    def are_as_on_disk(self) -> bool:
        """False also if no file was run."""
        unchanged = (stamp_of(path) == stamp for path, stamp in self._stamps.items())
        return bool(self._stamps) and all(unchanged)

    def execute(self, path: Path, source: bytes) -> ModuleType:
        importlib.invalidate_caches()
        self._stamps[path] = self._sources.stamps[path]
        module = ModuleType(module_name(path))
        module.__file__ = str(path)
        self._modules[module.__name__] = sys.modules[module.__name__] = module
        token = _is_executing.set(True)
        try:
            with suppress(_LoadedEnough):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        finally:
            _is_executing.reset(token)
        return module

    @contextmanager
    def following_imports(self) -> Iterator[None]:
        """Watch the files of the helpers that the block imports, broken and missing ones too."""
        try:
            yield
        except HOOK_FAILURES as error:
            suspects = [frame.filename for frame in authored_frames(error)]
            if isinstance(error, SyntaxError) and error.filename:
                suspects.append(error.filename)
            if isinstance(error, ImportError) and error.name:
                suspects.append(str(self._sources.folder / f"{error.name.replace('.', '/')}.py"))
            for suspect in suspects:
                self._sources.track(Path(suspect))
            raise
        finally:
            self._claim_helpers()

    def follow_late_imports(self) -> None:
        """Those made inside a hook. Cheap while there are none."""
        if self.is_active and len(sys.modules) != self._modules_seen:
            self._claim_helpers()

    def _claim_helpers(self) -> None:
        folders = {self._sources.folder, *map(Path, set(sys.path) - set(self._outer_path))}
        new = {
            name: _file_of(sys.modules[name]) for name in sys.modules.keys() - self._outer_modules
        }
        # Compiled code cannot be imported twice.
        shared = {
            _top(n) for n, file in new.items() if file.name.endswith(tuple(EXTENSION_SUFFIXES))
        }
        for name, file in new.items():
            top = _top(name)
            if top not in ("sandbox", *shared) and any(_is_in(f, top, file) for f in folders):
                self._modules[name] = sys.modules[name]
                if file.is_file():
                    self._sources.track(file)
                    self._stamps[file] = self._sources.stamps[file]
            elif top != "sandbox" and is_authored(str(file)):
                self._sources.note_read(file)
        self._outer_modules.update(new)
        self._modules_seen = len(sys.modules)

    def _enter(self) -> None:
        self._outer_path, self._outer_modules = sys.path[:], set(sys.modules)
        self._hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        sys.path[:] = self._path or _search_path(self._sources.folder)
        active_sources.set(self._sources)
        # Python tells stale bytecode by size and whole seconds, which a quick edit slips past.
        self._outer_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True

    def _leave(self) -> None:
        self._claim_helpers()
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)
        self._path, sys.path[:] = sys.path[:], self._outer_path
        active_sources.set(None)
        sys.dont_write_bytecode = self._outer_no_bytecode


_active: SceneModules | None = None


def _switch_to(modules: SceneModules | None) -> SceneModules | None:
    global _active
    before = _active
    if modules is not before:
        if before:
            before._leave()
            before.is_active = False
        if modules:
            modules._enter()
            modules.is_active = True
        _active = modules
    return before


def _search_path(folder: Path) -> list[str]:
    """Installed packages win, or a scene named `wave` would hide Python's. The scene's folder comes
    next, before the one that the program was started in, which may be another checkout.
    """
    started_in = {"", str(Path.cwd())}
    if sys.path and not Path(sys.path[0]).is_relative_to(sys.base_prefix):
        started_in.add(sys.path[0])
    return [
        *(entry for entry in sys.path if entry not in started_in),
        str(folder),
        *(entry for entry in sys.path if entry in started_in),
    ]


def _top(name: str) -> str:
    return name.partition(".")[0]


def _file_of(module: object) -> Path:
    members = getattr(module, "__dict__", {})
    # A folder with no __init__.py has no file, but holds on to its modules all the same.
    return Path(members.get("__file__") or next(iter(members.get("__path__") or ()), ""))


def _is_in(folder: Path, top: str, file: Path) -> bool:
    folder = folder.absolute()
    return file == folder / f"{top}.py" or file.is_relative_to(folder / top)
