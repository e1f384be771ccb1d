"""One object in the scene's tree."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import ArrayField, Floats, shaped, with_alpha
from sandbox.world.item import IDENTITY, Item, Matrix
from sandbox.world.mesh import Mesh
from sandbox.world.spin import Spin, as_spin, rotation_matrix, rotation_rows


class Node(Item):
    """Scaled, turned by `rotation`, spun, then moved, all in its parent's space.

    `time_scale` speeds up or slows down this node and everything under it.
    """

    position = ArrayField()
    scale = ArrayField()
    velocity = ArrayField()
    color = ArrayField(color=True)

    def __init__(
        self,
        mesh: Mesh | None = None,
        parent: Node | None = None,
        *,
        position: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        rotation: ArrayLike = 0.0,
        spin: Spin | None = None,
        velocity: ArrayLike = 0.0,
        color: ArrayLike = 1.0,
        time_scale: float = 1.0,
    ) -> None:
        # Doubles, so that a tiny step still counts after a week of large ones.
        self.position = shaped(position, (3,), "position")
        self.scale = shaped(scale, (3,), "scale")
        self.velocity = shaped(velocity, (3,), "velocity")
        self.color = shaped(with_alpha(color), (4,), "color", "f4")
        self.time_scale = float(time_scale)
        self.angle = 0.0  # degrees turned by the current spin
        self.rotation = rotation
        self.spin = spin
        super().__init__(mesh, parent)

    @property
    def rotation(self) -> ArrayLike:
        """Degrees about X, then Y, then Z."""
        return self._rotation

    @rotation.setter
    def rotation(self, degrees: ArrayLike) -> None:
        x, y, z = self._rotation = tuple(shaped(degrees, (3,), "rotation").tolist())
        self._orientation: Floats | None = None
        if x or y or z:
            about_x, about_y = rotation_matrix(1, 0, 0, x), rotation_matrix(0, 1, 0, y)
            self._orientation = about_x @ about_y @ rotation_matrix(0, 0, 1, z)

    @property
    def spin(self) -> Spin:
        return self._spin

    @spin.setter
    def spin(self, spin: Spin | None) -> None:
        if self.angle:  # The new spin starts from the pose that the old one reached.
            self._orientation = np.array(self._rotation_rows()).reshape(3, 3)
            self.angle = 0.0
        self._spin = as_spin(spin)
        self._axis: tuple[float, float, float] = tuple(self._spin.unit_axes((3,)).tolist())
        self._rate: float = shaped(self._spin.degrees_per_second, (1,), "a spin's rate").item()

    def advance(self, delta: float) -> None:
        delta *= self.time_scale
        self.angle = (self.angle + self._rate * delta) % 360
        velocity = self.velocity
        if any(velocity.tolist()):
            self.position += velocity * delta
        for child in self.children:
            child.advance(delta)

    def tint_is_translucent(self) -> bool:
        return self.color.item(3) < 1

    def place(self, parent_matrix: Matrix) -> Matrix:
        a, b, c, d, e, f, g, h, i = self._rotation_rows()
        x, y, z = self.scale.tolist()
        across, up, out = self.position.tolist()
        local = (
            a * x, b * x, c * x, 0.0,
            d * y, e * y, f * y, 0.0,
            g * z, h * z, i * z, 0.0,
            across, up, out, 1.0,
        )  # fmt: skip
        if parent_matrix is IDENTITY:
            return local
        world: Matrix = (
            (np.reshape(local, (4, 4)) @ np.reshape(parent_matrix, (4, 4))).ravel().tolist()
        )
        return world

    def _rotation_rows(self) -> tuple[float, ...]:
        if self._orientation is None:
            return rotation_rows(*self._axis, self.angle)
        turned = self._orientation @ rotation_matrix(*self._axis, self.angle)
        return tuple(turned.ravel().tolist())
