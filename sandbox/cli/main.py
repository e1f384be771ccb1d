"""The entry point: runs a command and turns how it ended into an exit status."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

from sandbox.cli.arguments import parse
from sandbox.errors import SandboxError
from sandbox.runtime.interrupts import raise_on_signals
from sandbox.streams import guard_streams

_MODULES = {"list": "scenes", "new": "scenes"}


def main(arguments: Sequence[str] | None = None) -> int:
    guard_streams()
    raise_on_signals()

    def run_command() -> int:
        command, options = parse(sys.argv[1:] if arguments is None else arguments)
        if command == "run" and not options.headless:
            threading.Thread(target=_import_glfw).start()
        gc.disable()  # Imports make no garbage, and looking for it would slow the start.
        try:
            module = import_module(f"sandbox.cli.{_MODULES.get(command, command)}")
        finally:
            gc.enable()
        status: int = getattr(module, f"{command}_command")(options)
        return status

    return exit_status_of(run_command)


def _import_glfw() -> None:
    """It waits for a process of its own, which can run beside the other imports."""
    with suppress(Exception):  # Opening the window imports it again, and says what is wrong.
        import_module("sandbox.display.platform")


def exit_status_of(command: Callable[[], int]) -> int:
    _log_to_terminal()
    try:
        status = command()
        sys.stdout.flush()
    except SandboxError as error:
        # A line that starts with FILE:LINE is left so, for editors to follow.
        print(error if error.exit_status == 1 else f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt as interrupt:
        return 128 + int(interrupt.args[0] if interrupt.args else signal.SIGINT)
    return status


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # Looked up now: a progress bar replaces it.


def _log_to_terminal() -> None:
    log = logging.getLogger("sandbox")
    log.handlers, log.propagate = [_StderrHandler()], False
    log.setLevel(logging.INFO)
