"""Reading a model with trimesh, and saying plainly what is wrong with one."""

import io
import json
import logging
import re
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver

from sandbox.errors import InputError
from sandbox.sources import Stamp, stamp_of
from sandbox.world.mesh import Mesh
from sandbox.world.model_surfaces import flatten

MAX_TRIANGLES = 10_000_000
_COMPRESSIONS = ("draco", "meshopt", "basisu")

log = logging.getLogger(__name__)
logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It logs tracebacks as warnings.


class _Companions(FilePathResolver):
    """Hands trimesh the materials, buffers and textures that a model names, and notes them."""

    def __init__(self, model: Path) -> None:
        super().__init__(str(model))
        self.folder = model.parent
        self.stamps: dict[Path, Stamp] = {}
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        named = self.folder / unquote(name.strip()).replace("\\", "/")
        # Exporters write their own machine's paths, and Windows ignores letter case.
        nearby = (p for p in self.folder.iterdir() if p.name.lower() == named.name.lower())
        path = named if named.is_file() else next(nearby, named)
        self.stamps[path] = stamp_of(path)
        if not path.is_file():
            self.missing.append(name)
            raise FileNotFoundError(name)
        return _clean_text(path) if path.suffix.lower() == ".mtl" else path.read_bytes()


def read_model(path: Path) -> tuple[Mesh, dict[Path, Stamp]]:
    """The mesh, and the other files that went into it."""
    kind, companions = path.suffix.lower()[1:], _Companions(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            data = _checked_bytes(path, kind)
            scene = trimesh.load_scene(io.BytesIO(data), kind, companions, process=False)
            mesh = flatten(_placed_meshes(scene, path), path)
    except InputError:
        raise
    except Exception as error:  # trimesh's parsers raise whatever they trip over
        if companions.missing and kind == "gltf":
            raise InputError(f"{path} needs {companions.missing[-1]}, which is missing") from None
        raise InputError(f"{path} is damaged or cut off ({error})") from None
    for name in dict.fromkeys(companions.missing):
        log.warning("%s names %s, which is missing: drawn without it", path, name)
    return mesh, companions.stamps


def _clean_text(path: Path) -> bytes:
    text = path.read_text("utf-8-sig", errors="replace")
    if path.suffix.lower() != ".gltf":  # trimesh trips over a comment that follows data.
        text = re.sub(r"(?m)(^|[ \t])#.*", "", text)
    return re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text).replace("\t", " ").encode()


def _checked_bytes(path: Path, kind: str) -> bytes:
    """The file, unless trimesh would take it for a smaller model than it should be."""
    data = _clean_text(path) if kind in ("obj", "gltf") else path.read_bytes()
    if kind in ("stl", "ply"):
        data = data.removeprefix(b"\xef\xbb\xbf")
    if kind == "glb" and int.from_bytes(data[8:12], "little") > len(data):
        raise ValueError("it is shorter than its header says")
    if kind == "stl" and b"endsolid" not in data[-1000:].lower():
        declared = int.from_bytes(data[80:84], "little")
        if len(data) < 84 + 50 * declared:
            raise ValueError("it ends before its last triangle")
    if kind == "obj" and re.search(rb"\n(f|v|vn)( +\S+){0,2} *\Z", data[-200:]):
        raise ValueError("its last line is incomplete")
    if kind == "obj" and re.search(rb"(?m)^f .*-", data):
        data = _with_absolute_indices(data)
    if kind == "ply" and b"format ascii" in data[:100]:
        header, _, body = data.partition(b"end_header")
        declared = sum(map(int, re.findall(rb"element \w+ (\d+)", header)))
        if len(body.strip().splitlines()) < declared:
            raise ValueError("it has fewer lines than its header says")
    if kind in ("glb", "gltf"):
        text = data[20 : 20 + int.from_bytes(data[12:16], "little")] if kind == "glb" else data
        for extension in json.loads(text).get("extensionsRequired", ()):
            if any(name in extension.lower() for name in _COMPRESSIONS):
                raise InputError(f"{path} needs {extension}: export it without compression")
    return data


def _with_absolute_indices(obj: bytes) -> bytes:
    """A negative index counts back from its own line; trimesh counts from the end of the file."""
    counts = {b"v": 0, b"vt": 0, b"vn": 0}

    def absolute(corner: bytes) -> bytes:
        indices = zip(corner.split(b"/"), counts.values(), strict=False)
        return b"/".join(b"%d" % (seen + 1 + int(n)) if n[:1] == b"-" else n for n, seen in indices)

    lines = obj.split(b"\n")
    for number, line in enumerate(lines):
        keyword, _, rest = line.partition(b" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == b"f":
            lines[number] = b" ".join([keyword, *map(absolute, rest.split())])
    return b"\n".join(lines)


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
