"""Everything that one run of a scene owns. `Scene` is the author's view of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np

from sandbox.input.state import NO_KEYS, InputState, Mouse
from sandbox.world.camera import Camera
from sandbox.world.node import Node
from sandbox.world.text import Text

if TYPE_CHECKING:  # Importing `Scene` needs no OpenGL.
    import moderngl

    from sandbox.graphics.assets import Assets
    from sandbox.graphics.framebuffer import Framebuffer
    from sandbox.graphics.shader import Shader
    from sandbox.measure.profiler import Profiler
    from sandbox.quality.levels import Quality
    from sandbox.scene.param import ParamValues
    from sandbox.sizes import Size
    from sandbox.timing.time_source import TimeSource

Mode = Literal["live", "render", "bench", "compare", "profile"]


@dataclass(eq=False)
class Stage:
    ctx: moderngl.Context
    assets: Assets
    profiler: Profiler
    time: TimeSource
    mode: Mode
    quality: Quality
    target: moderngl.Framebuffer
    size: Size
    params: ParamValues
    input: InputState
    root: Node = field(default_factory=Node)
    camera: Camera = field(default_factory=Camera)
    pressed: frozenset[str] = NO_KEYS
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    posts: list[tuple[Shader, int]] = field(default_factory=list)  # with their lowest levels
    # The scene's own, and whether each follows `size`.
    framebuffers: WeakKeyDictionary[Framebuffer, bool] = field(default_factory=WeakKeyDictionary)
    draw_nodes: Callable[[moderngl.Framebuffer, Camera, Shader | None], None] = field(init=False)
    hook: str = "update"  # or "fixed_update" or "draw": each one's texts last until it runs again
    texts: dict[str, list[Text]] = field(default_factory=dict)
    buffers: dict[str, Callable[[], moderngl.Texture]] = field(default_factory=dict)  # to inspect
    date: float | None = None  # of this frame in a live run, if the scene wants it; 0 asks for it
    shown: dict[str, object] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return self.input.keys

    @property
    def mouse(self) -> Mouse:
        return self.input.mouse

    def move(self, delta: float) -> None:
        """Apply spin and velocity. They are exact over any length of time."""
        self.root.table.advance(delta)
