"""What loading a scene and setting it up were seen to use: its code, and its data files."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from inspect import CO_OPTIMIZED
from pathlib import Path
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

from sandbox.authored import is_authored, is_ours
from sandbox.sources import Sources, active_sources

# What these start may run any of the scene's code, where we cannot see it.
_STARTERS = "Thread.start", "BaseProcess.start"
_DEVICE_FOLDERS = ("proc",), ("sys",), ("dev",)
_IN_FORMAT = re.compile(r"(?<=[.{(])\w+(?=[^{}]*[})])")  # as in "{0.NAME}"
_WRITING = os.O_WRONLY | os.O_RDWR


class Usage:
    """A record of all the code that ran inside `observing`.

    Unless it `is_complete`, more may have run.
    """

    def __init__(self, sources: Sources) -> None:
        self.is_complete = True
        self.functions: set[tuple[str, str]] = set()  # the file and the qualified name of each
        self.names: set[str] = set()  # the globals and attributes in the author's functions
        self._sources = sources

    @contextmanager
    def observing(self) -> Iterator[None]:
        global _reading_for
        _hear_of_files()
        ran: dict[int, CodeType] = {}  # by identity, since hashing code is slow

        def note_call(frame: FrameType, _event: str, _argument: object) -> None:
            code = frame.f_code
            ran[id(code)] = code

        if sys.gettrace() is None:  # Otherwise a debugger has it.
            sys.settrace(note_call)
        reading_before = _reading_for
        _reading_for = self._sources
        try:
            yield
        finally:
            _reading_for = reading_before
            if sys.gettrace() is note_call:
                sys.settrace(None)
            else:
                self.is_complete = False
            for code in ran.values():
                self._add(code)

    def _add(self, code: CodeType) -> None:
        if code.co_qualname in _STARTERS:
            self.is_complete = False
        if is_authored(code.co_filename):
            self.functions.add((code.co_filename, code.co_qualname))
            # The code of a module or a class also names what it defines.
            if code.co_flags & CO_OPTIMIZED:
                texts = " ".join(each for each in code.co_consts if isinstance(each, str))
                self.names.update(code.co_names, _IN_FORMAT.findall(texts))

    def follow_code_files(self) -> None:
        """Watch the files that were run by their paths.

        Call it once the imported ones are watched.
        """
        for path in {Path(file) for file, _ in self.functions} - self._sources.stamps.keys():
            if path.is_absolute() and path.is_file():
                self._sources.track_data(path)


def is_debugged() -> bool:
    """Whether something other than a `Usage` follows each call."""
    return getattr(sys.gettrace() or Usage, "__module__", None) != __name__


_reading_for: Sources | None = None


@cache
def _hear_of_files() -> None:
    """Python cannot take an audit hook off again, so there is one for the process."""
    sys.addaudithook(_on_audit)


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & _WRITING:
        _note_written(arguments[0])
    elif event == "open" and _reading_for:
        _note_read(arguments[0], _reading_for)
    elif event == "os.rename":
        _note_written(arguments[1])


def _note_read(name: object, sources: Sources) -> None:
    if not isinstance(name, str | bytes | os.PathLike) or not _is_called_by_author():
        return
    path = Path(os.fsdecode(name)).absolute()
    is_device = path.parts[1:2] in _DEVICE_FOLDERS
    is_data = not path.exists() or (is_authored(str(path)) and path.is_file() and not is_device)
    if is_data and path.suffix != ".pyc" and not (path.suffix == ".py" and path in sources.stamps):
        sources.track_data(path)


def _note_written(name: object) -> None:
    sources = active_sources.get()
    if not (sources and sources.data_files and isinstance(name, str | bytes | os.PathLike)):
        return
    path = Path(os.fsdecode(name)).absolute()
    callers = (Path(frame.f_code.co_filename) for frame, _ in walk_stack(sys._getframe()))
    if path in sources.data_files and any(caller in sources.stamps for caller in callers):
        sources.ignore_data(path)


def _is_called_by_author() -> bool:
    """Whether the author's code is the caller, perhaps through a library but not through us or an
    import.
    """
    for frame, _ in walk_stack(sys._getframe(3)):
        file = frame.f_code.co_filename
        if is_ours(file) or file.startswith("<frozen importlib"):
            return False
        if is_authored(file):
            return True
    return False
