"""Telling the author's code from ours, Python's and that of installed packages."""

import dis
import gc
import math
import os
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from types import CodeType, FrameType
from typing import NamedTuple, TypeVar

from sandbox import bundled

T = TypeVar("T")
Frames = dict[int, FrameType]  # the innermost of each thread, by its id

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_OUR_LAUNCHERS = "sandbox", "sandbox-script.py"  # as pip and conda write them
_frames_lock = threading.Lock()


@cache
def _real(file: str | Path) -> str:
    """With its links followed, and in a form that can be compared as text."""
    return os.path.normcase(os.path.realpath(file))


_OUR_FOLDER = _real(bundled.PACKAGE) + os.sep
_claimed: tuple[str, ...] = (_real(bundled.SCENES) + os.sep,)  # the author's, even if installed


class Site(NamedTuple):
    """A line of the author's."""

    function: str
    file: str
    line: int
    first_line: int  # the function's

    @property
    def place(self) -> str:
        return f"{_name_of(self.file)}:{self.line}"

    @property
    def full_place(self) -> str:
        """The file and line, in the form that editors can follow."""
        return f"{self.file}:{self.line}"

    @property
    def whole_function(self) -> "Site":
        return self._replace(line=self.first_line)

    def __str__(self) -> str:
        return f"{self.function} ({self.place})"


@cache
def _name_of(file: str) -> str:
    return PurePath(file).name


@cache
def is_ours(file: str) -> bool:
    # Code with no file, such as "<frozen os>", must not be looked for in the working folder.
    return os.path.isabs(file) and _real(file).startswith(_OUR_FOLDER)  # noqa: PTH117


@cache
def is_authored(file: str) -> bool:
    """Links are followed, since Homebrew and others reach their libraries through them."""
    if not os.path.isfile(file):  # noqa: PTH113 - The start asks of a hundred files.
        return False
    real = _real(file)
    if f"{real}{os.sep}".startswith(_claimed):
        return True
    if is_ours(file) or real.startswith(_python_folders()) or _name_of(file) in _OUR_LAUNCHERS:
        return False
    folders = {part.lower() for part in (*PurePath(real).parts, *PurePath(file).parts)}
    return not (folders & _PACKAGE_FOLDERS or _is_installed(Path(os.path.realpath(file))))


def is_library(file: str) -> bool:
    """Unlike `not is_authored`, it is False for code with no file, such as a notebook's."""
    return file.startswith("<frozen") or (Path(file).is_file() and not is_authored(file))


def claim(path: Path) -> None:
    """From now on, that file or folder counts as the author's, even in an installed package."""
    global _claimed
    _claimed += (_real(path) + os.sep,)
    is_authored.cache_clear()


@cache
def _python_folders() -> tuple[str, ...]:
    named = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    folders = *named, Path(threading.__file__).resolve().parent
    return tuple(_real(folder) + os.sep for folder in folders)


def _is_installed(path: Path) -> bool:
    """Whether `pip install --target` has put a package there."""
    for folder in path.parents:
        if path.relative_to(folder).as_posix() in _installed_in(folder):
            return True
    return False


@cache
def _installed_in(folder: Path) -> set[str]:
    files: set[str] = set()
    if str(folder) in map(os.path.realpath, sys.path):
        with suppress(OSError):
            for listing in folder.glob("*.dist-info/RECORD"):
                lines = listing.read_text("utf-8", errors="replace").splitlines()
                files.update(line.partition(",")[0] for line in lines)
    return files


def authored_stack(
    frame: FrameType | None, hooks_only: bool = True, enough: float = math.inf
) -> list[Site]:
    """The innermost call first. `hooks_only` leaves out the program that called the sandbox."""
    sites: list[Site] = []
    called_by_us = 0  # how many of the sites
    line = None
    while frame and called_by_us < enough:
        code = frame.f_code
        if not is_authored(code.co_filename):
            if is_ours(code.co_filename):
                called_by_us = len(sites)
        elif code.co_name.endswith(("comp>", "<genexpr>")):  # It is part of the function around it.
            line = line or frame.f_lineno or _line_jumped_to(code, frame.f_lasti)
        else:
            line = line or frame.f_lineno or _line_jumped_to(code, frame.f_lasti)
            sites.append(Site(code.co_name, code.co_filename, line, code.co_firstlineno))
            line = None
        frame = frame.f_back
    return sites[:called_by_us] if hooks_only else sites


@cache
def _line_jumped_to(code: CodeType, offset: int) -> int:
    """Python 3.11 gives no line to the jump that ends a loop's round, where many samples fall."""
    instructions = {each.offset: each for each in dis.get_instructions(code)}
    jump = instructions.get(offset)
    target = jump and jump.opcode in dis.hasjrel and instructions[jump.argval].positions
    return (target and target.lineno) or code.co_firstlineno


def innermost_site(frame: FrameType | None) -> Site | None:
    """The author's line that is nearest to that frame, whoever called the author."""
    while frame and not is_authored(frame.f_code.co_filename):
        frame = frame.f_back
    if not frame:
        return None
    code = frame.f_code
    return Site(code.co_name, code.co_filename, frame.f_lineno or 0, code.co_firstlineno)


def read_frames(read: Callable[[Frames], T]) -> T:
    """Call `read` with each thread's frame, and let nothing set off a collection meanwhile.

    Python 3.11 may collect while it makes a frame object. A collection can let that frame's thread
    go on, and then the process crashes or hangs. It would also run the author's finalizers here,
    with no OpenGL context. A `with` allocates, so it could set one off before they are held back.
    """
    _frames_lock.acquire()
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    frames = sys._current_frames()
    try:
        return read(frames)
    finally:
        frames.clear()  # They would keep a replaced scene alive.
        gc.set_threshold(*thresholds)
        _frames_lock.release()


def main_thread_site() -> Site | None:
    """Where the author's code is on the main thread, as another thread sees it."""
    return read_frames(
        lambda frames: innermost_site(frames.get(threading.main_thread().ident or 0))
    )


def calling_site(depth: int = 1) -> Site | None:
    """The line of a hook, or of what it calls, that has led here.

    It is quickest if that line is `depth` calls above this one.
    """
    frame = sys._getframe(depth)
    if is_authored(frame.f_code.co_filename):
        return innermost_site(frame)
    sites = authored_stack(frame, enough=1)
    return sites[0] if sites else None
