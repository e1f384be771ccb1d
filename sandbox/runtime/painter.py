"""From a scene and its stage to the renderer's passes."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import moderngl

from sandbox.authored import calling_site
from sandbox.display.display import Display
from sandbox.gpu.adapter import set_screen
from sandbox.graphics.passes import Look, Pass, View
from sandbox.graphics.renderer import Renderer
from sandbox.graphics.shader import Shader
from sandbox.hud.scene_text import SceneText
from sandbox.measure.spans import Label
from sandbox.quality.levels import Quality
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Stage
from sandbox.sizes import Size
from sandbox.timing.time_source import STEP, WHOLE_STEP, shader_time
from sandbox.world.blending import Blending
from sandbox.world.camera import Camera

_WARM_UP_SIZE = (20, 14)  # Never a power of two, at any level: drivers compile apart for those.


class _Values:
    """For the automatic uniforms, as they stand at each draw, also one in `update`."""

    def __init__(self, stage: Stage) -> None:
        self.hdr = False
        self._stage = stage

    @property
    def time(self) -> float:
        return shader_time(self._stage.time.elapsed, self._stage.mode == "live")

    @property
    def delta(self) -> float:
        return STEP if self._stage.hook == "fixed_update" else self._stage.time.delta

    @property
    def mouse(self) -> tuple[float, float]:
        return self._stage.input.mouse.position

    @property
    def level(self) -> int:
        return self._stage.quality.level


class ScenePainter:
    """Draws one instance of a scene."""

    def __init__(
        self,
        scene: Scene,
        stage: Stage,
        renderer: Renderer,
        display: Display,
        text: Callable[[], SceneText],
    ) -> None:
        self.blending = Blending(stage.root.table, stage.camera)
        self._scene = scene
        self._stage = stage
        self._renderer = renderer
        self._display = display
        self._text = text
        self._values = _Values(stage)
        self._has_draw = overrides(scene, "draw")
        self._plan: list[Pass] = []
        self._planned_for: object = None
        stage.draw_nodes = self._draw_nodes_aside

    def look_at(self, quality: Quality) -> Look:
        scene = self._scene
        return Look(
            scene.background,
            quality.resolution if scene.scalable else 1.0,
            quality.samples if scene.antialias else 0,
            scene.bloom * quality.effects,
            [shader for shader, lowest in self._stage.posts if lowest <= quality.level],
            scene.hdr is True,  # A scene may keep a framebuffer of its own under that name.
            self._renderer.after_pass is not None,
        )

    def plan(self, quality: Quality, with_hooks: bool, aspect: float | None) -> list[Pass]:
        """The frame's passes, made anew only when something behind them has changed.

        It also sets the stage's target and size, so call it before any hook.
        """
        scene, size = self._scene, self._display.size
        look = scene.bloom, scene.antialias, scene.scalable, scene.hdr is True, *scene.background
        inputs = size, quality.level, with_hooks, len(self._stage.posts), look, aspect
        if inputs != self._planned_for:
            self._renderer.resize(size)
            hook = scene.draw if self._has_draw and with_hooks else None
            self._plan, self._planned_for = self._passes(quality, size, hook), inputs
            if with_hooks and overrides(scene, "before_draw"):
                first = self._plan[0]._replace(name="before draw", clear=None)
                self._plan.insert(0, first._replace(draw=partial(self._call, scene.before_draw)))
            self._stage.camera.aspect = aspect or self._stage.camera.aspect
            for framebuffer, follows in self._stage.framebuffers.items():
                framebuffer.resize(self._stage.size if follows else framebuffer.size)
        return self._plan

    def forget_plan(self) -> None:
        self._planned_for = None

    def run(self, passes: list[Pass]) -> None:
        stage = self._stage
        if stage.time.steps_ahead and (ahead := self._steps_ahead()):
            self.blending.hold_camera_back(ahead)
        stage.hook = "draw"
        try:
            if stage.texts:
                stage.texts.pop("draw", None)
            self._renderer.run(passes, stage.quality)
            if stage.texts:
                with stage.profiler.section(Label("pass", "text")):
                    texts = chain.from_iterable(stage.texts.values())
                    self._text().draw(texts, stage.camera, self._display.screen.viewport[2:])
        finally:
            stage.camera.lag, stage.hook = None, "update"

    def warm_up(self, levels: list[Quality]) -> None:
        """Allocate and compile for these levels now, so that a change of level causes no hitch.

        Drivers compile a shader again for each kind of target and filter that it meets.
        """
        screen, size, uniforms = self._display.screen, self._display.size, self._renderer.uniforms
        self._renderer.resize(size)
        self.forget_plan()
        for quality in levels:
            screen.viewport, uniforms.is_warming_up = (0, 0, *_WARM_UP_SIZE), True
            try:
                self.run(self._passes(quality, _WARM_UP_SIZE, self._redraw_fullscreen_shaders))
            finally:
                screen.viewport, uniforms.is_warming_up = (0, 0, *size), False
            self._passes(quality, size, None)
        self._display.ctx.finish()

    def _passes(
        self, quality: Quality, screen_size: Size, hook: Callable[[], None] | None
    ) -> list[Pass]:
        stage, look, uniforms = self._stage, self.look_at(quality), self._renderer.uniforms
        stage.quality, stage.params.level = quality, quality.level
        stage.target, stage.size = self._renderer.target_for(look, screen_size)
        stage.camera.aspect = screen_size[0] / screen_size[1]
        set_screen(stage.ctx, stage.target)
        self._values.hdr = look.hdr
        uniforms.values, uniforms.view = self._values, View(stage.camera, stage.size)
        draw = partial(self._draw, hook, keep_depth=bool(hook or look.posts))
        return self._renderer.passes(look, uniforms.view, stage.target, draw)

    def _draw(self, hook: Callable[[], None] | None, keep_depth: bool) -> None:
        self._draw_nodes(None, keep_depth)
        if hook:
            self._call(hook)

    def _call(self, hook: Callable[[], None]) -> None:
        for shader in self._stage.assets.shaders.values():
            if not shader.swappable:  # It may be drawn with behind our back.
                shader.refresh()
        self._renderer.draw_foreign(hook)

    def _draw_nodes(self, override: Shader | None, keep_depth: bool) -> None:
        table, draw = self._stage.root.table, self._renderer.nodes.draw
        if len(table.items) == 1:
            return
        if ahead := self._steps_ahead():
            with self.blending.held_back(ahead) as rows:
                draw(table, rows, override, keep_depth)
        else:
            draw(table, None, override, keep_depth)

    def _draw_nodes_aside(
        self, target: moderngl.Framebuffer, camera: Camera, override: Shader | None
    ) -> None:
        look = self.look_at(self._stage.quality)
        self._values.hdr = look.hdr  # In `setup`, it may just have been set.
        clear = (0.0,) * 4 if override else look.clear_color
        with self._stage.profiler.section(Label("section", self.name_of(target))):
            self._renderer.draw_aside(
                target, camera, clear, lambda: self._draw_nodes(override, True)
            )

    def name_of(self, target: moderngl.Framebuffer) -> str:
        """Its own, or that of the scene's attribute that holds it, or else the calling line."""
        if name := getattr(target, "name", None):
            return str(name)
        name = next((name for name, held in vars(self._scene).items() if held is target), None)
        site = None if name else calling_site()
        return name or (f"nodes ({site.place})" if site else "nodes")

    def _steps_ahead(self) -> float:
        ahead = self._stage.time.steps_ahead
        return (
            ahead
            if ahead and abs(ahead) > WHOLE_STEP and self._stage.hook != "fixed_update"
            else 0.0
        )

    def _redraw_fullscreen_shaders(self) -> None:
        posts = [shader for shader, _ in self._stage.posts]  # They would sample their own target.
        for shader in self._stage.assets.shaders.values():
            if shader.drawn and shader not in posts:
                shader.draw()
