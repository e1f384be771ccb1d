"""A model file as a scene: framed, lit and at rest."""

from pathlib import Path

import numpy as np

from sandbox.formats.models import load_model
from sandbox.scene.scene import Scene
from sandbox.world.arrays import Floats
from sandbox.world.mesh import Mesh

RADIUS = 4.0  # Models come at any scale; this one suits the camera's speed and depth range.


def model_scene(path: Path) -> type[Scene]:
    mesh = load_model(path)
    # In doubles, here: a scan in map coordinates is too far from the origin for the GPU's floats.
    centred = mesh.geometry.arrays["positions"] - mesh.bounds.mean(axis=0)
    mesh.positions = centred * RADIUS / (np.linalg.norm(centred, axis=1).max() or 1)
    direction = _viewing_direction(mesh)

    class ModelScene(Scene):
        background = (0.13, 0.145, 0.18)
        bloom = 0.0

        def setup(self) -> None:
            self.add(mesh, name=path.name)
            half_height = np.radians(self.camera.fov / 2)
            half_view = min(half_height, np.arctan(np.tan(half_height) * self.camera.aspect))
            self.camera.position = direction * 1.08 * RADIUS / np.sin(half_view)
            self.show("triangles", f"{len(mesh.geometry.arrays['indices']):,}")

    return ModelScene


def _viewing_direction(mesh: Mesh) -> Floats:
    """From the front right. A room or a relief has a side that its faces look to, and that wins."""
    faces = mesh.geometry.face_normals()
    facing = faces.sum(axis=0) / (np.linalg.norm(faces, axis=1).sum() or 1)
    direction = np.array([0.56, 0.36, 0.746])
    if (lopsided := np.linalg.norm(facing)) > 0.1:
        direction = facing / lopsided + (0.08, 0.06, 0.75 * abs(facing[1]) / lopsided)
    return np.asarray(direction / np.linalg.norm(direction))
