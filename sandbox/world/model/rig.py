"""What moves the vertices of an animated model: a tree of joints, skins and morph targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
        """Each one's matrix, from the space of the vertices as they are stored to the model's."""
        matrices, tree = self.fixed @ local_matrices(pose), self.tree
        matrices[tree.nested] @= tree.inherited(matrices[tree.holders], np.matmul)
        return np.asarray(self.inverse_binds @ matrices[self.joints])


class Moment(NamedTuple):
    clip: str
    time: float
    pose: Pose
    bones: Floats


@dataclass(eq=False)
class Rig:
    """It keeps the last moment that it was asked for, which a frame needs several times."""

    skeleton: Skeleton
    clips: Mapping[str, Clip]
    vertices: Floats  # as stored: the position, the normal and maybe the tangent
    bones: NDArray[Any]  # four for each vertex
    weights: Floats
    morphs: Sequence[Morph]
    _last: Moment | None = None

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
        last = self._last
        if last is None or (last.clip, last.time) != (clip, time):
            pose = self.clips[clip].applied(self.skeleton.rest, time)
            last = self._last = Moment(clip, time, pose, self.skeleton.bones(pose))
        return last

    def morphed(self, pose: Pose) -> Floats:
        vertices = self.vertices.copy() if self.morphs else self.vertices
        for morph in self.morphs:
            offsets = morph.offsets @ pose["weights"][morph.weights, 0]
            vertices[morph.vertices, : offsets.shape[1]] += offsets
        return vertices

    def positions(self, moment: Moment, which: slice | NDArray[Any]) -> Floats:
        """Drawing does this on the GPU."""
        matrices = blended(moment.bones, self.bones[which], self.weights[which])
        return transformed(self.morphed(moment.pose)[which, :3], matrices)


def blended(matrices: Floats, bones: NDArray[Any], weights: Floats) -> Floats:
    """A matrix for each vertex."""
    return np.asarray(sum(matrices[bones[:, n]] * weights[:, n, None, None] for n in range(4)))


def transformed(points: Floats, matrices: Floats) -> Floats:
    """By one matrix, or by one each."""
    return np.asarray(np.einsum("...i,...ij", points, matrices[..., :3, :3]) + matrices[..., 3, :3])


def local_matrices(pose: Pose) -> Floats:
    lengths = np.linalg.norm(pose["rotation"], axis=1, keepdims=True)
    quaternions = (pose["rotation"] / np.where(lengths > 0, lengths, 1))[:, None]
    axes, identity = quaternions[..., :3], np.identity(3)
    twice = 2 * np.cross(axes, identity)
    turned = identity + quaternions[..., 3:] * twice + np.cross(axes, twice)
    return with_offsets(turned * pose["scale"][:, :, None], pose["translation"])
