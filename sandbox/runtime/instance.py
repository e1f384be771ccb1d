"""One instance of a scene, from its `setup` to its `teardown`."""

import zlib
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from sandbox.display.display import Display
from sandbox.display.input.events import InputKind
from sandbox.display.input.state import NO_KEYS
from sandbox.gpu.adapter import is_read_back, release, take_garbage
from sandbox.graphics.frame_uniforms import LightingValues
from sandbox.graphics.renderer import Renderer
from sandbox.measure.profiler import Profiler
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import Frame, Steering
from sandbox.runtime.loading.blame import blaming
from sandbox.runtime.loading.loader import SceneFile
from sandbox.runtime.painter import ScenePainter
from sandbox.scene.lint.keys import CheckedKeys
from sandbox.scene.lint.running import check_running
from sandbox.scene.param import ParamValues, params_of
from sandbox.scene.scene import overrides
from sandbox.scene.stage import Mode, Stage
from sandbox.timing.clocks import Clock
from sandbox.timing.fixed_steps import FixedSteps
from sandbox.timing.time_source import STEP, TimeSource, Update
from sandbox.world.item import Attributes

if TYPE_CHECKING:
    from sandbox.hud.scene_text import SceneText

_WATCHED_STEPS = 3  # The last is drawn in between, and is judged by the two before it.


@dataclass
class Equipment:
    """What the instances of one session share."""

    display: Display
    renderer: Renderer
    profiler: Profiler
    time: TimeSource
    clock: Clock
    mode: Mode
    font: Path | None
    is_recorded: bool

    @cached_property
    def text(self) -> "SceneText":
        from sandbox.hud.scene_text import SceneText  # late, for the sake of the start

        return SceneText(self.display.ctx, self.font)


