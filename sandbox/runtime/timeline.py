"""One scene's way through time.

All that reaches the scene is a `Frame` given to `play`. Every frame that is to be drawn is drawn
exactly once: by `draw`, or else unseen, before the next is played. So a seek, which shows nothing
on its way, leaves the scene in the same state as a live run does.
"""

import gc
import logging
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol

from sandbox.errors import HOOK_FAILURES, SandboxError
from sandbox.gpu.adapter import is_read_back
from sandbox.measure.spans import PREPARING, doing
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import Frame, SetUp, SetUpKind
from sandbox.runtime.history import MOST_FRAMES, History
from sandbox.runtime.instance import Equipment, SceneInstance
from sandbox.runtime.loading.blame import blame
from sandbox.runtime.loading.loader import SceneFile
from sandbox.runtime.random_state import RandomState
from sandbox.scene.param import Value
from sandbox.timing.time_source import STEP, ScenePace, Update
from sandbox.world.camera import CameraMoves

if TYPE_CHECKING:
    from sandbox.runtime.recording import RecordingWriter

log = logging.getLogger(__name__)

_AS_IT_IS = nullcontext()


class Drawing(Enum):
    """What has become of the drawing of the last frame that was played."""

    DUE = auto()
    DONE = auto()  # or under way
    ABANDONED = auto()  # It left no picture.
    UNDOING = auto()  # It is being abandoned, and what it did to the scene will be taken back.


class Track(Protocol):
    """A source of frames that can be sought in. Each has its own seconds."""

    def frames_to(self, seconds: float, from_start: bool) -> Generator[Frame, None, None]:
        """The way there from where the scene is. It rewinds first if it must, or if asked."""


@dataclass(frozen=True)
class Rules:
    """What differs between the commands."""

    may_exit: bool  # `sys.exit()` in a hook ends the run, and is no failure.
    keeps_history: bool
    view: CameraMoves | None = None  # the user's, at the start


@dataclass(frozen=True)
class _Origin:
    """What a rewind brings back."""

    conditions: Frame
    before_loading: RandomState
    before_setup: RandomState


