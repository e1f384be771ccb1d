"""From a scene and its stage to the renderer's passes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import moderngl

from sandbox.display.display import Display
from sandbox.display.input.events import Point
from sandbox.gpu.adapter import set_screen, skipping_draws
from sandbox.gpu.state import DrawingState
from sandbox.graphics.passes import Look, Pass, View
from sandbox.measure.spans import Label, PassName
from sandbox.quality.levels import Quality
from sandbox.runtime.frame import Frame
from sandbox.scene.scene import Scene, overrides
from sandbox.scene.stage import Stage
from sandbox.sizes import Size
from sandbox.timing.time_source import STEP, shader_time
from sandbox.world.item import UniformValues

if TYPE_CHECKING:
    from sandbox.hud.scene_text import SceneText

Hook = Callable[[], None]

_TEXT = Label("pass", "text")
_PREPARING_SIZE = (20, 14)  # Never a power of two, at any level: drivers compile apart for those.


class _Values:
    """The automatic uniforms' values as they stand at each draw, also one in `update`."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    @property
    def time(self) -> float:
        return shader_time(self._stage.time.elapsed, self._stage.mode == "live")

    @property
    def delta(self) -> float:
        return STEP if self._stage.hook == "fixed_update" else self._stage.time.delta

    @property
    def mouse(self) -> Point:
        return self._stage.mouse.position

    @property
    def level(self) -> int:
        return self._stage.quality.level

    def of_shadertoy(self, size: Size, textures: UniformValues) -> UniformValues:
        from sandbox.scene import shader_uniforms  # late, for the sake of the start

        stage = self._stage
        values = shader_uniforms.uniform_values(stage, size, stage.steps, stage.input.was_clicked)
        return values | shader_uniforms.channel_values(textures, self.time)


