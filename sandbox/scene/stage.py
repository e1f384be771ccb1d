"""Everything that one run of a scene owns. `Scene` is the author's view of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np

from sandbox.display.input.state import NO_KEYS, InputState, Mouse
from sandbox.timing.time_source import WHOLE_STEP
from sandbox.world.camera import Camera
from sandbox.world.item import Attributes
from sandbox.world.node import Node
from sandbox.world.text import Text

if TYPE_CHECKING:  # Importing `Scene` needs no OpenGL.
    import moderngl

    from sandbox.graphics.assets import Assets
    from sandbox.graphics.frame_uniforms import LightingValues
    from sandbox.graphics.framebuffer import Framebuffer
    from sandbox.graphics.lighting.scene_lighting import SceneLighting
    from sandbox.graphics.renderer import Renderer
    from sandbox.graphics.shader import Shader
    from sandbox.measure.profiler import Profiler
    from sandbox.quality.levels import Quality
    from sandbox.scene.param import ParamValues
    from sandbox.sizes import Size
    from sandbox.timing.time_source import TimeSource
    from sandbox.world.interpolation import StepInterpolation

Mode = Literal["live", "render", "bench", "compare", "profile"]


@dataclass(eq=False)
class Stage:
    ctx: moderngl.Context
    renderer: Renderer
    assets: Assets
    profiler: Profiler
    time: TimeSource
    mode: Mode
    quality: Quality
    target: moderngl.Framebuffer
    size: Size
    params: ParamValues
    lighting_values: LightingValues
    input: InputState = field(default_factory=InputState)
    root: Node = field(default_factory=Node)
    camera: Camera = field(default_factory=Camera)
    pressed: frozenset[str] = NO_KEYS
    released: frozenset[str] = NO_KEYS
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    posts: list[tuple[Shader, int]] = field(default_factory=list)  # with their lowest levels
    # The scene's own, and whether each follows `size`.
    framebuffers: WeakKeyDictionary[Framebuffer, bool] = field(default_factory=WeakKeyDictionary)
    hook: str = "update"  # or "fixed_update" or "draw": each one's texts last until it runs again
    texts: dict[str, list[Text]] = field(default_factory=dict)
    buffers: dict[str, Callable[[], moderngl.Texture]] = field(default_factory=dict)  # to inspect
    date: float | None = None  # of this frame, on a real clock
    shown: dict[str, object] = field(default_factory=dict)
    attributes: Attributes = field(default_factory=dict)  # the scene's own
    has_read_mouse: bool = False
    steps: int = 0  # the updates so far in which time moved
    lighting: SceneLighting | None = None  # from its first light or sky on

    def __post_init__(self) -> None:
        self.root.is_origin = True
        self.keys = self.input.keys
        self.move = self.root.table.advance  # applies so many seconds of spin, velocity and clips

    @cached_property
    def interpolation(self) -> StepInterpolation:
        from sandbox.world.interpolation import StepInterpolation  # late, for the sake of the start

        return StepInterpolation(self.root.table, self.camera, self.attributes)

    @property
    def mouse(self) -> Mouse:
        self.has_read_mouse = True
        return self.input.mouse

    def aim_at(
        self, target: moderngl.Framebuffer, size: Size, quality: Quality, aspect: float
    ) -> None:
        """Set what the scene draws into from now on."""
        self.target = target
        self.size = size
        self.quality = quality
        self.params.quality = quality
        self.camera.aspect = aspect

    def steps_ahead(self) -> float:
        """By what share of the last fixed step things are drawn further back."""
        ahead = self.time.steps_ahead
        if ahead and abs(ahead) > WHOLE_STEP and self.hook != "fixed_update":
            return ahead
        return 0.0

    def draw_nodes(
        self, override: Shader | None, keep_depth: bool, before_hook: bool = False
    ) -> None:
        """Draw the nodes and the sky into the pass that is under way."""
        table = self.root.table
        sky = self.lighting.sky if self.lighting and not override else None
        if len(table.items) == 1 and not sky:
            return
        draw_sky = sky.draw if sky else None
        if self.time.steps_ahead and (ahead := self.steps_ahead()):
            with self.interpolation.held_back(ahead) as rows:
                self.renderer.draw_nodes(table, rows, override, keep_depth, before_hook, draw_sky)
        else:
            self.renderer.draw_nodes(table, None, override, keep_depth, before_hook, draw_sky)

    def texts_of_updates(self) -> list[Text]:
        return [*self.texts.get("fixed_update", ()), *self.texts.get("update", ())]

    def drawn_texts(self) -> list[Text]:
        """This frame's texts.

        One that labels a body is drawn between the fixed steps, as that is.
        """
        texts: Sequence[Text] = self.texts_of_updates()
        if ahead := self.steps_ahead():
            texts = self.interpolation.texts_held_back(texts, ahead)
        return [*texts, *self.texts.get("draw", ())]

    def own_lighting(self) -> SceneLighting:
        if not self.lighting:
            # Late, so that a scene with no light starts no slower.
            from sandbox.graphics.lighting.scene_lighting import SceneLighting

            self.lighting = SceneLighting(
                self.ctx, self.renderer, self.assets, self.lighting_values
            )
        return self.lighting

    def update_lighting(self, viewer: Camera, hdr: bool, ambient: Sequence[float] | None) -> None:
        """Place the lights and draw their shadows.

        Call it before the nodes are drawn for that camera.
        """
        if self.lighting:
            ahead = self.steps_ahead()
            with self.interpolation.held_back(ahead) if ahead else nullcontext() as rows:
                self.lighting.update(self.root.table, rows, viewer, self.quality, hdr, ambient)
