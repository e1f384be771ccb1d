"""Where the scene is seen from."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pyrr import matrix44

from sandbox.world.arrays import ArrayField, Floats, shaped

Vector = tuple[float, float, float]

SPEED = 10.0  # units a second
MAX_PITCH = math.radians(89)
MIN_DISTANCE, MAX_DISTANCE = 0.05, 1e6
_STRAIGHT = 1e-9  # Nearer than this to the vertical, a view has no heading.


@dataclass
class CameraMoves:
    """What the user did, apart from where the scene put the camera, so that it can be redone."""

    shift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    pitch: float = 0.0
    zoom: float = 1.0


class Camera:
    """Looks from `position` at `target`, with +Y up. `fov` is vertical, in degrees.

    With a `height`, it is orthographic, and sees that many units from bottom to top.
    """

    position = ArrayField()
    target = ArrayField()

    def __init__(
        self,
        position: ArrayLike = (0.0, 1.5, 3.5),
        target: ArrayLike = 0.0,
        fov: float = 45.0,
        *,
        height: float | None = None,
        near: float = 0.1,
        far: float = 1000.0,
    ) -> None:
        self.position = shaped(position, (3,), "position")
        self.target = shaped(target, (3,), "target")
        self.fov = fov
        self.height = height
        self.near = near
        self.far = far
        self.aspect = 1.0  # that of the target that it last drew into
        self.moves = CameraMoves()
        self.jitter = (0.0, 0.0)  # by how much the picture is moved, in halves of its size
        self.lag: Floats | None = None  # of the position and the target, between fixed steps

    @property
    def eye(self) -> Floats:
        """Where this frame is seen from."""
        return self.position if self.lag is None else self.position - self.lag[0]

    @property
    def view(self) -> Floats:
        """The view matrix.

        pyrr would take 160 µs, and give NaN when looking straight up or down.
        """
        eye = self.eye
        target = self.target if self.lag is None else self.target - self.lag[1]
        right, up, back = axes_along(*(eye - target).tolist())
        x, y, z = eye.tolist()
        offsets = [-(x * a + y * b + z * c) for a, b, c in (right, up, back)]
        return np.array([*zip(right, up, back, (0, 0, 0), strict=True), (*offsets, 1)], "f4")

    @property
    def projection(self) -> Floats:
        height = None if self.height is None else float(self.height)
        matrix = _projection(
            float(self.fov), height, self.aspect, float(self.near), float(self.far)
        )
        if any(self.jitter):
            matrix = matrix.copy()
            matrix[:, :2] += matrix[:, 3:] * self.jitter
        return matrix.astype("f4")

    @property
    def view_projection(self) -> Floats:
        return self.view @ self.projection

    def ray(self, point: ArrayLike) -> tuple[Floats, Floats]:
        """The origin and the unit direction of what is seen at `point`, which runs from 0 to 1 as
        `mouse.position` does.
        """
        right, up, back = self.view[:3, :3].T.astype("f8")
        across, down_to_up = shaped(point, (2,), "a point") - 0.5
        offset = across * self.aspect * right + down_to_up * up
        if self.height is not None:
            return self.eye + self.height * offset, -back
        direction = 2 * math.tan(math.radians(self.fov / 2)) * offset - back
        return self.eye.copy(), direction / np.linalg.norm(direction)

    def state(self) -> object:
        """A value that stays equal for as long as `view` and `projection` do."""
        pose = self.position.tobytes(), self.target.tobytes()
        return (
            pose,
            self.lag is None or self.lag.tobytes(),
            self.fov,
            self.height,
            self.aspect,
            self.near,
            self.far,
            self.jitter,
        )

    def move(self, right: float, forward: float, seconds: float) -> None:
        """Travel level with the ground, at `SPEED` in any direction."""
        yaw, _, _ = self._polar()
        sin, cos = math.sin(yaw), math.cos(yaw)
        heading = np.array([right * cos - forward * sin, 0.0, -right * sin - forward * cos])
        self._shift(heading * SPEED * seconds / (math.hypot(right, forward) or 1))

    def orbit(self, yaw: float = 0.0, pitch: float = 0.0, zoom: float = 1.0) -> None:
        """Swing around the target by radians, and multiply the distance to it by `zoom`."""
        old_yaw, old_pitch, old_distance = self._polar()
        new_pitch = min(MAX_PITCH, max(-MAX_PITCH, old_pitch + pitch))
        distance = min(MAX_DISTANCE, max(MIN_DISTANCE, old_distance * zoom))
        level = math.cos(new_pitch)
        direction = (
            math.sin(old_yaw + yaw) * level,
            math.sin(new_pitch),
            math.cos(old_yaw + yaw) * level,
        )
        self.position = self.target + distance * np.array(direction)
        if self.height is not None:  # Coming nearer would show no change.
            self.height *= distance / old_distance
        self.moves.yaw += yaw
        self.moves.pitch += new_pitch - old_pitch
        self.moves.zoom *= distance / old_distance

    def redo(self, moves: CameraMoves) -> None:
        self._shift(np.array(moves.shift))
        if moves.yaw or moves.pitch or moves.zoom != 1:
            self.orbit(moves.yaw, moves.pitch, moves.zoom)

    def change_moves(self, moves: CameraMoves) -> None:
        """Be as if the user had made those in place of the ones so far."""
        own = self.moves
        x, y, z = np.subtract(moves.shift, own.shift).tolist()
        turns = moves.yaw - own.yaw, moves.pitch - own.pitch
        self.redo(CameraMoves((x, y, z), *turns, moves.zoom / own.zoom))
        self.moves = replace(moves)

    def _shift(self, offset: Floats) -> None:
        self.position += offset
        self.target += offset
        x, y, z = (self.moves.shift + offset).tolist()
        self.moves.shift = x, y, z

    def _polar(self) -> tuple[float, float, float]:
        x, y, z = (self.position - self.target).tolist()
        return math.atan2(x, z), math.atan2(y, math.hypot(x, z)), math.hypot(x, y, z) or 1.0


def axes_along(x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """The right, up and back of a view whose eye is that far from its target."""
    distance = math.hypot(x, y, z)
    level = math.hypot(x, z)
    back = (x / distance, y / distance, z / distance) if distance else (0.0, 0.0, 1.0)
    if level > _STRAIGHT:
        right = z / level, 0.0, -x / level
    else:  # The top of the picture is then towards -Z.
        right = -1.0 if y < 0 else 1.0, 0.0, 0.0
    up = back[1] * right[2], back[2] * right[0] - back[0] * right[2], -back[1] * right[0]
    return right, up, back


@lru_cache(maxsize=32)
def _projection(fov: float, height: float | None, aspect: float, near: float, far: float) -> Floats:
    if height is None:
        return np.asarray(matrix44.create_perspective_projection(fov, aspect, near, far))
    right = height * aspect / 2
    top = height / 2
    return np.asarray(matrix44.create_orthogonal_projection(-right, right, -top, top, near, far))
