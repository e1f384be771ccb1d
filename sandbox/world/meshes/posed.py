"""Where the parts of an animated model are at one moment, which decides how they are drawn."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sandbox.world.arrays import Floats
from sandbox.world.meshes.geometry import Extent, Geometry, extent_of
from sandbox.world.model.rig import Rig, blended

_MOST_SAMPLES = 128  # faces of a part. The GPU poses them all; this need only be near.


class Posed:
    """Answers as a `Geometry` does, but for a clip's pose in place of the rest pose."""

    def __init__(self, geometry: Geometry, clip: str, time: float) -> None:
        assert geometry.rig
        self._geometry = geometry
        self._rig = geometry.rig
        self._moment = geometry.rig.moment(clip, time)

    def extent(self, part: int) -> Extent:
        return extent_of(self._rig.positions(self._moment, self._some_corners(part)))

    def face_centres(self, part: int) -> Floats:
        faces = self._geometry.indices_of(self._geometry.parts[part])
        first = int(faces.min())
        positions = self._rig.positions(self._moment, slice(first, int(faces.max()) + 1))
        return np.asarray(positions[faces - first].mean(axis=1))

    def is_turned_inside_out(self, part: int) -> bool:
        """Whether the part is mirrored from its rest pose, for which the order of its corners is
        right.
        """
        corners = self._some_corners(part)
        at_rest = self._is_mirrored(self._rig.rest_bones, corners)
        return self._is_mirrored(self._moment.bones, corners) != at_rest

    def _is_mirrored(self, bones: Floats, corners: NDArray[Any]) -> bool:
        matrices = blended(bones, self._rig.bones[corners], self._rig.weights[corners])
        return bool((np.linalg.det(matrices[:, :3, :3]) < 0).mean() > 0.5)

    def _some_corners(self, part: int) -> NDArray[Any]:
        faces = self._geometry.indices_of(self._geometry.parts[part])
        return faces[:: 1 + len(faces) // _MOST_SAMPLES].ravel()


def work_out_poses(items: Iterable[Any]) -> None:
    """Pose all the items that share a rig at once, before each is asked for on its own."""
    wanted: dict[Rig, dict[str, list[float]]] = {}
    for item in items:
        rig = item.mesh.drawn_geometry.rig if item.mesh and item.visible else None
        if rig and item.clip in rig.clips:
            wanted.setdefault(rig, {}).setdefault(item.clip, []).append(item.clip_time)
    for rig, times in wanted.items():
        rig.work_out(times)


def as_posed(geometry: Geometry, clip: str | None, time: float) -> Geometry | Posed:
    if geometry.rig and clip is not None and clip in geometry.rig.clips:
        return Posed(geometry, clip, time)
    return geometry
