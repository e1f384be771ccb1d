"""One object in the scene's tree."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import ArrayField, shaped
from sandbox.world.item import IDENTITY, Item, Matrix
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.rows import (
    ANGLE,
    AXIS,
    BASIS,
    COLOR,
    POSITION,
    RATE,
    ROTATION,
    SCALE,
    TIME_SCALE,
    VELOCITY,
)
from sandbox.world.spin import UNTURNED, Rotation, Spin, as_spin, euler_rows, product, rotation_rows


class _Cell:
    def __init__(self, column: int) -> None:
        self._column = column

    def __get__(self, node: Node, owner: type) -> float:
        return node._floats[self._column]

    def __set__(self, node: Node, value: float) -> None:
        node._floats[self._column] = float(value)


class Node(Item):
    """Scaled, turned by `rotation`, spun, then moved, all in its parent's space.

    `time_scale` speeds up or slows down this node and everything under it.
    """

    position = ArrayField()
    scale = ArrayField()
    velocity = ArrayField()
    color = ArrayField(color=True)
    time_scale = _Cell(TIME_SCALE)
    angle = _Cell(ANGLE)  # degrees turned by the current spin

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
        super().__init__(mesh, parent)
        cells = self.cells
        self._floats: memoryview[float] = cells.data  # type: ignore[assignment]
        self._axis = (0.0, 1.0, 0.0)
        # The first assignment binds a field to its place in the row.
        self.position, self.scale = cells[POSITION], cells[SCALE]
        self.velocity, self.color = cells[VELOCITY], cells[COLOR]
        self.position, self.scale, self.velocity, self.color = position, scale, velocity, color
        self.time_scale, self.rotation, self.spin = time_scale, rotation, spin
        self._attach()

    @property
    def rotation(self) -> ArrayLike:
        """Degrees about X, then Y, then Z."""
        return tuple(self._floats[ROTATION])

    @rotation.setter
    def rotation(self, degrees: ArrayLike) -> None:
        x, y, z = self.cells[ROTATION] = shaped(degrees, (3,), "rotation").tolist()
        self._turn(euler_rows(x, y, z))

    @property
    def spin(self) -> Spin:
        return self._spin

    @spin.setter
    def spin(self, spin: Spin | None) -> None:
        spin = as_spin(spin)
        axis, rate = spin.unit_axes((3,)), shaped(spin.degrees_per_second, (1,), "a spin's rate")
        reached = _rotation_of(self.cells.tolist())  # The new spin starts from this pose.
        self._spin, self._axis = spin, tuple(axis.tolist())
        self._floats[RATE] = rate.item()
        self._floats[ANGLE] = 0.0
        self._turn(reached)

    def advance(self, delta: float) -> None:
        floats = self._floats
        delta *= floats[TIME_SCALE]
        floats[ANGLE] = (floats[ANGLE] + floats[RATE] * delta) % 360
        if any(floats[VELOCITY]):
            self.position += self.velocity * delta
        for child in self.children:
            child.advance(delta)

    def place(self, parent_matrix: Matrix) -> Matrix:
        local = matrix_of(self.cells.tolist())
        if parent_matrix is IDENTITY:
            return local
        world: Matrix = (
            (np.reshape(local, (4, 4)) @ np.reshape(parent_matrix, (4, 4))).ravel().tolist()
        )
        return world

    def _turn(self, basis: Rotation) -> None:
        x, y, z = self._axis
        self.cells[BASIS] = basis
        self.cells[AXIS] = [x * basis[n] + y * basis[n + 1] + z * basis[n + 2] for n in (0, 3, 6)]


def matrix_of(row: list[float]) -> Matrix:
    a, b, c, d, e, f, g, h, i = _rotation_of(row)
    across, up, out, x, y, z = row[POSITION.start : SCALE.stop]
    return (
        a * x, b * x, c * x, 0.0,
        d * y, e * y, f * y, 0.0,
        g * z, h * z, i * z, 0.0,
        across, up, out, 1.0,
    )  # fmt: skip


def _rotation_of(row: list[float]) -> Rotation:
    spun, basis = rotation_rows(*row[AXIS.start : ANGLE + 1]), row[BASIS]
    return spun if basis == UNTURNED else product(spun, basis)
