"""A process of its own for each measured scene.

Scenes in one process would share helper modules, `sys.path`, threads and the garbage collector.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, NamedTuple, Self

import psutil

from sandbox.errors import SandboxError, SceneError
from sandbox.runtime.interrupts import (
    blocking_signals_in_child,
    interrupt_main_thread,
    raise_on_signals,
    unblock_signals,
)
from sandbox.streams import guard_streams

_TEARDOWN_TIME = 30.0
_EXIT_TIME = 2.0
_LOOK_EVERY = 0.5
_WAKE_AT_END_OF_INPUT = """
import sys
sys.stdin.read()
import psutil
worker = psutil.Process(int(sys.argv[1]))
for process in worker, *worker.children(recursive=True):
    process.resume()
"""


class Done(NamedTuple):
    """A job's last message."""

    result: Any


class JobPipe:
    """A job's end of the pipe to the process that started it."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, message: object) -> None:
        with suppress(OSError):  # Nobody listens any more, so an interrupt is on its way.
            self._pipe.send(message)

    def receive(self) -> Any:
        with suppress(EOFError, OSError):
            return self._pipe.recv()
        time.sleep(_TEARDOWN_TIME)  # The other end has gone, so wait for the interrupt.
        raise KeyboardInterrupt


class Worker:
    """Runs `job(job_pipe, *arguments)` in a new process, which errors call by `name`.

    Leaving the `with` block early interrupts the job, as Ctrl-C would.
    """

    def __init__(self, name: str, job: Callable[..., object], *arguments: object) -> None:
        self._name = name
        self._over = False
        spawning = multiprocessing.get_context("spawn")
        self._pipe, far_end = spawning.Pipe()
        lifeline, self._lifeline = spawning.Pipe(duplex=False)
        self._process = spawning.Process(target=_work, args=(far_end, lifeline, job, arguments))
        # Otherwise the worker would run the caller's script again, unless that guards against it.
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            with blocking_signals_in_child():
                self._process.start()
        finally:
            sys.modules["__main__"] = main
        far_end.close()
        lifeline.close()
        self._family = [psutil.Process(self._process.pid)]
        self._next_look = 0.0
        self._waker: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._look_for_children()
            self._each(psutil.Process.resume)
            self._lifeline.close()
            self._process.join(_EXIT_TIME if self._over else _TEARDOWN_TIME)
        finally:  # Whatever the scene left running would slow the next one.
            self._each(psutil.Process.kill)
            self._process.join()
            self._pipe.close()
            if self._waker:
                self._waker.kill()
                self._waker.communicate()

    def receive(self) -> Any:
        """The job's next message. Raises what the job raised."""
        while not self._pipe.poll(_LOOK_EVERY) and self._process.is_alive():
            pass
        try:
            message = self._pipe.recv() if self._pipe.poll() else None
        except (EOFError, OSError):
            message = None
        if message is None:
            self._process.join(_EXIT_TIME)
            message = SceneError(f"{self._name} crashed (exit status {self._process.exitcode})")
        self._over = isinstance(message, Done | BaseException)
        if isinstance(message, BaseException):
            raise message
        return message

    def ask(self, request: object, suspends: bool = True) -> Any:
        """Return the job's answer, and suspend it with its threads and the processes it started."""
        self._waker = self._waker or _start_waker(self._family[0].pid)
        self._resume_with(request)
        answer = self.receive()
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _LOOK_EVERY
            self._look_for_children()
        if suspends:
            self._each(psutil.Process.suspend)
        return answer

    def finish(self) -> None:
        """Send None in place of a request, and wait for the job to end."""
        self._resume_with(None)
        self.receive()

    def _resume_with(self, message: object) -> None:
        self._each(psutil.Process.resume)
        with suppress(OSError):  # If the job has ended, `receive` tells how.
            self._pipe.send(message)

    def _look_for_children(self) -> None:
        with suppress(psutil.Error):
            self._family[1:] = self._family[0].children(recursive=True)

    def _each(self, action: Callable[[psutil.Process], None]) -> None:
        for process in self._family:
            with suppress(psutil.Error):  # It has ended.
                action(process)


def _start_waker(pid: int) -> "subprocess.Popen[bytes]":
    """Start a process that resumes the worker if we are killed, or it would stay suspended."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _WAKE_AT_END_OF_INPUT, str(pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _work(
    pipe: Connection,
    lifeline: Connection,
    job: Callable[..., object],
    arguments: tuple[object, ...],
) -> None:
    def interrupt_when_dropped() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        if not over:
            interrupt_main_thread()

    over = False
    job_pipe = JobPipe(pipe)
    if hasattr(os, "setpgid"):  # The terminal's Ctrl-C must not reach the scene's own processes.
        os.setpgid(0, 0)
    multiprocessing.set_start_method(None, force=True)  # The scene's pools get the usual one.
    raise_on_signals(once=True)
    unblock_signals()
    guard_streams()
    last: object
    try:
        threading.Thread(target=interrupt_when_dropped, daemon=True).start()
        last = Done(job(job_pipe, *arguments))
    except (SandboxError, KeyboardInterrupt) as error:
        last = error
    over = True
    sys.stdout.flush()
    job_pipe.send(last)
