"""What all shaders of a frame share: the values of their automatic uniforms, and how to compile."""

import struct
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Protocol

from sandbox.glsl.heat import HeatCounting
from sandbox.graphics.held_layers import HeldLayers
from sandbox.graphics.loop_limit import LoopLimit
from sandbox.graphics.passes import View
from sandbox.graphics.slicer import Slicer
from sandbox.sizes import Size
from sandbox.world.camera import Camera
from sandbox.world.item import UniformValues

_float, _vec2, _int = struct.Struct("f").pack, struct.Struct("2f").pack, struct.Struct("i").pack


class FrameValues(Protocol):
    """What is the same for every pass of a frame."""

    @property
    def time(self) -> float: ...
    @property
    def delta(self) -> float: ...
    @property
    def mouse(self) -> tuple[float, float]:
        """The mouse's position, in fractions of the picture."""

    @property
    def level(self) -> int: ...

    def of_shadertoy(self, size: Size, textures: UniformValues) -> UniformValues:
        """`iTime` and the rest, for a shader that has those textures and draws at that size."""


@dataclass
class LightingValues:
    """What a scene's lights and sky give the shaders that include lighting.glsl."""

    defines: tuple[str, ...] = ()  # With none, those shaders leave out all code for them.
    uniforms: UniformValues = field(default_factory=dict)  # It is replaced, never changed.
    is_sky_read: bool = False


class FrameUniforms:
    """Packs a value only when a shader asks for it, and the camera's only when it has moved."""

    values: FrameValues

    def __init__(self) -> None:
        self.view = View(Camera(), (1, 1))
        self.size: Callable[[], Size] = lambda: self.view.size  # of what is drawn into
        self.attached: Collection[Any] = ()  # the textures being drawn into, which none may read
        self.is_hdr = False
        self.stand_in: Any = None  # for those
        self.is_warming_up = False  # The hooks may still change these uniforms.
        self.heat: HeatCounting | None = None  # If set, shaders are compiled to count their time.
        self.programs_changed = 0  # how often a shader has taken a new program
        self.lighting = LightingValues()
        self.held: HeldLayers | None = None
        self.loop_limit: LoopLimit | None = None
        self.slicer: Slicer | None = None
        self._pixel_scale = 1.0
        self._scaled_size = (0, 0)
        self._view_state: object = None
        self._of_view: dict[str, bytes] = {}

    @property
    def pixel_scale(self) -> float:
        """How many pixels of what is drawn into go along one of the finished picture's."""
        if self._pixel_scale == 1 or self.size() != self._scaled_size:
            return 1.0
        return self._pixel_scale

    def set_pixel_scale(self, scale: float, size: Size) -> None:
        """Set the scale for the targets of that size: the scene's own, and those that follow it."""
        self._pixel_scale = scale
        self._scaled_size = size

    def packer(self, meaning: str) -> Callable[[], bytes]:
        """A function that gives the bytes of a value which may change with each draw."""
        return {
            "time": lambda: _float(self.values.time),
            "delta": lambda: _float(self.values.delta),
            "resolution": lambda: _vec2(*self.size()),
            "pointer": lambda: _vec2(*in_pixels(self.values.mouse, self.size())),
            "level": lambda: _int(self.values.level),
        }[meaning]

    def of_view(self) -> dict[str, bytes]:
        """The bytes of the view's uniforms. It is the same object until one of them changes."""
        camera = self.view.camera
        if (state := (camera.state(), self.is_hdr)) != self._view_state:
            view = camera.view
            projection = camera.projection
            self._view_state = state
            self._of_view = {
                "u_view": view.tobytes(),
                "u_projection": projection.tobytes(),
                "u_view_projection": (view @ projection).tobytes(),
                "u_camera": camera.eye.astype("f4").tobytes(),
                "sandbox_hdr": _int(self.is_hdr),
            }
        return self._of_view


def in_pixels(point: tuple[float, float], size: Size) -> tuple[float, float]:
    return point[0] * size[0], point[1] * size[1]
