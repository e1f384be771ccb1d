"""Getting through to a hook that does not return."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from sandbox.authored import Site, authored_stack, read_frames
from sandbox.display.display import Display
from sandbox.display.input.events import pressed_key
from sandbox.errors import HookStopped
from sandbox.runtime.interrupts import interrupt_main_thread, restore_handler
from sandbox.runtime.loading.usage import is_debugged
from sandbox.sources import Sources

log = logging.getLogger(__name__)

PATIENCE = 3.0
_LOOK_EVERY = 0.2
_SIGNAL = getattr(signal, "SIGURG", signal.SIGABRT)  # one that nobody sends; Windows has few


class StuckWatch:
    """A thread notices, and a signal handler does the rest, since only the main thread may take
    the window's events. The hook runs on unless its user saves a file or quits.
    """

    def __init__(self, display: Display, sources: Sources) -> None:
        self._steps = 0  # frames and slices
        self._display = display
        self._sources = sources
        self._ended = threading.Event()
        self._hook: tuple[int, Site] | None = None  # with the count of steps when it was called
        self._since = 0.0
        self._reported: Site | None = None
        self._answering = False

    def note_progress(self) -> None:
        """A frame, or a slice of one, has been drawn."""
        self._steps += 1

    @contextmanager
    def watching(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # It would get no signal.
            yield
            return
        before = signal.signal(_SIGNAL, self._answer)
        thread = threading.Thread(target=self._watch, name="sandbox watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()
            restore_handler(_SIGNAL, before)

    def _watch(self) -> None:
        main = threading.main_thread().ident or 0
        while not self._ended.wait(_LOOK_EVERY):
            hook = read_frames(lambda frames: self._hook_of(authored_stack(frames[main])))
            if hook is None or hook != self._hook:
                self._hook = hook
                self._since = time.perf_counter()
            elif time.perf_counter() - self._since >= PATIENCE:
                interrupt_main_thread(_SIGNAL)

    def _hook_of(self, stack: list[Site]) -> tuple[int, Site] | None:
        return (self._steps, stack[-1].whole_function) if stack else None

    def _answer(self, _number: int, frame: FrameType | None) -> None:
        stack = authored_stack(frame)
        # The hook may have returned meanwhile, and a debugger stops one on purpose.
        if not stack or self._hook_of(stack) != self._hook or self._answering or is_debugged():
            return
        self._answering = True
        try:
            self._report(stack)
            if self._display.windowed and self._should_stop():
                seconds = time.perf_counter() - self._since
                self._hook = None
                self._reported = None
                raise HookStopped(f"stopped here, after {seconds:.0f} s in {stack[-1].function}")
        finally:
            self._answering = False

    def _report(self, stack: list[Site]) -> None:
        advice = "Save a fix, or press Esc" if self._display.windowed else "Ctrl-C stops it"
        self._display.set_title(f"stuck in {stack[0]} - {advice}")
        hook = stack[-1].whole_function
        if self._reported != hook:
            self._reported = hook
            where = f"{stack[0].file}:{stack[0].line}: stuck in {stack[0].function}"
            log.warning("%s: %s has run for %.0f s. %s.", where, hook.function, PATIENCE, advice)

    def _should_stop(self) -> bool:
        display = self._display
        display.poll()
        if "escape" in map(pressed_key, display.input):
            display.ask_to_close()
        return display.closing or self._sources.any_saved()
