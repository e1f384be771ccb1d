"""One program's watching, from its first frame to its summary."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from sandbox.errors import InputError, SandboxError
from sandbox.gpu.call_log import LOG, Ledger
from sandbox.gpu.current_context import current_context
from sandbox.gpu.driver import NO_OPENGL
from sandbox.gpu.errors import GlError
from sandbox.gpu.gl import VERSION
from sandbox.gpu.libraries import log_libraries
from sandbox.hud.canvas import CORNERS
from sandbox.hud.rows import Row
from sandbox.hud.timing_panel import Status
from sandbox.inspection.blank_watch import BlankWatch
from sandbox.measure.analysis.run_summary import answer_lines, summary_lines
from sandbox.measure.analysis.writers import Writer, check_writers, open_writers
from sandbox.measure.meter import FrameMeter
from sandbox.measure.record import FrameRecord
from sandbox.measure.summary import Figures, RunSummary
from sandbox.measure.timers import format_method
from sandbox.measure.trends import process_memory
from sandbox.runtime.settings import HUD_MODES, check_range
from sandbox.sizes import format_size
from sandbox.sources import PathLike
from sandbox.streams import printable
from sandbox.timing.clocks import Clocks, system_clocks
from sandbox.timing.pacer import Pacer
from sandbox.watch.context import ForeignContext
from sandbox.watch.exits import DeadlySignals, calling_at_c_exit
from sandbox.watch.figures import UNCOUNTED, figures_of
from sandbox.watch.followed import SWAPS_TO_TAKE_OVER, FollowedWindow
from sandbox.watch.overlay.overlay import Overlay
from sandbox.watch.program_errors import ProgramErrors
from sandbox.watch.surface import Surface, unseen_swap

T = TypeVar("T")

_USUAL_BUDGET = 1 / 60
_FRAMES_TO_JUDGE = 5
_LOOK_EVERY = 1.0  # at the draws of a GPU-bound program
_MOST_CONTEXTS = 16  # that are remembered, with their HUDs

_open_watchers: list["Watcher"] = []  # Only the last draws, since their HUDs would coincide.


@dataclass(frozen=True)
class WatchOptions:
    capture: Path | None = None
    trace: Path | None = None
    hud: str = "compact"
    fps: float | None = None
    corner: str | None = None

    @classmethod
    def given(
        cls,
        capture: PathLike | None,
        trace: PathLike | None,
        hud: str,
        fps: float | None,
        corner: str | None,
    ) -> Self:
        """The paths are made absolute, since the program may change its folder."""
        capture, trace = (Path(path).absolute() if path else None for path in (capture, trace))
        return cls(capture, trace, hud, fps, corner)

    def check(self, inputs: Sequence[Path]) -> None:
        if self.hud not in HUD_MODES:
            raise InputError(f"hud is one of {', '.join(HUD_MODES)}, not {self.hud!r}")
        if self.corner not in (None, *CORNERS):
            raise InputError(f"corner is one of {', '.join(CORNERS)}, not {self.corner!r}")
        check_range("--fps", self.fps, 0.01, 1e6)
        check_writers(self.capture, self.trace, inputs)


class Watcher:
    """Follows one window at a time: the first that swaps, until another has clearly taken over.

    From `open` to `close`, tell it of every swap. It never raises: after a fault, it says so once
    and does nothing more.
    """

    def __init__(self, name: str, options: WatchOptions, clocks: Clocks | None = None) -> None:
        self.followed: FollowedWindow | None = None
        self._name = name
        self._options = options
        self._clocks = clocks or system_clocks()
        self._meter = FrameMeter(self._clocks)
        self._pacer = Pacer(self._sleep, self._clocks)
        self._pacer.configure("limit", options.fps)
        self._summary = RunSummary()
        self._last_followed: FollowedWindow | None = None
        self._writers: list[Writer] = []
        self._closers = ExitStack()
        self._exits = ExitStack()
        self._overlays: dict[ForeignContext, Overlay | None] = {}
        self._other_swaps: Counter[object] = Counter()  # by window, since the followed one's last
        self._said: set[str] = set()
        self._process = os.getpid()
        self._signals = DeadlySignals(self._close_without_opengl)
        self._next_look = 0.0
        self._errors = ProgramErrors(self._report_error)
        self._unshown: list[str] = []  # errors that came before there was a HUD
        self._blank: BlankWatch | None = None
        self._is_alive = True  # Its driver has not shut down.
        self._is_on = False
        self._changing = threading.RLock()  # Windows may swap on threads of their own.

    def open(self) -> None:
        self._is_on = True
        _open_watchers.append(self)
        log_libraries()
        self._errors.listen()
        process_memory()  # Its first call imports a library, which would make a hitch.
        if LOG.ledger is None:
            ledger = Ledger()
            self._exits.callback(LOG.close, ledger)
            self._exits.enter_context(LOG.counting_in(ledger))
        self._exits.enter_context(calling_at_c_exit(self._close_without_opengl))

    def swap(self, surface: Surface, swap: Callable[[], T]) -> T:
        """End a frame of that surface, and make its swap."""
        is_seen = swap is not unseen_swap
        followed = self.guarded(self._before_swap, surface, is_seen)
        if not followed:
            result = swap()
            self.guarded(self._note_other_swap, surface)
            return result
        try:
            return swap()
        finally:
            with self._signals.lock:  # A row is written whole.
                self.guarded(self._after_swap, followed, is_seen)

    def wait_for_events(self, wait: Callable[[], T], wake: Callable[[], object]) -> T:
        """A program that draws only on demand stands still between frames, which is no hitch."""
        followed = self.followed
        if not followed or threading.get_ident() != followed.thread:
            return wait()
        self.guarded(followed.begin_wait)
        try:
            return wait()
        finally:
            self.guarded(followed.end_wait)

    def before_callback(self) -> None:
        """What the program then does is part of a frame, also if it blocks."""
        followed = self.followed
        if followed and threading.get_ident() == followed.thread:
            self.guarded(followed.end_wait)

    def guarded(self, step: Callable[..., T], *arguments: object) -> T | None:
        if not self._is_on:
            return None
        try:
            return step(*arguments)
        except Exception as error:
            reason = str(error) if isinstance(error, SandboxError) else repr(error)
            self.say(f"watching is off, and the program runs on: {reason}")
            with suppress(Exception):
                self.stop()
            return None

    def stop(self) -> None:
        """Measure no more, and finish the files."""
        with self._changing:
            if self._is_on:
                self._is_on = False
                _open_watchers.remove(self)
                with self._closers:
                    self._leave_window()
                    if self._is_alive:
                        self._errors.close()

    def close(self, if_no_frame: str) -> None:
        """Stop, and print the summary."""
        self._exits.close()
        self._signals.close()
        if self._is_on and not self._last_followed and os.getpid() == self._process:
            self.say(if_no_frame)
        self._sum_up()

    def figures(self) -> Figures:
        """The figures of the frames so far."""
        if not (self._last_followed and self._summary.by_level):
            return {"frames": 0}
        return figures_of(self._summary.overall(), self._summary.mean, self._last_followed.trends)

    def say(self, message: str) -> None:
        """Log a message, unless it has been logged before."""
        if message not in self._said:
            self._said.add(message)
            _print(printable(f"sandbox: {message}"))

    def _close_without_opengl(self) -> None:
        """The process is ending, and its driver may have shut down."""
        self._is_alive = False
        for context in self._overlays:
            context.give_up()
        self._sum_up()

    def _sum_up(self) -> None:
        if os.getpid() != self._process:  # The program forked, and this is its child.
            return
        self.guarded(self._free_overlays)
        self.guarded(self.stop)
        followed = self._last_followed
        if not (followed and self._summary.by_level):
            return
        name = printable(self._name)
        mean = self._summary.mean
        answer = answer_lines(name, mean, followed.trends, followed.gpu_lines.lines())
        for line in *answer, *summary_lines(name, self._summary):
            _print(line)
        if followed.context and not mean.most:  # Its calls are made where the log cannot see.
            _print(UNCOUNTED)

    def _report_error(self, error: GlError) -> None:
        self.say(error.text)
        self._unshown.append(error.text)

    def _report_findings(self, findings: list[str]) -> None:
        for text in findings:
            self.say(text)
        if self.followed and self.followed.overlay:
            self.followed.overlay.show_finding(findings[0] if findings else None)

    def _before_swap(self, surface: Surface, is_seen: bool) -> FollowedWindow | None:
        """Returns the followed window, if this swap ends a frame of it."""
        followed = self.followed
        if not (followed and followed.is_at(surface)):
            return None
        if not is_seen or surface.hides_waits:
            followed.leave_out_event_loop()
        with self._signals.lock:
            errors = self._errors.watch
            if errors and errors.wants_frames:
                errors.end_frame()
            while self._unshown and followed.overlay:
                followed.overlay.say(self._unshown.pop(0))
            blank = self._blank
            now = self._meter.frame_start
            if blank and now >= blank.due:
                has_drawn = LOG.since(followed.profiler.totals).draws > 0
                blank.end_frame(now, followed.shape.size, has_drawn, followed.picture)
            followed.before_swap()
        return followed

    def _after_swap(self, followed: FollowedWindow, is_seen: bool) -> None:
        self._other_swaps.clear()
        self._take(followed.after_swap(is_seen), followed)
        now = self._meter.frame_start
        if now >= self._next_look and self._meter.index > _FRAMES_TO_JUDGE:
            self._next_look = now + _LOOK_EVERY
            if self._summary.mean.bound == "GPU-bound":
                followed.time_draws()
        if self._blank and self._blank.is_checking:
            self._blank.start_frame(followed.shape.size)
        followed.end_own_work()

    def _take(self, records: Iterable[FrameRecord], followed: FollowedWindow) -> None:
        for record in records:
            self._summary.add(record)
            followed.gpu_lines.take(record)
            for writer in self._writers:
                writer.write(record)
            if followed.overlay:
                followed.overlay.observe(record)

    def _note_other_swap(self, surface: Surface) -> None:
        if os.getpid() != self._process:
            return
        with self._changing:
            self._other_swaps[surface.window] += 1
            swaps = self._other_swaps[surface.window]
            is_remade = self.followed and self.followed.surface.window == surface.window
            if not self.followed or is_remade or swaps >= SWAPS_TO_TAKE_OVER:
                self._follow(surface)

    def _follow(self, surface: Surface) -> None:
        context = self._current_context() if surface.uses_opengl else None
        if surface.uses_opengl and not context:
            return
        self._leave_window()
        self._other_swaps.clear()
        overlay = self._overlay_for(context)
        followed = FollowedWindow(surface, context, overlay, self._meter, self._pacer, self._clocks)
        self.followed = followed
        has_seen_frame = bool(self._last_followed)
        self._last_followed = followed
        if context:
            self._errors.follow()
        if context and context.gl.is_modern:
            self._blank = BlankWatch(self._report_findings, self._errors.watch, self._clocks.now())
        options = self._options
        followed.profiler.detailed = bool(options.hud == "full" or options.capture or options.trace)
        if overlay:
            overlay.warm_up(followed.shape)
        if has_seen_frame:
            self._meter.leave_out_loading()
        else:
            self._writers = open_writers(
                options.capture, options.trace, self._describe, self._closers
            )
            self._meter.start_run()
            self._signals.listen()
        self._pacer.resync()
        followed.start()

    def _leave_window(self) -> None:
        followed = self.followed
        self.followed = None
        if self._blank:
            self._blank.stop()
        self._blank = None
        if followed:
            self._take(followed.close(), followed)

    def _current_context(self) -> ForeignContext | None:
        for context in self._overlays:
            if context.is_current():
                return context
        native = current_context()
        if not native:
            return None
        if len(self._overlays) >= _MOST_CONTEXTS:
            del self._overlays[next(iter(self._overlays))]
        context = ForeignContext(native)
        self._overlays[context] = None
        return context

    def _overlay_for(self, context: ForeignContext | None) -> Overlay | None:
        if self._options.hud == "off" or _open_watchers[-1] is not self:
            return None
        instead = "The figures and the causes of hitches come at the end."
        if context is None:
            self.say(f"there is no HUD, since this program draws without OpenGL. {instead}")
            return None
        if not context.gl.is_modern:
            has = f"this program's is {context.gl.string(VERSION)}"
            self.say(f"there is no HUD, since that needs OpenGL 3.3 and {has}. {instead}")
            return None
        if not self._overlays[context]:
            options = self._options
            overlay = Overlay(context, options.hud, options.corner, self._status, self._clocks.now)
            self._overlays[context] = overlay
        return self._overlays[context]

    def _free_overlays(self) -> None:
        """Free this context's overlays. Those of other contexts go when those do."""
        self._leave_window()
        for context, overlay in self._overlays.items():
            if overlay and context.is_current():
                overlay.close()
        self._overlays.clear()

    def _status(self) -> Status:
        rate = self._pacer.rate
        rows = [Row("FPS cap", f"{rate:g}")] if rate else []
        if self.followed:
            rows.append(
                Row("GPU timer", format_method(self.followed.profiler.timer.method), minor=True)
            )
        limits = {"cap": 1 / rate} if rate else {"60 FPS,": _USUAL_BUDGET}
        return Status(self._name, limits, rows)

    def _describe(self) -> dict[str, str]:
        """The header of a capture or a trace."""
        followed = self.followed
        assert followed
        return {
            "scene": self._name,
            "renderer": followed.context.driver.renderer if followed.context else NO_OPENGL,
            "size": format_size(followed.shape.size),
            "display": "watched",
            "gpu_timing": followed.profiler.timer.method,
            "fps": f"{self._options.fps:g}" if self._options.fps else "",
            "hud": self._options.hud,
        }

    def _sleep(self, seconds: float) -> bool:
        """The limiter must not take the program's events."""
        self._clocks.sleep(seconds)
        return False


def _print(line: str) -> None:
    """The program's output stays its own, and it may have replaced or closed its streams."""
    if sys.__stderr__:
        with suppress(OSError, ValueError):
            print(line, file=sys.__stderr__, flush=True)