class ScenePainter:
    """Draws one instance of a scene. It plans the passes anew only when their inputs change."""

    def __init__(
        self, scene: Scene, stage: Stage, display: Display, text: Callable[[], "SceneText"]
    ) -> None:
        self._scene = scene
        self._stage = stage
        self._renderer = stage.renderer
        self._display = display
        self._text = text
        self._values = _Values(stage)
        self._state = DrawingState(stage.ctx)
        self.hooks = [name for name in ("before_draw", "draw") if overrides(scene, name)]
        self.passes: list[Pass] = []  # of the last frame
        self._planned_for: object = None

    def look_at(self, quality: Quality) -> Look:
        scene = self._scene
        return Look(
            scene.background,
            quality.resolution if scene.scalable else 1.0,
            quality.samples if scene.antialias else 0,
            scene.bloom if quality.bloom else 0.0,
            [shader for shader, lowest in self._stage.posts if quality.shows(shader.name, lowest)],
            scene.hdr is True,  # A scene may keep a framebuffer of its own under that name.
            self._renderer.after_pass is not None,
            self._renderer.film.has_floats,
            self._renderer.film.is_transparent,
            scene._lone_shader is not None,
        )

    def plan(self, frame: Frame, with_hooks: bool = True) -> list[Pass]:
        """It also sets the stage's target and size, so call it before any hook."""
        scene = self._scene
        inputs = (
            frame.size,
            frame.quality,
            frame.aspect,
            with_hooks,
            self._display.size,
            self._renderer.after_pass,
            len(self._stage.posts),
            self._stage.lighting,
            scene.bloom,
            scene.antialias,
            scene.scalable,
            scene.hdr is True,
            frame.quality.tiles and self._can_draw_tiles(),
            *scene.background,
        )
        if inputs != self._planned_for:
            self.passes = self._new_plan(frame, with_hooks)
            self._planned_for = inputs
        return self.passes

    def forget_plan(self) -> None:
        self._planned_for = None

    def paint_text_alone(self) -> None:
        """Draw the last frame's text on a screen that is cleared to nothing."""
        stage = self._stage
        self._display.screen.use()
        self._display.screen.clear()
        if ahead := stage.steps_ahead():
            stage.camera.lag = stage.interpolation.camera_lag(ahead)
        try:
            self._draw_texts()
        finally:
            stage.camera.lag = None

    def call_hooks_only(self, frame: Frame) -> None:
        """What they draw into the frame's target goes nowhere. Their own targets get it all."""
        first = self.plan(frame)[0]._replace(clear=None)
        hooks = (getattr(self._scene, name) for name in self.hooks)
        passes = [first._replace(draw=partial(self._call_blind, hook)) for hook in hooks]
        self.run(passes, with_text=False)

    def passes_again(self, quality: Quality, hook: Hook | None = None) -> list[Pass]:
        """Passes that draw the last frame's nodes and full-screen shaders, and call no hook.

        `hook` stands in for those shaders.
        """
        self.forget_plan()
        self._renderer.keep_scale(quality.resolution)
        return self._passes(quality, self._display.size, hook or self._redraw_fullscreen_shaders)

    def prepare(self, quality: Quality, which: slice) -> bool:
        """Run those passes of a tiny picture at that quality. Returns False if it has none such.

        Drivers compile a shader again for each kind of target and filter that it meets.
        """
        screen = self._display.screen
        size = self._display.size
        self._renderer.resize(size)
        self.forget_plan()
        screen.viewport = (0, 0, *_PREPARING_SIZE)
        self._renderer.uniforms.is_warming_up = True
        try:
            passes = self._passes(quality, _PREPARING_SIZE, self._redraw_fullscreen_shaders)
            self.run(passes[which], with_text=False)
        finally:
            screen.viewport = (0, 0, *size)
            self._renderer.uniforms.is_warming_up = False
        self._display.ctx.finish()
        return bool(passes[which])

    def _new_plan(self, frame: Frame, with_hooks: bool) -> list[Pass]:
        stage = self._stage
        self._renderer.resize(frame.size)
        self._renderer.keep_scale(frame.quality.resolution)
        hook = self._scene.draw if "draw" in self.hooks and with_hooks else None
        passes = self._passes(frame.quality, frame.size, hook)
        if "before_draw" in self.hooks and with_hooks:
            draw = partial(self._call, self._scene.before_draw)
            passes.insert(0, passes[0]._replace(name=PassName.BEFORE_DRAW, draw=draw, clear=None))
        if frame.aspect:
            stage.camera.aspect = frame.aspect
        for framebuffer, follows_size in stage.framebuffers.items():
            if follows_size:
                framebuffer.resize(stage.size)
        return passes

    def _passes(self, quality: Quality, size: Size, hook: Hook | None) -> list[Pass]:
        stage = self._stage
        look = self.look_at(quality)
        target, target_size = self._renderer.target_for(look, size)
        stage.aim_at(target, target_size, quality, size[0] / size[1])
        self._renderer.textures.follow(quality.filtering)
        set_screen(stage.ctx, target)
        view = View(stage.camera, target_size)
        uniforms = self._renderer.uniforms
        uniforms.values = self._values
        uniforms.lighting = stage.lighting_values
        uniforms.view = view
        uniforms.is_hdr = look.hdr
        pixel_scale = look.resolution * self._renderer.film.enlargement
        uniforms.set_pixel_scale(pixel_scale, target_size)
        draw: Hook = partial(stage.draw_nodes, None, bool(look.posts), hook is not None)
        if hook:
            draw = partial(self._draw_with_hook, draw, hook)
        passes = self._renderer.passes(look, view, target, draw)
        if quality.tiles and hook and self._can_draw_tiles():
            screen = self._display.screen
            again = partial(self._call, self._scene._draw_again)
            passes[1:] = self._renderer.tiles.passes(passes[0], screen, quality.tiles, again)
        if stage.lighting:
            passes.insert(0, passes[0]._replace(name=PassName.LIGHTS, draw=self._light, clear=None))
        return passes

    def _can_draw_tiles(self) -> bool:
        """Whatever looks into a shader expects one draw of it."""
        shader = self._scene._lone_shader
        renderer = self._renderer
        is_inspected = renderer.after_pass or renderer.uniforms.heat or renderer.film.is_sampled
        return shader is not None and not (shader.instrument or is_inspected)

    def _light(self) -> None:
        scene = self._scene
        self._stage.update_lighting(self._stage.camera, scene.hdr is True, scene.ambient)
        self._renderer.reset_state()

    def run(self, passes: list[Pass], with_text: bool) -> None:
        stage = self._stage
        if stage.time.steps_ahead and (ahead := stage.steps_ahead()):
            stage.camera.lag = stage.interpolation.camera_lag(ahead)
        stage.hook = "draw"
        stage.params.is_drawing = True
        try:
            if stage.texts:
                stage.texts.pop("draw", None)
            self._renderer.run(passes)
            if stage.texts and with_text and not self._renderer.film.takes_text_apart:
                self._draw_texts()
        finally:
            stage.camera.lag = None
            stage.hook = "update"
            stage.params.is_drawing = False

    def _draw_texts(self) -> None:
        stage = self._stage
        width, height = self._display.screen.viewport[2:]
        enlargement = self._renderer.film.enlargement  # Text is smooth already.
        size = width // enlargement, height // enlargement
        with stage.profiler.section(_TEXT):
            self._text().draw(stage.drawn_texts(), stage.camera, size)

    def _draw_with_hook(self, draw_nodes: Hook, hook: Hook) -> None:
        draw_nodes()
        self._call(hook)

    def _call(self, hook: Hook) -> None:
        for shader in self._stage.assets.shaders.values():
            if not shader.swappable:  # It may be drawn with behind our back.
                shader.refresh()
        self._renderer.draw_foreign(hook)

    def _call_blind(self, hook: Hook) -> None:
        def is_into_picture(drawn: moderngl.VertexArray) -> bool:
            return not drawn.scope and self._state.is_bound(self._stage.target)

        with skipping_draws(self._stage.ctx, is_into_picture):
            self._call(hook)

    def _redraw_fullscreen_shaders(self) -> None:
        if self._scene._lone_shader:
            self._scene._draw_again()
            return
        posts = [shader for shader, _ in self._stage.posts]  # They would sample their own target.
        for shader in self._stage.assets.shaders.values():
            if shader.drawn and shader not in posts:
                shader.draw()
