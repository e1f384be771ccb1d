"""A scene under a program's control: for tests, scripts and notebooks."""

import io
import logging
import math
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    get_args,
    overload,
)

from PIL import Image

from sandbox.display.input.events import Button, InputEvent, Key, Move, Point
from sandbox.errors import InputError
from sandbox.hints import warn_once
from sandbox.measure.record import FrameRecord
from sandbox.quality.levels import BY_NAME
from sandbox.runtime.frame import SetUp
from sandbox.runtime.inputs import mention_inputs
from sandbox.runtime.loading.loader import SceneLike, locate
from sandbox.runtime.session import Session
from sandbox.runtime.settings import (
    MAX_START,
    LevelName,
    SessionOptions,
    Settings,
    check_options,
    check_range,
)
from sandbox.runtime.sources import SceneTime
from sandbox.scene.lint.keys import why_no_key
from sandbox.scene.param import params_of, parse_values
from sandbox.scene.scene import Scene
from sandbox.sources import PathLike
from sandbox.timing.time_source import STEP

log = logging.getLogger(__name__)

MouseButton = Literal["left", "right", "middle"]
SceneT = TypeVar("SceneT", bound=Scene)

if TYPE_CHECKING:

    class NamedScene(Scene):
        """A scene that was given by name or path, so its own attributes are unknown."""

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class CauseFigures(TypedDict):
    cause: str
    hitches: int
    lost_ms: float
    worst_ms: float


class SectionFigures(TypedDict):
    cpu_ms: float
    gpu_ms: float | None


class SessionFigures(dict[str, Any]):
    """The figures of `report --json`, as keys or as attributes."""

    frames: int
    duration_s: float
    average_fps: float
    low_1_percent_fps: float
    p50_ms: float
    p99_ms: float
    max_ms: float
    cpu_ms: float
    gpu_ms: float | None
    wait_ms: float
    hitches: int
    causes: list[CauseFigures]
    sections: dict[str, SectionFigures]
    notes: list[str]

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no figure {name!r}; there are {', '.join(self)}")
        return self[name]


