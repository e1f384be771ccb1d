"""Model files, flattened into one mesh in their rest pose."""

from __future__ import annotations

from copy import copy
from functools import lru_cache
from pathlib import Path

from sandbox.errors import InputError
from sandbox.sources import PathLike, Stamp, check_size, current_sources, stamp_of
from sandbox.timing.activities import doing
from sandbox.world.mesh import Mesh

MODEL_SUFFIXES = (".glb", ".gltf", ".obj", ".ply", ".stl")
MAX_BYTES = 500_000_000


def load_model(path: PathLike) -> Mesh:
    """Read a glTF, OBJ, PLY or STL file, found beside the scene, with its colours and textures."""
    sources = current_sources()
    found = sources.find(path)
    if found.suffix.lower() not in MODEL_SUFFIXES:
        raise InputError(f"{found} is not a model: the kinds are {', '.join(MODEL_SUFFIXES)}")
    check_size(found, MAX_BYTES, "a model")
    mesh, companions = _read(found, stamp_of(found))
    if any(stamp_of(file) != stamp for file, stamp in companions.items()):
        _read.cache_clear()
        mesh, companions = _read(found, stamp_of(found))
    sources.stamps |= companions | sources.stamps
    return copy(mesh)  # A change to it must not reach the next to load that file.


@lru_cache(maxsize=8)  # A reload should pay only for the file that changed.
def _read(path: Path, _stamp: Stamp) -> tuple[Mesh, dict[Path, Stamp]]:
    with doing(f"loading {path.name}"):
        from sandbox.formats.model_reader import read_model  # trimesh is slow to import

        return read_model(path)
