"""The Python modules that belong to one scene: its file, and the helpers that it imports.

Python has one `sys.modules`, one `sys.path` and one working folder. A scene's are in place only
while it is the active one, so scenes do not meet each other's helpers, and nothing stays behind.
"""

import importlib
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from urllib.parse import quote

from sandbox.authored import is_authored
from sandbox.errors import HOOK_FAILURES
from sandbox.runtime.loading.blame import authored_frames
from sandbox.runtime.loading.packages import Package, package_of
from sandbox.runtime.loading.usage import Usage
from sandbox.sources import Sources, Stamp, active_sources, stamp_of


def module_name(path: Path) -> str:
    """A name under which any process can import the file, as the workers of a pool must."""
    return "sandbox.runtime.loading.by_path." + quote(os.fsencode(path)).replace(".", "%2E")


class _LoadedEnough(BaseException):
    pass


_is_executing = ContextVar("is_executing", default=False)


def stop_if_being_loaded() -> None:
    """A script that runs its own scene is loaded only up to that call, or it would never end."""
    if _is_executing.get():
        raise _LoadedEnough


class SceneModules:
    """The modules of one loading of a scene's file. Its code may run only while they are active."""

    def __init__(
        self, sources: Sources, replaced: Collection[str] = (), is_live: bool = False
    ) -> None:
        """`replaced` names modules of the calling program that the scene is to import anew.

        Only a scene that `is_live` can be edited, so only its `usage` is observed.
        """
        self.usage = Usage(sources) if is_live else None
        self.texts: dict[Path, bytes] = {}  # of their files, as they were run
        self._sources = sources
        self._replaced = set(replaced)
        self._borrowed: set[str] = set()  # the project's modules that the program had imported
        self._root = sources.folder  # where the project's modules are imported from
        self._modules: dict[str, ModuleType] = {}
        self._path: list[str] | None = None  # `sys.path`, as the scene last left it
        self._outer_path: list[str] = []
        self._folder: Path | None = None  # the working folder, if the scene has gone to its own
        self._outer_folder = Path()
        self._outer_modules: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}  # others of the same names as the scene's
        self._outer_no_bytecode = False
        self._modules_seen = 0
        self._own_file: Path | None = None
        self._stamps: dict[Path, Stamp] = {}  # of their files, as they were run

    def activate(self) -> None:
        """Put these modules in place, until another scene's are activated."""
        _switch_to(self)

    @contextmanager
    def active(self) -> Iterator[None]:
        before = _switch_to(self)
        try:
            yield
        finally:
            _switch_to(before)

    def are_as_on_disk(self) -> bool:
        """Whether any files were run, and none has changed since."""
        unchanged = (stamp_of(path) == stamp for path, stamp in self._stamps.items())
        return bool(self._stamps) and all(unchanged)

    def next_loading(self) -> "SceneModules":
        """The scene shares the modules that its program had imported, until a helper is saved."""
        files = self._stamps.keys() - {self._own_file}
        is_stale = any(stamp_of(path) != self._stamps[path] for path in files)
        replaced = self._replaced.union(self._borrowed if is_stale else ())
        return SceneModules(self._sources, replaced, is_live=bool(self.usage))

    def by_file(self) -> dict[Path, ModuleType]:
        """The scene's own modules, by their files."""
        modules = self._modules.values()
        return {_file_of(module): module for module in modules if _file_of(module) in self.texts}

    def note_text(self, path: Path, text: bytes) -> None:
        """Record that the file's module is now as if it had been run from that text."""
        self._stamps[path] = self._sources.stamps[path]
        self.texts[path] = text

    def execute(self, path: Path, source: bytes) -> ModuleType:
        """A file that uses the package around it runs as a module of that package."""
        importlib.invalidate_caches()
        self._own_file = path
        self.note_text(path, source)
        package = package_of(path, source)
        if package:
            self._enter_package(package)
        self._borrow(path)
        name = f"{package.name}.{path.stem}" if package else module_name(path)
        token = _is_executing.set(True)
        try:
            if package:
                importlib.import_module(package.name)
                if name in sys.modules.keys() - self._outer_modules:  # Its `__init__` imports it.
                    return sys.modules[name]
            module = ModuleType(name)
            module.__file__ = str(path)
            module.__package__ = package.name if package else None
            self._hide([name])
            self._modules[name] = sys.modules[name] = module
            with suppress(_LoadedEnough):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        finally:
            _is_executing.reset(token)
        return module

    def _enter_package(self, package: Package) -> None:
        """Import the scene's package, which wins over another copy such as an installed one."""
        self._root = package.root
        sys.path.insert(sys.path.index(str(self._sources.folder)), str(package.root))
        top = _top(package.name)
        if top in sys.modules and _is_in(package.root, top, _file_of(sys.modules[top])):
            return
        self._replaced.update(name for name in sys.modules if _top(name) == top)
        self._hide(self._replaced)
        spec = PathFinder.find_spec(top, [str(package.root)])
        assert spec
        module = sys.modules[top] = module_from_spec(spec)
        if spec.loader:
            spec.loader.exec_module(module)

    def _borrow(self, own_file: Path) -> None:
        root = str(self._root.absolute())
        for name, module in list(sys.modules.items()):
            # As text first, since a `Path` for each of a thousand modules would slow the start.
            if not str(getattr(module, "__dict__", {}).get("__file__")).startswith(root):
                continue
            file = _file_of(module)
            is_outer = name in self._outer_modules and _top(name) not in ("sandbox", "__main__")
            if is_outer and _is_in(self._root, _top(name), file):
                self._borrowed.add(name)
                if file != own_file:
                    self._sources.track(file)
                    self._stamps[file] = self._sources.stamps[file]

    def _hide(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self._outer_modules and name in sys.modules:
                self._hidden[name] = sys.modules.pop(name)
                self._outer_modules.remove(name)

    @contextmanager
    def following_imports(self) -> Iterator[None]:
        """Watch the files of the helpers that the block imports, broken and missing ones too."""
        try:
            with self.usage.observing() if self.usage else nullcontext():
                yield
        except HOOK_FAILURES as error:
            suspects = [frame.filename for frame in authored_frames(error)]
            if isinstance(error, SyntaxError) and error.filename:
                suspects.append(error.filename)
            if isinstance(error, ImportError) and error.name:
                for folder in {self._sources.folder, self._root}:
                    suspects.append(str(folder / f"{error.name.replace('.', '/')}.py"))
            for suspect in suspects:
                self._sources.track(Path(suspect))
            raise
        finally:
            self._claim_helpers()
            if self.usage:
                self.usage.follow_code_files()

    def follow_late_imports(self) -> None:
        """Watch the helpers that a hook has imported. This is cheap while there are none."""
        if _active is self and len(sys.modules) != self._modules_seen:
            self._claim_helpers()

    def _claim_helpers(self) -> None:
        self._modules_seen = len(sys.modules)
        if self._outer_modules.issuperset(sys.modules):
            return
        added = set(sys.path) - {*self._outer_path, str(self._outer_folder)}
        folders = {self._sources.folder, *map(Path, added)}
        new = {
            name: _file_of(module)
            for name, module in list(sys.modules.items())
            if name not in self._outer_modules
        }
        authored = {_top(name) for name, file in new.items() if is_authored(str(file))}
        # Compiled code cannot be imported twice.
        compiled = tuple(EXTENSION_SUFFIXES)
        shared = {_top(name) for name, file in new.items() if file.name.endswith(compiled)}
        for name, file in new.items():
            top = _top(name)
            is_own = top in authored or any(_is_in(folder, top, file) for folder in folders)
            if is_own and top not in ("sandbox", *shared):
                self._modules[name] = sys.modules[name]
                if file.is_file() and file not in self.texts:
                    self._sources.track(file)
                    self.note_text(file, file.read_bytes())
            elif top != "sandbox" and is_authored(str(file)):
                self._sources.note_read(file)
        self._outer_modules.update(new)

    def _enter(self) -> None:
        self._outer_path = sys.path[:]
        self._outer_folder = Path.cwd()
        self._outer_modules = set(sys.modules)
        self._hidden = {}
        self._hide([*self._modules, *self._replaced])
        sys.modules.update(self._modules)
        sys.path[:] = self._path or _search_path(self._sources.folder)
        if self._folder:
            os.chdir(self._folder)
        active_sources.set(self._sources)
        # Python tells stale bytecode by size and whole seconds, which a quick edit slips past.
        self._outer_no_bytecode = sys.dont_write_bytecode
        sys.dont_write_bytecode = True

    def _leave(self) -> None:
        self._claim_helpers()
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)
        self._path = sys.path[:]
        sys.path[:] = self._outer_path
        with suppress(OSError):  # Either folder may have been deleted.
            if Path.cwd() != self._outer_folder:
                self._folder = Path.cwd()
                os.chdir(self._outer_folder)
        active_sources.set(None)
        sys.dont_write_bytecode = self._outer_no_bytecode


_active: SceneModules | None = None


def _switch_to(modules: SceneModules | None) -> SceneModules | None:
    global _active
    before = _active
    if modules is not before:
        if before:
            before._leave()
        if modules:
            modules._enter()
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
        str(Path.cwd()),  # as under `python -m sandbox`, however it was started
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
