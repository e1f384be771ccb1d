"""What a model file says its surfaces are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sandbox.world.arrays import Floats, Pixels

Wrap = Literal["repeat", "clamp", "mirror"]
Shrinking = Literal["nearest", "linear"]  # with no mipmaps, as palettes and atlases need


@dataclass(frozen=True, eq=False)
class Map:
    """An image, and how it is sampled."""

    pixels: Pixels
    wraps: tuple[Wrap, Wrap] = ("repeat", "repeat")
    is_blocky: bool = False  # when it is enlarged
    shrinking: Shrinking | None = None  # None leaves that to the quality level


class PlacedMap(NamedTuple):
    map: Map
    from_uvs: Floats  # 3 x 3, applied to the row (u, v, 1)
    uses_second_uvs: bool


@dataclass(frozen=True, eq=False)
class PbrSurface:
    """glTF's metal and roughness material. Its base colour is in the mesh's `colors`."""

    metallic: float = 1.0
    roughness: float = 1.0
    emissive: tuple[float, ...] = (0.0, 0.0, 0.0)  # linear
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    cutoff: float | None = None  # Below this alpha it is a hole, and above it is opaque.
    blends: bool = False
    double_sided: bool = False
    unlit: bool = False
    # By what they give: color, metal_roughness, normal, occlusion or emissive.
    maps: Mapping[str, PlacedMap] = field(default_factory=dict)
