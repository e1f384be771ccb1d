"""Runs one scene: its hooks, its transforms and its camera."""

import gc
import logging
import math
from collections.abc import Iterable
from contextlib import suppress

from sandbox.display.display import Display
from sandbox.errors import SandboxError
from sandbox.gpu.gl import release, take_garbage
from sandbox.gpu.profiler import Profiler
from sandbox.graphics.renderer import Renderer
from sandbox.input.state import NO_KEYS, Input
from sandbox.loading.blame import blame, blaming
from sandbox.loading.loader import SceneFile
from sandbox.loading.modules import following_imports
from sandbox.scene.param import params_of
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Mode, Stage
from sandbox.timing.fixed_steps import LIVE_BUDGET, FixedSteps
from sandbox.timing.time_source import Clock, TimeSource
from sandbox.world.quality import Quality

log = logging.getLogger(__name__)


class SceneHost:
    def __init__(
        self,
        file: SceneFile,
        display: Display,
        renderer: Renderer,
        profiler: Profiler,
        time: TimeSource,
        clock: Clock,
        mode: Mode,
        quality: Quality,
    ) -> None:
        self.file = file
        self.renderer = renderer
        self.time = time
        self.quality = quality
        self.fixed_steps = FixedSteps(clock, LIVE_BUDGET if mode == "live" else math.inf)
        self.holds_on_error = False
        self.held: str | None = None  # why the hooks are not being called
        self._display = display
        self._profiler = profiler
        self._mode = mode
        # A measured run must not be steered by a stray key.
        self._input = display.input if mode == "live" else Input()
        self._take(*self._set_up(file.scene_type))

    def advance(self, steps: Iterable[float]) -> int:
        """Input, `fixed_update`, `update` and transforms for each step. Returns how many."""
        scene, stage, updates = self.scene, self.stage, 0
        stage.quality = self.quality
        self.fixed_steps.dropped = 0
        stage.pressed = pressed = self._input.take_pressed()
        try:
            self._steer_camera()
            self.renderer.aim(scene, stage, self._display.screen, self._display.size)
            for seconds in () if self.held else steps:
                delta = self.time.advance(seconds)
                if self._has_physics:
                    self._run_physics(delta)
                updates += 1
                scene.update(delta)
                for item in stage.root.children:
                    item.advance(delta)
                stage.pressed = NO_KEYS
                self._input.mouse.end_pass()
        except (Exception, SystemExit) as error:
            self._fail(error)
        if self.held:
            self._input.mouse.end_pass()
        stage.pressed = pressed  # for `draw`
        return updates

    def draw(self) -> None:
        hook = self.scene.draw if self._has_draw and not self.held else None
        try:
            self.renderer.draw(self.scene, self.stage, self._display.screen, hook)
        except (Exception, SystemExit) as error:
            self._fail(error)
            self._display.screen.use()

    def warm_up(self, levels: list[Quality]) -> None:
        try:
            self.renderer.aim(self.scene, self.stage, self._display.screen, self._display.size)
            self.renderer.warm_up(self.scene, self.stage, self._display.screen, levels)
        except (Exception, SystemExit) as error:
            self._fail(error)
        self.time.resync()

    def rebuild(self, scene_type: type[Scene], keep_place: bool = True) -> None:
        """Replace the scene. If the new one fails to set up, the old one goes on."""
        elapsed = self.time.elapsed
        self.time.elapsed = elapsed if keep_place else 0.0
        try:
            fresh = self._set_up(scene_type)
        except SandboxError:
            self.time.elapsed = elapsed
            raise
        if keep_place:
            fresh[1].camera.redo(self.stage.camera.moves)
        try:
            self.close()
        except SandboxError as error:
            log.error("%s", error)
        self.file.scene_type, self.held = scene_type, None
        self._take(*fresh)
        gc.collect()  # A scene and its module refer to each other, and hold GL objects.

    def close(self) -> None:
        try:
            with blaming(self.file.path):
                self.scene.teardown()
        finally:
            release(self._dropped_in_setup)

    def _set_up(self, scene_type: type[Scene]) -> tuple[Scene, Stage, list[object]]:
        display, params = self._display, params_of(scene_type)
        release(take_garbage(display.ctx))
        chosen = self.file.chosen.items()
        stage = Stage(
            display.ctx,
            self.renderer.new_assets(self.file.sources),
            self._profiler,
            self.time,
            self._mode,
            self.quality,
            display.screen,
            display.size,
            {
                name: value
                for name, value in chosen
                if name in params and params[name].allows(value)
            },
            input=self._input,
        )
        with blaming(self.file.path), following_imports(self.file.sources):
            scene = object.__new__(scene_type)
            scene._stage = stage
            self.renderer.aim(scene, stage, display.screen, display.size)
            stage.target.use()
            scene_type.__init__(scene)
            try:
                scene.setup()
                stage.root.advance(self.time.elapsed)
            except BaseException:
                with suppress(Exception):  # It may well trip over what setup never made.
                    scene.teardown()
                raise
            finally:
                self.renderer.reset_state()
        # Plain moderngl code often binds an object and keeps no reference to it.
        return scene, stage, take_garbage(display.ctx)

    def _take(self, scene: Scene, stage: Stage, dropped_in_setup: list[object]) -> None:
        self.scene, self.stage, self._dropped_in_setup = scene, stage, dropped_in_setup
        self.params_read_in_setup, stage.params_read = stage.params_read, set()
        self._has_physics = overrides(scene, "fixed_update")
        self._unseen_by_physics = NO_KEYS
        self._has_draw = overrides(scene, "draw")
        self.time.resync()

    def _run_physics(self, delta: float) -> None:
        """A pass may have no fixed step, or several; a press is seen by exactly one."""
        stage, pressed = self.stage, self.stage.pressed
        self._unseen_by_physics |= pressed

        def step(seconds: float) -> None:
            stage.pressed, self._unseen_by_physics = self._unseen_by_physics, NO_KEYS
            self.scene.fixed_update(seconds)

        self.fixed_steps.run(delta, step)
        stage.pressed = pressed

    def _steer_camera(self) -> None:
        """In real time, so that it works while paused."""
        keys, mouse, camera = self._input.keys, self._input.mouse, self.stage.camera
        if keys:
            right = ("right" in keys) - ("left" in keys)
            camera.move(right, ("up" in keys) - ("down" in keys), self.time.unscaled_delta)
        if mouse.wheel or mouse.drag != (0, 0):
            camera.orbit(-mouse.drag[0] * math.tau, -mouse.drag[1] * math.pi, 0.9**mouse.wheel)

    def _fail(self, error: Exception | SystemExit) -> None:
        if self.held:
            return
        if isinstance(error, SystemExit) and not error.code and self._mode == "live":
            self._display.closing = True
            return
        failure = blame(error, self.file.path)
        if not self.holds_on_error:
            raise failure from error
        self.held = str(failure)
        log.error("%s", self.held)
