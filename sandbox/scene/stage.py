"""Everything that one run of a scene owns. `Scene` is the author's view of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sandbox.input.state import NO_KEYS, Input, Mouse
from sandbox.world.camera import Camera
from sandbox.world.node import Node

if TYPE_CHECKING:
    import moderngl

    from sandbox.gpu.profiler import Profiler
    from sandbox.graphics.assets import Assets
    from sandbox.graphics.shader import Shader
    from sandbox.scene.param import Param, Value
    from sandbox.timing.record import Size
    from sandbox.timing.time_source import TimeSource
    from sandbox.world.quality import Quality

Mode = Literal["live", "render", "bench", "compare"]


class PostEffect(NamedTuple):
    name: str
    shader: Shader
    min_level: int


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
    param_values: dict[str, Value]
    params_read: set[str] = field(default_factory=set)
    root: Node = field(default_factory=Node)
    camera: Camera = field(default_factory=Camera)
    input: Input = field(default_factory=Input)
    pressed: frozenset[str] = NO_KEYS
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    posts: list[PostEffect] = field(default_factory=list)
    shown: dict[str, object] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return self.input.keys

    @property
    def mouse(self) -> Mouse:
        return self.input.mouse

    def value_of(self, param: Param[Any]) -> Value:
        default = param.by_quality[self.quality.level] if param.by_quality else param.default
        return self.param_values.get(param.name, default)
