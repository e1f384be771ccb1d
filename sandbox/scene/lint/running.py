"""The mistakes that only a running scene shows: misspelt attributes, and NaN positions."""

import numpy as np

from sandbox.hints import warn_once
from sandbox.scene.lint.attributes import Suspects, check_attributes
from sandbox.scene.stage import Stage
from sandbox.world import rows as columns
from sandbox.world.camera import Camera
from sandbox.world.item import Item
from sandbox.world.table import NodeTable

_FIELDS = {"position": columns.POSITION, "scale": columns.SCALE, "rotation": columns.ROTATION}
_ADVICE = "look for a division by zero, as in normalising a vector of length 0"


def check_running(stage: Stage, suspects: Suspects, scene_file: str) -> None:
    """This looks at every node, so call it only now and then."""
    table = stage.root.table
    _check_numbers(table, stage.camera, scene_file)
    if suspects:
        given = stage.camera, stage.time, stage.input.mouse
        check_attributes(suspects, [*given, *stage.attributes.values(), *table.items.values()])


def _check_numbers(table: NodeTable, camera: Camera, scene_file: str) -> None:
    rows = table.rows()
    for field, cells in _FIELDS.items():
        is_bad = ~np.isfinite(rows[:, cells]).all(axis=1) & (table.serials > 0)
        for row in np.flatnonzero(is_bad)[:1].tolist():
            _warn_of(table.items[row], field, scene_file)
    for batch in table.batches.values():
        if not np.isfinite(batch.positions[: batch.count]).all():
            _warn_of(batch, "position", scene_file)
    if not np.isfinite([camera.position, camera.target]).all():
        warn_once(
            f"the camera's position or target is NaN, so nothing is seen; {_ADVICE}", scene_file
        )


def _warn_of(item: Item, field: str, scene_file: str) -> None:
    place = item.site.full_place if item.site else scene_file
    warn_once(
        f"what was added here has a NaN or infinite {field}, so it is not drawn; {_ADVICE}", place
    )