class ScriptSession(Generic[SceneT]):
    """`sandbox.Session`: headless, on a fixed clock of 60 frames a second.

    `scene` is a class, a name or a path. `options` are `size=`, `quality=`, `params=`, `fps=`,
    `time_scale=`, `font=` and `replay=`. After each call, the program has its own OpenGL context,
    modules and random numbers again.
    """

    @overload
    def __init__(self, scene: type[SceneT], **options: Unpack[SessionOptions]) -> None: ...

    @overload
    def __init__(
        self: "ScriptSession[NamedScene]", scene: PathLike, **options: Unpack[SessionOptions]
    ) -> None: ...

    def __init__(self, scene: SceneLike, **options: Unpack[SessionOptions]) -> None:
        check_options(options, SessionOptions.__annotations__, "Session")
        settings = replace(Settings.given("ultra", **options), headless=True)
        if settings.fps and settings.replay:
            raise InputError("fps= cannot go with replay=, which has the recorded steps")
        path, scene_type = locate(scene)
        mention_inputs(path, settings)
        self._session = Session(path, settings, "render", scene_type)
        self._is_closed = False
        self._as_drawn: object = None  # the scene's `appearance` in the last picture
        with self._session.active():
            try:
                self._session.start(step=1 / settings.fps if settings.fps else STEP, can_seek=True)
                with self._session.drawing_in_slices():
                    self._seek(0.0)
            except BaseException as error:
                self._session.close_after(error)
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def scene(self) -> SceneT:
        """The running instance. Going back in time may replace it.

        So that its GL objects can be used, this makes its context current, unless the program has
        one of its own. `with session.scene.ctx:` does that in any case.
        """
        if not self._is_closed:
            self._session.lend_context()
        return cast("SceneT", self._session.scene)

    def step(self, frames: int = 1) -> None:
        """Move on and draw, that many times."""
        check_range("frames", frames, 0)
        with self._active() as session:
            if frames and not session.timeline.has_ended:
                deque(session.loop().frames(frames), maxlen=0)
                self._note_drawn()
                session.timeline.instance.check_numbers()

    def seek(self, seconds: float) -> None:
        """Go to that time, earlier or later. It is the scene's, or that of the replay."""
        check_range("seconds", seconds, 0, MAX_START)
        with self._active() as session, session.drawing_in_slices():
            self._seek(seconds)

    def picture(self) -> Image.Image:
        """A scene that draws with hooks of its own is drawn again only if it has been changed."""
        with self._active() as session, session.drawing_in_slices():
            timeline = session.timeline
            instance = timeline.instance
            is_shown = instance.draws_state and instance.appearance() == self._as_drawn
            if timeline.awaits_drawing or not is_shown:
                timeline.draw()
                self._note_drawn()
            return session.picture()

    def set(self, **values: object) -> None:
        """Change parameters, as the panel does."""
        with self._active() as session:
            session.set_params(parse_values(params_of(session.file.scene_type), values))
            if session.replay:
                session.replay.override(values)
            if any(map(session.timeline.instance.needs_set_up_for, values)):
                session.set_up(SetUp("in place"))

    def press(self, *keys: str) -> None:
        """Tap these keys in the next frame."""
        held = self._session.present.input.keys
        names = _key_names(keys)
        releases = [Key(0.0, name, "release") for name in names if name not in held]
        self._give_input([Key(0.0, name, "press") for name in names] + releases)

    def hold(self, *keys: str) -> None:
        """Keep these keys down from the next frame on, and let go of all others."""
        held = self._session.present.input.keys
        wanted = set(_key_names(keys))
        releases = [Key(0.0, name, "release") for name in held - wanted]
        self._give_input([Key(0.0, name, "press") for name in wanted - held] + releases)

    def move_mouse(self, to: Point | None = None, *, by: Point = (0.0, 0.0)) -> None:
        """Move the mouse in the next frame, `to` a point (0 to 1) or `by` pixels right and up.

        A captured mouse stays where it is, and the scene sees only its motion.
        """
        width, height = self._session.display.size
        across, up = self._session.present.input.mouse.position
        if to is not None:
            by = (to[0] - across) * width, (to[1] - up) * height
        elif self._session.stage.input.mouse.captured:
            to = across, up
        else:
            to = across + by[0] / width, up + by[1] / height
        position = float(to[0]), float(to[1])
        self._give_input([Move(0.0, position, (float(by[0]), float(by[1])))])

    def click(self, at: Point | None = None, button: MouseButton = "left") -> None:
        """The button is down for the next frame."""
        _check_buttons([button])
        if at is not None:
            self.move_mouse(at)
        self._give_input([Button(0.0, button, True)])
        self._session.present.input.after_next_frame(Button(0.0, button, False))

    def hold_buttons(self, *buttons: MouseButton) -> None:
        """Keep these mouse buttons down until the next call."""
        _check_buttons(buttons)
        held = self._session.present.input.mouse.buttons
        changed = sorted(held ^ set(buttons))
        self._give_input([Button(0.0, name, name not in held) for name in changed])

    def set_quality(self, quality: LevelName) -> None:
        """Use that named level from the next picture on."""
        if quality not in BY_NAME:
            raise InputError(f"the quality is one of {', '.join(BY_NAME)}, not {quality!r}")
        with self._active() as session:
            if session.replay:
                raise InputError("a replay has one quality; give it as Session(quality=)")
            session.timeline.history.forget_future()
            session.present.choose_quality(session.renderer.level_named(quality))
            session.timeline.play(replace(session.present.between_frames(), is_drawn=True))

    def measure(self, seconds: float | None = None) -> SessionFigures:
        """Draw the next `seconds` as fast as they go, and give their figures.

        The default is one second or, with a replay, all that is left of it.
        """
        # Late, since pandas is slow to import.
        from sandbox.measure.analysis.capture_reader import read_capture
        from sandbox.measure.analysis.statistics import figures_of

        check_range("seconds", seconds, 0.001)
        with self._active() as session, tempfile.TemporaryDirectory() as folder:
            capture = Path(folder, "session.csv")
            records = self._frames_for(seconds)
            session.warm_up()
            deque(session.measure(records, capture), maxlen=0)
            self._note_drawn()
            figures = figures_of(read_capture(capture))
        del figures["file"]
        return SessionFigures(figures)

    def close(self) -> None:
        if not self._is_closed:
            with self._active() as session:
                self._is_closed = True
                session.close()

    def _repr_png_(self) -> bytes:
        """Notebooks show this."""
        png = io.BytesIO()
        self.picture().save(png, "png")
        return png.getvalue()

    @contextmanager
    def _active(self) -> Iterator[Session]:
        if self._is_closed:
            raise InputError("this Session is closed")
        with self._session.active():
            yield self._session

    def _seek(self, seconds: float) -> None:
        session = self._session
        timeline = session.timeline
        timeline.seek(session.replay or SceneTime(timeline, session.fixed_clock), seconds)
        if not session.replay and timeline.time.elapsed < seconds - session.fixed_clock.step:
            log.warning("The scene has stopped its own time at %g s.", timeline.time.elapsed)
        # Any other scene has the same state without it, so its drawing can wait for `picture`.
        if timeline.instance.draws_state and timeline.awaits_drawing:
            timeline.draw()
            self._note_drawn()

    def _frames_for(self, seconds: float | None) -> Iterator[FrameRecord]:
        session = self._session
        replay = session.replay
        if not replay:
            return session.loop().frames(max(1, round((seconds or 1) / session.fixed_clock.step)))
        if replay.is_at_end:
            raise InputError("the replay is at its end; seek(0) starts it again")
        end = replay.position + (seconds or math.inf)
        return session.loop().frames(until=lambda: not replay.has_frame_by(end))

    def _give_input(self, events: Sequence[InputEvent]) -> None:
        """Queue input for the next frame. After a seek back, it replaces what came later."""
        session = self._session
        if session.replay:
            raise InputError("keys and the mouse cannot steer a replay")
        session.timeline.history.forget_future()
        for event in events:
            session.present.input.handle(event)

    def _note_drawn(self) -> None:
        instance = self._session.timeline.instance
        self._as_drawn = instance.appearance() if instance.draws_state else None


def _check_buttons(names: Iterable[str]) -> None:
    for name in names:
        if name not in get_args(MouseButton):
            raise InputError(f"a button is 'left', 'right' or 'middle', not {name!r}")


def _key_names(keys: Iterable[str]) -> list[str]:
    names = [str(key).lower() for key in keys]
    for why in filter(None, map(why_no_key, names)):
        warn_once(why)
    return names
