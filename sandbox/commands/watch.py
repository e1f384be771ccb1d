"""`sandbox watch`: run a program as Python would, with the HUD and the causes of hitches."""

import atexit
import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sandbox.after_import import AfterImport
from sandbox.commands.options import Parser, add_measuring_options
from sandbox.errors import InputError
from sandbox.hud.canvas import CORNERS
from sandbox.runtime.settings import check_range
from sandbox.watch.libraries import KNOWN_LOOPS, Listener, hooks_for
from sandbox.watch.program import Program
from sandbox.watch.time_limit import TimeLimit
from sandbox.watch.watcher import Watcher, WatchOptions

_USAGE = """sandbox watch [options] PROGRAM.py [ARGUMENTS]
       sandbox watch [options] -m MODULE [ARGUMENTS]"""
_NO_FRAME = (
    f"no frame was seen. {KNOWN_LOOPS} In any other loop, use "
    "`with sandbox.Watch() as watch:` and call `watch.frame()` before each swap."
)


def prepare(arguments: Sequence[str], about: str) -> Program:
    """Start watching, and give the program that is to be run."""
    parser = Parser(prog="sandbox watch", usage=_USAGE, description=about, allow_abbrev=False)
    add_measuring_options(parser)
    parser.option("--corner", choices=CORNERS, about="where the HUD goes (top-left)")
    ours, theirs = _split(arguments)
    given = parser.parse_args(ours)
    program = _program(theirs)
    program.check()
    hud = given.hud or "compact"
    options = WatchOptions.given(given.capture, given.trace, hud, given.fps, given.corner)
    options.check([Path(program.target)])
    check_range("--duration", given.duration, 0.001)
    watcher = Watcher(program.name, options)
    listener: Listener = TimeLimit(watcher, given.duration) if given.duration else watcher
    watcher.open()
    atexit.register(watcher.close, _NO_FRAME)  # By then, a loop on another thread has ended too.
    hooks = {name: partial(watcher.guarded, hook) for name, hook in hooks_for(listener).items()}
    AfterImport(hooks).install()
    gc.freeze()  # Our imports must not slow the program's collections.
    return program


def _split(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Our options come first, and each has one value. All from the program on is the program's."""
    place = 0
    while place < len(arguments) and arguments[place].startswith("-"):
        option = arguments[place]
        if option == "--":
            return arguments[:place], arguments[place + 1 :]
        if option.startswith("-m"):
            break
        place += 1 if "=" in option else 2
    return arguments[:place], arguments[place:]


def _program(words: Sequence[str]) -> Program:
    if list(words) in ([], ["-m"]):
        raise InputError("name a program to watch; see `sandbox watch --help`")
    first, *rest = words
    if first == "-m":
        return Program(rest[0], True, rest[1:])
    return Program(first.removeprefix("-m"), first.startswith("-m"), rest)
