"""One scene of the suite, in its own process: warm up, run, score."""

import gc
import json
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple

from PIL.PngImagePlugin import PngInfo

from sandbox.assets.images import save_png
from sandbox.display.display import Display
from sandbox.display.headless import Headless
from sandbox.display.input.events import InputEvent, pressed_key
from sandbox.display.vsync import VsyncProbe
from sandbox.errors import SceneError
from sandbox.measure.analysis.bench_results import PICTURE_MARK
from sandbox.measure.record import FrameRecord
from sandbox.measure.timers import TimerType, best_timer_type
from sandbox.runtime.loading.blame import blaming
from sandbox.runtime.loop import FrameHooks
from sandbox.runtime.session import Progress, Session, open_display
from sandbox.runtime.settings import Settings
from sandbox.runtime.sources import FixedClock, Scheduled
from sandbox.sizes import Size
from sandbox.timing.clocks import system_clocks
from sandbox.timing.schedules import SpanSchedule
from sandbox.tools.worker import JobPipe

if TYPE_CHECKING:  # `from sandbox import *` comes here, and a recording's library is large.
    from sandbox.runtime.replay import Replay

log = logging.getLogger(__name__)

WARM_UP = 1.0
_REPORT_EVERY = 0.5
_PICTURE_SIZE = (480, 480)


class Machine(NamedTuple):
    """The display and the timer that the first scene got. The other scenes use the same."""

    renderer: str
    size: Size
    windowed: bool
    timer_type: TimerType


class Measured(NamedTuple):
    own_score: float | None
    size: Size
    params: dict[str, object]


class _MeasuredFrames(NamedTuple):
    """The frames to measure, once the scene is warm."""

    records: Iterator[FrameRecord]
    share_done: Callable[[FrameRecord], float]


class _StoppedError(Exception):
    """The user pressed N or Esc."""


def run_scene(
    pipe: JobPipe,
    path: Path,
    settings: Settings,
    title: str,
    files: list[Path],
    machine: Machine | None,
) -> Measured | Literal["skipped", "cancelled"]:
    """Sends a `Machine`, then the share that is done. `files` are the capture and the picture."""
    if machine and not machine.windowed:
        settings = replace(
            settings, size=machine.size, headless=True, fullscreen=False, monitor=None, mode=None
        )
    display = _open_unsynced(settings, title)
    timer_type = machine.timer_type if machine else best_timer_type(display.ctx)
    pipe.send(Machine(display.renderer, display.size, display.windowed, timer_type))
    gc.freeze()  # What is imported so far stays out of the scene's collections.
    with Session(path, settings, "bench", display=display) as session:
        session.start(timer_type)
        try:
            measured = _measure(session, files[0], pipe.send)
        except _StoppedError:
            return "cancelled" if display.closing else "skipped"
        _save_picture(session, files[1])
    return measured


def _open_unsynced(settings: Settings, title: str) -> Display:
    display = open_display(settings, title)
    if display.windowed and VsyncProbe(display, system_clocks()).measure(try_vsync=False).forced:
        log.warning("The driver forces vsync on, so this is measured offscreen.")
        display.close()
        return Headless(display.size)
    return display


class _BenchKeys(FrameHooks):
    """Handles N and Esc. The scene gets no input, so that no stray key can steer it."""

    def __init__(self, display: Display) -> None:
        self.input_handlers = (self._handle,)
        self._display = display

    def before_frame(self) -> None:
        if self._display.closing:
            raise _StoppedError

    def _handle(self, event: InputEvent) -> bool:
        if (key := pressed_key(event)) == "escape":
            self._display.ask_to_close()
        elif key == "n":
            raise _StoppedError
        return True


def _measure(session: Session, capture: Path, report: Progress) -> Measured:
    keys = _BenchKeys(session.display)
    params = json.loads(json.dumps(session.file.chosen))  # as it is stored
    with session.profiler.in_detail():  # The warm-up's frames must cost what the others will.
        run = _replay(session, session.replay, keys) if session.replay else _span(session, keys)
    size = session.display.size
    next_report = 0.0
    with closing(session.measure(run.records, capture)) as records:
        for record in records:
            if record.size != size:
                raise SceneError("the window changed size while it was being measured")
            if record.start >= next_report:
                next_report += _REPORT_EVERY
                report(run.share_done(record))
    keys.before_frame()
    with blaming(session.file.path):
        own_score = session.scene.score()
        if own_score is not None:
            own_score = float(own_score)
            if not math.isfinite(own_score):
                raise ValueError(f"score() must return a finite number, not {own_score}")
    return Measured(own_score, size, params)


def _replay(session: Session, replay: "Replay", keys: _BenchKeys) -> _MeasuredFrames:
    """A replay is measured from its first frame, so it warms up in an instance of its own."""
    list(session.loop(hooks=keys).frames(duration=WARM_UP, until=lambda: replay.is_at_end))
    session.timeline.play(replay.rewinding())
    end = min(session.settings.duration or math.inf, replay.recording.length().seconds)
    records = session.loop(hooks=keys).frames(until=lambda: not replay.has_frame_by(end))
    return _MeasuredFrames(records, lambda _: replay.position / end if end else 1.0)


def _span(session: Session, keys: _BenchKeys) -> _MeasuredFrames:
    """Warm up, and then cover `--duration` seconds of scene time in as many real ones."""
    duration = session.settings.duration or 0.0
    step = _warm_up(session, keys, min(WARM_UP, duration / 2))
    timeline = session.timeline
    profiler = session.profiler

    def records() -> Iterator[FrameRecord]:
        if profiler.timer.overlaps_cpu:  # Or the first frame would have no GPU work to wait for.
            profiler.begin_frame()
            profiler.timer.start_drawing()
            timeline.draw()
            profiler.end_frame()
        longest = timeline.instance.fixed_steps.longest_delta
        schedule = SpanSchedule(timeline.time, session.clocks.now, duration, step, longest)
        yield from session.loop(Scheduled(session.present, schedule), keys).frames(None, duration)

    return _MeasuredFrames(records(), lambda record: record.start / duration)


def _warm_up(session: Session, keys: _BenchKeys, seconds: float) -> float:
    """Bring scene time to exactly `seconds`, and return the frame time to expect."""
    timeline = session.timeline
    standing_still = FixedClock(timeline, session.present, 0.0)
    *_, second = session.loop(standing_still, keys).frames(count=2)  # The first compiles shaders.

    def longest() -> float:
        left = max(0.0, seconds - schedule.covered)
        return min(timeline.instance.fixed_steps.longest_delta(), left)

    schedule = SpanSchedule(timeline.time, session.clocks.now, seconds, second.frame_time, longest)
    records = list(session.loop(Scheduled(session.present, schedule), keys).frames(None, seconds))
    times = [record.visible_time for record in records if record.step] or [second.frame_time]
    if schedule.covered < seconds:
        timeline.play(standing_still.frame(seconds - schedule.covered))
        session.warm_up()
    timeline.time.resync()
    return fmean(times[len(times) // 4 :])


def _save_picture(session: Session, path: Path) -> None:
    """Draw once more for the picture, since reading pixels back would slow a measured frame."""
    session.timeline.draw()
    picture = session.picture()
    picture.thumbnail(_PICTURE_SIZE)
    mark = PngInfo()
    mark.add_text(*PICTURE_MARK)
    save_png(picture, path, pnginfo=mark)
