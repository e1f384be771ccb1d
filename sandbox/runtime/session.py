"""The one way to run a scene. Every command is a client of `Session`."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from PIL import Image

from sandbox.display.display import Display
from sandbox.display.headless import Headless
from sandbox.errors import InputError, NoDisplayError, SandboxError, SceneError
from sandbox.gpu.call_log import LOG, Ledger
from sandbox.gpu.current_context import (
    current_context_set_aside,
    is_foreign_context_current,
    owning_current_context,
)
from sandbox.gpu.errors import ErrorWatch, GlError, log_error
from sandbox.gpu.gl import Functions
from sandbox.gpu.libraries import log_libraries
from sandbox.gpu.software_renderer import threads_spread
from sandbox.graphics.passes import Film
from sandbox.graphics.renderer import Renderer
from sandbox.measure.heat import heat_counting
from sandbox.measure.hitches import HitchWatch
from sandbox.measure.meter import FrameMeter
from sandbox.measure.profiler import Profiler
from sandbox.measure.record import FrameRecord
from sandbox.measure.spans import doing
from sandbox.measure.timers import TimerType, best_timer_type
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import SetUp
from sandbox.runtime.inputs import inputs_of
from sandbox.runtime.instance import Equipment
from sandbox.runtime.loading.loader import SceneFile, SceneType, open_scene
from sandbox.runtime.loop import FrameHooks, FrameLoop
from sandbox.runtime.random_state import RandomState, seed_generators
from sandbox.runtime.settings import Settings
from sandbox.runtime.sources import FixedClock, Present, Source
from sandbox.runtime.timeline import Rules, Timeline
from sandbox.scene.param import Value
from sandbox.scene.saved_params import read_view
from sandbox.scene.scene import Scene
from sandbox.scene.stage import Mode, Stage
from sandbox.sizes import format_size
from sandbox.timing.clocks import Clocks, system_clocks
from sandbox.timing.pacer import Pacer
from sandbox.timing.time_source import STEP, TimeSource
from sandbox.world.camera import CameraMoves

if TYPE_CHECKING:  # They are imported only for a run that uses them, to keep the start quick.
    from sandbox.runtime.recording import Recording, RecordingWriter
    from sandbox.runtime.replay import Replay

log = logging.getLogger(__name__)

# With no window to serve, a slice need only be short enough for Ctrl-C and a progress bar, and far
# from the 2 s after which Windows resets the GPU.
Progress = Callable[[float], None]  # takes the share that is done

_UNWATCHED_SLICE = 0.1
_NEARLY_STILL = 1e-6

# There is one `sys.modules` for the scenes' helpers, and one of each global random generator.
_one_at_a_time = threading.RLock()


def open_display(settings: Settings, title: str, has_floats: bool = False) -> Display:
    """A window if one is wanted and can be had, else its headless twin."""
    if not settings.headless:
        from sandbox.display.window import Window

        try:
            return Window(
                settings.size,
                title,
                settings.monitor,
                settings.mode,
                settings.fullscreen,
                settings.fit_screen,
            )
        except NoDisplayError as error:
            if settings.wants_monitor:
                raise
            log.warning("There is %s, so this runs offscreen.", error)
    return Headless(settings.size, "f4" if has_floats else "f1")


class Session:
    """Owns a display, a scene's timeline and the measuring.

    Making one loads the scene's file, which needs no OpenGL, so that bad input is met early. The
    display opens when it is first used, and `start` sets the scene up.

    Use it only while it is `active`. That puts its GL context, its modules and its random numbers
    in place of the calling program's, which come back afterwards. A `with` block on the session
    keeps it active, and closes it at the end.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        mode: Mode,
        scene_type: SceneType | None = None,
        display: Display | None = None,
        clocks: Clocks | None = None,
    ) -> None:
        """A `display` that is given must just have opened. It becomes the session's to close."""
        self.settings = settings
        self.folder = Path.cwd()  # the user's, since the scene may go to another
        self.clocks = clocks or system_clocks()
        self.meter = FrameMeter(self.clocks)
        self.replay: Replay | None = None
        self.film = Film()  # Set it, and `enlarge`, before the display opens.
        self._mode = mode
        self._display: Display | None = None
        self.has_started = False
        self._closers = ExitStack()
        self._entered = ExitStack()
        self.on_error: Callable[[GlError], None] = lambda error: None
        self.ledger = Ledger()
        self._closers.callback(LOG.close, self.ledger)
        log_libraries()
        if display:
            self._take_display(display)
        self.recording: Recording | None = None
        if settings.replay:
            from sandbox.runtime.recording import Recording

            self.recording = Recording(settings.replay)
        self._load(path, scene_type or settings.scene_class)

    def __enter__(self) -> Self:
        self._entered.enter_context(self.active())
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with self._entered:
            self.close_after(error)

    @property
    def file(self) -> SceneFile:
        return self.timeline.file if self.has_started else self._first_file

    @property
    def scene(self) -> Scene:
        """The running scene. Any edit or seek may replace it, and its `stage`."""
        return self.timeline.instance.scene

    @property
    def stage(self) -> Stage:
        return self.timeline.instance.stage

    @property
    def display(self) -> Display:
        if self._display:
            return self._display
        with LOG.uncounted():  # Offscreen, its framebuffer stands in for a window.
            display = open_display(self.settings, self.file.name, self.film.has_floats)
        return self._take_display(display)

    @property
    def best_quality(self) -> Quality:
        """The best that the scene can have now, short of losing its state."""
        instance = self.timeline.instance
        for quality in reversed(self.renderer.levels):
            if not (instance.keeps_state and instance.needs_set_up_at(quality)):
                has_feedback = instance.scene._has_unsampled_buffers
                return quality.at_scale(self.present.quality.resolution if has_feedback else None)
        return self.present.quality

    @cached_property
    def hitches(self) -> HitchWatch:
        return HitchWatch(self.meter, self.clocks, self.display.driver.draws_on_cpu)

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._own_random_numbers(), current_context_set_aside(), self.file.modules.active():
            if self._display:
                self._display.activate()
            with LOG.counting_in(self.ledger):
                yield

    def enlarge(self, factor: int) -> None:
        """Draw at so many times the size, whatever a replay had."""
        width, height = self.settings.size
        recorded_size = "ignored" if self.settings.recorded_size == "ignored" else "shape"
        size = factor * width, factor * height
        self.settings = replace(self.settings, size=size, recorded_size=recorded_size)  # type: ignore[arg-type]

    def lend_context(self) -> None:
        """Make its GL context current outside `active`, unless the program has one of its own."""
        if not is_foreign_context_current():
            self.display.activate()

    def start(
        self, timer_type: TimerType | None = None, step: float = STEP, can_seek: bool = False
    ) -> None:
        """Set the scene up. `step` is the fixed clock's, and `can_seek` keeps a history."""
        settings = self.settings
        display = self.display
        self.errors = ErrorWatch(Functions(display.ctx), self._report_error, hooks_only=True)
        self._closers.callback(self.errors.close)
        timer = timer_type or best_timer_type(display.ctx)
        self._closers.enter_context(threads_spread(display.ctx))
        keep_method = self._mode == "compare"  # Both sides must be timed in the same way.
        self.profiler = Profiler(timer(display.ctx, self.clocks), self.clocks, keep_method)
        self.renderer = Renderer(display.ctx, display.screen, self.profiler, self.clocks.now)
        self.renderer.film = self.film
        quality = self.renderer.level_named(settings.quality)
        self.present = Present(display, quality, has_date=self._mode == "live")
        time = TimeSource(self.clocks.now)
        time.scale = settings.time_scale
        equipment = Equipment(
            display,
            self.renderer,
            self.profiler,
            time,
            self.clocks.now,
            self._mode,
            settings.font,
            bool(settings.record),
        )
        self._start_timeline(equipment, can_seek)
        self.fixed_clock = FixedClock(self.timeline, self.present, step)

    def load_again(self) -> None:
        """Load the scene's file as it is now. The session must not have started."""
        self._before_loading.restore()
        self._first_file: SceneFile = self._first_file.loaded_again()
        self._first_file.modules.activate()

    def seek(
        self, seconds: float, progress: Callable[[float], None] = lambda seconds: None
    ) -> None:
        """Go to that time of the replay, or else of the fixed clock, before any time scale."""
        track = self.replay or self.fixed_clock

        def report() -> bool:
            progress(track.position)
            return False

        self.timeline.seek(track, seconds, report)

    def seek_start(self, seconds: float) -> None:
        """Seek to the `--at` of a measurement, which must not be of some other moment."""
        self.check_start(seconds)
        self.seek(seconds)

    def check_start(self, seconds: float) -> None:
        if self.recording and seconds > (end := self.recording.length().seconds) + STEP:
            name = self.recording.path.name
            raise InputError(f"--at {seconds:g} is past the end of {name}, which lasts {end:.2f} s")

    def rewind(self) -> None:
        """Set the scene up again at its start, with the present parameters."""
        self.timeline.play((self.replay or self.fixed_clock).rewinding())

    def set_params(self, values: Mapping[str, Value | None]) -> None:
        """Set parameters; None restores a default. Those that `setup` read need `set_up`."""
        self.timeline.play(replace(self.present.between_frames(), params=values))

    def set_up(self, how: SetUp) -> None:
        self.timeline.play(replace(self.present.between_frames(), set_up=how))

    def count_heat(self, cell: int | None) -> None:
        """Make the scene's shaders count their time for a `HeatMap`, or with None stop that."""
        counting = heat_counting(self.display.ctx, cell) if cell else None
        before = self.renderer.count_heat(counting)
        try:
            with doing("for the heat map", "reload"):
                if not self.stage.assets.recompile():
                    self._set_up_for_heat_map()
        except SandboxError:
            self.renderer.count_heat(before)
            raise
        finally:
            self.timeline.time.resync()

    @contextmanager
    def drawing_in_slices(self, progress: Progress = lambda share: None) -> Iterator[None]:
        """Slice pictures that are not timed. `progress` gets the share that is drawn."""
        slicer = self.renderer.slicer
        slicer.start(lambda: progress(slicer.progress), _UNWATCHED_SLICE)
        try:
            yield
        finally:
            slicer.stop()

    def warm_up(self) -> None:
        """Draw the frame that a seek has left, which compiles the shaders outside any timing."""
        if self.timeline.awaits_drawing:
            self.timeline.draw()

    def draw_nearly_still(self) -> None:
        """The last frame again, but with time moving: some scenes draw their buffers only then."""
        frame = self.timeline.frame.afterwards()
        frame.updates = [self.timeline.time.fixed_clock_update(_NEARLY_STILL)]
        self.timeline.play(frame)
        self.timeline.draw()

    def picture(self) -> Image.Image:
        """The picture of the last frame."""
        self.warm_up()
        self.check_drawing()
        return self.display.read()

    def check_drawing(self) -> None:
        """Fail if the driver has drawn a frame wrong since the last check."""
        self.timeline.instance.check_numbers()
        if failure := self.renderer.loop_limit.take_failure():
            raise SceneError(failure)

    def loop(
        self,
        source: Source | None = None,
        hooks: FrameHooks | None = None,
        pacer: Pacer | None = None,
    ) -> FrameLoop:
        """Make a frame loop on `source`, or else on the replay or the fixed clock."""
        return FrameLoop(
            self.errors,
            self.timeline,
            self.meter,
            source or self.replay or self.fixed_clock,
            hooks or FrameHooks(),
            pacer or Pacer(self.display.idle, self.clocks),
        )

    def with_causes(self, records: Iterable[FrameRecord]) -> Iterator[FrameRecord]:
        """The frames of a loop, each hitch with its cause."""
        with self.hitches.watching():
            for record in records:
                self.hitches.explain(record)
                yield record

    def measure(
        self, records: Iterable[FrameRecord], capture: Path
    ) -> Generator[FrameRecord, None, None]:
        """Yield the records with every pass timed, and write them to a capture."""
        from sandbox.measure.analysis.capture_writer import (
            CaptureWriter,
        )  # late, for the sake of the start

        with self.profiler.in_detail(), closing(CaptureWriter(capture, self.describe())) as writer:
            for record in self.with_causes(records):
                writer.write(record)
                yield record
        self.check_drawing()

    def describe(self) -> dict[str, str]:
        """The header of a capture or a trace."""
        display = self.display
        settings = self.settings
        return {
            "scene": self.file.name,
            "renderer": display.renderer,
            "size": format_size(display.size),
            "display": "window" if display.windowed else "headless",
            "gpu_timing": self.profiler.timer.method,
            "quality": settings.quality,
            "vsync": str(int(display.vsync)),
            "pacing": settings.pacing,
            "fps": f"{settings.fps:g}" if settings.fps else "",
            **({"scale": f"{settings.scale:g}"} if settings.scale else {}),
            "min_fps": f"{settings.min_fps:g}",
            "time_scale": f"{settings.time_scale:g}",
            "hud": settings.hud,
            **inputs_of(self.file.path, settings),
            **{f"param.{name}": str(value) for name, value in self.file.chosen.items()},
        }

    def close(self) -> None:
        """Tears the scene down and closes the display."""
        self._closers.close()

    def close_after(self, error: BaseException | None) -> None:
        """A failure in `teardown` must not hide the one that led to it."""
        try:
            self.close()
        except SandboxError as second:
            if error is None:
                raise
            log.error("%s", second)

    def _report_error(self, error: GlError) -> None:
        log_error(error)
        self.on_error(error)

    def _set_up_for_heat_map(self) -> None:
        if not self.timeline.has_started:
            self.timeline.play(self.timeline.rewinding())
        elif self.replay:
            raise InputError("no heat map: it would set this scene up again, and upset the replay")
        else:
            self.set_up(SetUp("in place"))

    def _take_display(self, display: Display) -> Display:
        self._display = display
        self._closers.callback(display.close)
        self._closers.enter_context(owning_current_context())
        return display

    def _load(self, path: Path, scene_type: SceneType | None) -> None:
        """The scene's random numbers go on from the program's, unless a recording seeds them."""
        recorded = None
        self._seed = secrets.randbits(32)
        if self.recording:
            recorded = self.recording.header.params, self.recording.path
            self._seed = self.recording.header.seed
        self._random: RandomState | None = None
        with self._own_random_numbers():
            if self.settings.replay or self.settings.record:
                seed_generators(self._seed)  # The file may draw some, or set a seed of its own.
            self._before_loading = RandomState.now()
            is_live = self._mode == "live"
            self._first_file = open_scene(path, self.settings.params, scene_type, recorded, is_live)

    @contextmanager
    def _own_random_numbers(self) -> Iterator[None]:
        with _one_at_a_time:
            theirs = RandomState.now()
            if self._random:
                self._random.restore()
            try:
                yield
            finally:
                self._random = RandomState.now()
                theirs.restore()

    def _start_timeline(self, equipment: Equipment, can_seek: bool) -> None:
        recording = self.recording
        if recording:
            from sandbox.runtime.replay import Replay, fitted

            rules = Rules(may_exit=True, keeps_history=False, view=recording.header.view)
            opening = fitted(recording.opening, self.settings, equipment)
        else:
            if view := read_view(self.file.path):
                self.present.input.set_last_drag(view.dragged_from, view.dragged_to)
            rules = Rules(may_exit=self._mode == "live", keeps_history=can_seek, view=view)
            opening = self.present.between_frames()
        recorder = self._recorder(rules.view)
        self.timeline = Timeline(
            self.file, equipment, rules, opening, self._before_loading, recorder
        )
        self.has_started = True
        self._closers.callback(self.timeline.close)
        if recording:
            self.replay = Replay(recording, self.timeline, self.settings)

    def _recorder(self, view: CameraMoves | None) -> RecordingWriter | None:
        if not self.settings.record:
            return None
        from sandbox.runtime.recording import Header, RecordingWriter, digest_of

        file = self.file
        header = Header(
            scene=file.name.encode(errors="replace").decode(),
            digest=digest_of(file.path),
            size=self.display.size,
            level=self.present.quality.preset,
            params=file.chosen,
            seed=self._seed,
            view=view,
        )
        writer = RecordingWriter(self.settings.record, header, file.sources, self.clocks.now)
        return self._closers.enter_context(closing(writer))
