"""Where a frame's lights are in the world, and the arrays that lights.glsl takes of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.color import as_light
from sandbox.world.light import Light

MOST_LIGHTS = 32
MOST_SHADOWS = 8
_SOFT_RIM = 0.25  # the share of a spot's cone over which it fades


@dataclass(frozen=True, slots=True)
class Beam:
    """One light, as it stands in the world for one picture."""

    light: Light
    position: Floats
    direction: Floats  # of length 1
    color: Floats  # linear
    has_shadow: bool


def beams_of(lights: Sequence[Light], rows: Floats, eye: Floats) -> list[Beam]:
    """Those that are drawn, the ones with shadows first. `rows` are theirs, in the world's space.

    Where there are too many, the suns and the lights that reach nearest to `eye` are kept.
    """
    positions = rows[:, columns.POSITION]
    directions = np.array([light.direction for light in lights])
    if any(light.kind != "point" for light in lights):
        directions = (directions[:, None] @ columns.matrices(rows)[:, :3, :3])[:, 0]
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-30)
    colors = as_light(rows[:, columns.COLOR][:, :3])
    distances = np.linalg.norm(positions - eye, axis=1).tolist()

    def gap(place: int) -> float:
        light = lights[place]
        return -math.inf if light.kind == "sun" else distances[place] - (light.range or 0)

    kept = sorted(range(len(lights)), key=gap)[:MOST_LIGHTS]
    shadowed = [place for place in kept if lights[place].shadow][:MOST_SHADOWS]
    # In the order of their making, so that the sums do not change as the camera moves.
    kept.sort(key=lambda place: (place not in shadowed, place))
    return [Beam(lights[n], positions[n], directions[n], colors[n], n in shadowed) for n in kept]


def light_uniforms(beams: Sequence[Beam], room: int) -> dict[str, bytes]:
    """The arrays have `room` rows, and those left over are black."""
    places = np.tile((0.0, 1.0, 0.0, 0.0), (room, 1))
    colors = np.zeros((room, 4))
    cones = np.tile((0.0, 0.0, 0.0, 1.0), (room, 1))
    for row, beam in enumerate(beams):
        light = beam.light
        colors[row, :3] = beam.color
        if light.kind == "sun":
            places[row, :3] = -beam.direction
            continue
        places[row] = *beam.position, 1
        colors[row, 3] = max(light.range or 0, 1e-9) ** -2
        if light.angle:
            rim = math.cos(math.radians(light.angle / 2))
            inner = math.cos(math.radians(light.angle / 2 * (1 - _SOFT_RIM)))
            cones[row] = np.append(-beam.direction, -rim) / max(inner - rim, 1e-7)
    arrays = {"places": places, "colors": colors, "cones": cones}
    # One NaN would spoil every lit pixel.
    return {
        f"sandbox_lighting_{n}": np.nan_to_num(a.astype("f4")).tobytes() for n, a in arrays.items()
    }
