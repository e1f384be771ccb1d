"""One object in the scene's tree."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from sandbox.world.arrays import Floats, floats, rgba
from sandbox.world.item import Item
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
from sandbox.world.spin import (
    NO_SPIN,
    Rotation,
    Spin,
    as_spin,
    euler_rows,
    product,
    rotation_rows,
)

ZERO = 0.0
ONE = 1.0

_CELL_BYTES = 8
_BASIS_OFFSET = BASIS.start * _CELL_BYTES
_AXIS_OFFSET = AXIS.start * _CELL_BYTES
_ROTATION_OFFSET = ROTATION.start * _CELL_BYTES
_write_3 = struct.Struct("3d").pack_into
_write_4 = struct.Struct("4d").pack_into
_write_9 = struct.Struct("9d").pack_into


class _Cell:
    """One number of the node's row, as an attribute."""

    def __init__(self, column: int) -> None:
        self._column = column

    def __get__(self, node: Node, owner: type) -> float:
        return node._floats[self._column]

    def __set__(self, node: Node, value: float) -> None:
        node._floats[self._column] = float(value)


class _Vector:
    """A view of some of the node's cells. Assigning to it fills them."""

    def __init__(self, columns: slice) -> None:
        self._offset = columns.start * _CELL_BYTES

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    if TYPE_CHECKING:  # Without it, Python reads the node's own attribute, at full speed.

        def __get__(self, node: Node, owner: type) -> Floats: ...

    def __set__(self, node: Node, value: ArrayLike) -> None:
        if value is not node.__dict__[self._name]:  # as after `node.position += step`
            x, y, z = floats(value, 3, self._name)
            _write_3(node._floats, self._offset, x, y, z)


class _Color(_Vector):
    def __set__(self, node: Node, value: ArrayLike) -> None:
        red, green, blue, alpha = rgba(value)
        _write_4(node._floats, self._offset, red, green, blue, alpha)


class Node(Item):
    """Scaled, turned by `rotation`, spun, then moved, all in its parent's space.

    `time_scale` speeds up or slows down this node and everything under it.
    """

    position = _Vector(POSITION)
    scale = _Vector(SCALE)
    velocity = _Vector(VELOCITY)
    color = _Color(COLOR)
    time_scale = _Cell(TIME_SCALE)
    angle = _Cell(ANGLE)  # degrees turned by the current spin

    _spin = NO_SPIN
    _axis: Sequence[float] = (0.0, 1.0, 0.0)

    def __init__(
        self,
        mesh: Mesh | None = None,
        parent: Node | None = None,
        *,
        position: ArrayLike = ZERO,
        scale: ArrayLike = ONE,
        rotation: ArrayLike = ZERO,
        spin: Spin | None = None,
        velocity: ArrayLike = ZERO,
        color: ArrayLike = ONE,
        time_scale: float = ONE,
    ) -> None:
        super().__init__(mesh, parent)
        cells = self.cells
        self._floats: memoryview[float] = cells.data  # type: ignore[assignment]
        views = self.__dict__
        views["position"] = cells[POSITION]
        views["scale"] = cells[SCALE]
        views["velocity"] = cells[VELOCITY]
        views["color"] = cells[COLOR]
        # A new row already has the defaults.
        if position is not ZERO:
            self.position = position
        if scale is not ONE:
            self.scale = scale
        if velocity is not ZERO:
            self.velocity = velocity
        if color is not ONE:
            self.color = color
        if time_scale is not ONE:
            self.time_scale = time_scale
        if rotation is not ZERO:
            self.rotation = rotation
        if spin is not None:
            self.spin = spin
        self._attach()

    @property
    def rotation(self) -> ArrayLike:
        """Degrees about X, then Y, then Z."""
        return tuple(self._floats[ROTATION])

    @rotation.setter
    def rotation(self, degrees: ArrayLike) -> None:
        x, y, z = floats(degrees, 3, "rotation")
        _write_3(self._floats, _ROTATION_OFFSET, x, y, z)
        self._turn(euler_rows(x, y, z))

    @property
    def spin(self) -> Spin:
        return self._spin

    @spin.setter
    def spin(self, spin: Spin | None) -> None:
        spin = as_spin(spin)
        self._axis, rate = spin.of_one()
        reached: Rotation = self._floats[BASIS]
        # The new spin starts from the pose that the old one has reached.
        if angle := self._floats[ANGLE]:
            x, y, z = self._floats[AXIS]
            reached = product(rotation_rows(x, y, z, angle), reached)
        self._spin = spin
        self._floats[RATE] = rate
        self._floats[ANGLE] = 0.0
        self._turn(reached)

    def advance(self, delta: float) -> None:
        cells = self._floats
        delta *= cells[TIME_SCALE]
        cells[ANGLE] = (cells[ANGLE] + cells[RATE] * delta) % 360
        if any(cells[VELOCITY]):
            self.position += self.velocity * delta
        for child in self.children:
            child.advance(delta)

    def _turn(self, basis: Rotation) -> None:
        x, y, z = self._axis
        a, b, c, d, e, f, g, h, i = basis
        _write_9(self._floats, _BASIS_OFFSET, a, b, c, d, e, f, g, h, i)
        axis = x * a + y * b + z * c, x * d + y * e + z * f, x * g + y * h + z * i
        _write_3(self._floats, _AXIS_OFFSET, *axis)
