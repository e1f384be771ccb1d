"""Shadow maps: where each looks from, and its tile of one depth texture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sandbox.quality.levels import Quality
from sandbox.sizes import Rectangle, Size
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera, axes_along
from sandbox.world.meshes.geometry import Extent

_FULL_SIZE_MAPS = 4  # With more, each has half the width.
_LEAST_REACH = 15.0  # of a sun's shadows, unless it has a range
_REACH_BY_TARGET = 2.5  # times the distance to the camera's target
_DEPTH = 20  # in radii, each way along a sun's light: what is that far off still casts a shadow
_DEPTH_OF_FITTED = 500  # A plane that was left out of the sphere may be far off, as a roof is.
_NEAREST = 1 / 1000  # of a spot's reach. Any nearer, and 24 bits of depth would not do.
_MUCH_LARGER = 5
_LEAST_GAIN = 4  # in sharpness, for which a sun's map is fitted to the casters
_IDENTITY = np.identity(4)
_TO_UNIT_CUBE = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 1, 1, 2]]) / 2


@dataclass(frozen=True)
class Atlas:
    """The layout of the maps in the depth texture. `tile` is the width of one, in texels."""

    tile: int
    columns: int
    rows: int

    @classmethod
    def of(cls, maps: int, quality: Quality) -> "Atlas":
        tile = quality.shadow_size
        if maps > _FULL_SIZE_MAPS:
            tile //= 2
        columns = math.ceil(math.sqrt(maps))
        return cls(tile, columns, rows=math.ceil(maps / columns))

    @property
    def size(self) -> Size:
        return self.columns * self.tile, self.rows * self.tile

    def viewport(self, number: int) -> Rectangle:
        row, column = divmod(number, self.columns)
        return column * self.tile, row * self.tile, self.tile, self.tile


@dataclass
class ShadowView:
    """What the shadow maps of one view are fitted to."""

    viewer: Camera
    tile: int
    find_casters: Callable[[float], Extent | None]
    follows_casters: bool = False  # A map depends on where the nodes are.

    def casters(self, widest: float) -> Extent | None:
        """This takes time, so ask only where the view is much smaller than what a map covers."""
        self.follows_casters = True
        return self.find_casters(widest)

    @property
    def distance(self) -> float:
        return math.dist(self.viewer.target, self.viewer.position)


def perspective_camera(
    position: Floats, direction: Floats, angle: float, reach: float, view: ShadowView
) -> Camera:
    """The camera for a cone of light, whose whole width is `angle` degrees."""
    reach = max(reach, 1e-6)
    if reach > _MUCH_LARGER * view.distance and (sphere := view.casters(reach)):
        reach = min(reach, _in_steps(math.dist(sphere.centre, position) + sphere.radius))
    fov = min(175.0, 1.08 * angle)  # Shadows fade at the map's edge.
    return Camera(position, position + direction, fov, near=reach * _NEAREST, far=reach)


def shadow_uniforms(cameras: Sequence[Camera], atlas: Atlas, room: int) -> dict[str, bytes]:
    views = np.full((room, 4, 4), _IDENTITY, "f4")
    tiles = np.zeros((room, 4), "f4")
    texels = np.zeros(room, "f4")
    whole = atlas.size * 2
    for number, camera in enumerate(cameras):
        views[number] = camera.view_projection @ _TO_UNIT_CUBE
        tiles[number] = np.divide(atlas.viewport(number), whole)
        width = camera.height or 2 * math.tan(math.radians(camera.fov / 2))
        texels[number] = width / atlas.tile
    arrays = {"views": views, "tiles": tiles, "texels": texels}
    return {f"sandbox_lighting_{name}": array.tobytes() for name, array in arrays.items()}


def orthographic_camera(direction: Floats, given_reach: float | None, view: ShadowView) -> Camera:
    """The camera for parallel light, which covers the near part of the view.

    It moves by whole texels, or the shadows' edges would crawl.
    """
    viewer = view.viewer
    to_target = viewer.target - viewer.position
    distance = view.distance
    if viewer.height is None:
        reach = given_reach or _in_steps(max(_LEAST_REACH, _REACH_BY_TARGET * distance))
        centre: Floats = viewer.eye + to_target / (distance or 1) * reach / 2
        width = math.tan(math.radians(viewer.fov / 2)) * max(1.0, viewer.aspect)
        radius = reach * min(1.0, max(0.55, 0.75 * width))
    else:
        centre = viewer.target.astype("f8")
        radius = given_reach or _in_steps(viewer.height * max(1.0, viewer.aspect))
    depth = _DEPTH * radius
    is_close = _MUCH_LARGER * (viewer.height or distance) < (given_reach or _LEAST_REACH)
    widest = 2 * radius / _LEAST_GAIN
    sphere = view.casters(widest) if is_close else None
    if sphere and 2 * sphere.radius < widest:
        centre = sphere.centre
        radius = _in_steps(1.1 * sphere.radius)  # Shadows fade at the map's edge.
        depth = min(depth, _DEPTH_OF_FITTED * radius)
    axes = np.array(axes_along(*(-direction).tolist())).T
    texel = 2 * radius / view.tile
    centre = axes @ (np.round(centre @ axes / texel) * texel)
    return Camera(centre, centre + direction * radius, height=2 * radius, near=-depth, far=depth)


def _in_steps(length: float) -> float:
    """The length is rounded up, so that the map keeps its size through a small change."""
    return math.pow(2, math.ceil(4 * math.log2(max(length, 1e-9))) / 4)
