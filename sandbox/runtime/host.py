"""Runs one scene: calls its hooks, moves its nodes and has it drawn."""

import gc
import logging
import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from itertools import chain
from typing import NamedTuple

from sandbox.display.display import Display
from sandbox.errors import HOOK_FAILURES, SandboxError
from sandbox.gpu.gl import release, take_garbage
from sandbox.gpu.profiler import Profiler
from sandbox.graphics.passes import Look
from sandbox.graphics.renderer import Renderer
from sandbox.input.state import NO_KEYS, InputState
from sandbox.loading.blame import blame, blaming
from sandbox.loading.loader import SceneFile
from sandbox.runtime.painter import ScenePainter
from sandbox.scene.param import ParamValues, params_of
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Mode, Stage
from sandbox.timing.activities import RELOAD, doing
from sandbox.timing.fixed_steps import FixedSteps
from sandbox.timing.schedules import steps_over
from sandbox.timing.time_source import STEP, Clock, TimeSource
from sandbox.world.blending import HISTORY
from sandbox.world.quality import BY_NAME, Quality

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
    ) -> None:
        """`quality` names a level; anything else means the best."""
        self.time = time
        self.input = InputState()
        self.size = display.size  # the screen's, in the frame under way
        self.step = 0.0  # how far the last `advance` moved the scene, unscaled
        self.holds_on_error = False
        self.held: str | None = None  # why the hooks are not being called
        self._display = display
        self._profiler = profiler
        self._clock = clock
        self._mode = mode
        self.renderer = Renderer(display.ctx, display.screen, profiler)
        self.levels = self.renderer.levels  # those that this GPU has
        self.quality = _nearest_level(quality, self.levels)  # for the next frame
        self._take(file, self._set_up(file))

    def advance(self, steps: Iterable[float]) -> int:
        """`fixed_update`, `update` and transforms for each unscaled step. Returns how many."""
        if not self.file.modules.is_active:
            self.file.modules.activate()
        if self._profiler.detailed:
            with self._profiler.section("(update)"):
                return self._advance(steps)
        return self._advance(steps)

    def _advance(self, steps: Iterable[float]) -> int:
        scene, stage, updates = self.scene, self.stage, 0
        self.fixed_steps.dropped, self.step, self._started = 0, 0.0, True
        stage.pressed = pressed = self.input.pressed
        self.input.pressed = NO_KEYS
        try:
            self.size = self._display.size
            self._painter.plan(self.quality, not self.held)
            for seconds in () if self.held else steps:
                delta = self.time.advance(seconds)
                self.step += seconds if delta and not self.time.paused else 0.0
                if self._has_physics:
                    self._run_physics(delta)
                updates += 1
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
        ctx = self._display.ctx
        self._profiler.timer.start_drawing()
        try:
            self._painter.run(self._painter.plan(self.quality, not self.held))
        except HOOK_FAILURES as error:
            self._fail(error)
            self._display.screen.use()
        if ctx.objects:
            release(take_garbage(ctx))

    def seek(
        self,
        seconds: float,
        step: float = math.inf,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """Go forward by unscaled `seconds`, in steps of `step` if the scene has state to build up.

        Nothing is drawn on the way, unless the scene's pictures build on earlier ones.
        """
        scene = self.scene
        stateful = scene.feedback or self._has_physics or overrides(scene, "update")
        steps, count = steps_over(seconds, step if stateful else math.inf)
        if not self._started:  # A scene's first update has a delta of 0, as in a live run.
            steps, count = chain([0.0], steps), count + 1
        for done, seconds in enumerate(steps):
            if done and scene.feedback:
                self.draw()
            self.advance([self.time.assume(seconds)])
            progress((done + 1) / count)
        self.time.resync()

    def warm_up(self, levels: list[Quality]) -> None:
        self.file.modules.activate()
        try:
            with doing(f"{RELOAD}: preparing the quality levels"):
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
            with doing(f"{RELOAD} for the heat map"):
                if not self.stage.assets.recompile():
                    self.rebuild()
        except SandboxError:
            self.renderer.clock_shaders(before)
            raise
        finally:
            self.time.resync()

    def rebuild(self, file: SceneFile | None = None, keep_place: bool = True) -> None:
        """Replace the scene. If the new one fails to set up, the old one goes on."""
        file, elapsed = file or self.file, self.time.elapsed
        self.time.elapsed = elapsed if keep_place else 0.0
        try:
            fresh = self._set_up(file)
        except SandboxError:
            self.time.elapsed = elapsed
            self._painter.forget_plan()  # The failed scene has chosen a target of its own.
            raise
        if keep_place:
            fresh.stage.camera.redo(self.stage.camera.moves)
        try:
            self.close()
        except SandboxError as error:
            log.error("%s", error)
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
            painter = ScenePainter(scene, stage, self.renderer, display)
            painter.plan(self.quality, with_hooks=True)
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
        self._started, self.time.steps_ahead = False, None
        file.modules.activate()
        self.time.resync()

    def _run_physics(self, delta: float) -> None:
        """An update may have no fixed step, or several; a press is seen by exactly one."""
        stage, pressed, due = self.stage, self.stage.pressed, self.fixed_steps.due(delta)
        self.time.steps_ahead = self.fixed_steps.ahead
        self._unseen_by_physics |= pressed

        def step(to_come: int) -> None:
            stage.pressed, self._unseen_by_physics = self._unseen_by_physics, NO_KEYS
            with self._painter.blending.watching() if to_come < HISTORY else nullcontext():
                self.scene.fixed_update(STEP)

        stage.in_fixed_step = True
        try:
            self.fixed_steps.run(due, step)
        finally:
            stage.in_fixed_step = False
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
