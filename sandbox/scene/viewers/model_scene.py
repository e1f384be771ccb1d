"""A model file as a scene: framed, lit, and playing its first clip."""

from pathlib import Path

import numpy as np

from sandbox.assets.models.load import load_model
from sandbox.scene.param import Param
from sandbox.scene.scene import Scene
from sandbox.world.arrays import Floats
from sandbox.world.meshes.geometry import Geometry, face_normals

RADIUS = 4.0  # Models come at any scale; this one suits the camera's speed and depth range.

_AT_REST = "rest pose"
_SAMPLES = 200_000  # faces, to tell which way a model looks


def model_scene(path: Path) -> type[Scene]:
    mesh = load_model(path)
    if not mesh.clips:
        # In doubles: a scan in map coordinates is too far from the origin for the GPU's floats.
        centre, scale = _framing(mesh.geometry.arrays["positions"])
        mesh.positions = (mesh.geometry.arrays["positions"] - centre) * scale
    geometry = mesh.geometry
    clips = [*mesh.clips, _AT_REST]
    direction = _viewing_direction(geometry)

    class ModelScene(Scene):
        background = (0.13, 0.145, 0.18)
        bloom = 0.0
        if mesh.clips:
            clip = Param(clips[0], choices=clips)

        def setup(self) -> None:
            clip = self.clip if mesh.clips and self.clip != _AT_REST else None
            centre, scale = _framing(_reach(geometry, clip))
            self.add(mesh, -centre * scale, scale=scale, name=path.name, clip=clip)
            half_height = np.radians(self.camera.fov / 2)
            half_view = min(half_height, np.arctan(np.tan(half_height) * self.camera.aspect))
            self.camera.position = direction * 1.08 * RADIUS / np.sin(half_view)
            self.show(mesh.mode, f"{len(geometry.arrays['indices']):,}")

    return ModelScene


def _reach(geometry: Geometry, clip: str | None) -> Floats:
    """A sample of the positions that the vertices take during a clip."""
    if not (geometry.rig and clip):
        return geometry.arrays["positions"]
    rig = geometry.rig
    some = slice(None, None, 1 + len(rig.vertices) // 5000)
    times = np.linspace(0, 0.999 * rig.clips[clip].duration, 24)
    return np.concatenate([rig.positions(rig.moment(clip, time), some) for time in times])


def _framing(points: Floats) -> tuple[Floats, float]:
    """The centre of the points, and the scale that fits them to the view."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    offsets = points - centre
    return centre, RADIUS / (float(np.einsum("ij,ij->i", offsets, offsets).max()) ** 0.5 or 1)


def _viewing_direction(geometry: Geometry) -> Floats:
    """Look from the front right, unless most faces look one way, as in a room or a relief."""
    direction = np.array([0.56, 0.36, 0.746])
    if geometry.mode == "triangles":
        rows = geometry.arrays["indices"]
        faces = face_normals(geometry.arrays["positions"], rows[:: 1 + len(rows) // _SAMPLES])
        facing = faces.sum(axis=0) / (np.linalg.norm(faces, axis=1).sum() or 1)
        lopsided = np.linalg.norm(facing)
        if lopsided > 0.1:
            direction = facing / lopsided + (0.08, 0.06, 0.75 * abs(facing[1]) / lopsided)
    return np.asarray(direction / np.linalg.norm(direction))
