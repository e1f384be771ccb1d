"""A scene under a program's control: for tests, scripts and notebooks."""

import io
import math
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from PIL import Image

from sandbox.analysis.capture_writer import CaptureWriter
from sandbox.display.headless import Headless
from sandbox.errors import InputError
from sandbox.gpu.software_renderer import draws_on_cpu
from sandbox.graphics.timer_check import best_timer_type
from sandbox.loading.loader import SceneLike, locate
from sandbox.measure.hitches import HitchWatch
from sandbox.runtime.assembly import describe_run, mention_inputs, running
from sandbox.runtime.loop import FrameLoop
from sandbox.runtime.replay import Replay, open_with
from sandbox.runtime.seeking import go_to
from sandbox.runtime.settings import Settings, check_range
from sandbox.scene.param import params_of, parse_values
from sandbox.timing.schedules import FixedSchedule
from sandbox.timing.time_source import STEP

_one_at_a_time = threading.RLock()  # A scene's helpers are in the one `sys.modules` while it runs.


class Figures(dict[str, Any]):
    """Those of `report --json`, as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no figure {name!r}; there are {', '.join(self)}")
        return self[name]


class Session:
    """Headless, on a fixed clock of 60 frames a second. `scene` is a class, a name or a path.

    `options` are `size=`, `quality=`, `params=`, `time_scale=` and `replay=`.
    """

    def __init__(self, scene: SceneLike, **options: Any) -> None:
        settings = self._settings = Settings.given("ultra", **options)
        if settings.quality == "auto":
            raise InputError("a Session needs a pinned quality, not auto")
        path, scene_type = locate(scene)
        mention_inputs(path, settings)
        with _one_at_a_time, ExitStack() as stack:
            file = open_with(path, settings, scene_type)
            display = stack.enter_context(closing(Headless(settings.size)))
            timer_type = best_timer_type(display.ctx)
            self._runtime = stack.enter_context(
                running(file, display, settings, "render", timer_type)
            )
            self._host = host = self._runtime.host
            self._replay = Replay(host, display, settings) if settings.replay else None
            self._closer: ExitStack | None = stack
            self.seek(0)
            self._closer = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def scene(self) -> Any:
        """The running instance. Going back in time may replace it."""
        if self._closer:
            self._runtime.display.activate()
        return self._host.scene

    def step(self, frames: int = 1) -> None:
        """Move on and draw, that many times."""
        check_range("frames", frames, 0)
        with self._active():
            for _ in self._loop().frames(frames) if frames else ():
                pass

    def seek(self, seconds: float) -> None:
        """Go to that time, earlier or later. It is the scene's, or that of the replay."""
        check_range("seconds", seconds, 0)
        host, replay = self._host, self._replay
        with self._active():
            if replay:
                if replay.played and seconds < replay.time:
                    replay.rewind()
                replay.play_to(seconds)
            else:
                go_to(host, seconds)

    def picture(self) -> Image.Image:
        with self._active():
            if not (self._host.is_drawn and self._host.scene.feedback):  # It would build on itself.
                self._host.draw()
            return self._runtime.display.read()

    def set(self, **values: object) -> None:
        """Change parameters, as the panel does."""
        host = self._host
        with self._active():
            for name, value in parse_values(params_of(host.file.scene_type), values).items():
                host.set_param(name, value)
            if values.keys() & host.params_read_in_setup:
                host.rebuild()

    def press(self, *keys: str) -> None:
        """Tap these keys in the next frame."""
        self._host.input.pressed |= {key.lower() for key in keys}
        self._host.input.changed = True

    def hold(self, *keys: str) -> None:
        """Keep these keys down from the next frame on, and let go of all others."""
        held, wanted = self._host.input.keys, {key.lower() for key in keys}
        self.press(*wanted - held)
        held.clear()
        held |= wanted

    def measure(self, seconds: float | None = None) -> Figures:
        """Draw the next `seconds` as fast as they go, and give their figures.

        The default is one second or, with a replay, all that is left of it.
        """
        # Late, since pandas is slow to import.
        from sandbox.analysis.capture_reader import read_capture
        from sandbox.analysis.statistics import figures_of

        check_range("seconds", seconds, 0.001)
        frames = max(1, round((seconds or 1) / STEP))
        if replay := self._replay:
            if not replay.frames_left:
                raise InputError("the replay is at its end; seek(0) starts it again")
            frames = max(1, replay.frames_by(replay.time + (seconds or math.inf)) - replay.played)
        display, _, profiler, meter, clocks = self._runtime
        hitches = HitchWatch(meter, clocks, draws_on_cpu(display.ctx))
        with self._active(), tempfile.TemporaryDirectory() as folder:
            if not self._host.is_drawn:
                self.picture()  # The first frame compiles shaders.
            path, profiler.detailed = Path(folder, "session.csv"), True
            capture = CaptureWriter(path, describe_run(self._runtime, self._settings))
            with closing(capture), hitches.watching():
                for record in self._loop().frames(frames):
                    hitches.explain(record)
                    capture.write(record)
            profiler.detailed, figures = False, figures_of(read_capture(path))
        return Figures({name: value for name, value in figures.items() if name != "file"})

    def close(self) -> None:
        if closer := self._closer:
            with self._active():
                self._closer = None
                closer.close()

    def _repr_png_(self) -> bytes:
        """Notebooks show this."""
        self.picture().save(png := io.BytesIO(), "png")
        return png.getvalue()

    def _loop(self) -> FrameLoop:
        return FrameLoop(
            self._runtime, self._replay or FixedSchedule(self._host.time, started=True)
        )

    @contextmanager
    def _active(self) -> Iterator[None]:
        if self._closer is None:
            raise InputError("this Session is closed")
        with _one_at_a_time:
            self._runtime.display.activate()
            self._host.file.modules.activate()
            try:
                yield
            finally:
                self._host.file.modules.deactivate()
