"""Running a program in this process, as `python` itself would."""

import builtins
import runpy
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from pkgutil import get_importer, read_code
from types import ModuleType, TracebackType

from sandbox.authored import claim, is_authored, is_ours
from sandbox.errors import InputError


@dataclass(frozen=True)
class Program:
    target: str  # a path, or the name of a module
    is_module: bool
    arguments: list[str]

    @property
    def name(self) -> str:
        return self.target if self.is_module else Path(self.target).absolute().stem

    def check(self) -> None:
        if not self.is_module:
            try:
                if not Path(self.target).is_dir():
                    Path(self.target).open("rb").close()
            except OSError as error:
                raise InputError(f"cannot open {self.target}: {error.strerror}") from None

    def run(self) -> None:
        """It becomes `__main__`. An exception that ends it is left for Python to report."""
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=builtins)
        if sys.version_info < (3, 14):
            main.__annotations__ = {}
        sys.argv[:] = ["-m" if self.is_module else self.target, *self.arguments]
        try:
            if self.is_module:
                self._run_module()
            elif get_importer(self.target):  # a folder or a zip file
                _start_path_with(Path(self.target).absolute())
                _run_as_main("__main__", alter_argv=False)
            else:
                self._run_file(main)
        except BaseException:
            _report_without_our_frames()
            raise

    def _run_module(self) -> None:
        if not sys.flags.safe_path:
            _start_path_with(Path.cwd())
        _claim_module(self.target)
        _run_as_main(self.target)

    def _run_file(self, main: ModuleType) -> None:
        path = Path(self.target).absolute()
        if not sys.flags.safe_path:
            _start_path_with(path.resolve().parent)
        if not is_authored(str(path)):
            is_in_package = path.with_name("__init__.py").exists()
            claim(path.parent if is_in_package else path)
        loader = SourceFileLoader("__main__", str(path))
        vars(main).update(__file__=str(path), __cached__=None, __loader__=loader)
        with path.open("rb") as file:
            code = read_code(file)  # of a .pyc
        code = code or compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
        exec(code, vars(main))


def _run_as_main(module: str, alter_argv: bool = True) -> None:
    """What `python -m` calls. `runpy.run_module` would take `__main__` away again at the end."""
    runpy._run_module_as_main(module, alter_argv)  # type: ignore[attr-defined]


def _start_path_with(folder: Path) -> None:
    """Replace our first entry of `sys.path`. A module there hides one that we imported."""
    if sys.flags.safe_path:  # Python has then added no entry of ours.
        sys.path.insert(0, str(folder))
    else:
        sys.path[:1] = [str(folder)]
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__spec__", None)
        if "." in name or not (spec and spec.has_location):  # Built-in modules come first anyway.
            continue
        theirs = PathFinder.find_spec(name, [str(folder)])
        if theirs and theirs.origin and theirs.origin != spec.origin:
            for hidden in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[hidden]


def _claim_module(name: str) -> None:
    """An installed one is a cause of hitches too, with the package that holds it."""
    top, *inner = name.split(".")
    spec = PathFinder.find_spec(top)
    if spec and spec.submodule_search_locations:
        for root in spec.submodule_search_locations:
            path = Path(root, *inner)
            claim(path if path.is_dir() else path.parent)
    elif spec and spec.origin:
        claim(Path(spec.origin))


def _report_without_our_frames() -> None:
    report = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        error.__traceback__ = programs_part(trace)
        report(kind, error, error.__traceback__)

    sys.excepthook = hook


def programs_part(trace: TracebackType | None) -> TracebackType | None:
    steps: list[TracebackType] = []
    while trace:
        if trace.tb_frame.f_code is Program.run.__code__:
            steps = []
        if not is_ours(trace.tb_frame.f_code.co_filename):
            steps.append(trace)
        trace = trace.tb_next
    for step in reversed(steps):
        trace = TracebackType(trace, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return trace
