"""STL, read with trimesh, and the faults that it would not notice."""

import io
import logging
import re
from typing import Any

from trimesh.exchange.stl import load_stl

from sandbox.assets.models.model_file import ModelFile
from sandbox.assets.models.submeshes import joined, with_normals
from sandbox.world.meshes.geometry import Geometry, Part

logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It logs tracebacks as warnings.


def read(file: ModelFile) -> Geometry:
    data = file.path.read_bytes()
    file.refuse_utf16(data)
    count = int.from_bytes(data[80:84], "little")
    if b"endsolid" in data[-1000:].lower():
        file.check_triangles(data.count(b"endfacet"))
        data = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace")).encode()
    elif len(data) < 84 + 50 * count:
        raise ValueError("it ends before its last triangle")
    else:
        data = data[: 84 + 50 * count]
    found: Any = load_stl(io.BytesIO(data))
    solids = found["geometry"].values() if "geometry" in found else [found]
    part = Part(0, 0, mode="triangles")
    return joined([with_normals({"positions": s["vertices"]}, s["faces"], part) for s in solids])
