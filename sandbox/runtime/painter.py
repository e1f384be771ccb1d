"""From a scene and its stage to the renderer's passes."""

from collections.abc import Callable
from functools import partial

from sandbox.display.display import Display
from sandbox.gpu.gl import set_screen
from sandbox.graphics.frame_uniforms import FrameValues
from sandbox.graphics.passes import Pass, View
from sandbox.graphics.renderer import Look, Renderer
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Stage
from sandbox.timing.record import Size
from sandbox.timing.time_source import WHOLE_STEP, shader_time
from sandbox.world.blending import Blending
from sandbox.world.quality import Quality

_WARM_UP_SIZE = (20, 14)  # Never a power of two, at any level: drivers compile apart for those.


class ScenePainter:
    """Draws one instance of a scene."""

    def __init__(self, scene: Scene, stage: Stage, renderer: Renderer, display: Display) -> None:
        self.blending = Blending(stage.root, stage.camera)
        self._scene = scene
        self._stage = stage
        self._renderer = renderer
        self._display = display
        self._has_draw = overrides(scene, "draw")
        self._plan: list[Pass] = []
        self._planned_for: object = None

    def plan(self, quality: Quality, with_hook: bool) -> list[Pass]:
        """The frame's passes, made anew only when something behind them has changed.

        It also sets the stage's target and size, so call it before any hook.
        """
        scene, size = self._scene, self._display.size
        look = scene.bloom, scene.antialias, scene.scalable, *scene.background
        inputs = size, quality.level, with_hook, len(self._stage.posts), look
        if inputs != self._planned_for:
            self._renderer.resize(size)
            hook = scene.draw if self._has_draw and with_hook else None
            self._plan, self._planned_for = self._passes(quality, size, hook), inputs
        return self._plan

    def forget_plan(self) -> None:
        self._planned_for = None

    def run(self, passes: list[Pass]) -> None:
        stage, time = self._stage, self._stage.time
        seconds = shader_time(time.elapsed, stage.mode == "live")
        values = FrameValues(seconds, time.delta, stage.input.mouse.position, stage.quality.level)
        self._renderer.run(passes, values, stage.quality)

    def warm_up(self, levels: list[Quality]) -> None:
        """Allocate and compile for these levels now, so that a change of level causes no hitch.

        Drivers compile a shader again for each kind of target and filter that it meets.
        """
        screen, size = self._display.screen, self._display.size
        self._renderer.resize(size)
        self.forget_plan()
        for quality in levels:
            screen.viewport = (0, 0, *_WARM_UP_SIZE)
            try:
                self.run(self._passes(quality, _WARM_UP_SIZE, self._redraw_fullscreen_shaders))
            finally:
                screen.viewport = (0, 0, *size)
            self._passes(quality, size, None)
        self._display.ctx.finish()

    def _passes(
        self, quality: Quality, screen_size: Size, hook: Callable[[], None] | None
    ) -> list[Pass]:
        scene, stage = self._scene, self._stage
        look = Look(
            scene.background,
            quality.resolution if scene.scalable else 1.0,
            quality.samples if scene.antialias else 0,
            scene.bloom * quality.effects,
            [shader for shader, lowest in stage.posts if lowest <= quality.level],
        )
        stage.quality, stage.params.level = quality, quality.level
        stage.target, stage.size = self._renderer.target_for(look, screen_size)
        stage.camera.aspect = screen_size[0] / screen_size[1]
        set_screen(stage.ctx, stage.target)
        view = View(stage.camera, stage.size)
        return self._renderer.passes(look, view, stage.target, partial(self._draw, hook))

    def _draw(self, hook: Callable[[], None] | None) -> None:
        stage, ahead = self._stage, self._stage.time.steps_ahead
        try:
            if ahead and abs(ahead) > WHOLE_STEP:
                self.blending.hold_camera_back(ahead)
                with self.blending.held_back(ahead):
                    self._renderer.draw_nodes(stage.root, stage.assets.shaders.values())
            else:
                self._renderer.draw_nodes(stage.root, stage.assets.shaders.values())
            if hook:
                self._renderer.draw_foreign(hook)
        finally:
            stage.camera.lag = None

    def _redraw_fullscreen_shaders(self) -> None:
        posts = [shader for shader, _ in self._stage.posts]  # They would sample their own target.
        for shader in self._stage.assets.shaders.values():
            if shader.drawn and shader not in posts:
                shader.draw()