class SceneInstance:
    """Calls the scene's hooks and moves its nodes. Making one sets the scene up.

    Only the constructor and `close` turn a hook's failure into a message; the rest let it through.
    """

    def __init__(self, file: SceneFile, equipment: Equipment, frame: Frame) -> None:
        """`frame` gives the conditions that `setup` sees."""
        display = equipment.display
        release(take_garbage(display.ctx))
        self._file = file
        self._is_recorded = equipment.is_recorded
        self.stage = _new_stage(file, equipment, frame)
        self.fixed_steps = FixedSteps(equipment.clock, live=equipment.mode == "live")
        self._unseen_presses = self._unseen_releases = NO_KEYS  # by `fixed_update`
        self._has_drawn = False
        self._checks_keys = True
        with file.modules.active(), blaming(file.path), file.modules.following_imports():
            self.scene = file.scene_type._on(self.stage)
            self.painter = ScenePainter(self.scene, self.stage, display, lambda: equipment.text)
            self._set_up(frame)
        # Plain moderngl code often binds an object and keeps no reference to it.
        self._dropped_in_setup = take_garbage(display.ctx)
        self.params_read_in_setup = self.stage.params.take_read()
        self._quality_in_setup = frame.quality
        self.has_physics = overrides(self.scene, "fixed_update")
        self._may_copy_physics = self.has_physics and overrides(self.scene, "update")
        self._fixed_steps_taken = 0  # for this update
        has_drawing_hooks = bool(self.painter.hooks)
        self.has_hooks = has_drawing_hooks or self.has_physics or overrides(self.scene, "update")
        # If it keeps none, the scene is the same at a given time however it got there.
        self.keeps_state = self.scene.feedback or (self.has_hooks and not self.scene._is_stateless)
        self.draws_state = self.scene.feedback or (self.keeps_state and has_drawing_hooks)

    @property
    def reads_its_picture(self) -> bool:
        return self.scene.feedback or is_read_back(self.stage.ctx)

    def notices(self, kind: InputKind) -> bool:
        """Whether such input could change a picture in which no time passes."""
        return kind in self.scene._input_in_use()

    def needs_set_up_at(self, quality: Quality) -> bool:
        """A `by_quality` value that only `setup` reads can take effect in no other way."""
        values = self.stage.params
        before = self._quality_in_setup
        for name, param in params_of(type(self.scene)).items():
            if param.by_quality and name not in values.given and self.only_setup_reads(name):
                ladder = param.by_quality
                if ladder[before.level_of(name)] != ladder[quality.level_of(name)]:
                    return True
        return False

    def needs_set_up_for(self, parameter: str) -> bool:
        """Whether a new value takes effect only then."""
        param = params_of(type(self.scene)).get(parameter)
        return parameter in self.params_read_in_setup or bool(param and param.is_constant)

    def only_setup_reads(self, parameter: str) -> bool:
        return parameter in self.params_read_in_setup and parameter not in self.stage.params.read

    def appearance(self) -> object:
        """It differs once a program has changed a parameter, a node, the camera or an attribute."""
        table = self.stage.root.table
        batches = [_plain_values(vars(batch)) for batch in table.batches.values()]
        nodes = table.rows().tobytes(), [group.rows.tobytes() for group in table.groups()], batches
        own = _plain_values(vars(self.scene))
        return id(self), dict(self.stage.params.given), self.stage.camera.state(), nodes, own

    def jump_to(self, elapsed: float) -> None:
        self.stage.steps = round(elapsed / STEP)
        self.stage.move(elapsed - self.stage.time.elapsed)
        self.stage.time.elapsed = elapsed

    def steer(self, move: Steering) -> None:
        if move.right or move.forward:
            self.stage.camera.move(move.right, move.forward, move.seconds)
        if move.yaw or move.pitch or move.zoom != 1:
            self.stage.camera.orbit(move.yaw, move.pitch, move.zoom)

    def update(self, frame: Frame) -> None:
        """Each hook sees a press or a release once: in the first update, or in the drawing."""
        stage = self.stage
        stage.input.follow(frame.input)
        stage.pressed = stage.input.pressed
        stage.released = stage.input.released
        stage.date = frame.date
        if self._checks_keys and frame.is_drawn:
            self._update_checking_keys(frame)
        else:
            self._run_updates(frame)

    def take_new_code(self) -> None:
        """Check and plan afresh, since the scene's functions have changed in place."""
        self._checks_keys = True
        self.painter.forget_plan()

    def check_numbers(self) -> None:
        check_running(self.stage, self._file.suspects, str(self._file.path))

    def _update_checking_keys(self, frame: Frame) -> None:
        """Update and check each key that is asked for. That is slower, so it is done once."""
        self._checks_keys = False
        stage = self.stage
        stage.keys = CheckedKeys(stage.input.keys)
        stage.pressed = cast("frozenset[str]", CheckedKeys(stage.pressed))
        stage.released = cast("frozenset[str]", CheckedKeys(stage.released))
        try:
            self._run_updates(frame)
        finally:
            stage.keys = stage.input.keys

    def _run_updates(self, frame: Frame) -> None:
        stage = self.stage
        time = stage.time
        self.painter.plan(frame)
        time.delta = 0.0
        # A late frame of a video would reach the state or a recording, and could not come again.
        may_lag = bool(frame.steps) and not (self.keeps_state or self._is_recorded)
        for update in frame.each_update(time):
            delta = time.apply(update)
            if delta:
                stage.steps += 1
            for texture in stage.assets.moving:
                texture.follow_time(time.elapsed, may_lag=may_lag and delta > 0)
            if self.has_physics:
                self._run_physics(update)
            if stage.texts:
                stage.texts.pop("update", None)
            if self._may_copy_physics and delta > 0:
                with stage.interpolation.watching_update(self._fixed_steps_taken):
                    self.scene.update(delta)
            else:
                self.scene.update(delta)
            if stage.texts and self.has_physics and delta > 0:
                stage.interpolation.watch_texts(stage.texts_of_updates())
            stage.move(delta)
            stage.pressed = stage.released = NO_KEYS
            stage.input.mouse.end_update()
        stage.pressed = stage.input.pressed
        stage.released = stage.input.released

    def draw(self, frame: Frame, with_hooks: bool = True) -> None:
        self._has_drawn = True
        self.painter.run(self.painter.plan(frame, with_hooks), with_text=True)
        self._free_garbage()

    def draw_unseen(self, frame: Frame) -> bool:
        """Draw a frame that nobody will look at. Returns whether its pixels were made.

        The drawing hooks still run, since they may move the scene on. The pixels are left out
        unless the scene has some way to read them, which its first frame is likely to show.
        """
        if self.reads_its_picture or (self.draws_state and not self._has_drawn):
            self.draw(frame)
            return True
        if self.draws_state:
            self.painter.call_hooks_only(frame)
        self._free_garbage()
        return False

    def close(self) -> None:
        try:
            with self._file.modules.active(), blaming(self._file.path):
                self.scene.teardown()
        finally:
            self.stage.assets.close()
            release(self._dropped_in_setup)

    def _set_up(self, frame: Frame) -> None:
        self.painter.plan(frame)
        self.stage.target.use()
        type(self.scene).__init__(self.scene)
        try:
            self.scene.setup()
            self.stage.move(self.stage.time.elapsed)
        except BaseException:
            with suppress(Exception):  # It may well trip over what setup never made.
                self.scene.teardown()
            self.stage.assets.close()
            raise
        finally:
            self.stage.renderer.reset_state()
        self.painter.forget_plan()

    def _run_physics(self, update: Update) -> None:
        """An update may have no fixed step, or several; a press is seen by exactly one."""
        stage = self.stage
        pressed = stage.pressed
        released = stage.released
        if pressed or released:
            self._unseen_presses |= pressed
            self._unseen_releases |= released
        stage.hook = "fixed_update"
        self._fixed_steps_taken = 0
        try:
            self.fixed_steps.run(update, self._take_fixed_step)
        finally:
            stage.hook = "update"
        stage.time.steps_ahead = self.fixed_steps.ahead
        stage.pressed = pressed
        stage.released = released

    def _take_fixed_step(self, to_come: int) -> None:
        stage = self.stage
        stage.time.steps_ahead = self.fixed_steps.ahead
        if self._may_copy_physics and not self._fixed_steps_taken:
            stage.interpolation.begin_steps()
        self._fixed_steps_taken += 1
        stage.texts.pop("fixed_update", None)
        stage.pressed = self._unseen_presses
        stage.released = self._unseen_releases
        self._unseen_presses = self._unseen_releases = NO_KEYS
        with stage.interpolation.watching() if to_come < _WATCHED_STEPS else nullcontext():
            self.scene.fixed_update(STEP)

    def _free_garbage(self) -> None:
        if self.stage.ctx.objects:
            release(take_garbage(self.stage.ctx))


def _plain_values(attributes: Attributes) -> Attributes:
    """Numbers, text and arrays by their contents, and anything else by its identity."""
    values: Attributes = {}
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            values[name] = zlib.crc32(value.tobytes())
        elif isinstance(value, int | float | str | tuple):
            values[name] = repr(value)
        else:
            values[name] = id(value)
    return values


def _new_stage(file: SceneFile, equipment: Equipment, frame: Frame) -> Stage:
    params = params_of(file.scene_type)
    given = {
        name: value
        for name, value in file.chosen.items()
        if name in params and params[name].allows(value)
    }
    stage = Stage(
        equipment.display.ctx,
        equipment.renderer,
        equipment.renderer.new_assets(file.sources, equipment.time),
        equipment.profiler,
        equipment.time,
        equipment.mode,
        frame.quality,
        equipment.display.screen,
        frame.size,
        ParamValues(given, frame.quality),
        LightingValues(),
    )
    stage.input.follow(frame.input)
    return stage
