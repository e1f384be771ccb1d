"""Generated meshes for the sweep."""

import numpy as np

from sandbox import Mesh, sphere
from sandbox.world.meshes.geometry import Geometry
from sandbox.world.model.animation import Clip, KeyframeTrack, Pose
from sandbox.world.model.rig import Rig, Skeleton
from sandbox.world.tree import Tree

JOINTS = 26
_KEYS = 24


def tetrahedron(seed: int) -> Mesh:
    corners = 0.05 * np.random.default_rng(seed).normal(size=(4, 3))
    return Mesh(corners, indices=[(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])


def animal() -> Mesh:
    """With as many joints, keys and triangles as the fox among glTF's sample models."""
    rng = np.random.default_rng(0)
    body = sphere(0.1, 24).geometry
    count = len(body.arrays["positions"])
    rest: Pose = {
        "translation": np.zeros((JOINTS, 3)),
        "rotation": np.tile([0.0, 0, 0, 1], (JOINTS, 1)),
        "scale": np.ones((JOINTS, 3)),
        "weights": np.zeros((0, 1)),
    }
    times = np.linspace(0, 1, _KEYS)
    turns = rng.normal((0, 0, 0, 1), 0.05, (JOINTS, _KEYS, 4))
    tracks = [
        KeyframeTrack("rotation", "LINEAR", row, times, turns[row], 1.0) for row in range(1, JOINTS)
    ]
    tracks.append(KeyframeTrack("translation", "LINEAR", 1, times, 0.1 * turns[0, :, :3], 1.0))
    unmoved = np.tile(np.identity(4), (JOINTS, 1, 1))
    joints = np.arange(JOINTS)
    skeleton = Skeleton(Tree(np.maximum(0, joints - 3)), rest, unmoved, joints, unmoved)
    vertices = np.hstack([body.arrays["positions"], body.arrays["normals"]])
    bones = rng.integers(JOINTS, size=(count, 4))
    rig = Rig(skeleton, {"walk": Clip(tracks)}, vertices, bones, np.full((count, 4), 0.25), [])
    return Mesh.of(Geometry(body.arrays, body.mode, body.parts, body.closed, rig))