class Timeline:
    """Owns the scene's instance, which a frame may replace, and the history of its frames."""

    def __init__(
        self,
        file: SceneFile,
        equipment: Equipment,
        rules: Rules,
        opening: Frame,
        before_loading: RandomState,
        recorder: "RecordingWriter | None",
    ) -> None:
        """Sets the scene up, in the conditions of `opening`."""
        self.time = equipment.time
        self.survives_failures = False  # A hook's failure then halts the scene, and is not raised.
        self.history = History()
        self.frame = opening  # the last that was played
        self.failure: str | None = None  # While there is one, no hook is called.
        self.has_started = False  # It has had an update since it was at its start.
        self.has_ended = False  # by `sys.exit()`
        self.drawing = Drawing.DONE
        self.pace = ScenePace(self.time)
        self.equipment = equipment
        self._rules = rules
        self._recorder = recorder
        self._has_skipped_pixels = False
        first = _Origin(opening, before_loading, RandomState.now())
        self._origins = {"rewind": first, "from scratch": first}  # by the kind of set-up
        self._take(file, self._new_instance(file, opening))
        if rules.view:
            self.instance.stage.camera.redo(rules.view)

    @property
    def awaits_drawing(self) -> bool:
        return self.drawing is Drawing.DUE

    def take_new_code(self) -> None:
        """The scene's functions have been changed in place. If it was halted, it goes on."""
        self.failure = None
        self.instance.take_new_code()

    def play(self, frame: Frame) -> None:
        """Make its edits and its updates. If it sets up a scene that fails, the old one goes on."""
        if self.drawing is Drawing.DUE:
            self.finish_frame()
        if frame.params:
            self._set_params(frame.params)
        if frame.set_up:
            self._set_up(frame, frame.set_up)
        if frame.jump_to is not None:
            self.instance.jump_to(frame.jump_to)
        if frame.steering:
            self.instance.steer(frame.steering)
        if frame.view:
            self.instance.stage.camera.change_moves(frame.view)
        if self._recorder:
            self._recorder.add(frame)
        self.frame = frame
        if self.failure or self.has_ended:
            frame.updates = []
        elif frame.is_drawn or frame.updates:
            self._update(frame)
        if frame.is_drawn:
            self.drawing = Drawing.DUE

    def look_from(self, view: CameraMoves) -> None:
        """Take the user's present view, after a seek has played the camera's past moves."""
        if view != self.instance.stage.camera.moves:
            self.play(replace(self.frame.afterwards(), view=view))

    def draw(self) -> None:
        """Draw the last frame. If that has been drawn, draw one in which no time passes."""
        if self.drawing is not Drawing.DUE:
            self.play(self.frame.afterwards())
        self.drawing = Drawing.DONE
        try:
            with self.pace.of_frame() if self.instance.draws_state else _AS_IT_IS:
                self.instance.draw(self.frame, with_hooks=not self.failure)
        except HOOK_FAILURES as error:
            self._fail(error)
            self.equipment.display.screen.use()
        if self.drawing is Drawing.UNDOING:
            self._undo_drawing()
        elif self._recorder:
            self._recorder.end_picture()

    def abandon_drawing(self, ends_instance: bool) -> None:
        """Between two slices: leave out as much of the rest as the scene's state allows.

        Its hooks still run to their ends. With `ends_instance`, that state no longer matters.
        """
        instance = self.instance
        is_harmless = ends_instance or not instance.draws_state
        if not is_harmless and instance.reads_its_picture:
            return
        can_undo = instance.scene._can_undo_draw and self.frame.is_new and not self.failure
        self.equipment.renderer.slicer.skip_rest(buffers_too=is_harmless or can_undo)
        self.drawing = Drawing.UNDOING if can_undo else Drawing.ABANDONED

    def finish_frame(self) -> None:
        """Nobody will see the last frame. If it has not been drawn, draw it unseen."""
        if self.drawing is not Drawing.DUE:
            return
        self.drawing = Drawing.DONE
        if self.failure:
            return
        try:
            with self.pace.of_frame() if self.instance.draws_state else _AS_IT_IS:
                has_pixels = self.instance.draw_unseen(self.frame)
        except HOOK_FAILURES as error:
            self._fail(error)
            return
        if not has_pixels:
            self._has_skipped_pixels = True

    def seek(
        self, track: Track, seconds: float, must_stop: Callable[[], bool] = lambda: False
    ) -> bool:
        """Go there, and leave the last frame to be drawn. False if it had to stop on the way.

        `must_stop` is asked after each frame.
        """
        ctx = self.equipment.display.ctx
        self._has_skipped_pixels = False
        # A scene that proves to read its picture needs a second try, with every frame's pixels.
        for from_start in False, True:
            with closing(track.frames_to(seconds, from_start)) as frames:
                for frame in frames:
                    self.play(frame)
                    if self._has_skipped_pixels and is_read_back(ctx):
                        break  # It may have read pixels that were not there.
                    if self.failure or self.has_ended:
                        return True
                    if frame.is_drawn and must_stop():
                        return False
                else:
                    break
            self._has_skipped_pixels = False
        return True

    def rewinding(self, kind: SetUpKind = "rewind") -> Frame:
        """The frame that takes the scene back to its start, with its module's state too."""
        view = (self._rules.view or CameraMoves()) if kind == "rewind" else None
        set_up = SetUp(kind, self.file.can_run_again, view)
        return replace(self._origins[kind].conditions.afterwards(), set_up=set_up, is_drawn=False)

    def prepare(self, quality: Quality, passes: slice = slice(None)) -> bool:
        """Compile those passes of that quality now. Returns False if it has none such."""
        try:
            with doing(PREPARING):
                return self.instance.painter.prepare(quality, passes)
        except HOOK_FAILURES as error:
            self._fail(error)
            return False

    def close(self) -> None:
        self.instance.close()

    def _update(self, frame: Frame) -> None:
        try:
            if frame.quality is not self._quality:
                self._follow_quality(frame)
            self.instance.update(frame)
        except HOOK_FAILURES as error:
            self._fail(error)
        if frame.updates:
            self.has_started = True
            if self.instance.has_hooks:
                self.pace.note_hooks(frame.updates[-1])
            if self.instance.draws_state:
                self.pace.keep()
        matters = frame.updates or frame.view or self.instance.draws_state
        if self._keeps_history and frame.is_new and matters:
            self.history.add(frame)

    def _undo_drawing(self) -> None:
        self.drawing = Drawing.ABANDONED
        self.instance.scene._undo_draw()
        self.frame.is_drawn = False
        if self._keeps_history:
            self.history.replace_last(self.frame)

    def _follow_quality(self, frame: Frame) -> None:
        self._quality = frame.quality
        if self.instance.needs_set_up_at(frame.quality):
            with doing("for a quality level", "reload"):
                self._set_up(frame.afterwards(), SetUp("in place"))

    def _set_params(self, values: Mapping[str, Value | None]) -> None:
        for name, value in values.items():
            self.file.choose(name, value)
            self.instance.stage.params.give(name, value)

    def _set_up(self, frame: Frame, set_up: SetUp) -> None:
        kind = set_up.kind
        origin = self._origins.get(kind)
        random_now = RandomState.now()
        time_now = self.time.elapsed
        start = time_now if kind == "in place" else 0.0
        try:
            if origin:
                origin.before_loading.restore()
            file = self.file.loaded_again() if set_up.loads_file else self.file
            if origin:
                origin.before_setup.restore()
            before_setup = RandomState.now()
            self.time.elapsed = start
            fresh = self._new_instance(file, frame)
        except SandboxError:
            random_now.restore()  # A recording has no trace of the attempt.
            self.instance.painter.forget_plan()  # The failed scene has chosen a target of its own.
            raise
        finally:
            self.time.elapsed = time_now  # The old instance's `teardown` may read it.
        if kind in ("in place", "rewind"):
            fresh.stage.camera.redo(set_up.view or self.instance.stage.camera.moves)
        elif self._rules.view:
            fresh.stage.camera.redo(self._rules.view)
        self._close_replaced()
        self.time.elapsed = start
        if kind != "in place":
            self._origins["rewind"] = origin or _Origin(frame, random_now, before_setup)
        self._follow_history(kind, fresh, frame)
        self._take(file, fresh)
        gc.collect()  # A scene and its module refer to each other, and hold GL objects.

    def _new_instance(self, file: SceneFile, frame: Frame) -> SceneInstance:
        before = self.time.pace
        instance = SceneInstance(file, self.equipment, frame)
        self._quality = frame.quality
        self.pace.note_hooks(before)
        return instance

    def _close_replaced(self) -> None:
        try:
            self.instance.close()
        except SandboxError as error:
            log.error("%s", error)

    def _follow_history(self, kind: SetUpKind, fresh: SceneInstance, frame: Frame) -> None:
        if kind == "rewind":
            self.history.rewind()
        elif kind != "in place" or not self.instance.keeps_state:
            self.history = History()
        if kind != "in place":
            self.has_started = self.has_ended = False
        elif fresh.keeps_state and not self.instance.keeps_state and self._rules.keeps_history:
            self._make_up_history(frame.afterwards())

    def _make_up_history(self, conditions: Frame) -> None:
        """Fill in even steps for the time in which the scene had no state, and so no history."""
        count = min(MOST_FRAMES, int(self.time.elapsed / STEP) + 1)
        steps = [self.time.elapsed / count] * count
        for seconds in 0.0, *steps:  # As in any run, the first frame has no step.
            update = Update(seconds, 1.0, False, seconds, seconds)
            self.history.add(replace(conditions, updates=[update]))

    def _take(self, file: SceneFile, instance: SceneInstance) -> None:
        self.file = file
        self.instance = instance
        self.failure = None
        self._keeps_history = self._rules.keeps_history and instance.keeps_state
        file.modules.activate()
        self.pace.keep()
        self.time.steps_ahead = None
        self.time.resync()

    def _fail(self, error: BaseException) -> None:
        if self.failure:
            return
        if isinstance(error, SystemExit) and not error.code and self._rules.may_exit:
            self.has_ended = True
            return
        failure = blame(error, self.file.path)
        if not self.survives_failures:
            raise failure from error
        self.failure = str(failure)
        log.error("%s", self.failure)
