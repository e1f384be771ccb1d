"""Runs one scene: calls its hooks, moves its nodes and has it drawn."""

import gc
import logging
import random
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from time import time as time_of_day
from typing import Any, NamedTuple

import moderngl
import numpy as np

from sandbox.display.display import Display
from sandbox.errors import HOOK_FAILURES, SandboxError
from sandbox.gpu.adapter import release, take_garbage
from sandbox.graphics.passes import Look, Pass
from sandbox.graphics.renderer import Renderer
from sandbox.hud.scene_text import SceneText
from sandbox.input.recording import Call
from sandbox.input.state import NO_INPUT, NO_KEYS, InputState, Snapshot
from sandbox.loading.blame import blame, blaming
from sandbox.loading.loader import SceneFile
from sandbox.measure.profiler import Profiler
from sandbox.measure.spans import UPDATE, doing
from sandbox.quality.levels import BY_NAME, Quality
from sandbox.runtime.history import History
from sandbox.runtime.painter import ScenePainter
from sandbox.scene.param import ParamValues, Value, params_of
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Mode, Stage
from sandbox.sizes import Size
from sandbox.timing.clocks import Clock
from sandbox.timing.fixed_steps import FixedSteps
from sandbox.timing.time_source import STEP, TimeSource
from sandbox.world.blending import HISTORY

log = logging.getLogger(__name__)


class _Instance(NamedTuple):
    scene: Scene
    stage: Stage
    painter: ScenePainter
    dropped: list[object]  # Plain moderngl code often binds an object and keeps no reference.


