"""What moves the vertices of an animated model: a tree of joints, skins and morph targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sandbox.world.arrays import Floats
from sandbox.world.model.animation import Clip, Pose
from sandbox.world.rows import with_offsets
from sandbox.world.tree import Indices, Tree


class Morph(NamedTuple):
    vertices: slice
    weights: slice  # rows of the pose
    offsets: Floats  # vertices x 6 or 9 x targets: of the position, the normal and the tangent


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A bone is a joint with a bind matrix, so one joint can serve several skins."""

    tree: Tree  # of the joints, of which the first is the model itself
    rest: Pose
    fixed: Floats  # for each joint, a matrix that is applied before its pose
    joints: Indices  # of each bone
    inverse_binds: Floats

    def bones(self, pose: Pose) -> Floats:
        """Each bone's matrix, from the space of the stored vertices to the model's.

        For a pose of several moments, it is bones x moments x 4 x 4.
        """
        local = local_matrices(pose)
        for_each = (slice(None), *[None] * (local.ndim - 3))
        matrices = self.fixed[for_each] @ local
        tree = self.tree
        matrices[tree.nested] @= tree.inherited(matrices[tree.holders], np.matmul)
        return np.asarray(self.inverse_binds[for_each] @ matrices[self.joints])


class Moment(NamedTuple):
    weights: Floats  # of the morph targets
    bones: Floats


@dataclass(eq=False)
class Rig:
    """What poses a model. It keeps its last moments, since a frame needs each several times."""

    skeleton: Skeleton
    clips: Mapping[str, Clip]
    vertices: Floats  # as stored: the position, the normal and maybe the tangent
    bones: NDArray[Any]  # four for each vertex
    weights: Floats
    morphs: Sequence[Morph]
    _moments: dict[tuple[str, float], Moment] = field(default_factory=dict)

    @property
    def has_tangents(self) -> bool:
        return bool(self.vertices.shape[1] > 6)

    @cached_property
    def rest_bones(self) -> Floats:
        return self.skeleton.bones(self.skeleton.rest)

    @cached_property
    def may_mirror(self) -> bool:
        """Whether a clip may turn a part inside out, or back again."""
        rest = self.skeleton.rest["scale"]
        tracks = (track for clip in self.clips.values() for track in clip.tracks)
        scaling = (track for track in tracks if track.property == "scale")
        return any(track.values.min() < 0 or rest[track.row].min() < 0 for track in scaling)

    def moment(self, clip: str, time: float) -> Moment:
        if (clip, time) not in self._moments:
            self.work_out({clip: [time]})
        return self._moments[clip, time]

    def work_out(self, wanted: Mapping[str, Sequence[float]]) -> None:
        """Work out those times of each clip. A hundred take little longer than one."""
        if all((clip, time) in self._moments for clip in wanted for time in wanted[clip]):
            return
        self._moments = {}
        for clip, times in wanted.items():
            pose = self.clips[clip].applied(self.skeleton.rest, np.array(times, float))
            bones = self.skeleton.bones(pose)
            for place, time in enumerate(times):
                self._moments[clip, time] = Moment(pose["weights"][:, place, 0], bones[:, place])

    def morphed(self, moment: Moment) -> Floats:
        vertices = self.vertices.copy() if self.morphs else self.vertices
        for morph in self.morphs:
            offsets = morph.offsets @ moment.weights[morph.weights]
            vertices[morph.vertices, : offsets.shape[1]] += offsets
        return vertices

    def positions(self, moment: Moment, which: slice | NDArray[Any]) -> Floats:
        """The posed positions of some vertices. Drawing works these out on the GPU instead."""
        matrices = blended(moment.bones, self.bones[which], self.weights[which])
        return transformed(self.morphed(moment)[which, :3], matrices)


def blended(matrices: Floats, bones: NDArray[Any], weights: Floats) -> Floats:
    """Mix the bones' matrices by their weights, into one for each vertex."""
    return np.asarray(sum(matrices[bones[:, n]] * weights[:, n, None, None] for n in range(4)))


def transformed(points: Floats, matrices: Floats) -> Floats:
    """Transform the points by one matrix, or by one each."""
    return np.asarray(np.einsum("...i,...ij", points, matrices[..., :3, :3]) + matrices[..., 3, :3])


def local_matrices(pose: Pose) -> Floats:
    x, y, z, w = np.moveaxis(pose["rotation"], -1, 0)
    squares = x * x + y * y + z * z + w * w
    twice = 2 / np.where(squares > 0, squares, 1)
    x2, y2, z2 = x * twice, y * twice, z * twice
    turned = np.array([
        1 - y * y2 - z * z2, x * y2 + w * z2, x * z2 - w * y2,
        x * y2 - w * z2, 1 - x * x2 - z * z2, y * z2 + w * x2,
        x * z2 + w * y2, y * z2 - w * x2, 1 - x * x2 - y * y2,
    ])  # fmt: skip
    linear = np.moveaxis(turned, 0, -1).reshape(*x.shape, 3, 3) * pose["scale"][..., None]
    return with_offsets(linear, pose["translation"])
