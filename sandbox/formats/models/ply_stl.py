"""PLY and STL, read with trimesh, and the faults that it would not notice."""

import io
import logging
import re
from typing import Any

import numpy as np
from trimesh.exchange.ply import load_ply
from trimesh.exchange.stl import load_stl

from sandbox.errors import InputError
from sandbox.formats.models.model_file import ModelFile
from sandbox.formats.models.pieces import Piece, Vertices, joined, triangulated, with_normals
from sandbox.world.arrays import Floats, with_alpha
from sandbox.world.geometry import Geometry, Part, unit
from sandbox.world.model.surface import Map

logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It logs tracebacks as warnings.


def read(file: ModelFile) -> Geometry:
    data = file.path.read_bytes()
    if data[:2] in (b"\xff\xfe", b"\xfe\xff") and data[2:4].count(0) == 1:
        raise InputError(f"{file.path} is UTF-16 text; save it as UTF-8")
    return joined(_stl(data, file) if file.path.suffix.lower() == ".stl" else _ply(data, file))


def _text(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))


def _stl(data: bytes, file: ModelFile) -> list[Piece]:
    count = int.from_bytes(data[80:84], "little")
    if b"endsolid" in data[-1000:].lower():
        file.check_triangles(data.count(b"endfacet"))
        data = _text(data).encode()
    elif len(data) < 84 + 50 * count:
        raise ValueError("it ends before its last triangle")
    else:
        data = data[: 84 + 50 * count]
    found: Any = load_stl(io.BytesIO(data))
    solids = found["geometry"].values() if "geometry" in found else [found]
    part = Part(0, 0, mode="triangles")
    return [with_normals({"positions": s["vertices"]}, s["faces"], part) for s in solids]


def _ply(data: bytes, file: ModelFile) -> list[Piece]:
    head, end, body = data.partition(b"end_header")
    header = _text(head)
    counts = {name: int(n) for name, n in re.findall(r"(?m)^\s*element\s+(\w+)\s+(\d+)", header)}
    if counts.get("tristrips"):
        raise InputError(f"{file.path} is made of triangle strips; export it with plain faces")
    file.check_triangles(counts.get("face", 0))
    names = re.findall(r"(?im)^comment\s+texturefile\s+(.+)", header)
    pixels = file.image(names[0].strip()) if names else None
    for feature, is_used in {
        "all but its first texture": names[1:],
        "Gaussian splats": "f_dc_0" in header,
    }.items():
        if is_used:
            file.leave_out(feature)
    if pixels is None:  # They would only hide the colours.
        header = re.sub(
            r"(?m)^(property .*) ((texture_)?[stuv]|texcoord)\s*$", r"\1 unused_\2", header
        )
    if "format ascii" in header:
        body = b"\n" + b"\n".join(line for line in body.splitlines() if line.strip())
        if body.count(b"\n") < sum(counts.values()):
            raise ValueError("it has fewer lines than its header says")
    try:
        found: Any = load_ply(io.BytesIO(header.encode() + end + body), skip_materials=True)
    except ValueError as error:
        if "unexpected length" in str(error):
            raise InputError(
                f"{file.path} is cut off, or mixes faces of several sizes; export triangles"
            ) from None
        raise
    return (
        [_ply_piece(found, None if pixels is None else Map(pixels), file)]
        if "vertices" in found
        else []
    )


def _ply_piece(found: Any, image: Map | None, file: ModelFile) -> Piece:
    positions, faces = np.asarray(found["vertices"], "f8"), found.get("faces")
    vertices: Vertices = {"positions": positions}
    if image:  # Scanners leave a grey in them, which their own viewers do not show.
        found |= {"vertex_colors": None, "face_colors": None}
    given = {"normals": found.get("vertex_normals"), "colors": found.get("vertex_colors")}
    given["uvs"] = getattr(found.get("visual"), "uv", None)
    for name, array in given.items():
        if array is not None and len(array) == len(positions):
            vertices[name] = _colors(array) if name == "colors" else array
    if "entities" in found:
        file.leave_out("its edges")
    if faces is None:
        return with_normals(vertices, np.arange(len(positions))[:, None], Part(0, 0, mode="points"))
    corners, size = np.ravel(faces).astype("i4"), np.shape(faces)[1]
    triangles = corners[triangulated(positions, corners, np.full(len(faces), size))]
    if "normals" in vertices:
        vertices["normals"] = unit(vertices["normals"])
        if not np.linalg.norm(vertices["normals"], axis=1)[corners].all():
            del vertices["normals"]
    if (colors := found.get("face_colors")) is not None and len(colors) == len(triangles):
        vertices = {name: array[triangles.ravel()] for name, array in vertices.items()}
        vertices["colors"] = _colors(colors).repeat(3, axis=0)
        triangles = np.arange(triangles.size).reshape(-1, 3)
    return with_normals(vertices, triangles, Part(0, 0, image, mode="triangles"))


def _colors(stored: Any) -> Floats:
    is_scaled = stored.dtype.kind in "iu" or stored.max() > 2
    colors = np.array(
        with_alpha(stored / (65535 if stored.max() > 255 else 255 if is_scaled else 1))
    )
    colors[:, 3] += not colors[:, 3].any()  # Some write 0 for opaque.
    return colors