class SceneHost:
    def __init__(
        self,
        file: SceneFile,
        display: Display,
        profiler: Profiler,
        time: TimeSource,
        clock: Clock,
        mode: Mode,
        quality: str,
        font: Path | None = None,
    ) -> None:
        """`quality` names a level; anything else means the best."""
        self.time = time
        self.input = InputState()
        self.size = display.size  # the screen's, in the frame under way
        self.step = 0.0  # how far the last `advance` moved the scene, unscaled
        self.holds_on_error = False
        self.held: str | None = None  # why the hooks are not being called
        self.aspect: float | None = None  # in place of the screen's
        self.is_replaying = False
        self.is_drawn = True  # since it last moved on
        self.calls: list[Call] | None = None  # While recording: all that has reached the scene.
        self.history = History()
        self._noted: tuple[Size, int] | None = None
        self._text = cache(lambda: SceneText(display.ctx, font))
        self._display = display
        self._profiler = profiler
        self._clock = clock
        self._mode = mode
        self.renderer = Renderer(display.ctx, display.screen, profiler)
        self.levels = self.renderer.levels  # those that this GPU has
        self.quality = _nearest_level(quality, self.levels)  # for the next frame
        self.first_random_states = random.getstate(), np.random.get_state()
        self._take(file, self._set_up(file))

    @property
    def has_state(self) -> bool:
        """If not, the scene is the same at a given time however it got there."""
        scene = self.scene
        by_hooks = self._has_physics or overrides(scene, "update")
        return scene.feedback or (by_hooks if scene._has_state is None else scene._has_state)

    def advance(self, steps: Iterable[float], is_new: bool = True) -> int:
        """`fixed_update`, `update` and transforms for each unscaled step. Returns how many.

        Unless `is_new`, the steps are the history's own.
        """
        if not self.file.modules.is_active:
            self.file.modules.activate()
        if self._profiler.detailed:
            with self._profiler.section(UPDATE):
                return self._advance(steps, is_new)
        return self._advance(steps, is_new)

    def _advance(self, steps: Iterable[float], is_new: bool) -> int:
        scene, stage, time, updates = self.scene, self.stage, self.time, 0
        self.fixed_steps.dropped, self.step, self.has_started = 0, 0.0, True
        self.size, changed, self.is_drawn = self._display.size, None, False
        if self.input.changed:
            self.input.changed, changed = False, self.input.snapshot()
        if stage.date is not None and self._mode == "live" and not self.is_replaying:
            stage.date = time_of_day()
        recorded = None if self.calls is None else self._record_advance(changed)
        stage.pressed = pressed = self.input.pressed
        self.input.pressed = NO_KEYS
        try:
            self.passes()
            for seconds in () if self.held else steps:
                delta = time.advance(seconds)
                self.step += seconds if delta and not time.paused else 0.0
                if is_new:
                    self.history.add(delta, changed)
                if recorded is not None:  # Now, for the hooks may change the speed, or fail.
                    deltas = time.real_delta, time.unscaled_delta
                    recorded.append([time.moved, time.scale, bool(time.paused), *deltas, 0, 0])
                if self._has_physics:
                    self._run_physics(delta, recorded)
                updates, changed = updates + 1, None
                if stage.texts:
                    stage.texts.pop("update", None)
                scene.update(delta)
                stage.move(delta)
                stage.pressed = NO_KEYS
                self.input.mouse.end_update()
        except HOOK_FAILURES as error:
            self._fail(error)
        if self.held:
            self.input.mouse.end_update()
        stage.pressed = pressed  # for `draw`
        return updates

    def draw(self) -> None:
        ctx, self.is_drawn = self._display.ctx, True
        self._profiler.timer.start_drawing()
        try:
            self._painter.run(self.passes())
        except HOOK_FAILURES as error:
            self._fail(error)
            self._display.screen.use()
        if ctx.objects:
            release(take_garbage(ctx))

    def jump(self, elapsed: float) -> None:
        """For a scene with no state."""
        self.record("jump", elapsed)
        self.stage.move(elapsed - self.time.elapsed)
        self.time.elapsed = elapsed

    def rewind(self, keep_camera: bool = True) -> None:
        """Set the scene up as it first was. Its history stays, to be gone through again."""
        random.setstate(self.first_random_states[0])
        np.random.set_state(self.first_random_states[1])
        self.input.restore(NO_INPUT if self.is_replaying else self.input.snapshot())
        self._replace(self.file, 0.0, keep_camera)
        self.history.place = 0
        self.record("set up", False, True)

    def steer(self, *move: float) -> None:
        """The user's own move of the camera: the arguments of its `move`, then of its `orbit`."""
        self.record("steer", *move)
        right, forward, seconds, yaw, pitch, zoom = move
        if right or forward:
            self.stage.camera.move(right, forward, seconds)
        if yaw or pitch or zoom != 1:
            self.stage.camera.orbit(yaw, pitch, zoom)

    def set_param(self, name: str, value: Value | None) -> None:
        """None gives it back its default."""
        self.record("param", name, value)
        for values in self.file.chosen, self.stage.params.given:
            values.pop(name, None)
            values.update({} if value is None else {name: value})

    def choose_level(self, name: str) -> None:
        self.quality = _nearest_level(name, self.levels)

    def name_of(self, target: moderngl.Framebuffer) -> str:
        return self._painter.name_of(target)

    def inspect(self, after_pass: Callable[[Pass], None] | None) -> None:
        self.renderer.after_pass = after_pass
        self._painter.forget_plan()

    def passes(self) -> list[Pass]:
        return self._painter.plan(self.quality, not self.held, self.aspect)

    def record(self, *call: object) -> None:
        if self.calls is None:
            return
        if self._noted != (now := (self._display.size, self.quality.level)):
            self._noted = now
            self.calls += [["size", *now[0]], ["level", now[1]]]
        self.calls.append(list(call))

    def _record_advance(self, changed: Snapshot | None) -> list[list[Any]]:
        """Returns the list for its updates."""
        updates: list[list[Any]] = []
        if changed:
            self.record("input", *changed)
        if self.stage.date:
            self.record("date", self.stage.date)
        self.record("advance", updates)
        return updates

    def warm_up(self, levels: list[Quality]) -> None:
        self.file.modules.activate()
        try:
            with doing("for the quality levels", "reload"):
                self._painter.warm_up(levels)
        except HOOK_FAILURES as error:
            self._fail(error)
        self.time.resync()

    def look_at(self, quality: Quality) -> Look:
        return self._painter.look_at(quality)

    def clock_shaders(self, cell: int | None) -> None:
        """Make the scene's shaders count their time for a `HeatMap`, or with None stop that."""
        before = self.renderer.clock_shaders(cell)
        try:
            with doing("for the heat map", "reload"):
                if not self.stage.assets.recompile():
                    self.rebuild()
        except SandboxError:
            self.renderer.clock_shaders(before)
            raise
        finally:
            self.time.resync()

    def rebuild(self, file: SceneFile | None = None, keep_place: bool = True) -> None:
        """Replace the scene. If the new one fails to set up, the old one goes on."""
        states = random.getstate(), np.random.get_state()
        self._replace(file or self.file, self.time.elapsed * keep_place, keep_place)
        self.record("set up", keep_place, False)
        if not keep_place:
            self.history, self.first_random_states, self.input.changed = History(), states, True

    def _replace(self, file: SceneFile, start: float, keep_camera: bool) -> None:
        elapsed, self.time.elapsed = self.time.elapsed, start
        try:
            fresh = self._set_up(file)
        except SandboxError:
            self.time.elapsed = elapsed
            self._painter.forget_plan()  # The failed scene has chosen a target of its own.
            raise
        if keep_camera:
            fresh.stage.camera.redo(self.stage.camera.moves)
        self.time.elapsed = elapsed  # for the old one's `teardown`
        try:
            self.close()
        except SandboxError as error:
            log.error("%s", error)
        self.time.elapsed = start
        self._take(file, fresh)
        gc.collect()  # A scene and its module refer to each other, and hold GL objects.

    def close(self) -> None:
        self.file.modules.activate()
        try:
            with blaming(self.file.path):
                self.scene.teardown()
        finally:
            release(self._dropped_in_setup)
            self.file.modules.deactivate()

    def _set_up(self, file: SceneFile) -> _Instance:
        display, params = self._display, params_of(file.scene_type)
        release(take_garbage(display.ctx))
        given = {
            name: value
            for name, value in file.chosen.items()
            if name in params and params[name].allows(value)
        }
        stage = Stage(
            display.ctx,
            self.renderer.new_assets(file.sources),
            self._profiler,
            self.time,
            self._mode,
            self.quality,
            display.screen,
            display.size,
            ParamValues(given, self.quality.level),
            self.input,
        )
        with file.modules.active(), blaming(file.path), file.modules.following_imports():
            scene = object.__new__(file.scene_type)
            scene._stage, scene._param_values = stage, stage.params
            painter = ScenePainter(scene, stage, self.renderer, display, self._text)
            painter.plan(self.quality, True, self.aspect)
            stage.target.use()
            file.scene_type.__init__(scene)
            try:
                scene.setup()
                stage.move(self.time.elapsed)
            except BaseException:
                with suppress(Exception):  # It may well trip over what setup never made.
                    scene.teardown()
                raise
            finally:
                self.renderer.reset_state()
        painter.forget_plan()
        return _Instance(scene, stage, painter, take_garbage(display.ctx))

    def _take(self, file: SceneFile, fresh: _Instance) -> None:
        self.file, stage = file, fresh.stage
        self.scene, self.stage, self._painter, self._dropped_in_setup = fresh
        self.held = None
        self.params_read_in_setup, stage.params.read = stage.params.read, set()
        self.fixed_steps = FixedSteps(self._clock, live=self._mode == "live")
        self._has_physics = overrides(self.scene, "fixed_update")
        self._unseen_by_physics = NO_KEYS
        self.has_started, self.time.steps_ahead = False, None
        file.modules.activate()
        self.time.resync()

    def _run_physics(self, delta: float, recorded: list[list[Any]] | None) -> None:
        """An update may have no fixed step, or several; a press is seen by exactly one."""
        stage, pressed, due = self.stage, self.stage.pressed, self.fixed_steps.due(delta)
        self.time.steps_ahead = self.fixed_steps.ahead
        self._unseen_by_physics |= pressed

        def step(to_come: int) -> None:
            stage.texts.pop("fixed_update", None)
            stage.pressed, self._unseen_by_physics = self._unseen_by_physics, NO_KEYS
            with self._painter.blending.watching() if to_come < HISTORY else nullcontext():
                self.scene.fixed_update(STEP)

        stage.hook, dropped = "fixed_update", self.fixed_steps.dropped
        try:
            self.fixed_steps.run(due, step)
        finally:
            stage.hook = "update"
            if recorded:
                recorded[-1][-2:] = due, self.fixed_steps.dropped - dropped
        stage.pressed = pressed

    def _fail(self, error: BaseException) -> None:
        if self.held:
            return
        if isinstance(error, SystemExit) and not error.code and self._mode == "live":
            self._display.ask_to_close()
            return
        failure = blame(error, self.file.path)
        if not self.holds_on_error:
            raise failure from error
        self.held = str(failure)
        log.error("%s", self.held)


def _nearest_level(name: str, levels: list[Quality]) -> Quality:
    wanted = BY_NAME.get(name, levels[-1])
    found = [quality for quality in levels if quality.level <= wanted.level][-1]
    if found != wanted:
        log.warning("This GPU lacks what %s needs; using %s.", wanted.name, found.name)
    return found
