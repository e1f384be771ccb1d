"""One picture of a scene, at its quality level."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import moderngl

from sandbox.gpu.gl import set_screen
from sandbox.gpu.profiler import Profiler
from sandbox.graphics.assets import Assets
from sandbox.graphics.effects import Effects
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.node_pass import NodePass
from sandbox.graphics.targets import Targets, scaled
from sandbox.graphics.texture import Textures
from sandbox.sources import Sources
from sandbox.timing.record import Size
from sandbox.world.quality import LEVELS, Quality

if TYPE_CHECKING:
    from sandbox.scene.scene import Scene
    from sandbox.scene.stage import Stage

_WARM_UP_SIZE = (20, 14)  # Never a power of two, at any level: drivers compile apart for those.


class Renderer:
    def __init__(self, ctx: moderngl.Context, profiler: Profiler) -> None:
        self.levels = [level for level in LEVELS if level.samples <= ctx.max_samples]
        self._ctx = ctx
        self._profiler = profiler
        self._frame = FrameUniforms()
        self._textures = Textures(ctx)
        self._targets = Targets(ctx)
        self._nodes = NodePass(ctx, self._frame, self._textures)
        self._effects = Effects(ctx, self._targets, profiler)
        self.size = (0, 0)  # of the screen, when it was last aimed at

    def new_assets(self, sources: Sources) -> Assets:
        return Assets(self._ctx, sources, self._frame, self._textures)

    def aim(self, scene: Scene, stage: Stage, screen: moderngl.Framebuffer, size: Size) -> None:
        """Choose the stage's target for its quality level, before any hook asks for its size."""
        if size != self.size:
            self.size = size
            self._targets.forget()
        self._aim(scene, stage, screen, size)

    def draw(
        self,
        scene: Scene,
        stage: Stage,
        screen: moderngl.Framebuffer,
        hook: Callable[[], None] | None,
    ) -> None:
        """Draw the nodes, then call `hook`, then bring the picture to `screen`."""
        ctx, target, quality = self._ctx, stage.target, stage.quality
        with self._profiler.built_in("(scene)", always=target is not screen):
            self._textures.follow(quality.filtering)
            for shader in stage.assets.shaders.values():
                shader.refresh(stage)
            target.use()
            red, green, blue = scene.background[:3]
            target.clear(red, green, blue, 1.0)
            if stage.root.children:
                self._nodes.draw(stage)
            if hook:
                ctx.enable_only(moderngl.DEPTH_TEST)
                ctx.depth_func = "<="
                try:
                    hook()
                finally:
                    self._undo_state_changes(target, stage.size)
        if target is not screen:
            posts = [post for post in stage.posts if post.min_level <= quality.level]
            self._effects.apply(target, screen, scene.bloom * quality.effects, posts)

    def warm_up(
        self, scene: Scene, stage: Stage, screen: moderngl.Framebuffer, levels: list[Quality]
    ) -> None:
        """Allocate and compile for these levels now, so that a change of level causes no hitch.

        Drivers compile a shader again for each kind of target and filter that it meets.
        """

        def redraw_fullscreen_shaders() -> None:
            posts = [post.shader for post in stage.posts]  # They would sample their own target.
            for shader in stage.assets.shaders.values():
                if shader.drawn and shader not in posts:
                    shader.draw()

        current = stage.quality
        try:
            for stage.quality in levels:
                screen.viewport = (0, 0, *_WARM_UP_SIZE)
                self._aim(scene, stage, screen, _WARM_UP_SIZE)
                self.draw(scene, stage, screen, redraw_fullscreen_shaders)
                self._aim(scene, stage, screen, self.size)
                if stage.target.samples:
                    self._targets.picture("effect 1", stage.size)
        finally:
            stage.quality = current
            screen.viewport = (0, 0, *self.size)
            self._aim(scene, stage, screen, self.size)
        self._ctx.finish()

    def _aim(self, scene: Scene, stage: Stage, screen: moderngl.Framebuffer, size: Size) -> None:
        quality = stage.quality
        shrunk = scene.scalable and quality.resolution < 1
        stage.size = scaled(size, quality.resolution) if shrunk else size
        stage.camera.aspect = size[0] / size[1]
        samples = quality.samples if scene.antialias else 0
        if shrunk or samples or _has_effects(scene, stage, quality):
            stage.target = self._targets.scene(stage.size, samples)
        else:
            stage.target = screen
        set_screen(self._ctx, stage.target)

    def _undo_state_changes(self, target: moderngl.Framebuffer, size: Size) -> None:
        """Whatever a hook left set must not reach the effects, the HUD or the next frame."""
        target.viewport = (0, 0, *size)
        target.scissor = None  # type: ignore[assignment]
        target.depth_mask = True
        target.color_mask = (True, True, True, True)
        target.use()
        self.reset_state()

    def reset_state(self) -> None:
        ctx = self._ctx
        ctx.wireframe = False
        ctx.blend_func = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA)
        ctx.blend_equation = moderngl.FUNC_ADD  # type: ignore[assignment]
        ctx.front_face, ctx.cull_face, ctx.depth_func = "ccw", "back", "<"


def _has_effects(scene: Scene, stage: Stage, quality: Quality) -> bool:
    if quality.effects and scene.bloom:
        return True
    return bool(stage.posts) and any(post.min_level <= quality.level for post in stage.posts)
