"""Turning a tree of nodes and a look into passes, and running passes."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import moderngl

from sandbox.gpu.profiler import Profiler
from sandbox.graphics.assets import Assets
from sandbox.graphics.effects import Effects
from sandbox.graphics.frame_uniforms import FrameUniforms, FrameValues
from sandbox.graphics.node_drawer import NodeDrawer
from sandbox.graphics.passes import Pass, View
from sandbox.graphics.shader import Shader
from sandbox.graphics.targets import TargetFormat, Targets, scaled
from sandbox.graphics.texture import Textures
from sandbox.sources import Sources
from sandbox.timing.record import Size
from sandbox.world.item import Item
from sandbox.world.quality import LEVELS, Quality


class Look(NamedTuple):
    """How a picture is made, once the quality level has had its say."""

    background: Sequence[float]
    resolution: float  # as a share of the screen's
    samples: int
    bloom: float
    posts: Sequence[Shader]

    @property
    def is_direct(self) -> bool:
        """Whether it can be drawn straight onto the screen."""
        return self.resolution == 1 and not (self.samples or self.bloom or self.posts)


class Renderer:
    def __init__(
        self, ctx: moderngl.Context, screen: moderngl.Framebuffer, profiler: Profiler
    ) -> None:
        self.levels = [level for level in LEVELS if level.samples <= ctx.max_samples]
        self.size = (0, 0)  # of the screen
        self._ctx = ctx
        self._screen = screen
        self._profiler = profiler
        self._uniforms = FrameUniforms()
        self._textures = Textures(ctx)
        self._targets = Targets(ctx)
        self._nodes = NodeDrawer(ctx, self._uniforms, self._textures)
        self._effects = Effects(ctx, self._targets)

    def new_assets(self, sources: Sources) -> Assets:
        return Assets(self._ctx, sources, self._uniforms, self._textures)

    @property
    def node_being_drawn(self) -> str | None:
        return self._nodes.drawing

    def clock_shaders(self, cell: int | None) -> int | None:
        """For the shaders compiled from now on, and its own. Returns the earlier setting."""
        before, self._uniforms.heat_cell = self._uniforms.heat_cell, cell
        self._nodes.forget_shaders()
        return before

    def resize(self, size: Size) -> None:
        if size != self.size:
            self.size = size
            self._targets.forget()

    def target_for(self, look: Look, screen_size: Size) -> tuple[moderngl.Framebuffer, Size]:
        """Where the nodes are drawn, and its size."""
        if look.is_direct:
            return self._screen, screen_size
        size = scaled(screen_size, look.resolution)
        return self._targets.get(TargetFormat(size, depth=True, samples=look.samples)), size

    def passes(
        self, look: Look, view: View, target: moderngl.Framebuffer, draw: Callable[[], None]
    ) -> list[Pass]:
        """The pass in which `draw` fills `target`, then those that bring it to the screen."""
        passes = [Pass("(scene)", view, target, draw, look.background)]
        if target is not self._screen:
            upscale = view.size != self._screen.viewport[2:]
            passes += self._effects.passes(
                target, view, self._screen, upscale, look.bloom, look.posts
            )
        return passes

    def run(self, passes: Sequence[Pass], values: FrameValues, quality: Quality) -> None:
        self._uniforms.values = values
        self._textures.follow(quality.filtering)
        # With several, timing keeps one's work out of the CPU time of the next.
        timed = self._profiler.detailed or len(passes) > 1
        for each in passes:
            if timed:
                with self._profiler.section(each.name):
                    self._run_pass(each)
            else:
                self._run_pass(each)

    def _run_pass(self, each: Pass) -> None:
        _, self._uniforms.view, target, draw, background = each
        if self._ctx.fbo is not target:
            target.use()
        if background is not None:
            target.clear(background[0], background[1], background[2], 1.0)
        draw()

    def draw_nodes(self, root: Item, shaders: Iterable[Shader]) -> None:
        """Inside a pass. `shaders` get the automatic uniforms of its view."""
        for shader in shaders:
            shader.refresh()
        if root.children:
            self._nodes.draw(root)

    def draw_foreign(self, draw: Callable[[], None]) -> None:
        """Inside a pass, run code that may leave any GL state behind."""
        ctx, target, size = self._ctx, self._ctx.fbo, self._uniforms.view.size
        ctx.enable_only(moderngl.DEPTH_TEST)
        ctx.depth_func = "<="
        try:
            draw()
        finally:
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
