"""Many copies of one mesh, moved as arrays and drawn in one call."""

import numpy as np
from numpy.typing import ArrayLike

from sandbox.world.arrays import ArrayField, Floats, advance_angles, shaped, shared, with_alpha
from sandbox.world.item import Item
from sandbox.world.meshes.mesh import Mesh
from sandbox.world.rows import spun_and_scaled, with_offsets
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
        super().__init__(mesh, parent)
        if np.ndim(positions) != 2:
            raise ValueError(f"positions must be N x 3 numbers, not of shape {np.shape(positions)}")
        count = self._count = int(np.shape(positions)[0])
        spin = as_spin(spin)
        if np.shape(scale) == (count,) and (count != 3 or isinstance(scale, np.ndarray)):
            scale = np.asarray(scale)[:, None]  # one size for each instance
        if np.shape(color) == (count,) and count not in (3, 4):  # Those are RGB and RGBA.
            color = np.stack([color] * 3, axis=1)  # one grey for each instance
        self.positions = shared(positions, (count, 3), "positions")
        self.velocities = shared(velocity, (count, 3), "velocity")
        self.scales = shared(scale, (count, 3), "scale", "f4")
        self.colors = shared(with_alpha(color), (count, 4), "color", "f4")
        self.axes = shaped(spin.unit_axes((count, 3)), (count, 3), "axis", "f4")
        self.degrees_per_second = shared(spin.degrees_per_second, (count,), "a spin's rate")
        self.angles = np.zeros(count)
        self.time_scales = shared(time_scale, (count,), "time_scale")
        self._scratch = np.empty((2, count))
        self._attach()
        if self.row in self.table.items:
            self.table.batches[self.row] = self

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
        local = with_offsets(spun_and_scaled(self.scales, self.axes, self.angles), self.positions)
        return local if self.parent is None else local @ self.parent.matrix

    def advance(self, delta: float) -> None:
        count = self._count
        deltas, work = self._scratch[:, :count]
        np.multiply(self.time_scales[:count], delta, out=deltas)
        turns = np.multiply(self.degrees_per_second[:count], deltas, out=work)
        advance_angles(self.angles[:count], turns)
        velocities = self.velocities[:count]
        positions = self.positions[:count]
        if velocities.any():
            for axis in range(3):  # Column by column beats broadcasting over rows of three.
                positions[:, axis] += np.multiply(velocities[:, axis], deltas, out=work)

    def look(self) -> int:
        return id(self) if self.mesh else 0
