"""The entry point: runs a command and turns how it ended into an exit status."""

import gc
import logging
import signal
import sys
import threading
from argparse import RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

from sandbox.commands.options import Parser
from sandbox.errors import SandboxError
from sandbox.runtime.interrupts import raise_on_signals
from sandbox.streams import guard_streams

_OVERVIEW = """\
An OpenGL sandbox in which time is right and every number can be trusted.

SCENE is a path (to a .py, a fragment shader or a model), else a module in ./scenes, else a
bundled name. F1 in the window lists the keys.

commands, each with its own --help:
"""
_COMMANDS = {
    "list": "show the scenes, with their parameters",
    "new": "write scenes/NAME.py, ready to run",
    "info": "show the renderer and the monitors; with --check, try each instrument",
    "watch": "show the HUD and the causes of hitches for a program with its own loop",
    "render": "write a PNG, GIF or MP4 on a fixed clock, with no window",
    "bench": "run the scored suite, and gate it on a baseline",
    "compare": "tell whether B is slower than A",
    "profile": "show what each line, call, draw and shader costs, and what grows",
    "check": "find why nothing is drawn: the line, and the stage that lost it",
    "probe": "show a shader's values after any line, or where it first makes a NaN",
    "tune": "find what a shader or a scene can give up unseen",
    "report": "give statistics and graphs of captures, ours or another tool's",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    if words and words[0] == "watch":
        return _watch(words[1:])
    guard_streams()
    raise_on_signals()
    status = exit_status_of(lambda: _run_command(words))
    if running := sys.modules.get("sandbox.watch.running_program"):
        running.end_process(status)
    if arguments is None:  # The process is ending, so Python need not look for garbage.
        gc.freeze()
    return status


def _watch(arguments: Sequence[str]) -> int:
    """The streams, the signals and the exit status are left to the program."""
    from sandbox.commands.watch import prepare

    try:
        program = prepare(arguments, _COMMANDS["watch"])
    except SandboxError as error:
        return _report(error)
    program.run()
    return 0


def _run_command(arguments: Sequence[str]) -> int:
    """A command's module has `add_arguments(parser)` and `main(options)`."""
    name, *rest = arguments or ["list"]
    if name in _COMMANDS:
        parser = Parser(prog=f"sandbox {name}", description=_COMMANDS[name], allow_abbrev=False)
        parse = parser.parse_intermixed_args
    else:  # A scene comes first, unless `run` is spelt out before it.
        if not (name == "run" and rest and not rest[0].startswith("-")):
            rest = list(arguments)
        name = "run"
        parser = _overview_parser()
        parse = parser.parse_args
    gc.disable()  # Imports make no garbage, and looking for it would slow the start.
    try:
        if name == "run" and not {"--headless", "--help", "-h", "--version"}.intersection(rest):
            _start_glfw_beside_imports()
        command = import_module(f"sandbox.commands.{name}")
    finally:
        gc.enable()
    command.add_arguments(parser)
    program_arguments = []
    if "--program" in rest and "--" in rest:
        rest, program_arguments = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
    options = parse(rest)
    options.program_arguments = program_arguments
    status: int = command.main(options)
    return status


def _overview_parser() -> Parser:
    commands = "".join(f"  {name:9}{about}\n" for name, about in _COMMANDS.items())
    return Parser(
        prog="sandbox",
        usage="sandbox SCENE [options]\n       sandbox COMMAND ...",
        description=_OVERVIEW + commands,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def _start_glfw_beside_imports() -> None:
    """GLFW mostly waits for the system meanwhile, and it must have the main thread.

    Whatever fails here is done again when it is needed, and then says what is wrong.
    """

    def import_command() -> None:
        with suppress(Exception):
            import_module("sandbox.commands.run")

    importer = threading.Thread(target=import_command)
    importer.start()
    with suppress(Exception):
        import_module("sandbox.display.platform").warm_up()
    importer.join()


def exit_status_of(command: Callable[[], int]) -> int:
    _log_to_terminal()
    try:
        status = command()
        sys.stdout.flush()
    except SandboxError as error:
        return _report(error)
    except KeyboardInterrupt as interrupt:
        return 128 + int(interrupt.args[0] if interrupt.args else signal.SIGINT)
    return status


def _report(error: SandboxError) -> int:
    # A line that starts with FILE:LINE is left so, for editors to follow.
    print(error if error.exit_status == 1 else f"error: {error}", file=sys.stderr)
    return error.exit_status


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # Looked up now: a progress bar replaces it.


def _log_to_terminal() -> None:
    log = logging.getLogger("sandbox")
    log.handlers = [_StderrHandler()]
    log.propagate = False
    log.setLevel(logging.INFO)
