"""Reading a model with trimesh, and saying plainly what is wrong with one."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver

from sandbox.errors import InputError
from sandbox.formats.images import load_image
from sandbox.formats.model_formats import prepared
from sandbox.formats.model_surfaces import flatten
from sandbox.sources import Stamp, current_sources, stamp_of
from sandbox.world.mesh import Mesh

MAX_TRIANGLES = 10_000_000
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".bmp", ".webp", ".tif", ".tiff")

log = logging.getLogger(__name__)
logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It logs tracebacks as warnings.


class _Companions(FilePathResolver):
    """Hands trimesh the files that a model names, and notes the errors that it would swallow."""

    def __init__(self, model: Path) -> None:
        super().__init__(str(model))
        self.folder = model.parent
        self.stamps: dict[Path, Stamp] = {}
        self.missing: list[str] = []
        self.damaged: list[InputError] = []

    def get(self, name: str) -> bytes:
        named = self.folder / unquote(name.strip()).replace("\\", "/")
        # Exporters write their own machine's paths, and Windows ignores letter case.
        nearby = (p for p in self.folder.iterdir() if p.name.lower() == named.name.lower())
        path = named if named.is_file() else next(nearby, named)
        self.stamps[path] = stamp_of(path)
        current_sources().track(path)
        if not path.is_file():
            self.missing.append(name)
            raise FileNotFoundError(name)
        if path.suffix.lower() in _IMAGE_SUFFIXES:
            try:
                load_image(path)
            except InputError as error:
                self.damaged.append(error)
                raise
        return prepared(path) if path.suffix.lower() == ".mtl" else path.read_bytes()


def read_model(path: Path) -> tuple[Mesh, dict[Path, Stamp]]:
    """The mesh, and the other files that went into it."""
    kind, companions = path.suffix.lower()[1:], _Companions(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            scene = trimesh.load_scene(io.BytesIO(prepared(path)), kind, companions, process=False)
            mesh = flatten(_placed_meshes(scene, path), path)
    except InputError:
        raise
    except Exception as error:  # trimesh's parsers raise whatever they trip over
        if companions.missing and kind == "gltf":
            raise InputError(f"{path} needs {companions.missing[-1]}, which is missing") from None
        raise InputError(f"{path} is damaged, cut off or laid out unusually ({error})") from None
    if companions.damaged:
        raise companions.damaged[0]
    for name in dict.fromkeys(companions.missing):
        log.warning("%s names %s, which is missing: drawn without it", path, name)
    return mesh, companions.stamps


def _placed_meshes(scene: trimesh.Scene, path: Path) -> list[tuple[Any, Any]]:
    nodes = (scene.graph[node] for node in scene.graph.nodes_geometry)
    placed = [(scene.geometry[name], matrix) for matrix, name in nodes]
    placed = [(m, at) for m, at in placed if isinstance(m, trimesh.Trimesh) and len(m.faces)]
    triangles = sum(len(mesh.faces) for mesh, _ in placed)
    if not triangles:
        raise InputError(f"{path} has no triangles: it is empty, cut off, or only points or lines")
    if triangles > MAX_TRIANGLES:
        raise InputError(f"{path} has {triangles:,} triangles; the limit is {MAX_TRIANGLES:,}")
    if not all(np.isfinite(mesh.vertices).all() for mesh, _ in placed):
        raise ValueError("some positions are not numbers")
    return placed
