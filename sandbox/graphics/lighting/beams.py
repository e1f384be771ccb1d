"""Where a frame's lights are in the world, and the arrays that lights.glsl takes of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.color import as_light
from sandbox.world.light import Light
from sandbox.world.matrices import as_array, matrix_of

MOST_LIGHTS = 32
MOST_SHADOWS = 8
_SOFT_RIM = 0.25  # the share of a spot's cone over which it fades
_ARRAYS = "sandbox_lighting_places", "sandbox_lighting_colors", "sandbox_lighting_cones"
_BLACK = np.array([(0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 0, 1)], "f4")  # a row of each array


@dataclass(frozen=True, slots=True, eq=False)
class Beam:
    """One light, as it stands in the world."""

    light: Light
    made_from: object  # It holds while this stays the same.
    position: Floats
    direction: Floats  # of length 1
    rows: Floats  # its own of each array


class Beams:
    """It works a light's beam out again only when that light has changed."""

    def __init__(self) -> None:
        self._known: dict[Light, Beam] = {}

    def drawn(self, lights: Sequence[Light], placed: Floats, eye: Floats) -> tuple[list[Beam], int]:
        """The beams that are drawn, and how many at the front have shadows.

        `placed` has the table's rows in the world's space. Where there are too many, the suns and
        the lights that reach nearest to `eye` are kept. They stay in the order of their making, so
        that the sums do not change as the camera moves.
        """
        beams = [self._beam(light, placed[light.row]) for light in lights]
        self._known = dict(zip(lights, beams, strict=True))
        beams = _nearest(beams, MOST_LIGHTS, eye)
        shadowed = _nearest([beam for beam in beams if beam.light.shadow], MOST_SHADOWS, eye)
        return [*shadowed, *(beam for beam in beams if beam not in shadowed)], len(shadowed)

    def _beam(self, light: Light, row: Floats) -> Beam:
        made_from = row.tobytes(), light.direction.tobytes(), light.range, light.angle
        known = self._known.get(light)
        return known if known and known.made_from == made_from else _new_beam(light, row, made_from)


def _new_beam(light: Light, row: Floats, made_from: object) -> Beam:
    position = row[columns.POSITION].copy()
    direction = light.direction @ as_array(matrix_of(row.tolist()))[:3, :3]
    direction /= max(math.hypot(*direction), 1e-30)
    rows = _BLACK.copy()
    place, color, cone = rows
    color[:3] = as_light(row[columns.COLOR][:3])
    if light.kind == "sun":
        place[:3] = -direction
    else:
        place[:] = *position, 1
        color[3] = max(light.range or 0, 1e-9) ** -2
    if light.angle:
        rim = math.cos(math.radians(light.angle / 2))
        inner = math.cos(math.radians(light.angle / 2 * (1 - _SOFT_RIM)))
        cone[:] = np.append(-direction, -rim) / max(inner - rim, 1e-7)
    if not math.isfinite(rows.sum()):  # One NaN would spoil every lit pixel.
        rows = np.nan_to_num(rows)
    return Beam(light, made_from, position, direction, rows)


def _nearest(beams: list[Beam], most: int, eye: Floats) -> list[Beam]:
    def gap(beam: Beam) -> float:
        if beam.light.kind == "sun":
            return -math.inf
        return math.dist(beam.position, eye) - (beam.light.range or 0)

    if len(beams) <= most:
        return beams
    kept = set(sorted(beams, key=gap)[:most])
    return [beam for beam in beams if beam in kept]


def light_uniforms(beams: Sequence[Beam], room: int) -> dict[str, bytes]:
    """The arrays have `room` rows, and those left over are black."""
    rows = np.array([*(beam.rows for beam in beams), *[_BLACK] * (room - len(beams))])
    return {name: rows[:, number].tobytes() for number, name in enumerate(_ARRAYS)}
