"""Turning a tree of nodes and a look into passes, and running passes."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

import moderngl

from sandbox.glsl.heat import HeatCounting
from sandbox.gpu.state import DrawingState
from sandbox.graphics.assets import Assets
from sandbox.graphics.effects.built_in import Effects
from sandbox.graphics.frame_uniforms import FrameUniforms
from sandbox.graphics.framebuffer import Framebuffer
from sandbox.graphics.held_layers import HeldLayers
from sandbox.graphics.loop_limit import LoopLimit
from sandbox.graphics.nodes.node_drawer import NodeDrawer, Translucent
from sandbox.graphics.passes import Film, Look, Pass, View
from sandbox.graphics.shader import Shader, built_in
from sandbox.graphics.slicer import Slicer
from sandbox.graphics.targets import TargetFormat, Targets, scaled
from sandbox.graphics.textures.texture import Textures
from sandbox.measure.profiler import Profiler
from sandbox.measure.spans import UNTIMED, Label, PassName
from sandbox.quality.levels import BY_NAME, LEVELS, Quality
from sandbox.sizes import Size
from sandbox.sources import Sources
from sandbox.timing.clocks import Clock
from sandbox.timing.time_source import TimeSource
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera
from sandbox.world.color import clear_color
from sandbox.world.table import NodeTable

if TYPE_CHECKING:
    from sandbox.graphics.effects.tiles import Tiles

log = logging.getLogger(__name__)

_TRANSLUCENT = Label("pass", "translucent nodes")
_NAME = attrgetter("name")


class Renderer:
    """Keeps the targets, textures and built-in shaders that outlast a scene's instances."""

    def __init__(
        self, ctx: moderngl.Context, screen: moderngl.Framebuffer, profiler: Profiler, clock: Clock
    ) -> None:
        self.levels = [level for level in LEVELS if level.samples <= ctx.max_samples]
        self.film = Film()
        self.size = (0, 0)  # of the screen
        self.after_pass: Callable[[Pass], None] | None = None  # gets each pass once it has run
        self.sample_pass: Callable[[Pass], None] | None = None  # the same, with no other effect
        self._scale = 1.0
        self._lacking: set[str] = set()
        self._ctx = ctx
        self._screen = screen
        self._state = DrawingState(ctx)
        self.reset_state = self._state.reset
        self._profiler = profiler
        self.uniforms = FrameUniforms()
        self.uniforms.size = self._drawn_size
        self.textures = Textures(ctx)
        self.targets = Targets(ctx)
        self.nodes = NodeDrawer(ctx, self.uniforms, self.textures)
        self._effects = Effects(ctx, self.targets)
        self._held = HeldLayers(ctx)
        self.uniforms.held = self._held
        self._is_in_hook = False
        self.loop_limit = LoopLimit(ctx)
        self.uniforms.loop_limit = self.loop_limit
        self.slicer = Slicer(ctx, clock)
        self.uniforms.slicer = self.slicer

    @cached_property
    def depth_only(self) -> Shader:
        return built_in(self._ctx, "../depth_only.frag", None, self.uniforms)

    @cached_property
    def tiles(self) -> "Tiles":
        from sandbox.graphics.effects.tiles import Tiles  # late, for the sake of the start

        return Tiles(self._ctx, self.targets)

    def new_assets(self, sources: Sources, time: TimeSource) -> Assets:
        return Assets(self._ctx, sources, self.uniforms, self.textures, time)

    def level_named(self, name: str) -> Quality:
        """The named level, or the best below it that this GPU has. Other names mean the best."""
        wanted = BY_NAME.get(name, self.levels[-1])
        found = [quality for quality in self.levels if quality.level <= wanted.level][-1]
        if found != wanted and name not in self._lacking:
            self._lacking.add(name)
            log.warning("This GPU lacks what %s needs; using %s.", wanted.name, found.name)
        return found

    def count_heat(self, counting: HeatCounting | None) -> HeatCounting | None:
        """Set how shaders count heat from now on, and return the earlier setting."""
        before = self.uniforms.heat
        self.uniforms.heat = counting
        self.nodes.surfaces.forget_shaders()
        return before

    def resize(self, size: Size) -> None:
        if size != self.size:
            self.size = size
            self.targets.forget()

    def keep_scale(self, scale: float) -> None:
        """Only the named levels' targets are kept for later: the governor has too many sizes."""
        if scale != self._scale and all(level.resolution != self._scale for level in LEVELS):
            self.targets.forget_size(scaled(self.size, self._scale))
        self._scale = scale

    def target_for(self, look: Look, screen_size: Size) -> tuple[moderngl.Framebuffer, Size]:
        """Where the nodes are drawn, and its size."""
        if look.is_direct and screen_size == self._screen.viewport[2:]:
            return self._screen, screen_size
        size = scaled(screen_size, look.resolution)
        wanted = TargetFormat(size, look.dtype, depth=True, samples=look.samples)
        return self.targets.get(wanted), size

    def passes(
        self, look: Look, view: View, target: moderngl.Framebuffer, draw: Callable[[], None]
    ) -> list[Pass]:
        """The pass in which `draw` fills `target`, then those that bring it to the screen."""
        clear = (0.0,) * 4 if look.is_transparent else clear_color(look.background, look.hdr)
        passes = [Pass(PassName.SCENE, view, target, draw, clear)]
        if target is not self._screen:
            passes += self._effects.passes(target, view, self._screen, look)
        return passes

    def run(self, passes: Sequence[Pass]) -> None:
        if self.slicer.listener:
            self.slicer.run(passes, self._run_in_sections)
        elif len(passes) > 1 or self._profiler.detailed or self.after_pass or self.sample_pass:
            self._run_in_sections(passes)
        elif passes:
            self._run_pass(passes[0])

    def _run_in_sections(self, passes: Sequence[Pass]) -> None:
        # With several, timing keeps one's work out of the CPU time of the next.
        timed = self._profiler.detailed or len(passes) > 1 or self.slicer.is_at_work
        # Those of one name share a section, unless something looks at each.
        is_shown = self.after_pass or self.sample_pass
        for _, alike in groupby(passes, id if is_shown else _NAME):
            group = list(alike)
            with self._profiler.section(Label("pass", group[0].name)) if timed else UNTIMED:
                for each in group:
                    self._run_pass(each)
            if self.after_pass:
                self.after_pass(each)
            if self.sample_pass:
                self.sample_pass(each)

    def _run_pass(self, each: Pass) -> None:
        self.uniforms.view = each.view
        if self._ctx.fbo is not each.target:
            each.target.use()
        if each.clear is not None:
            red, green, blue, alpha = each.clear
            each.target.clear(red, green, blue, alpha)
        each.draw()

    def draw_nodes(
        self,
        table: NodeTable,
        rows: Floats | None,
        override: Shader | None,
        keep_depth: bool,
        before_hook: bool,
        draw_sky: Callable[[], None] | None,
    ) -> None:
        """Draw the nodes into the pass that is under way. `NodeDrawer` explains the rest."""
        translucent = self.nodes.draw_opaque(table, rows, override)
        # After the opaque nodes, the sky shades only the pixels that they leave.
        if draw_sky and not self.film.is_transparent:
            draw_sky()
        if translucent and (before_hook or self._is_in_hook):
            self._hold(translucent.copied())
        elif translucent:
            self.nodes.draw_translucent(translucent, keep_depth)

    def _hold(self, translucent: Translucent) -> None:
        uniforms = self.uniforms
        target = self._ctx.fbo
        view = View(deepcopy(uniforms.view.camera), uniforms.view.size)
        attached = uniforms.attached
        viewport = target.viewport

        def draw() -> None:
            before = uniforms.view, uniforms.attached
            uniforms.view, uniforms.attached = view, attached
            self._state.reset_target(target, viewport, target is self._screen)
            is_timed = self._profiler.detailed
            try:
                with self._profiler.section(_TRANSLUCENT) if is_timed else UNTIMED:
                    self.nodes.draw_translucent(translucent, keep_depth=True)
            finally:
                uniforms.view, uniforms.attached = before

        self._held.hold(target, draw)

    def draw_aside(
        self,
        target: moderngl.Framebuffer,
        camera: Camera,
        clear: Sequence[float] | None,
        draw: Callable[[], object],
    ) -> None:
        """A pass in the middle of a hook, which goes on with the target and view that it had."""
        uniforms = self.uniforms
        bound = self._ctx.fbo
        view = uniforms.view
        aspect = camera.aspect
        camera.aspect = target.viewport[2] / target.viewport[3]
        uniforms.attached = (*(target.color_attachments or ()), target.depth_attachment or target)
        uniforms.stand_in = self.textures.blank
        self.reset_state()
        target.depth_mask = True
        try:
            self._run_pass(Pass("", View(camera, target.viewport[2:]), target, draw, clear))
        finally:
            uniforms.view = view
            uniforms.attached = ()
            if camera is view.camera:
                camera.aspect = aspect
            bound.use()
            self._start_foreign()

    def draw_foreign(self, draw: Callable[[], None]) -> None:
        """Inside a pass, run code that may leave any GL state behind."""
        target = self._ctx.fbo
        size = self.uniforms.view.size
        self._start_foreign()
        self._is_in_hook = True
        try:
            draw()
            if self._held.layers:
                self._held.draw_all()
        finally:
            self._is_in_hook = False
            if self._held.layers:
                self._held.drop_all()
            self._state.reset_target(target, (0, 0, *size), target is self._screen)

    def _start_foreign(self) -> None:
        self._ctx.enable_only(moderngl.DEPTH_TEST)
        self._ctx.depth_func = "<"

    def _drawn_size(self) -> Size:
        bound = self._ctx.fbo
        return bound.size if isinstance(bound, Framebuffer) else self.uniforms.view.size
