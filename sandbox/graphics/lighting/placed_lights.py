"""The lights as they stand in the world: what lights.glsl takes of each, and its shadow."""

import math
from collections.abc import Sequence

import numpy as np

from sandbox.graphics.lighting.shadows import ShadowView, orthographic_camera, perspective_camera
from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.camera import Camera
from sandbox.world.color import as_light
from sandbox.world.light import Light
from sandbox.world.matrices import as_array, matrix_of

_SOFT_RIM = 0.25  # the share of a spot's cone over which it fades
_ARRAYS = "sandbox_lighting_places", "sandbox_lighting_colors", "sandbox_lighting_cones"
_BLACK = np.array([(0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 0, 1)], "f4")  # a row of each array


class PlacedLight:
    """One light in the world's space. It never changes: a light that has moved gets a new one."""

    def __init__(self, light: Light, row: Floats) -> None:
        self.light = light
        self.position = row[columns.POSITION].copy()
        self.direction = light.direction @ as_array(matrix_of(row.tolist()))[:3, :3]
        self.direction /= max(math.hypot(*self.direction), 1e-30)
        self.rows = _BLACK.copy()  # its own of each array
        place, color, cone = self.rows
        color[:3] = as_light(row[columns.COLOR][:3])
        if light.kind == "sun":
            place[:3] = -self.direction
        else:
            place[:] = *self.position, 1
            color[3] = max(light.range or 0, 1e-9) ** -2
        if light.angle:
            half_angle = math.radians(light.angle / 2)
            rim = math.cos(half_angle)
            inner = math.cos(half_angle * (1 - _SOFT_RIM))
            cone[:] = np.append(-self.direction, -rim) / max(inner - rim, 1e-7)
        if not math.isfinite(self.rows.sum()):  # One NaN would spoil every lit pixel.
            self.rows = np.nan_to_num(self.rows)

    def distance_from(self, eye: Floats) -> float:
        """The distance to the nearest place that it lights."""
        if self.light.kind == "sun":
            return -math.inf
        return math.dist(self.position, eye) - (self.light.range or 0)

    def shadow_camera(self, view: ShadowView) -> Camera:
        """The camera of a spot's or a sun's shadow map."""
        angle, reach = self.light.angle, self.light.range
        if angle:
            return perspective_camera(self.position, self.direction, angle, reach or 0, view)
        return orthographic_camera(self.direction, reach, view)


class PlacedLights:
    """Keeps each light as it was last placed, and places it again only when it has changed."""

    def __init__(self) -> None:
        self._known: dict[Light, tuple[object, PlacedLight]] = {}

    def place(self, lights: Sequence[Light], rows: Floats) -> list[PlacedLight]:
        """`rows` are the table's, in the world's space."""
        before = self._known
        self._known = {}
        for light in lights:
            row = rows[light.row]
            state = row.tobytes(), light.direction.tobytes(), light.range, light.angle
            known = before.get(light)
            if not known or known[0] != state:
                known = state, PlacedLight(light, row)
            self._known[light] = known
        return [placed for _, placed in self._known.values()]


def light_uniforms(lights: Sequence[PlacedLight], room: int) -> dict[str, bytes]:
    """The arrays have `room` rows, and those left over are black."""
    rows = np.array([*(light.rows for light in lights), *[_BLACK] * (room - len(lights))])
    return {name: rows[:, number].tobytes() for number, name in enumerate(_ARRAYS)}
