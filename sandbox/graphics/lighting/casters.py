"""Where in a scene one thing can cast a shadow on another."""

from dataclasses import dataclass

import numpy as np

from sandbox.world import rows as columns
from sandbox.world.arrays import Floats
from sandbox.world.meshes.geometry import Extent, extent_of, middles_and_radii
from sandbox.world.table import Group, NodeTable


@dataclass(frozen=True)
class _Bounds:
    """A box around a group's items."""

    corners: Floats  # the lowest and the highest
    casts_shadow: bool
    is_one_plane: bool


def sphere_of_casters(table: NodeTable, rows: Floats, widest: float) -> Extent | None:
    """Every ray that is blocked on its way to a surface goes through it. None if that is not known,
    or if a quick look shows it to be wider than `widest`.

    A floor is left out, since a plane cannot shade itself. It may shade the rest, so then the
    sphere also holds what casts no shadow.
    """
    groups = table.groups()
    placed = table.placed(rows)
    casting = [group.rows for group in groups if group.item.casts_shadow]
    if (
        not casting
        or np.ptp(placed[np.concatenate(casting), columns.POSITION], axis=0).max() > widest
    ):
        return None
    if not all(map(_has_known_shape, groups)):
        return None
    boxes = [box for group in groups if (box := _bounds(group, placed, table))]
    casters = [box for box in boxes if box.casts_shadow]
    largest = max(casters, key=lambda box: extent_of(box.corners).radius, default=None)
    if largest and largest.is_one_plane:
        casters = [box for box in boxes if box is not largest]
    if not casters:
        return None
    sphere = extent_of(np.concatenate([box.corners for box in casters]))
    return sphere if 0 < sphere.radius < np.inf else None


def _has_known_shape(group: Group) -> bool:
    shader = group.item.material.shader
    return not (group.item.mesh.drawn_geometry.rig or (shader and shader.traits.shapes_itself))


def _bounds(group: Group, placed: Floats, table: NodeTable) -> _Bounds | None:
    item = group.item
    geometry = item.mesh.drawn_geometry
    is_batch = item.row in table.batches
    matrices = item.matrices[: item.count] if is_batch else columns.matrices(placed[group.rows])
    shapes = [each.mesh.drawn_geometry for each in group.members or [item]]
    parts = [number for number, part in enumerate(geometry.parts) if part.rows]
    if not (len(matrices) and parts):
        return None
    middles, radii = middles_and_radii([shape.extent(n) for shape in shapes for n in parts])
    linear = matrices[:, :3, :3]
    centres = middles.reshape(len(shapes), -1, 3) @ linear + matrices[:, None, 3, :3]
    reaches = np.linalg.norm(linear, axis=1)[:, None] * radii.reshape(len(shapes), -1, 1)
    low = (centres - reaches).min(axis=(0, 1))
    high = (centres + reaches).max(axis=(0, 1))
    is_one_plane = len(matrices) == len(parts) == 1 and geometry.extent(parts[0]).is_flat
    return _Bounds(np.array([low, high]), item.casts_shadow, is_one_plane)
