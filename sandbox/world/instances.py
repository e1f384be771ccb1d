"""Many copies of one mesh, moved as arrays and drawn in one call."""

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import ArrayField, Floats, shaped, shared, with_alpha
from sandbox.world.item import Item, Matrix
from sandbox.world.mesh import Mesh
from sandbox.world.spin import Spin, as_spin


class Instances(Item):
    """Every array has a row for each instance, and may be written at any time.

    Only the first `count` instances move and are drawn.
    """

    positions = ArrayField()
    velocities = ArrayField()
    scales = ArrayField()
    colors = ArrayField(color=True)
    axes = ArrayField()
    degrees_per_second = ArrayField()
    angles = ArrayField()  # degrees
    time_scales = ArrayField()

    def __init__(
        self,
        mesh: Mesh,
        parent: Item | None,
        positions: ArrayLike,
        *,
        scale: ArrayLike = 1.0,
        spin: Spin | None = None,
        velocity: ArrayLike = 0.0,
        color: ArrayLike = 1.0,
        time_scale: ArrayLike = 1.0,
    ) -> None:
        if np.ndim(positions) != 2:
            raise ValueError(f"positions must be N x 3 numbers, not of shape {np.shape(positions)}")
        count = self._count = int(np.shape(positions)[0])
        spin = as_spin(spin)
        if np.shape(scale) == (count,) and (count != 3 or isinstance(scale, np.ndarray)):
            scale = np.asarray(scale)[:, None]  # one size for each instance
        self.positions = shared(positions, (count, 3), "positions")
        self.velocities = shared(velocity, (count, 3), "velocity")
        self.scales = shared(scale, (count, 3), "scale", "f4")
        self.colors = shared(with_alpha(color), (count, 4), "color", "f4")
        self.axes = shaped(spin.unit_axes((count, 3)), (count, 3), "axis", "f4")
        self.degrees_per_second = shared(spin.degrees_per_second, (count,), "a spin's rate")
        self.angles = np.zeros(count)
        self.time_scales = shared(time_scale, (count,), "time_scale")
        self._scratch = np.empty((2, count))
        super().__init__(mesh, parent)

    @property
    def count(self) -> int:
        return self._count

    @count.setter
    def count(self, value: int) -> None:
        if not 0 <= value <= len(self.positions):
            raise ValueError(f"count must be from 0 to {len(self.positions)}, not {value}")
        self._count = int(value)

    @property
    def matrices(self) -> Floats:
        """Each instance's local to world matrix, N x 4 x 4. Drawing does this on the GPU."""
        axes = (self.axes / np.linalg.norm(self.axes, axis=1, keepdims=True))[:, None, :]
        radians = np.radians(self.angles)[:, None, None]
        basis, cosine = np.identity(3), np.cos(radians)
        turned = basis * cosine + np.cross(axes, basis) * np.sin(radians)
        turned += axes.transpose(0, 2, 1) * axes * (1 - cosine)
        local = np.tile(np.identity(4), (len(axes), 1, 1))
        local[:, :3, :3] = turned * self.scales[:, :, None]
        local[:, 3, :3] = self.positions
        return local if self.parent is None else local @ self.parent.matrix

    def advance(self, delta: float) -> None:
        count = self._count
        deltas, work = self._scratch[:, :count]
        angles = self.angles[:count]
        np.multiply(self.time_scales[:count], delta, out=deltas)
        angles += np.multiply(self.degrees_per_second[:count], deltas, out=work)
        # Whole turns come off, to keep precision. np.mod would take several times as long.
        np.floor(np.multiply(angles, 1 / 360, out=work), out=work)
        angles -= np.multiply(work, 360, out=work)
        velocities, positions = self.velocities[:count], self.positions[:count]
        if velocities.any():
            for axis in range(3):  # Column by column beats broadcasting over rows of three.
                positions[:, axis] += np.multiply(velocities[:, axis], deltas, out=work)

    def tint_is_translucent(self) -> bool:
        return bool(self.colors[: self._count, 3].min(initial=1) < 1)

    def place(self, parent_matrix: Matrix) -> Matrix:
        return parent_matrix
